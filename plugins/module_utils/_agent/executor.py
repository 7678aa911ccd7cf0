"""The one process that owns the engine: it feeds it what happens and carries out what it decides.

Only the thread that calls `run` touches the engine. Every other thread hands it a function, by `post` or `call`.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

from .._core.effects import Approve, Archive, Effect, Halt, Notify, Say, Start
from .._core.engine import Engine
from .._core.errors import ConfigError, HostgraceError
from .._core.files import write_file
from .._core.notices import Reading
from .._core.paths import Paths
from .._core.state import Event, State
from . import clock, settings, systemd
from .event_file import write_event_file
from .health import Sight
from .log import Log
from .outreach import Outreach
from .runner import Runner
from .stops import Unblocker
from .store import DISK_WAIT, Store
from .worker import in_background

T = TypeVar("T")

BUSY_TICK, IDLE_TICK = 0.1, 1.0


class Executor:
    def __init__(self, paths: Paths, watching: bool) -> None:
        self.paths, self.watching, self.log = paths, watching, Log()
        self.quitting = False
        self._open_requests: set[object] = set()
        self.last_closed: Event | None = None
        self._inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._store, self._sight, self._outreach = Store(paths, self.log), Sight(self.log), Outreach(paths, self.log)
        self._runner = Runner(paths, lambda *result: self.post(lambda: self.engine.finish(*result)))
        self._unblocker = Unblocker(self._runner.pids)
        self._stop_reading = threading.Event()
        self._config_stamp = settings.stamp(paths)
        config, data, complaint = settings.current(paths)
        self.engine = Engine(self._store.load(), config, settings.budget_of(config), 0.0, os.urandom(2).hex())
        self.provider = settings.provider_of(config)
        self._adopt(data, complaint)
        self._resume(self.engine.state)

    # From other threads

    def post(self, function: Callable[[], object]) -> None:
        self._inbox.put(function)

    def call(self, function: Callable[[], T]) -> T:
        """Run `function` on the engine's thread, and return its result once its consequences are stored."""
        answer: SimpleQueue[Any] = SimpleQueue()

        def run() -> None:
            try:
                result: Any = function()
            except HostgraceError as error:
                result = error
            self.post(lambda: answer.put(result))

        self.post(run)
        if isinstance(result := answer.get(), HostgraceError):
            raise result
        return cast(T, result)

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        self._open_requests.add(token := object())
        try:
            yield
        finally:
            self.post(lambda: self._open_requests.remove(token))

    def quit(self) -> None:
        """Leave as soon as no hook runs and no request is open."""
        self.quitting = True
        self.post(lambda: None)

    def flush(self, timeout: float) -> None:
        self._store.write_out(wait=timeout)
        self._outreach.flush(timeout)
        self.log.flush(timeout)

    # On the engine's thread

    def run(self) -> None:
        state = self.engine.state
        self._step()
        self._read_metadata()
        while not self.quitting or self._open_requests or self._hooks_are_running():
            happened = None
            with suppress(Empty):
                happened = self._inbox.get(timeout=BUSY_TICK if state.event else IDLE_TICK)
            self.engine.now = clock.read(state)
            if happened:
                happened()
            self._step()
        self._stop_reading.set()
        state.guarded = self.engine.config.has_shutdown_unit and self.engine.config.managed
        self._store.remember(state, [])
        self.flush(0.5)

    def reload(self) -> None:
        self._config_stamp = settings.stamp(self.paths)
        try:
            config, data = settings.read_file(self.paths.config)
        except ConfigError as error:
            self.log(f"{error}; going on with the last good configuration", trouble=True)
            return
        old, self.engine.config, self.engine.budget = self.engine.config.host, config, settings.budget_of(config)
        self._adopt(data, "")
        if (old.provider, old.endpoint) != (config.host.provider, config.host.endpoint):
            self.provider = settings.provider_of(config)
            self.engine.forget_sources({source.name for source in self.provider.sources()} if self.provider else set())
            self._read_metadata()
        self.log(f"configuration reloaded: {len(config.hooks)} hooks")

    def observe(self, reading: Reading) -> None:
        if self._sight.note(reading):
            self.post(lambda: self._outreach.refresh_metrics(changed=True))
        if (
            any(notice.kind == "preempt" for notice in reading.notices or ())
            and not self.engine.config.host.preemptible
        ):
            with suppress(ConfigError):  # a spot VM made from another VM's image has the shorter window
                self.engine.budget = settings.budget_of(self.engine.config, preempted=True)
        ahead = time.time() - self.engine.now
        self.engine.observe(Reading(reading.source, reading.notices, reading.error, reading.skew + round(ahead)))

    def _adopt(self, data: bytes, complaint: str) -> None:
        def keep() -> None:
            with suppress(OSError):
                write_file(settings.last_good_file(self.paths), data, durable=True)

        if complaint:
            self.log(complaint, trouble=True)
        elif self.watching or self.engine.config.has_shutdown_unit:
            in_background(keep)
        self._outreach.configure(self.engine.config)

    def _resume(self, state: State) -> None:
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        rebooted = boot_id != state.boot_id or (state.stop is not None and self._is_up_again())
        if rebooted:
            state.boot_id = boot_id
            clock.start(state)
        self.engine.now = clock.read(state)
        (self.engine.reboot if rebooted else self.engine.take_over)()
        state.guarded = self.watching or (self.engine.config.has_shutdown_unit and self.engine.config.managed)

    def _is_up_again(self) -> bool:
        """A soft reboot keeps the boot id. So does a made-up one without systemd, which a new watcher stands for."""
        with suppress(HostgraceError):
            return systemd.ending() is None if self.engine.config.managed else self.watching
        return False

    def _read_metadata(self) -> None:
        self._stop_reading.set()
        provider = self.provider

        def observe(reading: Reading) -> None:
            if provider is self.provider:
                self.observe(reading)

        if provider:
            self._stop_reading = provider.watch(lambda reading: self.post(partial(observe, reading)))

    def _hooks_are_running(self) -> bool:
        event = self.engine.state.event
        return bool(event and event.running)

    def _step(self) -> None:
        state, effects = self.engine.state, self.engine.step()
        starts = [effect for effect in effects if isinstance(effect, Start)]
        for effect in effects:
            if isinstance(effect, Halt):
                self._runner.halt(effect, age=self.engine.now - effect.run.began)
        closed = [effect.event for effect in effects if isinstance(effect, Archive)]
        if starts and state.event:
            self._start(starts, state.event, closed)
        for effect in effects:
            self._carry_out(effect)
        if not starts:
            if closed:  # once the state has forgotten an event, nothing would tell of its end again
                self._outreach.secure(DISK_WAIT)
            self._store.remember(state, closed)
            self._store.settle()
        self._store.write_out()
        if state.stop and self.engine.config.managed and self._hooks_are_running():
            self._unblocker.look()
        self._report(changed=bool(effects))

    def _start(self, starts: list[Start], event: Event, closed: list[Event]) -> None:
        owes_undo = any(start.hook.undo and start.run.phase != "undo" for start in starts)
        self._store.remember(self.engine.state, closed, durable=owes_undo)
        write_event_file(self.paths, self.engine, event, starts[0].deadline_known)
        self._store.settle()
        self._runner.start(starts, event.id, self.engine.config.host.provider or "", event.drill)

    def _carry_out(self, effect: Effect) -> None:
        if isinstance(effect, Say):
            self.log(*effect)
        elif isinstance(effect, Notify):
            self._outreach.notify(effect)
        elif isinstance(effect, Approve) and self.provider:
            self._outreach.approve(self.provider, effect.notice_id)
        elif isinstance(effect, Archive):
            self.last_closed = effect.event

    def _report(self, changed: bool) -> None:
        error = self._store.error and f"cannot write to {self.paths.state}: {self._store.error}"
        facts = {"pid": os.getpid(), "watching": self.watching, "archive": sys.argv[0], "store_error": error}
        if self._sight.report(self.paths, undelivered=self._outreach.undelivered(), **facts):
            systemd.tell("READY=1\nWATCHDOG=1")
            if settings.stamp(self.paths) != self._config_stamp:  # `protect` was cut off before it could tell us
                self.reload()
        if self.quitting:
            systemd.tell("EXTEND_TIMEOUT_USEC=3000000")
        self._outreach.refresh_metrics(changed)
