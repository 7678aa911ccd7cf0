---
- name: Run the collection's reconcile playbook, which a job template cannot name itself
  ansible.builtin.import_playbook: hostgrace.cloud.reconcile
