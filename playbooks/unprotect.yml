---
- name: Check the target
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require a target that names some host
      ansible.builtin.assert:
        that: query('ansible.builtin.inventory_hostnames', hostgrace_target | default('!all')) | length > 0
        fail_msg: Say which hosts of the inventory to remove hostgrace from, as in -e hostgrace_target=web
        quiet: true

- name: Remove hostgrace
  hosts: "{{ hostgrace_target | default('!all') }}"
  gather_facts: false
  tasks:
    - name: Restore the host, then remove the agent, its units, hooks and state
      hostgrace.cloud.install:
        state: absent
      become: "{{ not hostgrace_prefix | default('') }}"
