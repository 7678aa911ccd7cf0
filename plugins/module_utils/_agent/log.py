"""The log: standard error, which systemd joins to the journal. A reader that has stalled costs lines, never time."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from .._core.text import visible
from .worker import Worker


class Log:
    def __init__(self) -> None:
        self._worker = Worker("log")
        self._journal = "JOURNAL_STREAM" in os.environ

    def __call__(self, text: str, trouble: bool = False) -> None:
        if self._worker.backlog < 1000:
            self._worker.submit(self._write, time.time(), text, trouble)

    def flush(self, timeout: float) -> None:
        self._worker.wait(timeout)

    def _write(self, moment: float, text: str, trouble: bool) -> None:
        stamp = f"{time.strftime('%H:%M:%S', time.localtime(moment))}.{int(moment % 1 * 1000):03d} "
        priority = "<4>" if trouble else "<6>"
        with suppress(OSError):
            os.write(2, f"{priority if self._journal else stamp}{visible(text[:2000])}\n".encode())
