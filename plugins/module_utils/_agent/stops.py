"""Letting a hook's `systemctl stop` return at power-off.

systemd then keeps every service up until the hooks are done, so the command would wait for itself. We repeat it,
telling systemd to ignore the order.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

from . import processes, systemd
from .worker import Worker

REPEAT_AFTER = 1.0


class Unblocker:
    def __init__(self, hook_processes: Callable[[], list[int]]) -> None:
        self._hook_processes = hook_processes
        self._next_turn: dict[int, float] = {}
        self._worker = Worker("unblock")

    def look(self) -> None:
        """Return at once, and do the work in the background."""
        if not self._worker.backlog:
            self._worker.submit(self._unblock)

    def _unblock(self) -> None:
        for pid in self._hook_processes():
            with suppress(OSError):
                arguments = _stop_arguments(pid)
                if arguments and time.monotonic() >= self._next_turn.get(pid, 0) and _waits_for_its_jobs(pid):
                    systemd.systemctl("--no-block", "--job-mode=ignore-dependencies", *arguments)
                    self._next_turn[pid] = time.monotonic() + REPEAT_AFTER


def _stop_arguments(pid: int) -> list[str]:
    """Return nothing unless this is a `systemctl stop` of root's."""
    program, *arguments = map(os.fsdecode, processes.read(pid, "cmdline").removesuffix(b"\0").split(b"\0"))
    is_stop = os.path.basename(program) == "systemctl" and "stop" in arguments
    return arguments if is_stop and b"\nUid:\t0\t" in processes.read(pid, "status") else []


def _waits_for_its_jobs(pid: int) -> bool:
    """Had we got there first, it would find a transient unit gone and fail, or queue a job that waits anew.

    A command that sleeps through a whole question of ours to systemd has had all its own answered.
    """
    nap = _nap(pid)
    if nap:
        systemd.systemctl("is-system-running")
    return nap is not None and _nap(pid) == nap


def _nap(pid: int) -> bytes | None:
    """If the process sleeps, return how often it has gone to sleep."""
    found = re.search(rb"\nState:\tS.*\nvoluntary_ctxt_switches:\t(\d+)", processes.read(pid, "status"), re.DOTALL)
    return found[1] if found else None
