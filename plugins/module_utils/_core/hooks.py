"""A hook: what to run, for which events, and in what order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from . import schema
from .durations import format_duration, parse_duration
from .errors import ConfigError
from .notices import DRAINING_KINDS, KINDS
from .steps import STEPS, expand

PHASES = ("notice", "shutdown", "emergency")
SHELL = ["/bin/sh", "-c"]

_KIND_SPELLINGS = {
    "migrate_on_host_maintenance": "migrate",
    "terminate_on_host_maintenance": "terminate",
    "freeze": "migrate",
    "restart": "terminate",
    "reboot": "terminate",
    "redeploy": "terminate",
    "preempted": "preempt",
    "preemption": "preempt",
    "rebalance": "advisory",
}

read_kind = schema.choice(KINDS, _KIND_SPELLINGS)
read_name = schema.matching(r"\w[\w .@+-]{0,79}", "a name of up to 80 letters, digits, spaces and _.@+-")


@dataclass(frozen=True)
class Hook:
    name: str
    run: list[str]
    undo: Optional[list[str]] = None
    events: list[str] = field(default_factory=lambda: list(DRAINING_KINDS))
    phase: list[str] = field(default_factory=lambda: ["notice"])
    order: int = 50
    needs: Optional[float] = None
    timeout: Optional[float] = None
    user: Optional[str] = None
    env: dict[str, str] = field(default_factory=dict)  # the place for secrets: never logged or shown

    @property
    def commands(self) -> list[list[str]]:
        return [self.run, self.undo] if self.undo else [self.run]


def read_hooks(raw: Any) -> list[Hook]:
    """Read a list of hooks. The installer has by now turned each `script` into a `run`."""
    hooks = []
    for number, item in enumerate(schema.list_of(lambda item: item)(raw), start=1):
        name = item.get("name") if isinstance(item, Mapping) else None
        with schema.within(f"hook {name!r:.90}" if name else f"hook {number}"):
            hooks.append(_read_hook(item))
    refuse_repeated_names(hooks)
    return hooks


def refuse_repeated_names(hooks: Iterable[Hook]) -> None:
    seen = set()
    for hook in hooks:
        if hook.name.lower() in seen:
            raise ConfigError(f"two hooks are named {hook.name!r}; each needs a name of its own")
        seen.add(hook.name.lower())


def _read_hook(raw: Any) -> Hook:
    hook = Hook(**expand(schema.fields(raw, _READERS, required=["name"])))
    if not hook.events or not hook.phase:
        raise ConfigError("it would never run, as `events` or `phase` is empty")
    if hook.timeout == 0:
        raise ConfigError("a timeout of 0 would kill it at once; leave `timeout` out for no limit")
    if hook.needs and hook.timeout and hook.needs > hook.timeout:
        raise ConfigError(f"it needs {format_duration(hook.needs)} but times out at {format_duration(hook.timeout)}")
    return hook


def _command(value: Any) -> list[str]:
    if not isinstance(value, (list, tuple)):
        return [*SHELL, schema.text(value)]
    if not value or value[0] == "":
        raise ConfigError("the argument list names no program")
    command = schema.list_of(_verbatim)(value)
    if " " in command[0] and not command[0].startswith("/"):
        raise ConfigError("a list is one program and its arguments, an item each; write shell lines as one text")
    return command


def _verbatim(value: Any) -> str:
    """Read an argument or a variable's value, where white space counts and nothing at all is allowed."""
    return schema.text(f"<{value}>")[1:-1] if isinstance(value, str) else schema.text(value)


def _environment(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ConfigError("expected a mapping of names to values")
    variable = schema.matching(r"[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable")
    environment = {}
    for name, item in value.items():
        if "=" in str(name):  # what follows is the secret
            raise ConfigError("write each variable as `NAME: value`, with no =")
        with schema.within(clean := variable(name)):
            environment[clean] = _verbatim(item)
    return environment


def _script(_: Any) -> None:
    raise ConfigError("only a role can fetch a script from the controller; use `run` here")


_READERS: dict[str, schema.Reader[Any]] = {
    "name": read_name,
    "run": _command,
    "script": _script,
    "undo": _command,
    "undo_script": _script,
    "events": schema.words(read_kind),
    "phase": schema.words(schema.choice(PHASES)),
    "order": schema.integer,
    "needs": parse_duration,
    "timeout": parse_duration,
    "user": schema.matching(r"\w[\w.@-]{0,63}\$?", "a user name"),
    "env": _environment,
    **{name: step.read for name, step in STEPS.items()},
}
