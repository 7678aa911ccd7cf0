"""Seeing a shutdown through: gather the evidence, judge, and wait for the hooks."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from .._core.durations import format_duration
from .._core.situation import KILL_MARGIN
from .._core.state import Stop
from .._core.verdict import Verdict, judge
from .executor import Executor
from .origin import Origin, find_origin

LOOK_TIMEOUT = 0.5
LINGER, LINGER_PAUSE = 2.0, 0.4
LAST_WORDS = 1.0  # for the disks, the state and the notifications to get out


class PowerOff:
    """Runs on a thread of its own, and is the `Evidence` that the verdict asks for."""

    def __init__(self, executor: Executor, reboot: bool) -> None:
        self._executor, self._engine, self._provider = executor, executor.engine, executor.provider
        self.reboot = reboot

    def see_through(self, began: float, when: str, wait_until: Callable[[Callable[[], bool]], None]) -> None:
        """`began` is on the monotonic clock."""
        executor, engine = self._executor, self._engine
        stop = executor.call(lambda: engine.begin_stop(engine.state.epoch + began, outside=not self.reboot))
        if not stop.runs_hooks:
            due = executor.call(engine.due)
            verdict = Verdict(True, "an event is under way") if due else judge(when, self)
            executor.call(partial(self._decide, stop, verdict))
        if stop.runs_hooks or engine.state.tracked:
            executor.call(partial(self._note_origin, stop, self._origin))
        wait_until(self._is_done)
        executor.log(f"done with the shutdown after {format_duration(engine.now - stop.began)}")
        left = stop.began + engine.budget.kill_at - engine.now
        patience = min(LAST_WORDS, max(0.05, left / 4))
        if stop.runs_hooks and engine.config.managed:
            _sync_disks(patience)
        executor.flush(patience)

    def shows_notice(self, linger: bool) -> bool | None:
        give_up = time.monotonic() + (LINGER if linger else 0)
        while self._provider:
            readings = self._provider.look(LOOK_TIMEOUT, urgent_only=True)
            for reading in readings:
                self._executor.post(partial(self._executor.observe, reading))
            if self._executor.call(self._engine.listed):
                return True
            if any(reading.notices is None for reading in readings):
                break
            if time.monotonic() >= give_up:
                return False
            time.sleep(LINGER_PAUSE)
        return None

    def began_inside(self) -> bool:
        return self._origin.inside

    def live_migrates(self) -> bool:
        scheduling = self._provider and self._provider.scheduling(LOOK_TIMEOUT / 2)
        return bool(scheduling and scheduling.live_migrates and not scheduling.preemptible)

    @cached_property
    def _origin(self) -> Origin:
        if self.reboot or not self._engine.config.managed or not (self._provider and self._provider.stops_by_button):
            return Origin()
        return find_origin()

    def _decide(self, stop: Stop, verdict: Verdict) -> None:
        stop.runs_hooks |= verdict.runs_hooks
        within = f"running hooks for at most {format_duration(self._engine.budget.hooks_until)}"
        self._executor.log(f"shutdown: {within if verdict.runs_hooks else 'no hooks'}, as {verdict.reason}")

    def _note_origin(self, stop: Stop, origin: Origin) -> None:
        """The cloud's clock started at the button, which an inhibitor can put well before systemd called us."""
        engine = self._engine
        stop.outside &= not origin.inside
        if origin.pressed is not None and time.monotonic() - origin.pressed < engine.budget.window:
            stop.began = min(stop.began, engine.state.epoch + origin.pressed)

    def _is_done(self) -> bool:
        engine, event = self._engine, self._engine.state.event
        if not event or not (event.powering_off or event.running):
            return True
        return engine.hooks_done(event) or engine.now > engine.emergency_deadline(event).known + KILL_MARGIN * 2 / 3


def _sync_disks(patience: float) -> None:
    """The power may go before the OS has unmounted, and take what hooks wrote. A long sync goes on without us."""
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.Popen(["sync"]).wait(patience)
