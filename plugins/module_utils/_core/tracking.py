"""Following notices from read to read: when each is due, and when it is over."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .config import Host
from .notices import Reading
from .state import DRILL, REQUEST, Tracked

LONGEST_UNSTATED = 3600.0  # the most warning that a notice is taken to mean when the cloud's limit is unknown
DATE_JITTER = 2.0
FAILURE_LISTED = 900.0  # Azure lists an event for about ten minutes after its start


def track(tracked: list[Tracked], reading: Reading, now: float, saw_begin: bool) -> list[Tracked]:
    """Return `tracked` after `reading`. A failed read changes nothing."""
    if reading.notices is None:
        return tracked
    known = {(item.notice.id, item.notice.kind): item for item in tracked if item.source == reading.source}
    listed = []
    for notice in reading.notices:
        item = known.get((notice.id, notice.kind))
        if item is None:
            item = Tracked(reading.source, notice, now, saw_begin)
            item.over = not notice.at_once and notice.until is not None and notice.until - reading.skew < now
        item.notice, item.unconfirmed = notice, False
        if notice.date is not None:
            _set_date(item, notice.date - reading.skew, now)
        elif notice.at_once and item.date is not None:  # it has started, perhaps ahead of its date
            item.date = min(item.date, now)
        listed.append(item)
    return [item for item in tracked if item.source != reading.source] + listed


def _set_date(item: Tracked, date: float, now: float) -> None:
    if item.date is None:
        item.date = date
    elif abs(date - item.date) > DATE_JITTER:
        item.date = date
        if date > now:  # rescheduled: whatever we concluded about the old date is void
            item.over, item.expires, item.due_since = False, None, None


def shift(tracked: list[Tracked], seconds: float) -> None:
    """Move dated notices along with a clock that has been set."""
    for item in tracked:
        item.seen += seconds
        item.date = item.date and item.date + seconds
        item.expires = item.expires and item.expires + seconds


def time_of(item: Tracked, timing: Host) -> float | None:
    """When the notice comes true, if that is known. A guess is not knowledge."""
    if item.date is not None:
        return item.date
    if item.notice.at_once or item.notice.kind in ("preempt", "advisory"):
        return None
    if not item.saw_begin or timing.grace_period is None:
        return None
    return item.seen + min(timing.grace_period, item.notice.longest or timing.grace_period)


def is_near(item: Tracked, timing: Host, now: float, going_down: bool = False) -> bool:
    """Whether the notice's moment to act has come. Once the host is going down, only a date can say no."""
    if item.notice.kind == "advisory" or item.unconfirmed:
        return False
    if item.notice.at_once or item.notice.kind == "preempt" or (going_down and item.date is None):
        return True
    time = time_of(item, timing)
    return time is None or now >= time - timing.lead_time


def is_due(item: Tracked, timing: Host, now: float, going_down: bool = False) -> bool:
    return not _is_over(item, now) and is_near(item, timing, now, going_down)


def is_fresh_advice(item: Tracked, timing: Host, now: float) -> bool:
    if _is_over(item, now) or item.heeded or is_near(item, timing, now):
        return False
    return item.notice.kind != "advisory" or now < item.seen + timing.advice_lifetime


def _is_over(item: Tracked, now: float) -> bool:
    return item.over or (item.expires is not None and now >= item.expires)


def after_reboot(tracked: list[Tracked], timing: Host, stopped: float, outside: bool) -> list[Tracked]:
    """Decide which notices the stop at `stopped` has fulfilled. The others live until the latest they can mean."""
    for item in tracked:
        if item.source == REQUEST:
            continue
        time = time_of(item, timing)
        if not is_near(item, timing, stopped, going_down=True):
            item.unconfirmed = True
        elif outside or (time is not None and stopped >= time):
            item.over = True
        else:
            item.expires = item.notice.until or time or item.seen + (item.notice.longest or LONGEST_UNSTATED)
    return [item for item in tracked if item.source != DRILL]


def reports_failure(item: Tracked, booted: float | None) -> bool:
    """A stop that has started by the first look after a host failure is that failure, told too late."""
    first_look = booted is not None and not item.saw_begin and item.seen < booted + FAILURE_LISTED
    return first_look and item.notice.kind == "terminate" and item.notice.at_once


def summarise(item: Tracked, timing: Host, now: float) -> dict[str, Any]:
    near, time = is_near(item, timing, now), time_of(item, timing)
    return {
        "id": item.notice.id,
        "source": item.source,
        "kind": item.notice.kind if near else "advisory",
        "becomes": item.notice.kind,
        "due": is_due(item, timing, now),
        "over": _is_over(item, now),
        "detail": item.notice.detail,
        "time": time,
        "until": item.notice.until,
        "seconds_left": None if time is None else round(max(0.0, time - now), 1),
    }


def describe(readings: Iterable[Reading], timing: Host, now: float) -> list[dict[str, Any]]:
    """Summarise one look at the metadata service, with no memory of earlier ones."""
    items = [item for reading in readings for item in track([], reading, now, saw_begin=False)]
    return [summarise(item, timing, now) for item in items]
