"""What needs an operator's attention on this host. Each problem has a code for programs and a text for people."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._core.durations import format_duration
from .._core.paths import SHUTDOWN_UNIT, WATCHER_UNIT
from .._core.state import FAILURES
from . import systemd

BLIND_TOO_LONG = 10.0

Problems = Iterator[tuple[str, str]]


def problems(status: Mapping[str, Any]) -> Problems:
    watcher = status["watcher"]
    if watcher["installed"] and not watcher["running"]:
        yield "watcher_down", "the watcher is not running"
    elif (blind_for := watcher["blind_for"]) > BLIND_TOO_LONG:
        yield "watcher_blind", f"the watcher has been blind for {format_duration(blind_for)}: {watcher['error']}"
    installed = {WATCHER_UNIT: watcher["installed"], SHUTDOWN_UNIT: status["shutdown_unit"]}
    if status["managed"] and any(installed.values()):
        yield from _units([unit for unit in installed if installed[unit]])
    for run in status["event"]["runs"] if status["event"] else ():
        if run["status"] in FAILURES and run["phase"] != "undo":
            yield "hooks_failed", f"hook {run['hook']}: {run['status'].replace('_', ' ')}"
    for undo in status["undos"]:
        if undo["error"]:
            yield "undo_failed", f"the undo of {undo['hook']} fails: {undo['error']}"


def _units(names: list[str]) -> Problems:
    """If systemd does not answer, nothing is known, and nothing is said."""
    shown = systemd.systemctl("show", "-p", "ActiveState,UnitFileState", *names)
    for name, lines in zip(names, filter(None, shown.split("\n\n"))):
        unit = dict(line.split("=", 1) for line in lines.splitlines())
        if name == SHUTDOWN_UNIT and unit["ActiveState"] in ("inactive", "failed"):
            yield "unit_off", f"{name} is {unit['ActiveState']}, so a power-off runs no hook; start it"
        elif (state := unit.get("UnitFileState") or "missing") != "enabled":
            yield "unit_off", f"{name} is {state}, so it will not start at boot"
