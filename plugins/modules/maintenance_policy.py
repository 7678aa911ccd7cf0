#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: maintenance_policy
short_description: Set how a cloud treats a VM during host maintenance
description:
  - Sets the given settings, waits for the operation and reads them back. Settings left out stay as they are.
  - Changes nothing else about the VM, and never stops it. What the VM cannot have is refused with the reason.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._api, hostgrace.cloud._attributes]
options:
  instance:
    description: The VM's name or id.
    type: str
    required: true
  policy:
    description:
      - V(migrate) moves the VM with a short pause. V(restart), or V(terminate), stops it and starts it elsewhere.
      - V(unspecified) clears the policy on Yandex Cloud, after which the VM gets no notices.
    type: str
  grace_period:
    description:
      - On Yandex Cloud, the time from the notice to the maintenance. V(0) clears it, which ends notices.
      - At most V(1m) without a GPU and V(24h) with one. Above V(1h) the server has the last word.
    type: str
  automatic_restart:
    description: On Compute Engine, whether the cloud starts the VM again after having stopped it.
    type: bool
  host_error_timeout:
    description: On Compute Engine, how long a silent host is waited for, from V(90s) to V(330s) in steps of 30.
    type: str
seealso:
  - module: hostgrace.cloud.maintenance_policy_info
"""

EXAMPLES = r"""
- name: Get a minute's notice of a restart on Yandex Cloud
  hostgrace.cloud.maintenance_policy:
    provider: yandex
    instance: web1
    policy: restart
    grace_period: 1m

- name: Recover quickly from a host error on Compute Engine
  hostgrace.cloud.maintenance_policy:
    provider: gce
    instance: web1
    automatic_restart: true
    host_error_timeout: 90s
"""

RETURN = r"""
instance:
  description: The VM afterwards, as M(hostgrace.cloud.maintenance_policy_info) describes it. A forecast in check mode.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.module import argument_spec, execute
from ..module_utils._api.policy import run


def main() -> None:
    spec = argument_spec(
        instance={"type": "str", "required": True},
        policy={"type": "str"},
        grace_period={"type": "str"},
        automatic_restart={"type": "bool"},
        host_error_timeout={"type": "str"},
    )
    execute(AnsibleModule(spec, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
