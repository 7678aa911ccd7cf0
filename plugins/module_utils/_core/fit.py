"""Which hooks fit which kind of event, going by what they say that they need."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from .budget import Budget
from .config import Config, Host
from .deadline import RECKONED_NOTICE
from .hooks import Hook
from .schedule import SLACK


def warning_time(kind: str, host: Host) -> float:
    """The seconds from a due notice to the pause or the power button that can be counted on."""
    if kind in ("preempt", "shutdown"):
        return 0.0
    if kind == "migrate" or host.grace_period is None:
        return min(RECKONED_NOTICE, host.grace_period or RECKONED_NOTICE)
    return min(host.grace_period, host.lead_time)


def fit(config: Config, budget: Budget) -> list[dict[str, Any]]:
    """Return a row for each kind of event that has hooks. `known` is false where `available` is only reckoned."""
    rows = []
    for kind in ("terminate", "preempt", "shutdown", "migrate"):
        hooks = [hook for hook in config.hooks if kind in hook.events and (kind != "migrate" or "notice" in hook.phase)]
        available = {"notice": warning_time(kind, config.host) or budget.hooks_until}
        if kind != "migrate":
            available.update(shutdown=budget.hooks_until, emergency=budget.kill_at - budget.hooks_until)
        slow = {name for phase, seconds in available.items() for name in _too_slow(hooks, phase, seconds)}
        if hooks:
            rows.append(
                {
                    "kind": kind,
                    "available": available["notice"],
                    "known": kind in ("preempt", "shutdown") or config.host.grace_period is not None,
                    "fits": [hook.name for hook in hooks if hook.name not in slow],
                    "too_slow": [hook.name for hook in hooks if hook.name in slow],
                }
            )
    return rows


def _too_slow(hooks: list[Hook], phase: str, left: float) -> list[str]:
    slow = []
    for _, group in groupby((hook for hook in hooks if phase in hook.phase), key=lambda hook: hook.order):
        needs = {hook.name: hook.needs or 0.0 for hook in group}
        slow += [name for name, seconds in needs.items() if seconds > left + SLACK]
        left -= max((seconds for seconds in needs.values() if seconds <= left + SLACK), default=0.0)
    return slow
