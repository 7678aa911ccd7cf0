"""Keeping the state, the history and the marker, whatever the disk does.

The state has three copies. The one in /run is written at once, and carries a restart within a boot even on a full
or read-only disk. Two in /var/lib carry a reboot, even if one is damaged. Only a worker thread touches /var/lib.
"""

from __future__ import annotations

import errno
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .._core import records
from .._core.files import sync_folder, write_file
from .._core.paths import Paths
from .._core.state import VERSION, Event, State
from . import history
from .log import Log
from .worker import Worker

BALLAST = 512 * 1024  # disk space held back, to be given up when the disk is full
RETRY_AFTER = 2.0
DISK_WAIT = 0.1  # the longest that a hook waits for the marker and for the record of its undo


def state_files(paths: Paths) -> list[str]:
    return [f"{paths.run}/state.json", f"{paths.state}/state.json", f"{paths.state}/state.spare.json"]


def load_state(paths: Paths) -> tuple[State, list[str]]:
    """Return the newest readable copy, and the names of those that are damaged."""
    copies, damaged = [State(VERSION)], []
    for path in state_files(paths):
        try:
            copies.append(records.load(State, Path(path).read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError):
            damaged.append(path)
    return max(copies, key=lambda state: state.serial), damaged


class Store:
    def __init__(self, paths: Paths, log: Log) -> None:
        self._paths, self._log, self._disk = paths, log, Worker("disk")
        self._volatile, self._main, self._spare = state_files(paths)
        self._latest = b""
        self._on_disk = {self._main: b"", self._spare: b""}
        self._begun: threading.Event | None = None
        self._drained: bool | None = None
        self._lines: deque[bytes] = deque(maxlen=100)
        self._retry_at = 0.0
        self.error = ""

    def load(self) -> State:
        state, damaged = load_state(self._paths)
        for path in damaged:
            self._log(f"{path} is damaged; going by the other copies, and keeping it as .damaged", trouble=True)
            self._disk.submit(self._attempt, os.link, path, f"{path}.damaged")
        self._disk.submit(self._attempt, self._tidy)
        return state

    def remember(self, state: State, closed: list[Event], durable: bool = False) -> None:
        """Make `state` outlive this process, and begin to set the marker. With `durable`, begin to write it out too."""
        self._lines.extend(map(history.line_for, closed))
        if closed or state.drained != self._drained:
            self._drained = state.drained
            self._begin(self._publish)
        elif records.dump(state) == self._latest:
            return
        if closed:  # an event is in the history before it leaves the state
            self.settle()
        state.serial += 1
        self._latest = records.dump(state)
        if durable:
            self._begin(self._write_copy, self._main)
        with suppress(OSError):
            write_file(self._volatile, self._latest)

    def settle(self) -> None:
        """Wait for what `remember` has begun, but not for long."""
        if self._begun:
            self._begun.wait(DISK_WAIT)
            self._begun = None

    def write_out(self, wait: float = 0.0) -> None:
        """Make the latest state outlive the power, and wait at most `wait` seconds for that."""
        if self.error or any(data != self._latest for data in self._on_disk.values()):
            if wait or (not self._disk.backlog and time.monotonic() >= self._retry_at):
                self._disk.submit(self._write_all)
            if wait:
                self._disk.wait(wait)

    def _begin(self, write: Callable[..., object], *args: str) -> None:
        self._disk.submit(self._attempt, write, *args)
        self._begun = self._disk.milestone()

    def _write_all(self) -> None:
        error = self._attempt(self._write_state) or self._attempt(self._publish)
        if error != self.error:
            self._log(f"cannot write to {self._paths.state}: {error}" if error else "state is saved again", bool(error))
        self.error, self._retry_at = error, time.monotonic() + RETRY_AFTER if error else 0.0

    def _write_state(self) -> None:
        self._write_copy(self._main)
        self._write_copy(self._spare)

    def _write_copy(self, path: str) -> None:
        if (data := self._latest) != self._on_disk[path]:
            write_file(path, data, durable=path == self._main)
            self._on_disk[path] = data

    def _publish(self) -> None:
        if self._drained:
            os.close(os.open(self._paths.marker, os.O_WRONLY | os.O_CREAT, 0o644))
        else:
            with suppress(FileNotFoundError):
                os.unlink(self._paths.marker)
        while self._lines:
            history.append(self._paths, self._lines[0])
            self._lines.popleft()
            self._disk.submit(self._attempt, self._sync_history)

    def _sync_history(self) -> None:
        with open(self._paths.history, "rb") as file:
            os.fsync(file.fileno())
        sync_folder(self._paths.state)

    def _tidy(self) -> None:
        os.makedirs(self._paths.state, 0o711, exist_ok=True)
        for draft in Path(self._paths.state).glob("state.*.tmp"):
            draft.unlink()
        if not os.path.exists(f"{self._paths.state}/ballast"):
            write_file(f"{self._paths.state}/ballast", os.urandom(BALLAST))

    def _attempt(self, write: Callable[..., object], *args: str) -> str:
        """Return why `write` failed, or nothing. On a full disk, give up the ballast and try again."""
        try:
            write(*args)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                with suppress(OSError):
                    os.unlink(f"{self._paths.state}/ballast")
                    return self._attempt(write, *args)
            return error.strerror or str(error)
        return ""
