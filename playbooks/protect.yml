---
- name: Check the target
  ansible.builtin.import_playbook: _require_target.yml

- name: Protect hosts from cloud maintenance
  hosts: "{{ hostgrace_target | default('all') }}"
  gather_facts: false
  tasks:
    - name: Set the maintenance policy, if asked to, and learn the real grace period
      hostgrace.cloud.protect_policy:
      become: "{{ not hostgrace_prefix | default('') }}"
      register: __hostgrace_policy

    - name: Install the watcher, the shutdown unit and the hooks
      hostgrace.cloud.install:
      become: "{{ not hostgrace_prefix | default('') }}"
      register: __hostgrace_install
      vars:
        __hostgrace_real_grace_period: "{{ __hostgrace_policy.grace_period }}"

    - name: Show which hooks fit which kind of event
      ansible.builtin.debug:
        msg: "{{ __hostgrace_install.summary }}"

    - name: Say if a Yandex VM may get no notices
      ansible.builtin.debug:
        msg: >-
          WARNING: cannot tell whether this VM gets notices. On Yandex Cloud it gets none unless it has a maintenance
          policy and a grace period. Set hostgrace_api to have them read, and hostgrace_policy to have them set.
      when: __hostgrace_install.provider == "yandex" and not __hostgrace_policy.instance
