"""Finding all the processes of a hook, including those that forked away from it."""

from __future__ import annotations

import os
import signal
from collections import defaultdict
from contextlib import suppress

TAG = "HOSTGRACE_RUN_ID"


def family(run_id: str, leader: int | None = None) -> set[int]:
    """Return the live processes that are in the hook's session or carry its tag, and their descendants."""
    tag = f"\0{TAG}={run_id}\0".encode()
    children, found = defaultdict(list), []
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError, ValueError):
            state, parent, _, session = read(pid, "stat").rpartition(b")")[2].split()[:4]
            if state != b"Z":
                children[int(parent)].append(pid)
                if int(session) == leader or tag in b"\0" + read(pid, "environ"):
                    found.append(pid)
    for pid in found:
        found += children.pop(pid, [])
    return set(found) - {os.getpid()}


def terminate(run_id: str, leader: int | None) -> None:
    _send(family(run_id, leader), signal.SIGTERM)


def kill(run_id: str, leader: int | None = None) -> None:
    """Kill until no new process turns up, as one may fork between the search and the signal."""
    killed: set[int] = set()
    while fresh := family(run_id, leader) - killed:
        _send(fresh, signal.SIGKILL)
        killed |= fresh


def read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()


def _send(pids: set[int], number: int) -> None:
    for pid in sorted(pids):
        with suppress(OSError):
            os.kill(pid, number)
