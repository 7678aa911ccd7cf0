#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: maintenance_event
short_description: Interrupt a VM with simulated or pending host maintenance
description:
  - B(Both actions really interrupt the VM.) A simulation is no dry run; the cloud migrates, stops or preempts the VM,
    and data on local SSDs may be lost.
  - To try hooks without an interruption, use the playbook C(hostgrace.cloud.drill). To see what would happen, use
    check mode. In a play over several hosts, set C(serial) to 1.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._api, hostgrace.cloud._attributes]
attributes:
  diff_mode:
    support: none
  idempotent:
    support: partial
    details: V(simulate) interrupts the VM on every run. V(start) acts only while maintenance is pending.
options:
  instance:
    description: The VM's name or id.
    type: str
    required: true
  action:
    description:
      - V(simulate) makes the cloud put a running VM through maintenance.
      - V(start) begins the VM's next pending maintenance now. With none, or with one under way, it does nothing.
    type: str
    required: true
  confirm:
    description: The VM's name, as consent to interrupting it. Anything else is refused.
    type: str
    required: true
  force:
    description: Simulate even on a VM that would get no notice, or on a Spot VM that is deleted when preempted.
    type: bool
    default: false
  extended_notifications:
    description: On Compute Engine, announce the simulation as upcoming maintenance, to rehearse V(start).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Put a staging VM through maintenance
  hostgrace.cloud.maintenance_event:
    provider: gce
    instance: web1
    action: simulate
    confirm: web1

- name: Take the pending restart now, between two jobs
  hostgrace.cloud.maintenance_event:
    provider: yandex
    instance: gpu1
    action: start
    confirm: gpu1
"""

RETURN = r"""
instance:
  description: The VM before the event, as M(hostgrace.cloud.maintenance_policy_info) describes it.
  returned: success
  type: dict
operation:
  description: The id of the cloud's finished operation; null in check mode, or if there was nothing to start.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.events import run
from ..module_utils._api.module import argument_spec, execute


def main() -> None:
    spec = argument_spec(
        instance={"type": "str", "required": True},
        action={"type": "str", "required": True},
        confirm={"type": "str", "required": True},
        force={"type": "bool", "default": False},
        extended_notifications={"type": "bool", "default": False},
    )
    execute(AnsibleModule(spec, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
