"""The units that a step names."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from ..._core.errors import HostgraceError
from ..._core.paths import SHUTDOWN_UNIT, WATCHER_UNIT
from .tools import call, say

_DEPENDANTS = ("RequiredBy", "BoundBy", "ConsistsOf")
_PROPERTIES = ("Id", "LoadState", "ActiveState", "MainPID", "Result", "Type", "RemainAfterExit", *_DEPENDANTS)


class Unit(NamedTuple):
    name: str
    exists: bool
    is_up: bool
    is_job: bool  # a oneshot, whose start lasts as long as its work
    pid: int
    result: str
    dependants: tuple[str, ...]  # systemd stops these with it, but does not start them with it


def find(names: Iterable[str]) -> list[Unit]:
    """Look up names and patterns. A pattern matches what is loaded, and never the agent itself."""
    shown = call("systemctl", "show", f"--property={','.join(_PROPERTIES)}", "--", *names)
    units = [_unit(block) for block in shown.split("\n\n") if block.strip()]
    return [unit for unit in dict.fromkeys(units) if unit.name not in (WATCHER_UNIT, SHUTDOWN_UNIT)]


def going_down_with(names: list[str]) -> list[str]:
    """Return the running units that a stop of `names` would take down, themselves included."""
    found: list[str] = []
    while names:
        running = [unit for unit in find(names) if unit.is_up and unit.name not in found]
        found += [unit.name for unit in running]
        names = [name for unit in running for name in unit.dependants]
    return found


def refuse_missing(units: Iterable[Unit]) -> None:
    if missing := [unit.name for unit in units if not unit.exists]:
        raise HostgraceError(f"there is no unit {', '.join(missing)}")


def start(names: list[str]) -> None:
    """Start those of `names` that are down. One that has gone since, as a transient unit does, is passed over."""
    down = [unit for unit in find(names) if unit.exists and not unit.is_up] if names else []
    for is_job, options in ((False, []), (True, ["--no-block"])):
        if group := [unit.name for unit in down if unit.is_job == is_job]:
            call("systemctl", "start", *options, "--", *group)
            say(f"started {', '.join(group)}")


def _unit(block: str) -> Unit:
    facts = dict(line.split("=", 1) for line in block.splitlines())
    return Unit(
        name=facts["Id"],
        exists=facts["LoadState"] != "not-found",
        is_up=facts["ActiveState"] not in ("inactive", "failed", "deactivating"),
        is_job=facts.get("Type") == "oneshot" and facts.get("RemainAfterExit") != "yes",
        pid=int(facts.get("MainPID", 0)),
        result=facts.get("Result", "success"),
        dependants=tuple(name for key in _DEPENDANTS for name in shlex.split(facts.get(key, ""))),
    )
