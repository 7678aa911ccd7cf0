---
- name: Protect hosts from cloud maintenance
  hosts: "{{ hostgrace_target | default('all') }}"
  gather_facts: false
  tasks:
    - name: Install the watcher, the shutdown unit and the hooks
      hostgrace.cloud.install:
      become: "{{ not hostgrace_prefix | default('') }}"
      register: __hostgrace_install

    - name: Show which hooks fit which kind of event
      ansible.builtin.debug:
        msg: "{{ __hostgrace_install.summary }}"
