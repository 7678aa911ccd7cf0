---
- name: Check that a target is given
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Require hostgrace_target
      ansible.builtin.assert:
        that: hostgrace_target is defined
        fail_msg: Say which hosts to remove hostgrace from, as in -e hostgrace_target=web
        quiet: true
      run_once: true  # noqa: run-once[task]

- name: Check the target
  ansible.builtin.import_playbook: _require_target.yml

- name: Remove hostgrace
  hosts: "{{ hostgrace_target | default('!all') }}"
  gather_facts: false
  tasks:
    - name: Restore the host, then remove the agent, its units, hooks and state
      hostgrace.cloud.install:
        state: absent
      become: "{{ not hostgrace_prefix | default('') }}"
