"""Where each maintenance window lies on one time axis. Positions are per cent of its length."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from datetime import datetime

from ...module_utils._core.durations import format_duration
from . import words
from .findings import Json

HOUR, DAY = 3600, 86400
STEPS = (HOUR // 4, HOUR // 2, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, 7 * DAY)
MOST_TICKS = 8
LONGEST = MOST_TICKS * STEPS[-1]  # so that one far date cannot squash the others; later ones sit at the right edge


@dataclass
class Row:
    """One window, and all the hosts that share it."""

    kind: str
    when: str
    length: str
    start: float | None
    end: float | None
    hosts: list[str] = field(default_factory=list)
    exposed: int = 0  # how many of them are unprotected


class Timeline:
    def __init__(self, report: Json) -> None:
        self.now = _seconds(report["generated"])
        rows: dict[tuple[object, ...], Row] = {}
        for record in report["hosts"]:
            for window in record["upcoming"]:
                row = rows.setdefault(tuple(window[key] for key in ("kind", "due", "start", "end")), self._row(window))
                row.hosts.append(record["host"])
                row.exposed += record["verdict"] == "unprotected"
        self.rows = sorted(rows.values(), key=lambda row: (row.start or math.inf, row.hosts))
        last = max((row.end or self.now for row in self.rows), default=self.now)
        self.span = min(LONGEST, max(HOUR, (last - self.now) * 1.05))

    def position(self, moment: float) -> float:
        return round(min(100.0, max(0.0, 100 * (moment - self.now) / self.span)), 2)

    def ticks(self) -> list[tuple[float, str]]:
        """Return round times with their labels: a date at midnight, else the time of day."""
        step = next(step for step in STEPS if self.span / step <= MOST_TICKS)
        moments = range(math.ceil(self.now / step) * step, int(self.now + self.span), step)
        return [(self.position(at), time.strftime("%H:%M" if at % DAY else "%b %d", time.gmtime(at))) for at in moments]

    def _row(self, window: Json) -> Row:
        start = _seconds(window["start"]) if window["start"] else self.now if window["due"] else None
        end = max(start, _seconds(window["end"])) if start and window["end"] else start
        length = format_duration(end - start) if start and end and end > start else ""
        return Row(window["kind"], words.when(window), length, start, end)


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()
