"""What a cloud tells a VM, in one shape for all clouds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

KINDS = ("preempt", "terminate", "shutdown", "migrate", "advisory")  # gravest first
DRAINING_KINDS = ("terminate", "preempt", "shutdown")


@dataclass(frozen=True)
class Notice:
    """One announcement, as the cloud lists it. Dates are Unix times on the cloud's clock."""

    id: str  # the same for as long as the cloud means the same thing, even if the date moves
    kind: str  # what it is once due; "advisory" for mere advice that never becomes due
    detail: str = ""  # the cloud's own words
    date: Optional[float] = None  # when it starts, if the cloud says
    until: Optional[float] = None  # the end of its window, if the cloud says
    longest: Optional[float] = None  # for one with no date: the most seconds of warning that it can mean
    at_once: bool = False  # due on sight, whatever the lead time


@dataclass(frozen=True)
class Reading:
    """One look at one source of notices."""

    source: str
    notices: Optional[tuple[Notice, ...]]  # None when the read failed, which means "unknown"
    error: str = ""
    skew: float = 0.0  # the cloud's clock minus ours, where they are clearly apart
