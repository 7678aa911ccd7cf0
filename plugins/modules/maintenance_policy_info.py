#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: maintenance_policy_info
short_description: Read the maintenance policy and upcoming maintenance of VMs
description:
  - Describes one VM, or all in a project or folder, in one shape for Compute Engine and Yandex Cloud.
  - Follows every page of a listing, and fails if a page or a zone cannot be read.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._api, hostgrace.cloud._attributes.read_only]
options:
  instance:
    description: One VM's name or id. A VM that does not exist is no failure; see RV(exists).
    type: str
  query:
    description: A JMESPath expression over the list of VMs, whose result replaces RV(instances). Needs C(jmespath).
    type: str
"""

EXAMPLES = r"""
- name: Find the VMs that would get no notice
  hostgrace.cloud.maintenance_policy_info:
    provider: yandex
    query: "[?!gets_notices].name"
  register: blind

- name: Wait until a VM is stopped
  hostgrace.cloud.maintenance_policy_info:
    provider: gce
    instance: db1
  register: db1
  until: db1.exists and db1.instance.status == "stopped"
"""

RETURN = r"""
exists:
  description: Whether the VM was found.
  returned: when O(instance) is given
  type: bool
instance:
  description: The VM, like an item of RV(instances), or null.
  returned: when O(instance) is given
  type: dict
instances:
  description: The VMs, sorted by name; or whatever O(query) makes of them.
  returned: success
  type: list
  elements: dict
  contains:
    provider:
      description: V(gce) or V(yandex).
      type: str
    id:
      description: The cloud's id of the VM.
      type: str
    name:
      description: Its name, or its id if it has none.
      type: str
    project:
      description: Its project or folder.
      type: str
    zone:
      description: Its zone.
      type: str
    machine_type:
      description: Its machine type or platform.
      type: str
    status:
      description: V(running), V(stopped), V(starting), V(stopping), V(suspended), V(updating), V(failed) or V(unknown).
      type: str
    cloud_status:
      description: The status in the cloud's own word.
      type: str
    gpus:
      description: How many GPUs it has.
      type: int
    preemptible:
      description: Whether it is a Spot or preemptible VM.
      type: bool
    labels:
      description: Its labels.
      type: dict
    addresses:
      description: Its internal IPv4 addresses.
      type: list
    policy:
      description: V(migrate), V(terminate) (which Yandex Cloud calls restart) or V(unspecified).
      type: str
    grace_period:
      description: The seconds set on Yandex Cloud, or null.
      type: float
    effective_grace_period:
      description: The seconds of notice that the VM can count on.
      type: float
    gets_notices:
      description: Whether its metadata service announces an interruption.
      type: bool
    notice_gap:
      description: Why not, or empty.
      type: str
    automatic_restart:
      description: Whether Compute Engine starts it again; null on Yandex Cloud.
      type: bool
    host_error_timeout:
      description: The seconds that Compute Engine waits for a silent host; null on Yandex Cloud.
      type: int
    upcoming_maintenance:
      description:
        - Announced work, soonest first; null if the account may not read it.
        - Each has C(id), C(status) (V(pending) or V(ongoing)), C(can_start_now), C(description), and
          C(start), C(end) and C(latest_start) in RFC 3339 and UTC. What the cloud leaves out is null.
      type: list
      elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.info import run
from ..module_utils._api.module import argument_spec, execute


def main() -> None:
    spec = argument_spec(instance={"type": "str"}, query={"type": "str"})
    execute(AnsibleModule(spec, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
