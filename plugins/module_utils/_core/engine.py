"""The event engine: the rules from a notice to the way back, with no clock, file or process of its own.

A caller tells it what happened, calls `step`, stores `state`, and carries out the effects.
"""

from __future__ import annotations

from time import gmtime, strftime

from . import hold, schedule, tracking
from .budget import Budget
from .config import Config
from .dispatch import dispatch
from .durations import format_duration
from .effects import Approve, Archive, Effect, Notify, Say
from .errors import HostgraceError
from .notices import DRAINING_KINDS, Notice, Reading
from .runs import Runs
from .situation import Situation
from .state import DRILL, EVENT_WAS_OVER, FAILURES, REQUEST, Event, State, Stop, Tracked


class Engine(Situation):
    def __init__(self, state: State, config: Config, budget: Budget, now: float, tag: str = "") -> None:
        """`tag` keeps this engine's event ids apart from those of other hosts."""
        super().__init__(state, config, budget, now)
        self._tag = tag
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
                item.over |= tracking.reports_failure(item, self.state.failed)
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
        if by is None:
            self.call_off_drill()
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

    def start_drill(self, kind: str, warning: float, released: bool = False) -> Event:
        if self.state.event or self.state.stop or self.due():
            raise HostgraceError("an event is under way, so there can be no drill; see `hostgrace status`")
        notice = Notice(DRILL, kind, "drill", at_once=True)
        self.state.tracked.append(Tracked(DRILL, notice, self.now, date=self.now + warning))
        event = self.state.event = Event(self._new_id(), self.now, [kind], detail=DRILL, drill=True, released=released)
        self._say(f"event {event.id}: a drill of {kind} begins")
        return event

    def call_off_drill(self, why: str = "") -> None:
        if (event := self.state.event) and event.drill and event.ended is None:
            self._drop(DRILL)
            event.outcome, event.powering_off = f"was called off{why}", False

    # What follows from it

    def step(self) -> list[Effect]:
        if self.is_pressing():
            self._clear_the_way()
        causes = self.causes()
        if causes and not self.state.event:
            self.state.event = Event(self._new_id(), self.now, requested=self.is_only_requested())
        event = self.state.event
        if event and event.ended is None:
            self._join(event, causes)
            self._keep_drill_from_going_alone(event)
            dispatch(self, self._runs(event))
            self._report_failures(event)
            self._approve(event)
            self._end_if_over(event)
        if event and event.ended is not None:
            self._run_undos(event)
        effects, self._effects = self._effects, []
        return effects

    def _clear_the_way(self) -> None:
        """End a drill, and cut the undos of the last event short, unless for a pause that no hook asks for."""
        self._drop(DRILL)
        event = self.state.event
        if event and (event.drill or (event.ended is not None and not self.is_idle_pause())):
            self._runs(event).cut_off("a real event came")
            self._close(event, "gave way to a real event" if event.drill else "overtaken by a new event")

    def _keep_drill_from_going_alone(self, event: Event) -> None:
        """Only the playbook knows whether the pool can spare this host. A drill with no warning can't wait for it."""
        warned = any(item.source == DRILL and item.date != item.seen for item in self.state.tracked)
        if warned and not event.powering_off and self.has_waited_enough(event):
            self.call_off_drill(", as no drain playbook released its hooks in time")
            event.due_kinds = []

    def _join(self, event: Event, causes: dict[str, str]) -> None:
        host = self.config.host
        for item in self.due():
            item.due_since = item.due_since or self.now
            if event.requested and item.source != REQUEST and item.notice.kind != "migrate":
                event.requested, event.detail = False, item.notice.detail
        event.due_kinds = list(causes)
        for kind, detail in causes.items():
            if kind not in event.kinds:
                event.kinds.append(kind)
                event.detail = detail if kind == event.kind else event.detail
                self._say(f"event {event.id}: {kind} is due ({detail})")
                self._told.discard(f"{event.id}:due")  # a target that asks only for this kind has yet to hear
        variant = "" if hold.drains(event.kinds, host) and not event.requested else event.name
        if self._notify("due", event, event.detail, variant) and hold.is_held(event, host):
            self._say("holding the hooks until the drain playbook releases them")
        if self.state.stop and "shutdown" in causes:
            event.power_off, event.powering_off = self.state.stop.began, True

    def _approve(self, event: Event) -> None:
        if not self.config.host.approve or event.drill or event.powering_off or not self.hooks_done(event):
            return
        for item in [] if any(run.status in FAILURES for run in event.runs) else self.due():
            if item.source != REQUEST and self._once(f"{event.id}:approve:{item.notice.id}"):
                self._effects.append(Approve(item.notice.id))

    def _end_if_over(self, event: Event) -> None:
        if event.drill and self.hooks_done(event) and (event.powering_off or event.kind not in DRAINING_KINDS):
            self._drop(DRILL)
        only_advice = event.kinds == ["advisory"] and not event.drill
        if self.state.stop or event.running or self.due() or (only_advice and self.advice()):
            return
        self._note_never_began(event, EVENT_WAS_OVER)
        event.ended, event.powering_off, event.due_kinds = self.now, False, []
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
        self._close(event, event.outcome or "restored")

    def _close(self, event: Event, outcome: str) -> None:
        event.ended, event.outcome = event.ended or self.now, outcome
        self.state.event = None
        self._told.clear()
        self._archive(event)

    def _archive(self, event: Event) -> None:
        self.state.totals[event.name] = self.state.totals.get(event.name, 0) + 1
        self._effects.append(Archive(event))

    def _note_never_began(self, event: Event, note: str) -> None:
        noted = {(run.hook, run.phase) for run in event.runs if run.status in ("never_began", "cut_off", "skipped")}
        kinds = [kind for kind in event.kinds if event.ended is None and (kind != "shutdown" or event.powering_off)]
        for job in schedule.pending(event, kinds, self.config.hooks, self.state.boot):
            if (job.hook.name, job.phase) not in noted:
                self._runs(event).pass_over(job, "never_began", note)

    def _record_host_failure(self) -> None:
        detail = "the host booted with no shutdown and no notice before it"
        event = Event(self._new_id(), self.now, ["host_failure"], detail=detail, ended=self.now, outcome="booted")
        self.state.failed = self.now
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
        return f"{strftime('%Y%m%dT%H%M%SZ', gmtime(self.now))}-{self._tag}{self.state.serial:x}"

    def _runs(self, event: Event) -> Runs:
        return Runs(self.state, event, self._effects, self.now)

    def _say(self, text: str, trouble: bool = False) -> None:
        self._effects.append(Say(text, trouble))
