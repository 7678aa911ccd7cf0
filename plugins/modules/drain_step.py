#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: drain_step
short_description: Do one step of the drain role on a host
description:
  - A part of the role C(hostgrace.cloud.drain), and not for use on its own.
  - Makes the calls that M(hostgrace.cloud.drain_plan) has decided on, on a member, a balancer or the coordinator.
author: The hostgrace maintainers (@hostgrace)
requirements:
  - Python 3.9 or later on the host
extends_documentation_fragment: [hostgrace.cloud._attributes]
attributes:
  check_mode:
    details: In check mode the plan holds only calls that read.
  diff_mode:
    support: none
  idempotent:
    support: N/A
    details: It is one step of a run, and goes on from the step before.
options:
  journal:
    description: The run that the job belongs to.
    type: str
  job:
    description: The job to do.
    type: str
  error:
    description: For a job that is a file of tasks, why they failed.
    type: str
  payload:
    description: The job's calls. The action fills this in.
    type: str
"""

EXAMPLES = r"""
- name: Drain the hosts that are due
  ansible.builtin.include_role:
    name: hostgrace.cloud.drain
"""

RETURN = r"""
statuses:
  description: For each call, one of V(ok), V(failed), V(stale) and V(silent).
  type: list
  elements: str
  returned: always
"""

import json
from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._fleet.calls import Call
from ..module_utils._fleet.operations import Operations


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "journal": {"type": "str"},
            "job": {"type": "str"},
            "error": {"type": "str"},
            "payload": {"type": "str", "no_log": True},
        },
        supports_check_mode=True,
    )
    job = json.loads(module.params["payload"])
    replies = Operations(job["prefix"], job["folder"]).perform([Call.load(call) for call in job["calls"]])
    module.exit_json(replies=json.dumps([asdict(reply) for reply in replies]))


if __name__ == "__main__":
    main()
