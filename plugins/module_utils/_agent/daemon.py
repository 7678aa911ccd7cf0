"""Becoming the executor: as the watcher, for good, or for the length of one command where no watcher runs."""

from __future__ import annotations

import fcntl
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._core.errors import ConfigError, HostgraceError
from .._core.paths import Paths
from . import control, systemd
from .executor import Executor
from .requests import Requests, serve
from .worker import in_background


def watch(paths: Paths) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the configuration is about to be read anyway
    while not _take_lock(paths):
        systemd.tell("EXTEND_TIMEOUT_USEC=10000000")
        with suppress(control.Gone, control.Stuck):
            control.ask(paths, {"do": "give_way"})
        time.sleep(0.1)
    executor = Executor(paths, watching=True)
    if not executor.provider:
        raise ConfigError("no provider is set; apply the watcher role to this host")
    signal.signal(signal.SIGHUP, lambda *_: executor.post(executor.reload))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: executor.post(lambda: in_background(_leave, executor, time.monotonic())))
    executor.log(f"watching {executor.provider.name} at {executor.provider.endpoint}")
    in_background(serve, executor, control.listen(paths))
    executor.run()


@contextmanager
def stand_in(paths: Paths) -> Iterator[None]:
    """Be the executor while the block runs, if no other process is."""
    if not _take_lock(paths):
        time.sleep(0.02)
        yield
        return
    executor = Executor(paths, watching=False)
    in_background(serve, executor, control.listen(paths))
    thread = in_background(executor.run)
    try:
        yield
    finally:
        executor.quit()
        thread.join(1.0 if executor.engine.state.stop else None)


def _leave(executor: Executor, began: float) -> None:
    """Finish the running hooks, then go. In a shutdown that nobody has told us of, a notice still gets its hooks."""
    engine = executor.engine
    with executor.kept_alive(), suppress(HostgraceError):
        executor.quit()
        if engine.config.managed and not engine.state.stop and (ending := systemd.ending()):
            Requests(executor).shutdown(began, ending == "reboot", when="announced")


def _take_lock(paths: Paths) -> bool:
    """The lock is held until this process ends."""
    os.makedirs(paths.run, 0o711, exist_ok=True)
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return False
    return True
