---
- name: Run the collection's audit playbook, which a job template cannot name itself
  ansible.builtin.import_playbook: hostgrace.cloud.audit
