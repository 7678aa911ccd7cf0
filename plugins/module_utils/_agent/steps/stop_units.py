"""Stop systemd units and wait for them. The undo starts those that were running."""

from __future__ import annotations

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from . import systemd
from .memory import Memory
from .tools import call, say


def run(options: Options, memory: Memory) -> None:
    units = systemd.find(options["units"])
    memory.add("units", systemd.going_down_with(options["units"]))
    if names := [unit.name for unit in units if unit.exists]:
        call("systemctl", "stop", "--", *names)
    stopped = memory.get("units")
    say(f"stopped {', '.join(stopped)}" if stopped else "nothing was running")
    systemd.refuse_missing(units)
    if stopped and (killed := [unit.name for unit in systemd.find(stopped) if unit.result == "timeout"]):
        raise HostgraceError(f"systemd killed {', '.join(killed)}, which did not stop within TimeoutStopSec")


def undo(_: Options, memory: Memory) -> None:
    systemd.start(memory.get("units"))
