"""A source of notices, and how to follow one for ever: promptly, but without hammering the service."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from .._core.notices import Notice, Reading
from .link import Link, MetadataError
from .values import moment_if_readable

OFTEN = 0.8  # seconds between reads of a source whose notices are short, where the server holds no poll
SELDOM = 5.0  # the same for notices that come an hour or more ahead
HOLD = 5  # how long a server is asked to hold a poll
LONGEST_BLIND = 7.5  # an interval, then a read that meets silence
FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 2.0
HEAD_START = 0.01  # after news, whoever acts on it has the interpreter to itself for this long
CLEAR_SKEW = 5.0  # a Date header is cut to the second, and may have been slow to arrive

Notices = tuple[Notice, ...]


class Source(NamedTuple):
    name: str
    fetch: Callable[[Link], Notices]
    interval: float = OFTEN
    urgent: bool = True  # it can explain a shutdown that is under way

    def read(self, link: Link) -> Reading:
        try:
            notices = self.fetch(link)
        except Exception as error:  # even a fault of our own must not end the watch
            link.close()
            return Reading(self.name, None, str(error) if isinstance(error, MetadataError) else f"{error!a:.200}")
        dated = any(notice.date is not None for notice in notices)
        return Reading(self.name, notices, skew=_skew(link) if dated else 0.0)

    def follow(self, address: tuple[str, int], emit: Callable[[Reading], None], stop: threading.Event) -> None:
        link, pace = Link(address, 0), Pace(self.interval)
        while not stop.is_set():
            began = time.monotonic()
            link.allow(LONGEST_BLIND - self.interval)
            reading = self.read(link)
            pause = pace.pause_after(reading.notices, time.monotonic() - began, can_hold=link.etag is not None)
            try:
                emit(reading)
            except Exception:
                sys.excepthook(*sys.exc_info())
            time.sleep(pause)  # not stop.wait, which a clock jump upsets before Python 3.11
        link.close()


class Pace:
    """Decides how long to pause between reads."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._known: Notices | None = None
        self._wasted = 0  # reads in a row that came back early, and with no news

    def pause_after(self, notices: Notices | None, took: float, can_hold: bool) -> float:
        if notices is None:
            self._wasted += 1
            return self._backoff(took, free=1, longest=LONGEST_BACKOFF)
        news, self._known = notices != self._known, notices
        if not can_hold:
            self._wasted = 0
            return max(0.0, self._interval - took)
        self._wasted = 0 if news or took >= self._interval else self._wasted + 1
        if news and notices:
            return HEAD_START
        return self._backoff(took, free=2, longest=self._interval)  # one error, and the plain read after it

    def _backoff(self, took: float, free: int, longest: float) -> float:
        if self._wasted <= free:
            return 0.0
        return max(0.0, min(longest, FIRST_BACKOFF * 2.0 ** min(self._wasted - free - 1, 10)) - took)


def _skew(link: Link) -> float:
    theirs = moment_if_readable(link.date)
    skew = 0.0 if theirs is None else theirs + 0.5 - time.time()
    return float(round(skew)) if abs(skew) > CLEAR_SKEW else 0.0
