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
    state: str
    is_job: bool  # a oneshot, whose start lasts as long as its work
    pid: int
    result: str
    dependants: tuple[str, ...]  # systemd stops these with it, but does not start them with it

    @property
    def is_up(self) -> bool:
        return self.state not in ("inactive", "failed", "deactivating")


def find(names: Iterable[str]) -> list[Unit]:
    """Look up names and patterns. A pattern matches what is loaded, and never the agent itself."""
    shown = call("systemctl", "show", f"--property={','.join(_PROPERTIES)}", "--", *names)
    units = [_unit(block) for block in shown.split("\n\n") if block.strip()]
    return [unit for unit in dict.fromkeys(units) if unit.name not in (WATCHER_UNIT, SHUTDOWN_UNIT)]


def going_down_with(names: list[str]) -> list[str]:
    """Return the units that a stop of `names` would take down or keep from starting, themselves included."""
    starting = _about_to_start()
    found: list[str] = []
    while names:
        running = [unit for unit in find(names) if (unit.is_up or unit.name in starting) and unit.name not in found]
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


def _about_to_start() -> set[str]:
    """Return the units that wait their turn, as in a boot. A stop cancels their start."""
    jobs = map(str.split, call("systemctl", "list-jobs", "--no-legend", "--full").splitlines())
    return {name for _, name, action, *_ in jobs if action in ("start", "restart")}


def _unit(block: str) -> Unit:
    facts = dict(line.split("=", 1) for line in block.splitlines())
    return Unit(
        name=facts["Id"],
        exists=facts["LoadState"] != "not-found",
        state=facts["ActiveState"],
        is_job=facts.get("Type") == "oneshot" and facts.get("RemainAfterExit") != "yes",
        pid=int(facts.get("MainPID", 0)),
        result=facts.get("Result", "success"),
        dependants=tuple(name for key in _DEPENDANTS for name in shlex.split(facts.get(key, ""))),
    )
