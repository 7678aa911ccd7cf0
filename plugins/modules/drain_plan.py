#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: drain_plan
short_description: Decide the next step of the drain role
description:
  - A part of the role C(hostgrace.cloud.drain), and not for use on its own. It runs on the controller.
  - Takes its settings from the C(hostgrace_drain_*) variables and C(hostgrace_failover), which that role describes.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._attributes]
attributes:
  diff_mode:
    support: none
  idempotent:
    support: N/A
    details: It is one step of a run, and goes on from the step before.
options:
  journal:
    description: The run to go on with. Leave it out to begin one.
    type: str
  lanes:
    description: The hosts of the play that carry the run's tasks.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Drain the hosts that are due
  ansible.builtin.include_role:
    name: hostgrace.cloud.drain
"""

RETURN = r"""
done:
  description: Whether the run is over.
  type: bool
  returned: success
rows:
  description: What happened to each host, and why.
  type: list
  elements: dict
  returned: when the run is over
"""
