"""Whether the watcher can see, as it tells the log and `hostgrace status`."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._core.durations import format_duration
from .._core.files import write_file
from .._core.notices import Reading
from .._core.paths import Paths
from .log import Log

VERSION = 1
REPORT_EVERY = 5.0
STALE = 20.0  # a watcher that has not reported for this long is stuck


class Sight:
    """Times are on the monotonic clock."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._started = time.monotonic()
        self._last_good: dict[str, float] = {}
        self._errors: dict[str, str] = {}
        self._reported: tuple[float, dict[str, Any]] = (0.0, {})

    def note(self, reading: Reading) -> bool:
        """Return whether this is news: the source's first good read, or its first after failures."""
        source, now = reading.source, time.monotonic()
        if reading.notices is None:
            if source not in self._errors:
                self._log(f"cannot read {source}: {reading.error}; trying on", trouble=True)
            self._errors[source] = f"{source}: {reading.error}"
            return False
        news = source in self._errors or source not in self._last_good
        if self._errors.pop(source, None):
            self._log(f"{source} is readable again, {format_duration(now - self._since(source))} after the last read")
        self._last_good[source] = now
        return news

    def report(self, paths: Paths, **facts: Any) -> bool:
        """Write the health file if it has changed or is due, and return whether that was so."""
        facts.update(
            blind_since=min(map(self._since, self._errors), default=None),
            error=next(iter(self._errors.values()), ""),
            has_read=bool(self._last_good),
        )
        now = time.monotonic()
        if facts == self._reported[1] and now < self._reported[0] + REPORT_EVERY:
            return False
        self._reported = (now, facts)
        report = {**facts, "version": VERSION, "written": now, "last_good": max(self._last_good.values(), default=None)}
        with suppress(OSError):
            write_file(paths.health, json.dumps(report).encode())
        return True

    def _since(self, source: str) -> float:
        return self._last_good.get(source, self._started)


def read_health(paths: Paths) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(Path(paths.health).read_bytes()))
    return {}
