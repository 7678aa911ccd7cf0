"""Finding all the processes of a hook, including those that forked away from it."""

from __future__ import annotations

import os
import signal
import time
from collections import defaultdict
from contextlib import suppress

TAG = "HOSTGRACE_RUN_ID"
_TICKS = os.sysconf("SC_CLK_TCK")


class Family:
    """The live processes that are in a hook's session or carry its tag, and their descendants."""

    def __init__(self, run_id: str, born: float) -> None:
        """Processes from before `born` are not looked into: a read can block on one that is stuck, as on a GPU."""
        self._tag, self._born = f"\0{TAG}={run_id}\0".encode(), born - 1
        self.leader: int | None = None

    def members(self) -> set[int]:
        children, found = defaultdict(list), []
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with suppress(OSError, ValueError, IndexError):
                state, parent, session, born = _stat(pid)
                if state != b"Z" and born >= self._born:
                    children[parent].append(pid)
                    if session == self.leader or self._tag in b"\0" + read(pid, "environ"):
                        found.append(pid)
        for pid in found:
            found += children.pop(pid, [])
        return set(found) - {os.getpid()}

    def terminate(self) -> None:
        _send(self.members(), signal.SIGTERM)

    def kill(self) -> None:
        """Kill until no new process turns up, as one may fork between the search and the signal."""
        killed: set[int] = set()
        while fresh := self.members() - killed:
            _send(fresh, signal.SIGKILL)
            killed |= fresh


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def age(pid: int) -> float:
    return uptime() - _stat(pid)[3]


def read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()


def stat_fields(pid: int) -> list[bytes]:
    """Return the fields that follow the program's name: the state is the first, and the start time the twentieth."""
    return read(pid, "stat").rpartition(b")")[2].split()


def _stat(pid: int) -> tuple[bytes, int, int, float]:
    """Return a process's state, parent, session, and the uptime at its birth."""
    fields = stat_fields(pid)
    return fields[0], int(fields[1]), int(fields[3]), int(fields[19]) / _TICKS


def _send(pids: set[int], number: int) -> None:
    for pid in sorted(pids):
        with suppress(OSError):
            os.kill(pid, number)
