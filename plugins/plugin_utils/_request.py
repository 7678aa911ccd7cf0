"""Read and check all that a host's variables ask to have installed. This touches no host."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from ansible import context

from ..module_utils._core import schema
from ..module_utils._core.config import HOST_READERS, SHUTDOWN_READERS, Shutdown
from ..module_utils._core.durations import parse_duration
from ..module_utils._core.errors import ConfigError
from ..module_utils._core.hooks import read_hooks, read_name
from ..module_utils._core.paths import Paths
from ..module_utils._install.request import PARTS, Request
from ..module_utils._metadata.providers import read_provider
from ._scripts import Scripts
from ._variables import HOST_KEYS, Variables


def build_request(action: Any, task_vars: Mapping[str, Any], parts: Collection[str] = PARTS) -> Request:
    variables = Variables(action._templar, task_vars)
    prefix = variables.read("prefix", read_prefix) or ""
    request = Request(list(parts), prefix, variables.read("manage_services", schema.boolean))
    if prefix and request.managed:
        raise ConfigError("hostgrace_manage_services cannot be true with hostgrace_prefix: systemd does not look there")
    if "watcher" in parts or "shutdown" in parts:
        request.host = _host(variables, task_vars)
    if "shutdown" in parts:
        request.shutdown = _shutdown(variables)
    if "hooks" in parts:
        scripts = Scripts(action._loader, _script_folders(action, task_vars), Paths(prefix).scripts)
        hooks = variables.read("hooks", lambda raw: read_hooks(schema.list_of(scripts.resolve)(raw)))
        request.hooks_set = variables.read("hooks_set", read_name) or request.hooks_set
        request.hooks = [asdict(hook) for hook in hooks or []] if "hostgrace_hooks" in task_vars else None
        request.scripts = scripts.files
    return request


def read_prefix(value: Any) -> str:
    return os.path.normpath(schema.absolute_path(value)).rstrip("/")


def _host(variables: Variables, task_vars: Mapping[str, Any]) -> dict[str, Any]:
    readers = {**HOST_READERS, "provider": read_provider, "failover": _failover}
    host = {key: variables.read(key, readers[key]) for key in HOST_KEYS}
    host["name"] = str(task_vars["inventory_hostname"])
    if (told_by_api := variables.read_named("__hostgrace_real_grace_period", parse_duration)) is not None:
        host["grace_period"] = told_by_api
    if (pool := host["drain_pool"]) and host["name"] not in _members(pool, task_vars["groups"]):
        host["drain_pool"] = host["failover"] = None
    return {key: value for key, value in host.items() if value is not None}


def _members(pool: str, groups: Mapping[str, list[str]]) -> list[str]:
    if pool not in groups:
        raise ConfigError(f"hostgrace_drain_pool: the inventory has no group {pool!r}; {schema.suggest(pool, groups)}")
    return groups[pool]


def _failover(value: Any) -> Any:
    """Keep only what the host needs. The rest is for the drain, and may hold secrets."""
    if isinstance(value, Mapping):
        value = {key: item for key, item in value.items() if key.strip().lower() in ("unit", "standby_file")}
    return HOST_READERS["failover"](value)


def _shutdown(variables: Variables) -> dict[str, Any]:
    values = {key: variables.read(f"shutdown_{key}", reader) for key, reader in SHUTDOWN_READERS.items()}
    given = {key: value for key, value in values.items() if value is not None}
    if "window" in given:
        Shutdown(**given).budget(given["window"])
    return given


def _script_folders(action: Any, task_vars: Mapping[str, Any]) -> list[str]:
    """Ansible's own search path, then the user's folders: for `protect`, the playbook's folder is the collection's."""
    playbooks = [os.path.abspath(name) for name in context.CLIARGS.get("args", ()) if os.path.isfile(name)]
    own = [*map(os.path.dirname, playbooks), task_vars.get("inventory_dir"), os.getcwd()]
    return [str(folder) for folder in (*action._task.get_search_path(), *own) if folder]
