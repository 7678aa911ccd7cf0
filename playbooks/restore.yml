---
- name: Check the target
  ansible.builtin.import_playbook: _require_target.yml

- name: Put back the hosts that were drained
  hosts: "{{ hostgrace_target | default('all') }}"
  gather_facts: false
  roles:
    - role: hostgrace.cloud.drain
      hostgrace_drain_mode: restore
