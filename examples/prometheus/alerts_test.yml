---
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: A dead watcher and a blind one alert, and a healthy one does not
    interval: 1m
    input_series:
      - {series: 'hostgrace_metadata_last_success_timestamp_seconds{instance="well"}', values: 0+60x10}
      - {series: 'hostgrace_metadata_last_success_timestamp_seconds{instance="dead"}', values: 0+0x10}
      - {series: 'hostgrace_metadata_blind_seconds{instance="blind"}', values: 0+60x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: []}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="HostgraceNotWatching", instance="dead"}', value: 1}
          - {labels: '{alertname="HostgraceNotWatching", instance="blind"}', value: 1}

  - name: Stops alert, and migrations and far dates do not
    interval: 1m
    input_series:
      - {series: 'hostgrace_notices{instance="spot", kind="preempt"}', values: 0 1}
      - {series: 'hostgrace_notices{instance="moved", kind="migrate"}', values: 0 1}
      - {series: 'hostgrace_notice_timestamp_seconds{instance="near", kind="terminate"}', values: 7200 7200}
      - {series: 'hostgrace_notice_timestamp_seconds{instance="far", kind="terminate"}', values: 600000 600000}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="HostgraceStopIsDue", instance="spot"}', value: 1}
          - {labels: '{alertname="HostgraceStopWithinADay", instance="near"}', value: 1}

  - name: A failed hook is named, for a day
    interval: 1m
    input_series:
      - {series: 'hostgrace_hook_success{instance="a", hook="save", phase="notice"}', values: 0+0x1500}
      - {series: 'hostgrace_hook_success{instance="a", hook="flush", phase="notice"}', values: 1+0x1500}
      - {series: 'hostgrace_last_event_timestamp_seconds{instance="a"}', values: 0+0x1500}
    alert_rule_test:
      - alertname: HostgraceHookFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, hook: save, phase: notice}
            exp_annotations: {summary: Hook save did not succeed on a}
      - {alertname: HostgraceHookFailed, eval_time: 25h, exp_alerts: []}

  - name: Hosts that do not come back alert, and those that do stay quiet
    interval: 1m
    input_series:
      - {series: 'hostgrace_undo_failed_attempts{instance="stuck", hook="app"}', values: 1+1x130}
      - {series: 'hostgrace_undo_failed_attempts{instance="slow", hook="app"}', values: 0+0x122 1 2 3}
      - {series: 'hostgrace_drained{instance="stuck"}', values: 1+0x130}
      - {series: 'hostgrace_drained{instance="slow"}', values: 0+0x100 1+0x30}
      - {series: 'hostgrace_events_total{instance="crashed", kind="host_failure"}', values: 0+0x100 1+0x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 125m
        exp_samples:
          - {labels: '{alertname="HostgraceUndoFailing", instance="stuck"}', value: 1}
          - {labels: '{alertname="HostgraceDrainedForLong", instance="stuck"}', value: 1}
          - {labels: '{alertname="HostgraceHostFailed", instance="crashed"}', value: 1}
