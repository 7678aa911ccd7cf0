---
requires_ansible: ">=2.16.0"
action_groups:
  api:
    - load_balancer_member
    - maintenance_event
    - maintenance_policy
    - maintenance_policy_info
