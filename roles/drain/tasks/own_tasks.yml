---
# An unreachable host is not ignored here: tasks that never ran must not pass for a demotion or a fence.
- name: Own tasks | Run a file of tasks, and note how it went
  block:
    - name: Own tasks | Run the tasks
      ansible.builtin.include_tasks:
        file: "{{ __hostgrace_job.file }}"
        apply:
          delegate_to: "{{ __hostgrace_job.host }}"
          become: "{{ __hostgrace_job.become }}"
          timeout: "{{ __hostgrace_job.timeout | int }}"
          check_mode: false  # a plan only ever runs `verify`, which reads
      vars:
        hostgrace_host: "{{ __hostgrace_job.about.host }}"
        hostgrace_active: "{{ __hostgrace_job.about.active | default('') }}"
        hostgrace_seconds_left: "{{ __hostgrace_job.about.seconds_left | default('') }}"

    - name: Own tasks | Note that they passed
      hostgrace.cloud.drain_step:
        journal: "{{ __hostgrace_plan.journal }}"
        job: "{{ __hostgrace_job.job }}"
  rescue:
    - name: Own tasks | Note that they failed
      hostgrace.cloud.drain_step:
        journal: "{{ __hostgrace_plan.journal }}"
        job: "{{ __hostgrace_job.job }}"
        error: "{{ __hostgrace_job.file | basename }}: {{ ansible_failed_result.msg | default('a task failed') }}"
