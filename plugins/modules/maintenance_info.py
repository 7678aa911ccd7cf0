#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# This file must load on any Python 3: see _install/python.py.

DOCUMENTATION = r"""
module: maintenance_info
short_description: Ask a VM what its cloud has announced
description:
  - Runs on the VM and, with no credentials, reads the metadata of Compute Engine, Yandex Cloud, EC2 or Azure.
  - Works with or without the hostgrace agent. With it, its settings are the defaults, and its state is returned.
  - Fails if metadata cannot be read and there is no agent to ask, as an empty list would then be a guess.
author: The hostgrace maintainers (@hostgrace)
requirements:
  - Python 3.9 or later on the host
notes:
  - Durations are written like V(45), V(45s), V(2m) or V(1h30m).
  - The agent's settings and state are private to the user that installed it, so reading them usually needs C(become).
  - On Compute Engine, a read makes the next live migration wait for 60 s.
  - On Azure, the first read switches Scheduled Events on. For the next 24 hours, restarts wait for their notice to end.
extends_documentation_fragment: [hostgrace.cloud._attributes.read_only]
options:
  provider:
    description:
      - V(gce), V(yandex), V(aws) or V(azure), in any letter case. V(gcp), V(yc) and V(ec2) work too.
      - V(auto) takes the agent's setting, or else tells the cloud from DMI.
    type: str
    default: auto
  endpoint:
    description: The metadata service, as C(http://host:port). By default the agent's setting, or else the cloud's own.
    type: str
  wait:
    description: How long to wait for a notice of a kind in O(wait_for). When the time is over, RV(timed_out) is true.
    type: str
    default: "0"
  wait_for:
    description: The kinds of notice that end the wait, of V(terminate), V(preempt), V(migrate) and V(advisory).
    type: list
    elements: str
    default: [terminate, preempt, migrate]
  timeout:
    description:
      - How long to keep trying while the metadata service fails; at least a second.
      - Azure can take two minutes over its first answer.
    type: str
    default: 5s
  lead_time:
    description: How long before its date a notice is due. By default the agent's setting, or else 15 minutes.
    type: str
  grace_period:
    description: The notice that this VM gets, which metadata does not state. By default the agent's setting.
    type: str
  history:
    description: Also return the events that the agent has recorded.
    type: bool
    default: false
  prefix:
    description: The C(hostgrace_prefix) that the agent was installed under.
    type: path
"""

EXAMPLES = r"""
- name: Read the notices
  hostgrace.cloud.maintenance_info:
  register: maintenance

- name: Do not deploy to a host that is about to stop
  ansible.builtin.assert:
    that: maintenance.notices | selectattr('due') | rejectattr('kind', 'eq', 'migrate') | list == []

- name: Wait up to ten minutes for a preemption
  hostgrace.cloud.maintenance_info:
    wait: 10m
    wait_for: preempt
"""

RETURN = r"""
provider:
  description: The cloud.
  returned: success
  type: str
  sample: gce
notices:
  description: What the cloud has announced, gravest first. For a source that cannot be read, what the agent last saw.
  returned: success
  type: list
  elements: dict
  contains:
    kind:
      description: V(terminate), V(preempt) or V(migrate) once its time to act has come; until then V(advisory).
      type: str
    becomes:
      description: Its kind once it is due.
      type: str
    due:
      description: Whether it is time to act on it.
      type: bool
    over:
      description: Whether it has already happened, though the cloud still lists it.
      type: bool
    time:
      description: When it comes true, as a Unix time. Null if that is not known.
      type: float
    seconds_left:
      description: The seconds until then. Null if that is not known.
      type: float
    until:
      description: The end of its window, as a Unix time, if the cloud gives one.
      type: float
    detail:
      description: The cloud's own words.
      type: str
    id:
      description: The cloud's id for it, or else a fixed word.
      type: str
    source:
      description: The part of the metadata service that lists it.
      type: str
timed_out:
  description: Whether O(wait) ran out with no such notice.
  returned: success
  type: bool
metadata:
  description: Where metadata was read, whether the sources of short notices answered, and each failed source's error.
  returned: success
  type: dict
  sample: {endpoint: "http://169.254.169.254", readable: true, errors: {}}
scheduling:
  description: How the cloud treats this VM. A value is null where metadata does not say.
  returned: success
  type: dict
  sample: {live_migrates: false, preemptible: false, automatic_restart: true}
identity:
  description: The VM as the cloud's API names it. What metadata does not say is left out.
  returned: success
  type: dict
  sample: {project: my-project, zone: europe-west4-a, instance: web-1}
shutdown_scripts:
  description: The Compute Engine metadata keys that hold a shutdown script, other than a call of C(hostgrace shutdown).
  returned: success
  type: list
  elements: str
  sample: [shutdown-script]
grace_period:
  description: The seconds of notice that the VM gets. Null if neither the task nor the agent's settings say.
  returned: success
  type: float
budget:
  description: Seconds from the power button to each stage of the shutdown.
  returned: success
  type: dict
  sample: {window: 60, hooks_until: 40, kill_at: 50}
agent:
  description: What C(hostgrace status --json) prints. Null if there is no agent, or it cannot be asked.
  returned: success
  type: dict
broken_hooks:
  description: Why, for each installed hook that lacks its user, its program or its script's interpreter.
  returned: success
  type: dict
  sample: {checkpoint: "'/opt/train/checkpoint' is missing or not executable"}
history:
  description: The events that C(hostgrace history --json) prints, oldest first.
  returned: when O(history=true)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._install.python import require_python


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "provider": {"type": "str", "default": "auto"},
            "endpoint": {"type": "str"},
            "wait": {"type": "str", "default": "0"},
            "wait_for": {"type": "list", "elements": "str", "default": ["terminate", "preempt", "migrate"]},
            "timeout": {"type": "str", "default": "5s"},
            "lead_time": {"type": "str"},
            "grace_period": {"type": "str"},
            "history": {"type": "bool", "default": False},
            "prefix": {"type": "path"},
        },
        supports_check_mode=True,
    )
    require_python(module)

    from ..module_utils._core.errors import HostgraceError
    from ..module_utils._info.report import report

    try:
        module.exit_json(changed=False, **report(module))
    except HostgraceError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
