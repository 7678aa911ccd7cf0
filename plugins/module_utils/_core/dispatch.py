"""One turn of an open event: stop what has overrun, and start what may start."""

from __future__ import annotations

from math import isfinite

from . import hold, schedule
from .deadline import Deadline
from .durations import format_duration
from .effects import Say
from .runs import Runs
from .situation import Situation
from .state import Tracked


def dispatch(situation: Situation, runs: Runs) -> None:
    event, due = runs.event, situation.due()
    if event.drill and due:
        _advance_drill(situation, runs, due[0])
    if situation.button(event) is not None:
        _enforce_budget(situation, runs)
    runs.enforce_timeouts()
    if event.live_kinds and not _holds(situation, runs):
        _revoke_skips(situation, runs)
        _skip_what_cannot_fit(situation, runs, emergency=False)  # first, as a skip calls the emergency hooks up
        _skip_what_cannot_fit(situation, runs, emergency=True)
        _start_jobs(situation, runs, emergency=True)
        _start_jobs(situation, runs, emergency=False)


def _advance_drill(situation: Situation, runs: Runs, drill: Tracked) -> None:
    """Press a made-up power button when the hooks are done or the warning is up."""
    event, now, budget = runs.event, situation.now, situation.budget
    time_is_up = now >= (drill.date or 0) and (event.released or not event.waiting)
    if drill.notice.kind in ("migrate", "advisory"):
        for run in event.running if time_is_up else ():
            runs.stop(run, "out_of_time", now + budget.kill_at - budget.hooks_until)
    elif not event.powering_off and (time_is_up or situation.hooks_done(event)):
        event.power_off, event.powering_off = now, True
        event.kinds = list(dict.fromkeys([*event.kinds, "shutdown"]))


def _enforce_budget(situation: Situation, runs: Runs) -> None:
    term_at, kill_at = situation.deadline(runs.event).known, situation.emergency_deadline(runs.event).known
    for run in runs.event.running:
        if situation.now >= (kill_at if run.phase == "emergency" else term_at):
            runs.stop(run, "out_of_time", kill_at)


def _holds(situation: Situation, runs: Runs) -> bool:
    """Set the marker when it is time, and return whether hooks must still wait."""
    event, state, host, now = runs.event, situation.state, situation.config.host, situation.now
    if not hold.is_held(event, host):
        state.drained |= hold.drains(event.live_kinds, host)
        return False
    if event.alone_since is None and situation.has_waited_enough(event):
        event.alone_since, state.drained = now, True
        runs.effects.append(Say("not released by the drain playbook: going ahead alone, the marker first", True))
    if event.alone_since is not None:
        event.released = now >= hold.release_time(event, situation.hooks_ahead(event), situation.deadline(event), host)
    return not event.released


def _revoke_skips(situation: Situation, runs: Runs) -> None:
    """A date that moves can make room for a hook that did not fit."""
    for run in runs.event.runs:
        if run.status == "skipped" and run.needs and run.phase == "notice" and not runs.event.powering_off:
            left = situation.deadline(runs.event).known - situation.now
            if isfinite(left) and left >= run.needs:
                run.status, run.note = "never_began", "it did not fit until the date moved"


def _skip_what_cannot_fit(situation: Situation, runs: Runs, emergency: bool) -> None:
    most = _deadline(situation, runs, emergency).latest - situation.now
    for job in _jobs(situation, runs, emergency):
        if not schedule.fits(job.hook, most):
            needs = f"it needs {format_duration(job.hook.needs)}; " if job.hook.needs else ""
            runs.pass_over(job, "skipped", f"{needs}at most {format_duration(most)} left")


def _start_jobs(situation: Situation, runs: Runs, emergency: bool) -> None:
    """Emergency hooks wait only for each other. The rest wait for those too, which may stand in for a skipped one."""
    if jobs := _jobs(situation, runs, emergency):
        event, deadline = runs.event, _deadline(situation, runs, emergency)
        ahead = [run for run in event.running if run.phase == "emergency" or not emergency]
        for job in schedule.ready(jobs, ahead, situation.now, deadline.known, event.powering_off):
            runs.start(job, deadline)


def _jobs(situation: Situation, runs: Runs, emergency: bool) -> list[schedule.Job]:
    return [job for job in situation.pending(runs.event) if (job.phase == "emergency") == emergency]


def _deadline(situation: Situation, runs: Runs, emergency: bool) -> Deadline:
    return situation.emergency_deadline(runs.event) if emergency else situation.deadline(runs.event)
