---
- name: Check the target
  ansible.builtin.import_playbook: _require_target.yml

- name: Audit how well hosts are protected from cloud maintenance
  hosts: "{{ hostgrace_target | default('all') }}"
  gather_facts: false
  tasks:
    - name: Ask each host and its cloud
      hostgrace.cloud.audit_host:
      become: "{{ not hostgrace_prefix | default('') }}"
      register: __hostgrace_audit
      timeout: 180
      ignore_errors: true  # the report lists such a host

    - name: Read each pool's record on its coordinator
      hostgrace.cloud.audit_coordinator:
      delegate_to: "{{ __hostgrace_audit.coordinator.host | default('localhost') }}"
      become: "{{ __hostgrace_audit.coordinator.become | default(false) }}"
      when: __hostgrace_audit.coordinator is defined
      register: __hostgrace_coordinator
      timeout: 60
      ignore_errors: true

    - name: Write the report  # noqa: run-once[task]
      hostgrace.cloud.audit_report:
      run_once: true
      register: __hostgrace_report

    - name: Show the report  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ __hostgrace_report.table }}"
      run_once: true

    - name: Fail on findings, if asked to  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ __hostgrace_report.failure }}"
      run_once: true
      when: __hostgrace_report.failure != ""
