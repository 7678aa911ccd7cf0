"""Which hooks an event still wants, and which of them may start now."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from .hooks import Hook
from .state import Event, Run

SLACK = 1.0  # a hook that needs 60 s fits a 60 s notice, although we saw it a moment late
LAST_CHANCE = 2.0  # at power-off, the time kept for hooks that don't say what they need


class Job(NamedTuple):
    hook: Hook
    phase: str


def pending(event: Event, kinds: list[str], hooks: list[Hook], boot: int) -> list[Job]:
    """Return the jobs that `kinds` call for and that have neither begun nor been given up, lowest order first."""
    phases = ["notice"]
    if event.powering_off:
        phases.append("shutdown")
    if any(run.boot == boot and (run.stopped_as or run.status) in ("skipped", "out_of_time") for run in event.runs):
        phases.append("emergency")
    done = {(run.hook, run.phase) for run in event.runs if _counts(run, event, boot)}
    return [
        Job(hook, phase)
        for hook in hooks
        for phase in phases
        if phase in hook.phase and set(kinds).intersection(hook.events) and (hook.name, phase) not in done
    ]


def _counts(run: Run, event: Event, boot: int) -> bool:
    """Whether `run` spares its hook another. A skip lapses when time is counted anew: at a boot, or at a power-off."""
    if run.status == "skipped":
        return run.boot == boot and not (event.powering_off and run.began < (event.power_off or 0))
    return run.status not in ("cut_off", "never_began") and (run.boot == boot or not event.powering_off)


def fits(hook: Hook, seconds: float) -> bool:
    return seconds > 0 and (hook.needs or 0) <= seconds + SLACK


def ready(jobs: list[Job], running: list[Run], now: float, deadline: float, powering_off: bool) -> list[Job]:
    """Return the jobs whose turn has come, and those that can't wait any longer for the ones before them.

    No job overtakes a hook that is still within the time that it said it needs.
    """
    first = min([job.hook.order for job in jobs] + [run.order for run in running], default=0)
    on_time = min((run.order for run in running if now < run.began + (run.needs or 0)), default=inf)
    needed = time_needed_from((job.hook for job in jobs), LAST_CHANCE if powering_off else 0.0)
    busy, starting = {run.hook for run in running}, []
    for job in jobs:
        hook = job.hook
        urgent = (powering_off or bool(hook.needs)) and deadline - now <= needed[hook.order] + SLACK / 2
        if (hook.order == first or (urgent and hook.order <= on_time)) and hook.name not in busy:
            busy.add(hook.name)
            starting.append(job)
            on_time = min(on_time, hook.order) if hook.needs else on_time
    return starting


def time_needed_from(hooks: Iterable[Hook], unstated: float) -> dict[int, float]:
    """Map each order to the seconds that it and all later ones need."""
    longest: dict[int, float] = {}
    for hook in hooks:
        needs = hook.needs or min(unstated, hook.timeout or inf)
        longest[hook.order] = max(needs, longest.get(hook.order, 0.0))
    total, needed = 0.0, {}
    for order in sorted(longest, reverse=True):
        needed[order] = total = total + longest[order]
    return needed


def time_needed(hooks: Iterable[Hook], unstated: float = 0.0) -> float:
    return max(time_needed_from(hooks, unstated).values(), default=0.0)
