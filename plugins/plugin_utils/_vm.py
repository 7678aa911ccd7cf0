"""The VM behind an inventory host: what it says of itself, and how to reach it through its cloud's API."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._api import connect, info
from ..module_utils._api.model import Json
from ..module_utils._core import schema
from ..module_utils._core.errors import HostgraceError
from ..module_utils._metadata.providers import read_provider
from ._request import read_prefix
from ._variables import Variables

READ_TIMEOUT = 30

_API_READERS: dict[str, schema.Reader[Any]] = {
    **connect.READERS,
    "folder_id": connect.READERS["project"],
    "instance": connect.name,
}


def ask_host(action: Any, task_vars: Mapping[str, Any]) -> Json:
    """Return what `maintenance_info` reports on the action's host."""
    variables = Variables(action._templar, task_vars)
    readers = {"provider": read_provider, "endpoint": schema.text, "prefix": read_prefix}
    options = {name: value for name, read in readers.items() if (value := variables.read(name, read))}
    result = action._execute_module("hostgrace.cloud.maintenance_info", module_args=options, task_vars=task_vars)
    if result.get("failed"):
        raise HostgraceError(
            f"{result.get('msg') or 'maintenance_info failed:'} {result.get('module_stderr', '')[-300:]}".strip()
        )
    return dict(result)


def api_settings(variables: Variables) -> Json | None:
    return variables.read("api", _read_api)


def implied_settings() -> Json | None:
    """Stand in for hostgrace_api if the environment has credentials for Yandex, where only the API knows the policy."""
    found = any(os.environ.get(name) for name in ("YC_TOKEN", "YC_SERVICE_ACCOUNT_KEY_FILE"))
    return {"provider": "yandex"} if found else None


def api_options(settings: Json, seen: Json | None) -> Json | None:
    """Complete `settings` with what the host says. Return None if they are not for its cloud."""
    known = {"provider": seen["provider"], **seen["identity"]} if seen else {}
    options = {**known, **settings}
    provider = known.get("provider", options.get("provider"))
    return options if provider in connect.CLOUDS and provider == options["provider"] else None


def call_api(run: Callable[[Json, bool], Json], options: Json, check_mode: bool) -> Json:
    """Do the work of an API module here, on the controller."""
    if "instance" not in options:
        raise HostgraceError("metadata does not say which VM this is; give `instance` in hostgrace_api")
    return run(options, check_mode)


def read_vm(options: Json) -> Json:
    """Return the VM's record, as `maintenance_policy_info` does."""
    vm = call_api(info.run, {"timeout": READ_TIMEOUT, **options}, check_mode=True)["instance"]
    if vm is None:
        raise HostgraceError(f"the API knows no VM {options['instance']!r}")
    return dict(vm)


def _read_api(raw: Any) -> Json:
    if isinstance(raw, Mapping):  # an unset environment variable is looked up as empty text
        raw = {key: value for key, value in raw.items() if value != ""}
    settings = schema.fields(raw, _API_READERS)
    return {"project" if key == "folder_id" else key: value for key, value in settings.items()}
