"""A host's configuration. The installer writes it, and the agent reads it with the same rules.

    {"version": 1, "managed": true, "watcher": true, "host": {...}, "shutdown": {...}, "hooks": {"SET": [...]}}

The watcher and shutdown roles both write `host`. `shutdown` is null where that role is not installed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import schema
from .budget import Budget, plan_budget
from .durations import parse_duration
from .errors import ConfigError
from .hooks import Hook, read_hooks, read_kind, read_name, refuse_repeated_names
from .notices import DRAINING_KINDS
from .targets import read_targets

VERSION = 1
WHEN = ("unless_voluntary", "announced", "always")

read_unit = schema.matching(r"[A-Za-z0-9_@][A-Za-z0-9:_.@\\-]{0,254}", "the name of a systemd unit")


@dataclass(frozen=True)
class Host:
    name: str = ""  # in the inventory
    provider: str | None = None  # never "auto": the installer has looked
    endpoint: str | None = None
    preemptible: bool | None = None  # as metadata said at install
    grace_period: float | None = None
    lead_time: float = 900.0
    advice_lifetime: float = 3600.0  # how long advice that never comes true is acted on
    approve: bool = False  # let the cloud start early once the hooks have succeeded
    notify: list[dict[str, Any]] = field(default_factory=list)
    metrics_file: str | None = None
    drain_pool: str | None = None
    drain_events: list[str] = field(default_factory=lambda: list(DRAINING_KINDS))
    drain_settle: float = 10.0  # from the marker to the hooks, when a pool member goes ahead alone
    failover: dict[str, str] | None = None  # `unit` and `standby_file`, both optional


@dataclass(frozen=True)
class Shutdown:
    window: float | None = None
    emergency: float | None = None
    reserve: float | None = None
    when: str = WHEN[0]
    protect: list[str] = field(default_factory=list)

    def budget(self, cloud_window: float) -> Budget:
        return plan_budget(cloud_window if self.window is None else self.window, self.emergency, self.reserve)


@dataclass(frozen=True)
class Config:
    host: Host = field(default_factory=Host)
    shutdown: Shutdown = field(default_factory=Shutdown)
    hooks: list[Hook] = field(default_factory=list)  # of all sets, by order
    managed: bool = True  # systemd runs the agent
    has_watcher: bool = False
    has_shutdown_unit: bool = False


def read_endpoint(value: Any) -> str:
    address = schema.text(value)
    address = schema.url(address if "://" in address else f"http://{address}")
    return schema.matching(r"(?i)http://[^/@?#]+", "an address like http://host:port")(address.rstrip("/"))


# Each key is a variable: hostgrace_KEY here (but for name and preemptible), hostgrace_shutdown_KEY below.
HOST_READERS: dict[str, schema.Reader[Any]] = {
    "name": schema.text,
    "provider": schema.text,
    "endpoint": read_endpoint,
    "preemptible": schema.boolean,
    "grace_period": parse_duration,
    "lead_time": parse_duration,
    "advice_lifetime": parse_duration,
    "approve": schema.boolean,
    "notify": read_targets,
    "metrics_file": schema.absolute_path,
    "drain_pool": schema.text,
    "drain_events": schema.words(read_kind),
    "drain_settle": parse_duration,
    "failover": lambda value: schema.fields(value, {"unit": read_unit, "standby_file": schema.absolute_path}),
}

SHUTDOWN_READERS: dict[str, schema.Reader[Any]] = {
    "window": parse_duration,
    "emergency": parse_duration,
    "reserve": parse_duration,
    "when": schema.choice(WHEN),
    "protect": schema.words(read_unit),
}


def read_config(raw: Any) -> Config:
    given = schema.fields(raw, _SECTIONS, required=["version"])
    return Config(
        host=given.get("host", Host()),
        shutdown=given.get("shutdown", Shutdown()),
        hooks=given.get("hooks", []),
        managed=given.get("managed", True),
        has_watcher=given.get("watcher", False),
        has_shutdown_unit="shutdown" in given,
    )


def _version(value: Any) -> None:
    if value != VERSION:
        raise ConfigError(f"this release reads format {VERSION}, not {value!r:.20}; run `protect` again")


def _hook_sets(sets: Any) -> list[Hook]:
    if not isinstance(sets, Mapping):
        raise ConfigError("expected a mapping of set names to lists of hooks")
    hooks = [hook for name, raw in sorted(sets.items()) if read_name(name) for hook in read_hooks(raw)]
    refuse_repeated_names(hooks)
    return sorted(hooks, key=lambda hook: hook.order)


_SECTIONS: dict[str, schema.Reader[Any]] = {
    "version": _version,
    "managed": schema.boolean,
    "watcher": schema.boolean,
    "host": lambda value: Host(**schema.fields(value, HOST_READERS)),
    "shutdown": lambda value: Shutdown(**schema.fields(value, SHUTDOWN_READERS)),
    "hooks": _hook_sets,
}
