"""Tell the targets about events, and never make the caller wait for a network or a disk."""

from __future__ import annotations

import time
from typing import Any

from ..._core.paths import Paths
from ..._core.targets import Target, wants
from ..log import Log
from ..worker import Worker
from .outbox import Letter, Outbox, digest
from .route import Route


class Courier:
    """The public methods queue a chore for one thread, which alone changes the outbox and the routes."""

    def __init__(self, paths: Paths, log: Log) -> None:
        self._log = log
        self._outbox = Outbox(f"{paths.state}/outbox", log)
        self._routes: dict[str, Route] = {}
        self._worker = Worker("courier")

    def configure(self, targets: list[Target]) -> None:
        """Set the targets, and take up whatever is still waiting for them."""
        self._worker.submit(self._configure, targets)

    def send(self, message: dict[str, Any]) -> None:
        self._worker.submit(self._post, message, time.time())

    def troubles(self) -> list[str]:
        return [trouble for route in list(self._routes.values()) if (trouble := route.trouble())]

    def secure(self, timeout: float) -> None:
        """Wait at most `timeout` seconds for what was sent to be on disk."""
        deadline = time.monotonic() + timeout
        self._worker.wait(timeout)
        self._outbox.wait(deadline - time.monotonic())

    def flush(self, timeout: float) -> None:
        """Wait at most `timeout` seconds for what was sent to be delivered and on disk."""
        deadline = time.monotonic() + timeout
        self._worker.wait(timeout)
        routes = list(self._routes.values())
        for route in routes:
            route.hurry()
        for route in routes:
            route.wait(deadline - time.monotonic())
        self._outbox.wait(deadline - time.monotonic())

    def _configure(self, targets: list[Target]) -> None:
        wanted = _by_identity(targets)
        for key in self._routes.keys() - wanted.keys():
            self._routes[key].close()
        self._routes = {
            key: self._routes.get(key) or Route(target, self._log, self._outbox.save) for key, target in wanted.items()
        }
        self._outbox.load()
        self._outbox.prune(list(self._routes))
        for key, route in self._routes.items():
            route.point_at(wanted[key])
            for letter in self._outbox.letters(key):
                route.post(letter)

    def _post(self, message: dict[str, Any], now: float) -> None:
        for key, route in self._routes.items():
            if wants(route.target, message) and self._outbox.add(letter := Letter(key, message, now)):
                route.post(letter)
                self._outbox.save(letter)
        self._outbox.prune(list(self._routes))


def _by_identity(targets: list[Target]) -> dict[str, Target]:
    """A target is known by where it points, so one whose settings are put right gets the messages that waited."""
    places = [(target["type"], target["url"], target.get("job_template")) for target in targets]
    return {digest([place, places[:n].count(place)]): targets[n] for n, place in enumerate(places)}
