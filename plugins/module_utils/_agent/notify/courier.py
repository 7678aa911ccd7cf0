"""Tell the targets about events, and never make the caller wait for a network or a disk."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..._core.paths import Paths
from ..._core.targets import Target, wants
from .outbox import Letter, Outbox, digest
from .route import Route

# A target whose token or CA is put right is still the same target, and gets the messages that waited for it.
_IDENTITY = ("type", "url", "job_template", "limit", "extra_vars", "stages", "events")


class Courier:
    """The public methods queue a chore for one thread, which alone touches the outbox and changes the routes."""

    def __init__(self, paths: Paths, log: Callable[[str], None]) -> None:
        self._log = log
        self._outbox = Outbox(f"{paths.state}/outbox")
        self._routes: dict[str, Route] = {}
        self._chores: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="outbox", daemon=True).start()

    def configure(self, targets: list[Target]) -> None:
        """Set the targets, and take up whatever is still waiting for them."""
        self._chores.put(partial(self._configure, targets))

    def send(self, message: dict[str, Any]) -> None:
        self._chores.put(partial(self._post, dict(message), time.time()))

    def flush(self, timeout: float) -> None:
        """Wait at most `timeout` seconds for what was sent to be on disk and delivered."""
        deadline = time.monotonic() + timeout
        self._wait_for_chores(deadline)
        routes = list(self._routes.values())
        for route in routes:
            route.hurry()
        for route in routes:
            route.wait(deadline - time.monotonic())
        self._wait_for_chores(deadline)

    def _wait_for_chores(self, deadline: float) -> None:
        reached = threading.Event()
        self._chores.put(reached.set)
        reached.wait(deadline - time.monotonic())

    def _work(self) -> None:
        while True:
            try:
                self._chores.get()()
            except Exception as error:  # one bad chore must not end all notifications
                self._log(f"notify: {error!r}")

    def _configure(self, targets: list[Target]) -> None:
        wanted = {digest([target.get(key) for key in _IDENTITY]): target for target in targets}
        for key in self._routes.keys() - wanted.keys():
            self._routes[key].close()
        self._routes = {
            key: self._routes.get(key) or Route(each, self._log, self._done) for key, each in wanted.items()
        }
        for name in self._outbox.load():
            self._log(f"notify: dropped {name} from the outbox, as this release cannot read it")
        self._prune()
        for key, route in self._routes.items():
            route.target = wanted[key]
            route.hurry(even_refused=True)
            for letter in self._outbox.letters(key):
                route.post(letter)

    def _post(self, message: dict[str, Any], now: float) -> None:
        letters = [Letter(key, message, now) for key, route in self._routes.items() if wants(route.target, message)]
        news = [letter for letter in letters if self._outbox.add(letter)]
        for letter in news:
            self._routes[letter.route].post(letter)
        for letter in news:  # only now, so that a slow disk doesn't delay them
            self._save(letter)
        self._prune()

    def _done(self, letter: Letter) -> None:
        self._chores.put(partial(self._save, letter))

    def _save(self, letter: Letter) -> None:
        try:
            self._outbox.save(letter)
        except OSError as error:
            self._log(f"notify: cannot write the outbox, so a restart may lose or repeat a message: {error.strerror}")

    def _prune(self) -> None:
        if lost := self._outbox.prune(list(self._routes)):
            self._log(f"notify: dropped {len(lost)} undelivered: too old, too many, or for a target that is gone")
