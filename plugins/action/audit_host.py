# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence on one host, and judge it. What goes wrong on the way is a finding, not a failure."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import ConfigError, HostgraceError
from ..module_utils._fleet.calls import CONTROLLER
from ..plugin_utils._audit.findings import finding
from ..plugin_utils._audit.report import host_record
from ..plugin_utils._audit.rules import Evidence
from ..plugin_utils._fleet_setup import Fleet
from ..plugin_utils._variables import Variables
from ..plugin_utils._vm import Json, api_options, api_settings, ask_host, implied_settings, read_vm


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: Any = None) -> Json:
        super().run(tmp, task_vars)
        name = str(task_vars["inventory_hostname"])
        record = host_record(name, self._evidence(task_vars))
        return {"changed": False, "record": record, **self._pool(name, task_vars)}

    def _evidence(self, task_vars: Json) -> Evidence:
        evidence = Evidence()
        try:
            evidence.seen = ask_host(self, task_vars)
        except AnsibleConnectionFailure as error:
            evidence.unreachable = str(error)
        except (AnsibleError, HostgraceError) as error:
            evidence.error = str(error)
        try:
            evidence.vm = _ask_api(Variables(self._templar, task_vars), evidence.seen)
        except HostgraceError as error:
            evidence.api_error = str(error)
        return evidence

    def _pool(self, host: str, task_vars: Json) -> Json:
        """Name the host's pool. Its first audited member also finds the coordinator, on behalf of all."""
        fleet, audited, name = Fleet(self, task_vars), set(task_vars["ansible_play_hosts_all"]), None
        try:
            if (name := fleet.pool_of(host)) is None:
                return {}
            peers = (peer for peer in task_vars["groups"][name] if peer in audited and fleet.pool_of(peer) == name)
            if host != next(peers):
                return {"pool": name}
            coordinator = fleet.pool(name).coordinator
            place = fleet.place(coordinator)
        except ConfigError as error:
            code = "no_coordinator" if "hostgrace_drain_coordinator" in str(error) else "bad_drain_settings"
            return {"pool": name, "pool_finding": finding(code, str(error))}
        become = coordinator != CONTROLLER and not place.prefix
        return {"pool": name, "coordinator": {"host": coordinator, "become": become, **asdict(place)}}


def _ask_api(variables: Variables, seen: Json | None) -> Json | None:
    """A host that gave no answer can be looked up only if its variables say which VM it is."""
    if (settings := api_settings(variables)) is None and (settings := implied_settings()) is None:
        return None
    options = api_options(settings, seen)
    return read_vm(options) if options and (seen or "instance" in options) else None
