"""The event engine: the rules from a notice to the way back, with no clock, file or process of its own.

A caller tells it what happened, calls `step`, stores `state`, and carries out the effects.
"""

from __future__ import annotations

from time import gmtime, strftime

from . import hold, schedule, tracking
from .budget import Budget
from .config import Config
from .deadline import Deadline, deadline_of
from .durations import format_duration
from .effects import Approve, Archive, Effect, Notify, Say
from .errors import HostgraceError
from .notices import Notice, Reading
from .runs import Runs
from .schedule import Job
from .state import DRILL, FAILURES, REQUEST, Event, State, Stop, Tracked

KILL_MARGIN = 0.5  # we kill just before systemd would, and so live to record it


class Engine:
    def __init__(self, state: State, config: Config, budget: Budget, now: float, tag: str = "") -> None:
        """`tag` keeps this engine's event ids apart from those of other hosts."""
        self.state, self.config, self.budget, self.now, self.tag = state, config, budget, now, tag
        self._effects: list[Effect] = []
        self._seeing: set[str] = set()  # sources whose latest read succeeded
        self._told: set[str] = set()

    # What happened

    def take_over(self) -> None:
        """A new executor has started in the same boot."""
        if self.state.event:
            self._runs(self.state.event).cut_off("the agent was interrupted")

    def reboot(self) -> None:
        state, stop = self.state, self.state.stop
        if state.event:
            self._runs(state.event).cut_off("the power was cut", kill=False)
            self._note_never_began(state.event, "the power was cut")
            state.event.powering_off = False
        announced = any(item.source not in (REQUEST, DRILL) and item.notice.kind != "migrate" for item in self.due())
        if state.guarded and not stop and not announced:
            self._record_host_failure()
        stopped, outside = (stop.began, stop.outside) if stop else (self.now, True)
        state.tracked = tracking.after_reboot(state.tracked, self.config.host, stopped, outside)
        state.boot, state.stop = state.boot + 1, None
        for undo in state.undos:
            undo.retry_at = 0.0
        if self.config.host.failover is not None:
            self._notify("boot", Event(self._new_id(), self.now, ["boot"]), "the host has booted")

    def observe(self, reading: Reading) -> None:
        before = {id(item): item for item in self.state.tracked}
        self.state.tracked = tracking.track(self.state.tracked, reading, self.now, reading.source in self._seeing)
        (self._seeing.discard if reading.notices is None else self._seeing.add)(reading.source)
        for item in self.state.tracked:
            if not before.pop(id(item), None):
                time = tracking.time_of(item, self.config.host)
                when = "" if time is None else f" in {format_duration(time - self.now)}"
                self._say(f"notice: {item.notice.kind}{when} ({item.notice.detail})")
        for item in before.values():
            self._say(f"notice gone: {item.notice.kind} ({item.notice.detail})")

    def forget_sources(self, kept: set[str]) -> None:
        """The provider has changed, so nothing will ever end the notices of its other sources."""
        self._seeing.clear()
        self.state.tracked = [item for item in self.state.tracked if item.source in {REQUEST, DRILL, *kept}]

    def finish(self, run_id: str, exit_code: int, output: str) -> None:
        event = self.state.event
        for run in event.running if event else ():
            if event and run.id == run_id:
                self._runs(event).finish(run, exit_code, output)

    def begin_stop(self, began: float, outside: bool) -> Stop:
        """The host is going down. Hooks run if a notice is due, or once `runs_hooks` is set."""
        self._drop(DRILL)
        self.state.stop = self.state.stop or Stop(began, outside)
        return self.state.stop

    # What someone asked for

    def request_drain(self, by: str) -> None:
        if not any((item.source, item.notice.id) == (REQUEST, by) for item in self.state.tracked):
            notice = Notice(by, "terminate", f"drain asked for by {by}", at_once=True)
            self.state.tracked.append(Tracked(REQUEST, notice, self.now))

    def lift_requests(self, by: str | None) -> None:
        """Withdraw a request, or all. Only the operator's "all" also stops hooks that have outlived their event."""
        self._drop(REQUEST, by)
        event = self.state.event
        if by is None and event and event.ended is None and not self.due() and not self.state.stop:
            self._runs(event).cut_off("restored by an operator")

    def skip_undo(self, name: str) -> None:
        kept = [undo for undo in self.state.undos if undo.hook.name != name]
        if kept == self.state.undos:
            raise HostgraceError(f"no undo of {name!r} is pending")
        self.state.undos = kept
        self._say(f"undo of {name} dropped by an operator", trouble=True)

    def release(self, event_id: str) -> None:
        if self.state.event and self.state.event.id == event_id and not self.state.event.released:
            self.state.event.released = True
            self._say("hooks released")

    def keep_waiting(self, event_id: str) -> None:
        if self.state.event and self.state.event.id == event_id:
            self.state.event.waiting = True

    def start_drill(self, kind: str, warning: float) -> None:
        if self.state.event or self.state.stop or self.due():
            raise HostgraceError("an event is under way, so there can be no drill; see `hostgrace status`")
        notice = Notice(DRILL, kind, "drill", at_once=True)
        self.state.tracked.append(Tracked(DRILL, notice, self.now, date=self.now + warning))

    # What follows from it

    def step(self) -> list[Effect]:
        due = self.due()
        self._open_or_join(due)
        event = self.state.event
        if event and event.ended is None:
            self._run_hooks(event, due)
            self._end_if_over(event)
        if event and event.ended is not None:
            self._run_undos(event)
        effects, self._effects = self._effects, []
        return effects

    def due(self) -> list[Tracked]:
        going_down = self.state.stop is not None
        return [
            item
            for item in self.state.tracked
            if item.source == DRILL or tracking.is_due(item, self.config.host, self.now, going_down)
        ]

    def pending(self, event: Event) -> list[Job]:
        return schedule.pending(event, self.config.hooks, self.state.boot) if event.ended is None else []

    def deadline(self, event: Event) -> Deadline:
        if event.powering_off and event.power_off is not None:
            return Deadline.at(event.power_off + self.budget.hooks_until)
        return deadline_of(self.due(), self.config.host, self.budget, self.now)

    def hooks_done(self, event: Event) -> bool:
        if event.ended is not None:
            return True
        return not (event.running or self.pending(event) or hold.is_held(event, self.config.host))

    def _advice(self) -> list[Tracked]:
        """The advisories that someone has asked to act on."""
        host = self.config.host
        fresh = [item for item in self.state.tracked if tracking.is_fresh_advice(item, host, self.now)]
        wanted = fresh and ("advisory" in host.drain_events or any("advisory" in h.events for h in self.config.hooks))
        return fresh if wanted else []

    def _open_or_join(self, due: list[Tracked]) -> None:
        state, stop = self.state, self.state.stop
        real = [item for item in due if item.source != DRILL]
        pressing = bool(real or (stop and stop.runs_hooks))
        if pressing and state.event and (state.event.drill or state.event.ended is not None):
            self._runs(state.event).cut_off("a real event came")
            self._close(state.event, "gave way to a real event" if state.event.drill else "overtaken by a new event")
        if pressing:
            self._drop(DRILL)
            due[:] = real
        causes = {item.notice.kind: item.notice.detail for item in due}
        if not stop and not any(item.source == DRILL for item in due) and (advice := self._advice()):
            causes["advisory"] = advice[0].notice.detail
        if pressing and stop:
            causes.setdefault("shutdown", "the host is going down")
        if causes and not state.event:
            state.event = Event(self._new_id(), self.now, drill=bool(due) and not pressing)
        if state.event and state.event.ended is None:
            self._join(state.event, causes, due)
            if pressing and stop:
                state.event.power_off, state.event.powering_off = stop.began, True

    def _join(self, event: Event, causes: dict[str, str], due: list[Tracked]) -> None:
        for item in due:
            item.due_since = item.due_since or self.now
        for kind, detail in causes.items():
            if kind not in event.kinds:
                event.kinds.append(kind)
                event.detail = detail if kind == event.kind else event.detail
                self._say(f"event {event.id}: {kind} is due ({detail})")
        draining = hold.drains(event, self.config.host)
        if self._notify("due", event, event.detail, "" if draining else event.kind) and hold.is_held(
            event, self.config.host
        ):
            self._say("holding the hooks until the drain playbook releases them")

    def _run_hooks(self, event: Event, due: list[Tracked]) -> None:
        runs = self._runs(event)
        if event.drill and due:
            self._advance_drill(event, due[0])
        if event.powering_off:
            self._enforce_budget(event, runs)
        runs.enforce_timeouts()
        if (due or event.powering_off or self._advice()) and not self._hold(event):
            self._start_jobs(event, runs)
        self._report_failures(event)
        if self.config.host.approve and not event.drill and not event.powering_off and self.hooks_done(event):
            self._approve(event, due)

    def _advance_drill(self, event: Event, item: Tracked) -> None:
        """Press a made-up power button when the hooks are done or the warning is up, and end when all is done."""
        stops = item.notice.kind not in ("migrate", "advisory")
        time_is_up = self.now >= (item.date or 0) and not (event.waiting and not event.released)
        if stops and not event.powering_off and (time_is_up or self.hooks_done(event)):
            event.power_off, event.powering_off = self.now, True
            event.kinds = list(dict.fromkeys([*event.kinds, "shutdown"]))
        elif not stops and time_is_up:
            for run in event.running:
                self._runs(event).stop(run, "out_of_time", self.now + self.budget.kill_at - self.budget.hooks_until)
        if self.hooks_done(event):
            self._drop(DRILL)

    def _enforce_budget(self, event: Event, runs: Runs) -> None:
        kill_at = self._emergency_deadline(event).known
        for run in event.running:
            if self.now >= (kill_at if run.phase == "emergency" else self.deadline(event).known):
                runs.stop(run, "out_of_time", kill_at)

    def _emergency_deadline(self, event: Event) -> Deadline:
        if event.powering_off and event.power_off is not None:
            return Deadline.at(event.power_off + self.budget.kill_at - KILL_MARGIN)
        return self.deadline(event)

    def _hold(self, event: Event) -> bool:
        """Set the marker when it is time, and return whether hooks must still wait."""
        host = self.config.host
        if not hold.is_held(event, host):
            self.state.drained |= hold.drains(event, host)
            return False
        hooks, deadline = [job.hook for job in self.pending(event)], self.deadline(event)
        if event.alone_since is None and self.now >= hold.marker_time(event, hooks, deadline, host):
            event.alone_since, self.state.drained = self.now, True
            self._say("no word from the drain playbook: going ahead alone, the marker first", trouble=True)
        if event.alone_since is not None and self.now >= hold.release_time(event, hooks, deadline, host):
            self.release(event.id)
        return not event.released

    def _start_jobs(self, event: Event, runs: Runs) -> None:
        # Emergency hooks have an order and a deadline of their own. They come second, as a skip calls them up.
        for emergency, deadline in ((False, self.deadline(event)), (True, self._emergency_deadline(event))):
            jobs, most = [], deadline.latest - self.now
            for job in self.pending(event):
                if (job.phase == "emergency") != emergency:
                    continue
                if most <= 0 or (job.hook.needs or 0) > most + schedule.SLACK:
                    needs = f"it needs {format_duration(job.hook.needs)}; " if job.hook.needs else ""
                    runs.pass_over(job, "skipped", f"{needs}at most {format_duration(most)} left")
                else:
                    jobs.append(job)
            running = [run for run in event.running if (run.phase == "emergency") == emergency]
            for job in schedule.ready(jobs, running, deadline.known - self.now, event.powering_off):
                runs.start(job, deadline)

    def _approve(self, event: Event, due: list[Tracked]) -> None:
        if any(run.status in FAILURES for run in event.runs):
            return
        for item in due:
            if item.source != REQUEST and self._once(f"{event.id}:approve:{item.notice.id}"):
                self._effects.append(Approve(item.notice.id))

    def _end_if_over(self, event: Event) -> None:
        only_advice = event.kinds == ["advisory"] and not event.drill
        if self.state.stop or event.running or self.due() or (only_advice and self._advice()):
            return
        self._note_never_began(event, "the event was over")
        event.ended, event.powering_off = self.now, False
        for item in self.state.tracked:
            item.heeded |= "advisory" in event.kinds
        self._say(f"event {event.id} is over")

    def _run_undos(self, event: Event) -> None:
        runs = self._runs(event)
        if self.state.stop:
            runs.cut_off("the host is going down")
            return
        runs.enforce_timeouts()
        self._report_failures(event)
        if event.running:
            return
        if self.state.undos:
            runs.start_undo(self.config.hooks)
            return
        if self.state.drained:
            self._say("back in service")
        self.state.drained = False
        self._notify("over", event, event.detail)
        self._close(event, "restored")

    def _close(self, event: Event, outcome: str) -> None:
        event.ended, event.outcome = event.ended or self.now, outcome
        self.state.event = None
        self._told.clear()
        self._archive(event)

    def _archive(self, event: Event) -> None:
        name = DRILL if event.drill else event.kind
        self.state.totals[name] = self.state.totals.get(name, 0) + 1
        self._effects.append(Archive(event))

    def _note_never_began(self, event: Event, note: str) -> None:
        noted = {(run.hook, run.phase) for run in event.runs if run.status in ("never_began", "cut_off")}
        for job in self.pending(event):
            if (job.hook.name, job.phase) not in noted:
                self._runs(event).pass_over(job, "never_began", note)

    def _record_host_failure(self) -> None:
        detail = "the host booted with no shutdown and no notice before it"
        event = Event(self._new_id(), self.now, ["host_failure"], detail, ended=self.now, outcome="booted")
        self._say(f"host failure: {detail}", trouble=True)
        self._notify("host_failure", event, detail)
        self._archive(event)

    def _report_failures(self, event: Event) -> None:
        for run in event.runs:
            if run.status in FAILURES:
                undo = "undo" if run.phase == "undo" else ""
                self._notify("failed", event, f"{undo or 'hook'} {run.hook}: {run.status}", undo)

    def _notify(self, stage: str, event: Event, detail: str, variant: str = "") -> bool:
        key = f"{event.id}:{stage}:{variant}".rstrip(":")
        if first := self._once(key):
            left = self.deadline(event).promised - self.now if stage == "due" else None
            self._effects.append(Notify(key, stage, event, detail, left))
        return first

    def _once(self, key: str) -> bool:
        first = key not in self._told
        self._told.add(key)
        return first

    def _drop(self, source: str, notice_id: str | None = None) -> None:
        self.state.tracked = [
            item for item in self.state.tracked if item.source != source or notice_id not in (None, item.notice.id)
        ]

    def _new_id(self) -> str:
        self.state.serial += 1
        return f"{strftime('%Y%m%dT%H%M%SZ', gmtime(self.now))}-{self.tag}{self.state.serial:x}"

    def _runs(self, event: Event) -> Runs:
        return Runs(self.state, event, self._effects, self.now)

    def _say(self, text: str, trouble: bool = False) -> None:
        self._effects.append(Say(text, trouble))
