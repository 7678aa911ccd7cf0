"""Waiting for the file that a workload writes when it is asked to."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Callable
from contextlib import suppress

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from .tools import call, say, wait_until

SETTLE = 1.0


class Checkpoint:
    """Make one before asking for the file: what is there by then is an old checkpoint, and does not count."""

    def __init__(self, options: Options) -> None:
        self._pattern = options.get("wait_for_file", "")
        self._settle = options.get("settle", SETTLE)
        self._old = self._look()

    def wait(self, writer_is_gone: Callable[[], bool] = lambda: False) -> None:
        """Return once a new file has stopped changing and is on disk."""
        if not self._pattern:
            return
        say(f"waiting for {self._pattern}")
        wait_until(lambda: self._new() or writer_is_gone())
        before, new = None, self._new()
        while new != before and not writer_is_gone():
            time.sleep(self._settle)
            before, new = new, self._new()
        if not (paths := sorted({path for path, *_ in self._new()})):
            raise HostgraceError(f"nothing new was left at {self._pattern}")
        call("sync", "--", *paths, *{os.path.dirname(path) for path in paths})
        say(f"saved: {', '.join(paths)}")

    def _new(self) -> set[tuple[str, int, int, int]]:
        return self._look() - self._old

    def _look(self) -> set[tuple[str, int, int, int]]:
        found = set()
        for path in glob.glob(self._pattern):
            with suppress(FileNotFoundError):  # renamed since
                facts = os.stat(path)
                found.add((path, facts.st_ino, facts.st_mtime_ns, facts.st_size))
        return found
