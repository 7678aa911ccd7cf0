---
# HOSTGRACE_TOKEN=... ansible-rulebook -r hostgrace.cloud.reconcile -i inventory/ -E HOSTGRACE_TOKEN
#
# `tojson` keeps text as text: ansible-rulebook would turn a token or a host name like 12e4 into a number.
- name: Drain and restore hosts when their agents call
  hosts: all
  execution_strategy: parallel  # a run that waits for one host must not use up another host's notice
  sources:
    - name: agents
      hostgrace.cloud.notifications:
        token: "{{ HOSTGRACE_TOKEN | default('') | string | tojson }}"
        host: "{{ HOSTGRACE_LISTEN | default('0.0.0.0') }}"
        port: "{{ HOSTGRACE_PORT | default(5000) }}"
        certfile: "{{ HOSTGRACE_CERTFILE | default(none) }}"
        keyfile: "{{ HOSTGRACE_KEYFILE | default(none) }}"
  rules:
    - name: Reconcile the fleet
      condition: event.hosts is defined
      action:
        run_playbook:
          name: hostgrace.cloud.reconcile
          extra_vars:
            hostgrace_event_host: "{{ event.hosts | tojson }}"
          retries: 2  # the host has been answered, and won't call again
          delay: 3
