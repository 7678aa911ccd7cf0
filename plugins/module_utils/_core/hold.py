"""When a pool member stops waiting for the drain playbook and goes ahead alone."""

from __future__ import annotations

from math import inf

from .config import Host
from .deadline import Deadline
from .hooks import Hook
from .schedule import SLACK, time_needed
from .state import Event

UNSTATED_NEEDS = 10.0  # reckoned for a hook that doesn't say what it needs


def drains(kinds: list[str], host: Host) -> bool:
    return any(kind in host.drain_events for kind in kinds)


def is_held(event: Event, host: Host) -> bool:
    return host.drain_pool is not None and drains(event.live_kinds, host) and not event.released


def last_start(hooks: list[Hook], deadline: Deadline) -> float:
    """The last moment that fits the hooks."""
    return deadline.reckoned - time_needed(hooks, UNSTATED_NEEDS) - SLACK


def marker_time(event: Event, hooks: list[Hook], deadline: Deadline, host: Host) -> float:
    if event.powering_off:
        return -inf
    return inf if event.waiting else last_start(hooks, deadline) - host.drain_settle


def release_time(event: Event, hooks: list[Hook], deadline: Deadline, host: Host) -> float:
    """Give health checks time to see the marker, but not the time that hooks need, nor over half of a power-off."""
    settled = inf if event.alone_since is None else event.alone_since + host.drain_settle
    halfway = (event.power_off + deadline.known) / 2 if event.powering_off and event.power_off else inf
    return min(settled, halfway, deadline.known - time_needed(hooks) - SLACK)
