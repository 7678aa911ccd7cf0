---
- name: Step | {{ __hostgrace_plan.title }}
  hostgrace.cloud.drain_step:
    journal: "{{ __hostgrace_plan.journal }}"
    job: "{{ __hostgrace_job.job }}"
  delegate_to: "{{ __hostgrace_job.host }}"
  delegate_facts: true
  become: "{{ __hostgrace_job.become }}"
  loop: "{{ __hostgrace_plan.calls[inventory_hostname] | default([]) }}"
  loop_control:
    loop_var: __hostgrace_job
    label: "{{ __hostgrace_job.host }}"

- name: Step | Run your own tasks
  ansible.builtin.include_tasks: own_tasks.yml
  loop: "{{ __hostgrace_plan.tasks[inventory_hostname] | default([]) }}"
  loop_control:
    loop_var: __hostgrace_job
    label: "{{ __hostgrace_job.file }}"

- name: Step | Decide what comes next
  hostgrace.cloud.drain_plan:
    journal: "{{ __hostgrace_plan.journal }}"
    lanes: "{{ __hostgrace_plan.lanes }}"
  run_once: true  # noqa: run-once[task]
  register: __hostgrace_plan

- name: Step | Go on
  ansible.builtin.include_tasks: step.yml
  when: not __hostgrace_plan.done
