---
# Ansible counts a play that matches no host as a success.
- name: Check the target
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Require a target that matches some host
      ansible.builtin.assert:
        that: __hostgrace_matched | intersect(ansible_play_hosts_all) | length > 0
        fail_msg: No host matches both hostgrace_target and the limit, so nothing was done
        quiet: true
      vars:
        __hostgrace_matched: "{{ query('ansible.builtin.inventory_hostnames', hostgrace_target | default('all')) }}"
      run_once: true  # noqa: run-once[task]
