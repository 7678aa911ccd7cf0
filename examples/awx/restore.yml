---
- name: Run the collection's restore playbook, which a job template cannot name itself
  ansible.builtin.import_playbook: hostgrace.cloud.restore
