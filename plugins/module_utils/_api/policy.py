"""Bring a VM's maintenance settings to what was asked, and nothing else about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._core import schema
from .._core.durations import parse_duration
from .._core.errors import ConfigError, HostgraceError
from .connect import connect, name, read_options
from .model import SETTINGS, Cloud, Json, Vm, existing

SPELLINGS = {
    "restart": "terminate",
    "terminate_on_host_maintenance": "terminate",
    "migrate_on_host_maintenance": "migrate",
    "maintenance_policy_unspecified": "unspecified",
}


def _seconds(value: Any) -> int | None:
    """Read whole seconds. Zero stands for no value, which is how the API keeps it."""
    seconds = round(parse_duration(value), 6)
    if seconds % 1:
        raise ConfigError(f"{value!r} is not a whole number of seconds")
    return int(seconds) or None


READERS: dict[str, schema.Reader[Any]] = {
    "instance": name,
    "policy": schema.choice(("migrate", "restart", "terminate", "unspecified"), SPELLINGS),
    "grace_period": _seconds,
    "automatic_restart": schema.boolean,
    "host_error_timeout": _seconds,
}


def run(params: Mapping[str, Any], check_mode: bool) -> Json:
    wanted = read_options(params, READERS, "instance")
    instance = wanted.pop("instance")
    if not wanted:
        raise ConfigError(f"nothing to set; give one or more of {', '.join(SETTINGS)}")
    cloud = connect(params)
    before = existing(cloud, instance)
    changes = {setting: value for setting, value in wanted.items() if value != getattr(before, setting)}
    if reason := before.refusal(changes):
        raise ConfigError(f"{before.name}: {reason}")
    after = _apply(cloud, before, changes) if changes and not check_mode else replace(before, **changes)
    warnings = [after.notice().gap, *(before.side_effects(changes) if changes else [])]
    return {
        "changed": bool(changes),
        "instance": cloud.with_upcoming(after).report(),
        "diff": {"before": before.settings(), "after": after.settings()},
        "warnings": [f"{before.name}: {warning}" for warning in warnings if warning],
    }


def _apply(cloud: Cloud, vm: Vm, changes: Json) -> Vm:
    """Write, wait and read back, since a server may cap a value without a word."""
    cloud.finish(cloud.write_settings(vm, changes))
    after = cloud.reread(vm)
    for setting, value in changes.items():
        if (found := getattr(after, setting)) != value:
            raise HostgraceError(f"{vm.name}: the cloud accepted {setting} {value}, but now reports {found}")
    return after
