"""Signal the main process of units, or that of a pid file, and wait for a checkpoint or for its exit."""

from __future__ import annotations

import os
import signal
from contextlib import suppress
from pathlib import Path

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from . import systemd
from .checkpoint import Checkpoint
from .memory import Memory
from .tools import say, wait_until


def run(options: Options, memory: Memory) -> None:
    units = systemd.find(options["units"]) if "units" in options else []
    pids = [_read_pid(options["pid_file"])] if "pid_file" in options else [unit.pid for unit in units]
    processes = [process for pid in pids if (process := _identify(pid))]
    if processes:
        if options.get("wait_for_exit"):  # otherwise a unit that ends has finished its work, and is not started again
            memory.add("units", [unit.name for unit in units if unit.pid])
        memory.add("processes", processes)
        checkpoint = Checkpoint(options)
        _send(options["send"], processes)
        checkpoint.wait(lambda: not _living(processes))
        if options.get("wait_for_exit"):
            wait_until(lambda: not _living(processes))
    else:
        say("no process is running, so there is nothing to signal")
    systemd.refuse_missing(units)


def undo(options: Options, memory: Memory) -> None:
    if "undo_signal" in options:
        _send(options["undo_signal"], memory.get("processes"))
    systemd.start(memory.get("units"))


def _send(name: str, processes: list[str]) -> None:
    for pid in _living(processes):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.Signals[f"SIG{name}"])
            say(f"sent SIG{name} to process {pid}")


def _living(processes: list[str]) -> list[int]:
    return [pid for process in processes if _identify(pid := int(process.split()[0])) == process]


def _identify(pid: int) -> str | None:
    """Name a living process so that no other, in this boot or a later one, can be taken for it."""
    try:
        state, *facts = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if state == b"Z" else f"{pid} {int(facts[18])} {boot}"


def _read_pid(path: str) -> int:
    """Return 0 if it is not running. Whoever can write the file must not get root to signal another's process."""
    try:
        with open(path, "rb") as file:
            words, owners = file.read(64).split(), {os.fstat(file.fileno()).st_uid, os.lstat(path).st_uid}
        if not words or not words[0].isdigit() or (pid := int(words[0])) < 2:
            raise HostgraceError(f"{path} does not hold the number of a process")
        user = int(Path(f"/proc/{pid}/status").read_bytes().partition(b"\nUid:")[2].split()[0])
    except FileNotFoundError:
        return 0
    if owners - {0, user}:
        raise HostgraceError(f"{path} belongs to another user than process {pid} does, so that is not signalled")
    return pid
