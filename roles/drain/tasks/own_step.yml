---
- name: Own step | Run your own tasks
  ansible.builtin.include_tasks: own_tasks.yml
  loop: "{{ __hostgrace_plan.tasks[inventory_hostname] | default([]) }}"
  loop_control:
    loop_var: __hostgrace_job
    label: "{{ __hostgrace_job.file }}"

- name: Own step | Do the rest of the step
  ansible.builtin.import_tasks: step.yml
