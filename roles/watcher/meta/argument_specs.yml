---
# The types are raw because the install action reads these values, and takes more spellings than Ansible's types do.
argument_specs:
  main:
    short_description: Install the service that watches for cloud maintenance
    description:
      - Installs the agent and C(hostgrace-watcher.service), which follows the metadata service and runs hooks on a notice.
    options:
      hostgrace_provider:
        type: raw
        default: auto
        description: One of V(auto), V(gce), V(yandex), V(aws) and V(azure). V(auto) reads the machine's DMI data.
      hostgrace_endpoint:
        type: raw
        description: The metadata service, as C(http://host:port). The default is the cloud's own.
      hostgrace_grace_period:
        type: raw
        description: The notice that the VM gets, where metadata does not say.
      hostgrace_lead_time:
        type: raw
        default: 15m
        description: How long before a dated event to act.
      hostgrace_advice_lifetime:
        type: raw
        default: 1h
        description: How long to act on advice that never comes true.
      hostgrace_approve:
        type: raw
        default: false
        description: Let the cloud start early once the hooks have succeeded, where it can be told.
      hostgrace_notify:
        type: raw
        description: Whom to tell about events. Each entry has a C(type) and a C(url).
      hostgrace_metrics_file:
        type: raw
        description: A file to keep Prometheus metrics in.
      hostgrace_drain_pool:
        type: raw
        description: An inventory group. Its members hold their hooks until the drain playbook releases them.
      hostgrace_drain_events:
        type: raw
        default: [terminate, preempt, shutdown]
        description: The kinds of event that take the host out of service.
      hostgrace_drain_settle:
        type: raw
        default: 10s
        description: The time from the drained marker to the hooks, when a pool member goes ahead alone.
      hostgrace_failover:
        type: raw
        description: As for the drain role. Only C(unit) and C(standby_file) reach the host, to guard that unit.
      hostgrace_prefix:
        type: raw
        description: A folder to install under, in place of C(/). With it, no root is needed.
      hostgrace_manage_services:
        type: raw
        description: Whether to enable, start and reload the units. True unless O(hostgrace_prefix) is set.
