---
- name: Start the drill
  ansible.builtin.command:
    argv: "{{ __hostgrace_drill + __hostgrace_notice + ['--no-wait'] }}"
  become: "{{ __hostgrace_become }}"
  changed_when: true

- name: See the drill through, and leave the host as it was whatever comes of it
  block:
    - name: Take the host out of its pool, and release its hooks
      ansible.builtin.include_role:
        name: hostgrace.cloud.drain
      vars:
        hostgrace_drain_mode: drain
      when: __hostgrace_in_pool | bool
  always:
    - name: Wait for the hooks and their undos
      ansible.builtin.command:
        argv: "{{ __hostgrace_drill + ['--finish'] }}"
      become: "{{ __hostgrace_become }}"
      changed_when: false
      failed_when: __hostgrace_drill_report.rc not in [0, 1]
      register: __hostgrace_drill_report

    - name: Show the timeline
      ansible.builtin.debug:
        msg: "{{ __hostgrace_drill_report.stdout_lines }}"

    # Not `restore`, which would also end a drain that someone asked for meanwhile.
    - name: Put the host back in its pool
      ansible.builtin.include_role:
        name: hostgrace.cloud.drain
      vars:
        hostgrace_drain_mode: reconcile
      when: __hostgrace_in_pool | bool

- name: Stop at a host that failed its drill
  ansible.builtin.fail:
    msg: "{{ __hostgrace_drill_report.stdout.split('\n\n') | last }}"
  when: __hostgrace_drill_report.rc != 0
