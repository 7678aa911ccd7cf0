---
- name: Check the target
  ansible.builtin.import_playbook: _require_target.yml

- name: Drain and restore until nothing is left to do
  hosts: "{{ hostgrace_target | default('all') }}"
  gather_facts: false
  roles:
    - role: hostgrace.cloud.drain
      hostgrace_drain_mode: reconcile
