"""How the time from the power button to the cut is shared out."""

from __future__ import annotations

from dataclasses import dataclass

from .durations import format_duration
from .errors import ConfigError

LEAST_SHARE = 1.0


@dataclass(frozen=True)
class Budget:
    """Seconds from the start of the shutdown."""

    window: float  # the power is cut
    hooks_until: float  # hooks get SIGTERM, and emergency hooks start
    kill_at: float  # everything gets SIGKILL; this is the unit's TimeoutStopSec


def plan_budget(window: float, emergency: float | None = None, reserve: float | None = None) -> Budget:
    """Share out `window`. Emergency hooks and the OS each get a sixth by default, and at most 10 s."""
    default = max(LEAST_SHARE, min(10.0, window / 6))
    emergency = default if emergency is None else emergency
    reserve = default if reserve is None else reserve
    hooks = window - reserve - emergency
    if min(hooks, emergency, reserve) < LEAST_SHARE:
        raise ConfigError(
            f"the shutdown budget cannot fit: window {window:g}s - reserve {reserve:g}s - emergency {emergency:g}s"
            f" = {hooks:g}s for hooks, and each of the three shares needs at least {format_duration(LEAST_SHARE)}"
        )
    return Budget(window, hooks, window - reserve)
