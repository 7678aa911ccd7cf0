#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: load_balancer_member
short_description: Put a VM behind a cloud's load balancer, or take it out
description:
  - Manages one member of an unmanaged instance group on Compute Engine, or of a network load balancer's target group
    on Yandex Cloud. Other members are left alone.
  - It does not check that enough members are left; the playbook C(hostgrace.cloud.drain) does.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._api, hostgrace.cloud._attributes]
options:
  group:
    description: The instance group's name, or the target group's id.
    type: str
    required: true
  instance:
    description:
      - The VM's name or id. Taking out a VM that no longer exists draws a warning.
      - In check mode it may be left out, to list the members in RV(members).
    type: str
  state:
    description: V(present) or V(absent).
    type: str
    default: present
  address:
    description:
      - On Yandex Cloud, which of the VM's addresses is meant. By default the first is added, and all are taken out.
      - Together with O(subnet_id) it can stand in for O(instance).
    type: str
  subnet_id:
    description: On Yandex Cloud, the subnet of O(address).
    type: str
  balancer:
    description:
      - In a listing, a balancer to ask for each member's health. On Yandex Cloud, the network load balancer's id.
      - On Compute Engine, a backend service, as V(NAME) if it is global and otherwise V(REGION/NAME).
    type: str
  wait:
    description:
      - Wait for the operation and read the group back. Without that, a failure may go unseen.
      - On Compute Engine, a removal can last the backend service's draining timeout plus a minute.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Take a VM out of its instance group
  hostgrace.cloud.load_balancer_member:
    provider: gce
    group: web
    instance: web1
    state: absent

- name: Put a VM into a target group
  hostgrace.cloud.load_balancer_member:
    provider: yandex
    group: "{{ target_group_id }}"
    instance: web1

- name: List a group's members
  hostgrace.cloud.load_balancer_member:
    provider: gce
    zone: europe-west4-a
    group: web
  check_mode: true
  register: web
"""

RETURN = r"""
was_member:
  description: Whether the VM was in the group before.
  returned: unless it lists the members
  type: bool
members:
  description: The group's members.
  returned: in check mode, with neither O(instance) nor O(address)
  type: list
  elements: dict
  contains:
    name:
      description: The VM's name; null for an address that belongs to no VM in the folder.
      type: str
    id:
      description: The VM's id, on Yandex Cloud.
      type: str
    address:
      description: The target's address, on Yandex Cloud.
      type: str
    subnet_id:
      description: The target's subnet, on Yandex Cloud.
      type: str
    status:
      description: The VM's status, as in M(hostgrace.cloud.maintenance_policy_info).
      type: str
    healthy:
      description: What O(balancer) says; null if it was not asked.
      type: bool
    available:
      description: Whether the VM is up, and not known to be unhealthy.
      type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.membership import run
from ..module_utils._api.module import argument_spec, execute


def main() -> None:
    spec = argument_spec(
        group={"type": "str", "required": True},
        instance={"type": "str"},
        state={"type": "str", "default": "present"},
        address={"type": "str"},
        subnet_id={"type": "str"},
        balancer={"type": "str"},
        wait={"type": "bool", "default": True},
    )
    execute(AnsibleModule(spec, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
