"""Threads for work that may block, so that a stuck disk or pipe holds up nothing else."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any


def in_background(function: Callable[..., object], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


class Worker:
    """Does its chores one at a time, in order."""

    def __init__(self, name: str) -> None:
        self._chores: SimpleQueue[tuple[Callable[..., object], tuple[Any, ...]]] = SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    @property
    def backlog(self) -> int:
        return self._chores.qsize()

    def submit(self, function: Callable[..., object], *args: Any) -> None:
        self._chores.put((function, args))

    def milestone(self) -> threading.Event:
        """Return an event that is set when the chores submitted so far are done."""
        done = threading.Event()
        self.submit(done.set)
        return done

    def wait(self, timeout: float) -> None:
        self.milestone().wait(max(0.0, timeout))

    def _work(self) -> None:
        while True:
            function, args = self._chores.get()
            try:
                function(*args)
            except Exception:
                sys.excepthook(*sys.exc_info())
