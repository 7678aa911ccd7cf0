---
- name: Run the collection's drain playbook, which a job template cannot name itself
  ansible.builtin.import_playbook: hostgrace.cloud.drain
