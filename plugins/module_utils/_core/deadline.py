"""How much time an event's hooks have: what is known, what is the most, and what is merely reckoned."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from .budget import Budget
from .config import Host
from .state import Tracked
from .tracking import time_of

RECKONED_NOTICE = 60.0


@dataclass(frozen=True)
class Deadline:
    known: float  # infinite when it isn't
    latest: float  # it can be no later than this
    reckoned: float  # the known time, or else the end of a 60 s notice
    promised: float  # what hooks are told that they can count on

    @classmethod
    def at(cls, time: float) -> Deadline:
        return cls(time, time, time, time)

    @property
    def is_known(self) -> bool:
        return self.known == self.promised


def deadline_of(due: list[Tracked], timing: Host, budget: Budget, now: float) -> Deadline:
    """Return the nearest deadline of the due notices. A mere pause sets none for a host that will be stopped."""
    stopping = [item for item in due if item.notice.kind != "migrate"]
    each = [_deadline(item, timing, budget, now) for item in stopping or due]
    return Deadline(
        known=min((one.known for one in each), default=inf),
        latest=min((one.latest for one in each), default=inf),
        reckoned=min((one.reckoned for one in each), default=inf),
        promised=min((one.promised for one in each), default=now + RECKONED_NOTICE),
    )


def _deadline(item: Tracked, timing: Host, budget: Budget, now: float) -> Deadline:
    time = time_of(item, timing)
    if time is not None and time > now:
        return Deadline.at(time)
    reckoned = time or (item.due_since or now) + RECKONED_NOTICE
    longest = item.notice.longest
    latest = inf if longest is None else max(now, item.seen + longest) + budget.hooks_until
    at_the_button = now + budget.hooks_until
    return Deadline(
        inf, latest, reckoned, at_the_button if item.notice.kind == "preempt" else max(reckoned, at_the_button)
    )
