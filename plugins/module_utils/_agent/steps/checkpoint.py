"""Waiting for the files that a workload writes when it is asked to."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import sleep

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from .tools import call, say, wait_until

SETTLE = 1.0

Stamp = tuple[int, int]  # the time of the last write and the size, which a file keeps when it is renamed


class Checkpoint:
    """Make one before asking for the files: what is there by then is old, and does not count under any name."""

    def __init__(self, options: Options) -> None:
        self._pattern = options.get("wait_for_file", "")
        self._settle = options.get("settle", SETTLE)
        self._old = set(self._look().values())

    def wait(self, writer_is_gone: Callable[[], bool] = lambda: False) -> None:
        """Return once there are new files, which have stopped changing and are on disk."""
        if not self._pattern:
            return
        say(f"waiting for {self._pattern}")
        wait_until(lambda: self._new() or writer_is_gone())
        before, new = None, self._new()
        while new != before and not writer_is_gone():
            sleep(self._settle)
            before, new = new, self._new()
        if not (paths := sorted(self._new())):
            raise HostgraceError(f"nothing new was left at {self._pattern}")
        call("sync", "--", *paths, *{os.path.dirname(path) for path in paths})
        say(f"saved: {paths[0]}" + (f" and {len(paths) - 1} more" if paths[1:] else ""))

    def _new(self) -> dict[str, Stamp]:
        return {path: stamp for path, stamp in self._look().items() if stamp not in self._old}

    def _look(self) -> dict[str, Stamp]:
        found = {}
        for path in _files(self._pattern):
            with suppress(FileNotFoundError):  # renamed since
                facts = os.stat(path)
                found[path] = (facts.st_mtime_ns, facts.st_size)
        return found


def _files(pattern: str) -> Iterator[str]:
    """A folder stands for its files: its own time misses their growth, and moves when an old one is deleted."""
    for match in glob.glob(pattern):
        if os.path.isfile(match):
            yield match
        for folder, _, names in os.walk(match):
            yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))
