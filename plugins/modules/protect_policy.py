#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: protect_policy
short_description: Set the maintenance policy that a host's variables ask for
description:
  - The first step of the playbook C(protect). In your own plays, use M(hostgrace.cloud.maintenance_policy).
  - Sets C(hostgrace_policy), C(hostgrace_automatic_restart) and C(hostgrace_host_error_timeout) on the host's VM.
    On Yandex Cloud, C(hostgrace_grace_period) is set along with a policy.
  - With only C(hostgrace_api), it reads the VM. With none of these and no Yandex credentials, it does nothing.
  - The host says which VM it is, and the controller calls the API.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._attributes]
"""

EXAMPLES = r"""
- name: Have a minute's notice of restarts
  hostgrace.cloud.protect_policy:
  vars:
    hostgrace_policy: restart
    hostgrace_grace_period: 1m
"""

RETURN = r"""
instance:
  description: The VM, as M(hostgrace.cloud.maintenance_policy_info) returns it. Null if the API was not read.
  returned: success
  type: dict
grace_period:
  description: The seconds of notice that the VM gets. Null if it gets none, or the API was not read.
  returned: success
  type: float
"""
