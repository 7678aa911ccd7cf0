---
- name: Run the collection's protect playbook, which a job template cannot name itself
  ansible.builtin.import_playbook: hostgrace.cloud.protect
