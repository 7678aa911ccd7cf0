"""Keeping the metrics file fresh, in the background."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from .._core.config import Config
from .._core.errors import HostgraceError
from .._core.files import write_file
from .._core.paths import Paths
from .log import Log
from .worker import Worker

REFRESH_EVERY = 15.0


class MetricsFile:
    def __init__(self, paths: Paths, log: Log) -> None:
        self._paths, self._log, self._config = paths, log, Config()
        self._worker = Worker("metrics")
        self._due = 0.0
        self._failing = False

    def configure(self, config: Config) -> None:
        """A file left behind would still be served, and look like a watcher that has died."""
        old, self._config, self._due = self._config.host.metrics_file, config, 0.0
        if old and old != config.host.metrics_file:
            self._worker.submit(_remove, old)

    def refresh(self, changed: bool) -> None:
        path, now = self._config.host.metrics_file, time.monotonic()
        if path and (changed or now > self._due) and not self._worker.backlog:
            self._due = now + REFRESH_EVERY
            self._worker.submit(self._write, path)

    def wait(self, timeout: float) -> None:
        self._worker.wait(timeout)

    def _write(self, path: str) -> None:
        from .metrics import metrics_text  # only hosts with such a file pay for these imports
        from .status import status

        try:
            write_file(path, metrics_text(status(self._paths, self._config)).encode(), 0o644)
            self._failing = False
        except (OSError, HostgraceError) as error:
            if not self._failing:
                self._log(f"cannot write the metrics to {path}: {error}", trouble=True)
            self._failing = True


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
