---
# Alert rules for the metrics in docs/monitoring.md. Test them with: promtool test rules alerts_test.yml
groups:
  - name: hostgrace
    rules:
      # The watcher writes the metrics, so only a timestamp that stands still can show that it has died.
      - alert: HostgraceNotWatching
        expr: time() - hostgrace_metadata_last_success_timestamp_seconds > 300 or hostgrace_metadata_blind_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} would miss a notice: no good read of metadata for 5 minutes"

      - alert: HostgraceStopIsDue
        expr: hostgrace_notices{kind=~"terminate|preempt"} > 0
        labels: {severity: info}
        annotations:
          summary: "The cloud is about to stop {{ $labels.instance }} ({{ $labels.kind }})"

      - alert: HostgraceStopWithinADay
        expr: hostgrace_notice_timestamp_seconds{kind="terminate"} - time() < 86400 > 0
        labels: {severity: info}
        annotations:
          summary: "The cloud plans to stop {{ $labels.instance }} within a day"

      - alert: HostgraceHookFailed
        expr: >-
          hostgrace_hook_success{phase!="undo"} == 0
          and ignoring (hook, phase) time() - hostgrace_last_event_timestamp_seconds < 86400
        labels: {severity: warning}
        annotations:
          summary: "Hook {{ $labels.hook }} did not succeed on {{ $labels.instance }}"

      - alert: HostgraceUndoFailing
        expr: hostgrace_undo_failed_attempts > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not back in service: the undo of {{ $labels.hook }} keeps failing"

      - alert: HostgraceDrainedForLong
        expr: hostgrace_drained == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been out of service for 2 hours"

      - alert: HostgraceHostFailed
        expr: increase(hostgrace_events_total{kind="host_failure"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} went down with no warning, and no hook ran"
