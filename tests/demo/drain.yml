---
- name: Take the host out of the demo's balancer
  ansible.builtin.uri:
    url: "{{ demo_balancer }}/drain/{{ hostgrace_host }}"
    method: POST
    use_proxy: false
  changed_when: true
