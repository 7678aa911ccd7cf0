"""The life of each run in an event: begun, stopped, ended, and undone."""

from __future__ import annotations

from .deadline import Deadline
from .durations import format_duration
from .effects import Effect, Halt, Say, Start
from .hooks import Hook
from .notices import KINDS
from .schedule import Job
from .state import Event, Run, State, Undo

TERM_TO_KILL = 5.0
UNKILLABLE = 2.0  # so long after SIGKILL, we go on without it
UNDO_TIMEOUT = 300.0
LONGEST_UNDO_PAUSE = 30.0
MAX_SPARE_RUNS = 200  # records of runs that were cut off or never began, which a crash loop could pile up


class Runs:
    def __init__(self, state: State, event: Event, effects: list[Effect], now: float) -> None:
        self.state, self.event, self.effects, self.now = state, event, effects, now

    def start(self, job: Job, deadline: Deadline) -> None:
        hook = job.hook
        if hook.undo:
            others = [undo for undo in self.state.undos if (undo.hook.name, undo.hook.undo) != (hook.name, hook.undo)]
            self.state.undos = [*others, Undo(hook)]
        run = self._add(hook, job.phase, "running")
        kind = next(kind for kind in KINDS if kind in hook.events and kind in self.event.live_kinds)
        left = deadline.promised - self.now
        self.effects.append(Start(run, hook, hook.run, kind, min(left, hook.timeout or left), deadline.is_known))
        self.effects.append(Say(f"{_label(run)} started"))

    def pass_over(self, job: Job, status: str, note: str) -> None:
        self._end(self._add(job.hook, job.phase, status), status, note)

    def start_undo(self, hooks: list[Hook]) -> None:
        """Start the latest undo, unless it is resting after a failure. From then on, an edit can mend it."""
        undo = self.state.undos[-1]
        if self.now < undo.retry_at:
            return
        if undo.attempts:
            undo.hook = next((hook for hook in hooks if hook.name == undo.hook.name and hook.undo), undo.hook)
        self.event.runs = [run for run in self.event.runs if (run.hook, run.phase) != (undo.hook.name, "undo")]
        run = self._add(undo.hook, "undo", "running")
        run.timeout = max(UNDO_TIMEOUT, undo.hook.timeout or 0)
        self.effects.append(Start(run, undo.hook, undo.hook.undo or [], self.event.kind, run.timeout, True))
        self.effects.append(Say(f"{_label(run)} started"))

    def finish(self, run: Run, exit_code: int, output: str) -> None:
        run.exit_code, run.output = exit_code, output
        status = run.stopped_as or ("failed" if exit_code else "ok")
        last_words = "".join(f": {line:.200}" for line in output.strip().splitlines()[-1:])
        self._end(run, status, f"exit code {exit_code}{last_words}" if status == "failed" else "")
        undo = self.state.undos[-1] if self.state.undos else None
        if run.phase != "undo" or not undo or undo.hook.name != run.hook:  # an operator may have dropped it
            return
        if status == "ok":
            self.state.undos.pop()
        else:
            undo.retry_at = self.now + min(LONGEST_UNDO_PAUSE, 2 ** min(undo.attempts, 10))
            undo.attempts, undo.error = undo.attempts + 1, run.note or status

    def enforce_timeouts(self) -> None:
        for run in self.event.running:
            if run.timeout and self.now >= run.began + run.timeout:
                self.stop(run, "timed_out", self.now + TERM_TO_KILL)
            if run.kill_at is not None and self.now >= run.kill_at:
                self.effects.append(Halt(run, force=True))
                if self.now >= run.kill_at + UNKILLABLE:
                    self.finish(run, -9, "it outlived SIGKILL, as a process does that is stuck on a device")

    def stop(self, run: Run, status: str, kill_at: float) -> None:
        """Send SIGTERM once, and see to it that SIGKILL follows by `kill_at`."""
        run.kill_at = min(kill_at, run.kill_at or kill_at)
        if not run.stopped_as:
            run.stopped_as = status
            self.effects += [Halt(run, force=False), Say(f"{_label(run)} is being stopped: {_words(status)}", True)]

    def cut_off(self, note: str, kill: bool = True) -> None:
        """Give up on all that is running. What was being stopped anyway keeps its verdict, and is not run again."""
        for run in self.event.running:
            if kill:
                self.effects.append(Halt(run, force=True))
            self._end(run, run.stopped_as or "cut_off", note)
        spare = [run.id for run in self.event.runs if run.status in ("cut_off", "never_began")]
        dropped = set(spare[:-MAX_SPARE_RUNS])
        self.event.runs = [run for run in self.event.runs if run.id not in dropped]

    def _add(self, hook: Hook, phase: str, status: str) -> Run:
        self.event.runs_made += 1
        run = Run(f"{self.event.id}.{self.event.runs_made}", hook.name, phase, self.state.boot, status, self.now)
        run.order, run.needs, run.timeout = hook.order, hook.needs, hook.timeout
        self.event.runs.append(run)
        return run

    def _end(self, run: Run, status: str, note: str) -> None:
        run.status, run.note = status, note
        run.ended = None if status == "cut_off" else self.now
        took = "" if run.exit_code is None else f" after {format_duration(self.now - run.began)}"
        self.effects.append(Say(f"{_label(run)}: {_words(status)}{took}{note and f' ({note})'}", status != "ok"))


def _label(run: Run) -> str:
    return f"undo of {run.hook}" if run.phase == "undo" else f"{run.phase} hook {run.hook}"


def _words(status: str) -> str:
    return status.replace("_", " ")
