---
- name: Put the host back into the demo's balancer
  ansible.builtin.uri:
    url: "{{ demo_balancer }}/restore/{{ hostgrace_host }}"
    method: POST
    use_proxy: false
  changed_when: true
