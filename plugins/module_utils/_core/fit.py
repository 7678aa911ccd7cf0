"""Which hooks fit which kind of event, going by what they say that they need."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from .budget import Budget
from .config import Config, Host
from .deadline import RECKONED_NOTICE
from .hooks import Hook
from .schedule import SLACK


def warning_time(kind: str, host: Host, preempt_warning: float) -> float:
    """The seconds from a due notice to the pause or the power button that can be counted on."""
    if kind == "shutdown":
        return 0.0
    if kind == "preempt":
        return preempt_warning
    if kind == "migrate" or host.grace_period is None:
        return min(RECKONED_NOTICE, host.grace_period or RECKONED_NOTICE)
    return min(host.grace_period, host.lead_time)


def fit(config: Config, budget: Budget, preempt_warning: float) -> list[dict[str, Any]]:
    """Return a row for each kind of event that runs hooks.

    `known` is false where `available` is only reckoned. `over_budget` is the part of `too_slow` that runs at power-off.
    """
    rows = []
    for kind in ("terminate", "preempt", "shutdown", "migrate"):
        warning = warning_time(kind, config.host, preempt_warning)
        early, late, emergency = _stages(config.hooks, kind, warned=warning > 0)
        over_budget = _skipped(late, emergency, budget.hooks_until)
        over_budget |= _too_slow(emergency, budget.kill_at - budget.hooks_until)
        slow = _skipped(early, emergency, warning) | over_budget
        running = {hook.name for hook in (*early, *late, *emergency)}
        if names := [hook.name for hook in config.hooks if hook.name in running]:
            rows.append(
                {
                    "kind": kind,
                    "available": warning or budget.hooks_until,
                    "known": kind in ("preempt", "shutdown") or config.host.grace_period is not None,
                    "fits": [name for name in names if name not in slow],
                    "too_slow": [name for name in names if name in slow],
                    "over_budget": [name for name in names if name in over_budget],
                }
            )
    return rows


def _stages(hooks: list[Hook], kind: str, warned: bool) -> tuple[list[Hook], list[Hook], list[Hook]]:
    """Return what runs at the notice, at power-off and in an emergency. A hook is listed once for each run."""
    early = [hook for hook in hooks if warned and kind in hook.events and "notice" in hook.phase]
    stopping = [hook for hook in hooks if kind != "migrate" and {kind, "shutdown"}.intersection(hook.events)]
    ran = {(hook.name, "notice") for hook in early}
    late = [hook for hook in stopping for phase in hook.phase if phase != "emergency" and (hook.name, phase) not in ran]
    return early, late, [hook for hook in stopping if "emergency" in hook.phase]


def _skipped(runs: list[Hook], emergency: list[Hook], left: float) -> set[str]:
    """One that is too slow calls up the emergency hooks, which then take time from those behind them."""
    if slow := _too_slow(runs, left):
        crowded = sorted([*runs, *emergency], key=lambda hook: hook.order)
        slow |= _too_slow(crowded, left) & {hook.name for hook in runs}
    return slow


def _too_slow(runs: list[Hook], left: float) -> set[str]:
    slow = set()
    for _, group in groupby(runs, key=lambda hook: hook.order):
        needs: dict[str, float] = {}
        for hook in group:
            needs[hook.name] = needs.get(hook.name, 0.0) + (hook.needs or 0.0)
        slow |= {name for name, seconds in needs.items() if seconds > left + SLACK}
        left -= max((seconds for seconds in needs.values() if seconds <= left + SLACK), default=0.0)
    return slow
