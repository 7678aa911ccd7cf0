"""Reading a metadata service until it has answered, or has announced something."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from .._core.notices import Reading
from .._metadata.provider import Provider


def survey(provider: Provider, timeout: float, wait: float, found: Callable[[list[Reading]], bool]) -> list[Reading]:
    """Return each source's last reading, once all are good or `timeout` is over, and `found` or `wait` is over."""
    latest = {source.name: Reading(source.name, None, "no answer in time") for source in provider.sources()}
    arrivals: SimpleQueue[Reading] = SimpleQueue()
    began = time.monotonic()
    stop = provider.watch(arrivals.put)
    while True:
        readings, spent = list(latest.values()), time.monotonic() - began
        answered = all(reading.notices is not None for reading in readings)
        left = max(0 if answered else timeout - spent, 0 if found(readings) else wait - spent)
        if left <= 0:
            stop.set()
            return readings
        with suppress(Empty):
            reading = arrivals.get(timeout=min(left, 1.0))  # a dated notice comes due with no new reading
            latest[reading.source] = reading
