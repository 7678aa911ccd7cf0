---
- name: Check the settings
  hostgrace.cloud.drain_plan:
  run_once: true  # noqa: run-once[task]
  register: __hostgrace_plan

- name: Carry out the plan
  ansible.builtin.include_tasks: step.yml
  when: inventory_hostname in __hostgrace_plan.lanes

- name: Show what happened to each host
  ansible.builtin.debug:
    msg: "{{ __hostgrace_plan.table }}"
  run_once: true  # noqa: run-once[task]

- name: Hand the same to the caller
  ansible.builtin.set_stats:
    data:
      hostgrace_drain: "{{ __hostgrace_plan.rows }}"
  run_once: true  # noqa: run-once[task]

- name: Fail if anything was left undone
  ansible.builtin.fail:
    msg: "{{ __hostgrace_plan.trouble }}"
  run_once: true  # noqa: run-once[task]
  when: __hostgrace_plan.trouble | length > 0
