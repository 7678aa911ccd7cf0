---
- name: Check that there is a target
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Require a target, as a drill really runs the hooks
      ansible.builtin.assert:
        that: hostgrace_target is defined
        fail_msg: Say which hosts of the inventory to drill, as in -e hostgrace_target=web
        quiet: true
      run_once: true  # noqa: run-once[task]

- name: Check the target
  ansible.builtin.import_playbook: _require_target.yml

- name: Drill one host at a time
  hosts: "{{ hostgrace_target | default('!all') }}"
  gather_facts: false
  serial: 1  # a batch that fails as a whole ends the play
  vars:
    __hostgrace_become: "{{ not hostgrace_prefix | default('') }}"
    __hostgrace_in_pool: "{{ hostgrace_drain_pool | default('') in group_names + ['all'] }}"
    __hostgrace_drill:
      - "{{ hostgrace_prefix | default('', true) }}/usr/local/bin/hostgrace"
      - drill
      - --kind={{ hostgrace_drill_kind | default('terminate', true) }}
    __hostgrace_notice: "{{ ['--notice=' ~ hostgrace_drill_notice] if hostgrace_drill_notice is defined else [] }}"
  tasks:
    - name: Read the plan
      ansible.builtin.command:
        argv: "{{ __hostgrace_drill + __hostgrace_notice + ['--dry-run'] }}"
      become: "{{ __hostgrace_become }}"
      check_mode: false
      changed_when: false
      failed_when: false
      register: __hostgrace_drill_plan

    - name: Require a working agent
      ansible.builtin.fail:
        msg: "{{ __hostgrace_drill_plan.stderr | default('hostgrace does not run on this host; run `protect`', true) }}"
      when: __hostgrace_drill_plan.rc | default(1) != 0

    - name: Show the plan
      ansible.builtin.debug:
        msg: "{{ __hostgrace_drill_plan.stdout_lines }}"

    - name: Check that the pool can spare the host
      ansible.builtin.include_role:
        name: hostgrace.cloud.drain
        apply:
          check_mode: true
      vars:
        hostgrace_drain_mode: drain
        hostgrace_drain_hosts: ["{{ inventory_hostname }}"]
      when: __hostgrace_in_pool | bool

    - name: Drill the host
      ansible.builtin.include_tasks: tasks/drill.yml
      when: not ansible_check_mode
