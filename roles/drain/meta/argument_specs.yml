---
# The types are raw because the role's action reads these values, and takes more spellings than Ansible's types do.
# hostgrace_event_host is left out on purpose: it comes from an event, and Ansible would template it to check it.
argument_specs:
  main:
    short_description: Take hosts out of their balancers, move an active role, and put them back
    description:
      - Asks the members of each pool what is true, and acts on those that have a due notice or are named.
    options:
      hostgrace_drain_mode:
        type: raw
        default: drain
        description: One of V(drain), V(restore) and V(reconcile).
      hostgrace_drain_pool:
        type: raw
        description: The inventory group that is this host's pool. Hosts in no pool are passed over.
      hostgrace_drain_from:
        type: raw
        description: The balancers, each with a C(type) of V(haproxy), V(gce_instance_group), V(yandex_target_group) or V(tasks).
      hostgrace_drain_hosts:
        type: raw
        description: Hosts to drain although they have no notice, or the only ones to restore.
      hostgrace_drain_events:
        type: raw
        default: [terminate, preempt, shutdown]
        description: The kinds of event that take the host out of service.
      hostgrace_drain_min_available:
        type: raw
        default: 1
        description: The fewest members that a drain leaves in service by choice.
      hostgrace_drain_together:
        type: raw
        default: false
        description: Whether one member's notice drains the whole pool.
      hostgrace_drain_coordinator:
        type: raw
        description: The host outside the pool that keeps its record. The default is the first balancer's host, or the controller.
      hostgrace_drain_timeout:
        type: raw
        default: 1m
        description: The longest wait for a host's connections to end, and in mode V(drain) for its hooks.
      hostgrace_drain_restore_timeout:
        type: raw
        default: 1m
        description: The longest wait for a returning host to be healthy.
      hostgrace_drain_healthy:
        type: raw
        description: A task file, or a mapping with a command as C(run), that passes on a healthy host.
      hostgrace_drain_answer_timeout:
        type: raw
        default: 20s
        description: How long a host may take to answer.
      hostgrace_drain_fenced:
        type: raw
        description: Hosts that you know to be off, so that their role may move.
      hostgrace_failover:
        type: raw
        description: The pool's active role, as a C(unit) or as your own steps.
