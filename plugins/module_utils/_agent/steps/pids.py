"""Telling whether a number still means the process that it once did."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ..._core.errors import HostgraceError
from ..processes import age, stat_fields

CLOCK_SLACK = 60.0  # the system clock may have been set since a pid file was written


def living(processes: list[str]) -> list[int]:
    return [pid for process in processes if identify(pid := int(process.split()[0])) == process]


def identify(pid: int) -> str | None:
    """Name a living process so that no other, in this boot or a later one, can be taken for it."""
    try:
        facts = stat_fields(pid)
    except (FileNotFoundError, ProcessLookupError):
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if facts[0] == b"Z" else f"{pid} {int(facts[19])} {boot}"


def from_file(path: str) -> int:
    """Return 0 if it is not running. Whoever can write the file must not get root to signal another's process."""
    try:
        with open(path, "rb") as file:
            words, facts = file.read(64).split(), os.fstat(file.fileno())
        owners = {facts.st_uid, os.lstat(path).st_uid}
        if not words or not words[0].isdigit() or (pid := int(words[0])) < 2:
            raise HostgraceError(f"{path} does not hold the number of a process")
        user = int(Path(f"/proc/{pid}/status").read_bytes().partition(b"\nUid:")[2].split()[0])
        began = time.time() - age(pid)
    except (FileNotFoundError, ProcessLookupError):
        return 0
    if owners - {0, user}:
        raise HostgraceError(f"{path} belongs to another user than process {pid} does, so that is not signalled")
    if facts.st_mtime < began - CLOCK_SLACK:
        raise HostgraceError(f"{path} is older than process {pid}, so it names an earlier one, and none is signalled")
    return pid
