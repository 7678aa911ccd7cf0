---
- name: Run the collection's drill playbook, which a job template cannot name itself
  ansible.builtin.import_playbook: hostgrace.cloud.drill
