# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Set the policy that a host's variables ask for, and learn how much notice its VM really gets."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._api import policy
from ..module_utils._core import schema
from ..module_utils._core.config import Shutdown
from ..module_utils._core.errors import ConfigError, HostgraceError
from ..module_utils._metadata.providers import connect
from ..plugin_utils._request import build_request
from ..plugin_utils._variables import Variables
from ..plugin_utils._vm import Json, api_options, api_settings, ask_host, call_api, implied_settings, read_vm

_SETTINGS = ("policy", "automatic_restart", "host_error_timeout")


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: Any = None) -> Json:
        super().run(tmp, task_vars)
        variables = Variables(self._templar, task_vars)
        try:
            wanted, settings = _wanted(variables), api_settings(variables)
            outcome = self._set(wanted, settings or {}, task_vars) if wanted else self._read(settings, task_vars)
        except HostgraceError as error:
            return {"failed": True, "msg": str(error)}
        for warning in outcome.pop("warnings", []):
            Display().warning(warning)
        vm = outcome.get("instance")
        grace_period = (vm and vm["effective_grace_period"]) or None  # a deadline of 0 s would have hooks skipped
        return {"changed": False, **outcome, "instance": vm, "grace_period": grace_period}

    def _set(self, wanted: Json, settings: Json, task_vars: Json) -> Json:
        request = build_request(self, task_vars)  # what the installer would refuse must not change the VM first
        seen = ask_host(self, task_vars)
        window = connect(seen["provider"]).shutdown_window(seen["scheduling"]["preemptible"])
        Shutdown(**request.shutdown or {}).budget(window)
        if (options := api_options(settings, seen)) is None:
            raise ConfigError(
                f"hostgrace_{next(iter(wanted))} is for gce and yandex VMs, with hostgrace_api for the same cloud;"
                f" this VM is on {seen['provider']}"
            )
        if options["provider"] == "yandex" and wanted.get("policy") not in (None, "unspecified"):
            options["grace_period"] = (request.host or {}).get("grace_period")
        return call_api(policy.run, {**options, **wanted}, self._task.check_mode)

    def _read(self, settings: Json | None, task_vars: Json) -> Json:
        """Nothing was to be changed, so an API that fails is no reason to leave the host unprotected."""
        if (settings := implied_settings() if settings is None else settings) is None:
            return {}
        try:
            if (options := api_options(settings, ask_host(self, task_vars))) is None:
                return {}
            vm = read_vm(options)
        except HostgraceError as error:
            return {"warnings": [f"{task_vars['inventory_hostname']}: cannot read the real grace period: {error}"]}
        return {"instance": vm, "warnings": [] if vm["gets_notices"] else [f"{vm['name']}: {vm['notice_gap']}"]}


def _wanted(variables: Variables) -> Json:
    values = {name: variables.read(name, _as_typed(name)) for name in _SETTINGS}
    return {name: value for name, value in values.items() if value is not None}


def _as_typed(name: str) -> schema.Reader[Any]:
    """Make a reader that checks a setting, but keeps a zero, which `policy.run` takes as "clear it"."""

    def read(value: Any) -> Any:
        clean = policy.READERS[name](value)
        return 0 if clean is None else clean

    return read
