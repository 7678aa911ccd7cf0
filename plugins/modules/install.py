#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# This file must load on any Python 3: see _install/python.py.

DOCUMENTATION = r"""
module: install
short_description: Install or remove the hostgrace agent, its units and its hooks
description:
  - Does the work of the roles C(watcher), C(shutdown) and C(hooks) and of the playbooks C(protect) and C(unprotect).
  - Takes its settings from the host's C(hostgrace_*) variables, which those roles describe.
  - Checks everything before it changes anything, and runs no hook.
author: The hostgrace maintainers (@hostgrace)
requirements:
  - Python 3.9 or later, and systemd 244 or later, on the host
extends_documentation_fragment: [hostgrace.cloud._attributes]
attributes:
  diff_mode:
    details: Scripts, the C(env) of hooks and the secrets of notification targets are hidden.
options:
  parts:
    description: What to install or update. Parts that are already on the host and not named here keep their settings.
    type: list
    elements: str
    choices: [watcher, shutdown, hooks]
    default: [watcher, shutdown, hooks]
  state:
    description:
      - V(absent) restores the host, then removes every part, with the agent's state and history.
      - It refuses while an event is under way or an undo is pending.
    type: str
    choices: [present, absent]
    default: present
  payload:
    description: Made by the action plugin. It cannot be set in a task.
    type: str
"""

EXAMPLES = r"""
- name: Install the shutdown unit with one hook
  hostgrace.cloud.install:
    parts: [shutdown, hooks]
  vars:
    hostgrace_hooks:
      - name: flush
        run: sync

- name: Remove hostgrace
  hostgrace.cloud.install:
    state: absent
"""

RETURN = r"""
provider:
  description: The cloud. Null while only hooks are installed.
  returned: when O(state=present)
  type: str
  sample: gce
preemptible:
  description: Whether the VM is preemptible. Null if metadata has never said.
  returned: when O(state=present)
  type: bool
budget:
  description: Seconds from the power button to each stage of the shutdown.
  returned: when O(state=present)
  type: dict
  sample: {window: 60, hooks_until: 40, kill_at: 50}
fit:
  description: Which hooks fit which kind of event.
  returned: when O(state=present)
  type: raw
summary:
  description: The same, as lines for people.
  returned: when O(state=present)
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._install.python import require_python

PARTS = ["watcher", "shutdown", "hooks"]


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "parts": {"type": "list", "elements": "str", "choices": PARTS, "default": PARTS},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "payload": {"type": "str", "no_log": True},
        },
        supports_check_mode=True,
    )
    require_python(module)

    from ..module_utils._install.main import run

    run(module)


if __name__ == "__main__":
    main()
