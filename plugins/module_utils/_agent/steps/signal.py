"""Signal the main process of units, or that of a pid file, and wait for a checkpoint or for its exit."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from . import pids, systemd
from .checkpoint import Checkpoint
from .memory import Memory
from .tools import say, wait_until


def run(options: Options, memory: Memory) -> None:
    units = systemd.find(options["units"]) if "units" in options else []
    numbers = [pids.from_file(options["pid_file"])] if "pid_file" in options else [unit.pid for unit in units]
    processes = [process for pid in numbers if (process := pids.identify(pid))]
    if processes:
        if options.get("wait_for_exit"):  # otherwise a unit that ends has finished its work, and is not started again
            memory.add("units", [unit.name for unit in units if unit.pid])
        if "undo_signal" in options:
            memory.add("processes", processes)
        checkpoint = Checkpoint(options)
        _send(options["send"], processes)
        checkpoint.wait(lambda: not pids.living(processes))
        if options.get("wait_for_exit"):
            wait_until(lambda: not pids.living(processes))
    else:
        say("no process is running, so there is nothing to signal")
    systemd.refuse_missing(units)
    workloads = [unit for unit in units if unit.name.endswith((".service", ".scope", ".target"))]
    if unreached := [unit.name for unit in workloads if unit.state == "active" and not unit.pid]:
        raise HostgraceError(f"{', '.join(unreached)} has no main process to signal; use 'pid_file' or `run`")


def undo(options: Options, memory: Memory) -> None:
    if "undo_signal" in options:
        _send(options["undo_signal"], memory.get("processes"))
    systemd.start(memory.get("units"))


def _send(name: str, processes: list[str]) -> None:
    for pid in pids.living(processes):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.Signals[f"SIG{name}"])
            say(f"sent SIG{name} to process {pid}")
