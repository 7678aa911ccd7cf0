"""What the executor does for each command. Every request has a thread, and may take as long as its hooks."""

from __future__ import annotations

import json
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._core import records
from .._core.errors import HostgraceError
from .._core.fit import warning_time
from .._core.hold import is_held
from .._core.state import Event
from . import control, settings
from .executor import Executor
from .poweroff import PowerOff
from .worker import in_background

HEARTBEAT = 0.5
POLL = 0.03


def serve(executor: Executor, server: socket.socket) -> None:
    while True:
        try:
            link, _ = server.accept()
        except OSError:
            time.sleep(POLL)
        else:
            in_background(_answer, executor, link)


def _answer(executor: Executor, link: socket.socket) -> None:
    with link, suppress(OSError, ValueError), link.makefile("rb") as lines:
        request = json.loads(lines.readline(control.MAX_LINE))
        answer: dict[str, Any] = {}
        with executor.kept_alive():
            work = in_background(lambda: answer.update(Requests(executor).handle(**request)))
            while work.is_alive():
                with suppress(OSError):  # the work goes on although its caller has left
                    control.send(link, executor.call(dict))  # by way of the engine's thread, so silence means stuck
                work.join(HEARTBEAT)
            control.send(link, answer or {"error": "the agent failed; see its log"})


class Requests:
    def __init__(self, executor: Executor) -> None:
        self._executor, self._engine, self._state = executor, executor.engine, executor.engine.state

    def handle(self, do: str, **options: Any) -> dict[str, Any]:
        try:
            return {"result": getattr(self, do)(**options)}
        except HostgraceError as error:
            return {"error": str(error)}

    def shutdown(self, began: float, reboot: bool, when: str | None = None) -> None:
        when = when or self._engine.config.shutdown.when
        PowerOff(self._executor, reboot).see_through(began, when, self._wait_until)

    def recover(self) -> None:
        self._wait_until(lambda: self._executor.quitting or not self._state.event, poll=1.0)

    def give_way(self) -> None:
        """A watcher wants to take over."""
        if self._executor.watching and not self._executor.quitting:
            raise HostgraceError("a watcher is already running")
        self._executor.quit()

    def release(self, event: str) -> None:
        self._executor.call(lambda: self._engine.release(event))

    def wait(self, event: str) -> None:
        self._executor.call(lambda: self._engine.keep_waiting(event))

    def drain(self, by: str, now: bool, wait: bool) -> None:
        self._executor.call(lambda: self._engine.request_drain(by))
        if now:
            self._executor.call(self._release_current)
        if wait:
            self._wait_until(lambda: not self._state.event or self._engine.hooks_done(self._state.event))

    def restore(self, by: str | None, skip_undo: list[str], wait: bool) -> None:
        """Wait for the undos, unless one fails or a notice keeps the event open."""

        def lift() -> None:
            for name in skip_undo:
                self._engine.skip_undo(name)
            self._engine.lift_requests(by)
            for undo in self._state.undos:
                undo.retry_at = 0.0

        def settled() -> bool:
            event, undos = self._state.event, self._state.undos
            failed_again = any(undo.retry_at for undo in undos)
            return not event or event.ended is None or failed_again or self._state.stop is not None

        self._executor.call(lift)
        if wait:
            self._wait_until(settled)

    def drill(self, kind: str, notice: float | None, now: bool, wait: bool) -> Any:
        """Return the drill's event, once it is closed or an undo has failed."""
        config = self._engine.config
        warning = warning_time(kind, config.host, settings.preempt_warning(config)) if notice is None else notice
        event = self._executor.call(lambda: self._engine.start_drill(kind, warning, released=now))
        return self._drill_record(event, wait)

    def finish_drill(self) -> Any:
        """Like `drill`, for the one that this executor is running or has just run, if any. A held one is called off."""

        def find() -> Event | None:
            event = self._state.event or self._executor.last_closed
            if event and event.drill and is_held(event, self._engine.config.host):
                self._engine.call_off_drill()
            return event

        event = self._executor.call(find)
        return self._drill_record(event, wait=True) if event and event.drill else None

    def _drill_record(self, event: Event, wait: bool) -> str:
        if wait:
            self._wait_until(lambda: self._state.event is not event or any(undo.error for undo in self._state.undos))
        return self._executor.call(lambda: records.dump(event).decode())

    def _release_current(self) -> None:
        if self._state.event:
            self._engine.release(self._state.event.id)

    def _wait_until(self, condition: Callable[[], bool], poll: float = POLL) -> None:
        while not self._executor.call(condition):
            time.sleep(poll)
