"""Delivery to one target, on a thread of its own, so that a dead target holds up no other."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..._core.targets import Target, label
from ..log import Log
from ..worker import in_background
from . import awx, webhook
from .outbox import CAPACITY, LIFETIME, Letter
from .transport import Abandoned, Unavailable

SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 300.0
HICCUP = 10.0

_SENDERS = {
    "webhook": webhook.post_json,
    "slack": webhook.post_sentence,
    "awx": awx.launch,
    "awx_callback": awx.call_back,
}


def pause_after(waited: float) -> float:
    """Try often within a notice, and seldom later: a target that gives no answer may be acting on every try."""
    return min(max(SHORTEST_PAUSE, waited / 4), LONGEST_PAUSE)


@dataclass
class _Delivery:
    letter: Letter
    since: float = 0.0  # when it was last hurried
    problem: str = ""
    refused: bool = False
    next_try: float = 0.0


class Route:
    """Letters go in order, except that one that is refused steps aside."""

    def __init__(self, target: Target, log: Log, on_done: Callable[[Letter], None]) -> None:
        self.target = target
        self._log = log
        self._on_done = on_done
        self._queue: dict[str, _Delivery] = {}
        self._changed = threading.Condition()
        self._open = True
        in_background(self._work)

    def point_at(self, target: Target) -> None:
        """Take new settings, with which a refused letter may pass."""
        with self._changed:
            self.target = target
            for delivery in self._queue.values():
                delivery.refused = False
            self.hurry()

    def post(self, letter: Letter) -> None:
        with self._changed:
            if not letter.done:
                self._queue.setdefault(letter.name, _Delivery(letter))
            for name in list(self._queue)[:-CAPACITY]:
                del self._queue[name]
            self.hurry()

    def hurry(self) -> None:
        with self._changed:
            for delivery in self._queue.values():
                if not delivery.refused:
                    delivery.since, delivery.next_try = time.monotonic(), 0.0
            self._changed.notify_all()

    def wait(self, timeout: float) -> None:
        """Wait until only refused letters are left."""
        with self._changed:
            self._changed.wait_for(lambda: all(each.refused for each in self._queue.values()), timeout)

    def trouble(self) -> str:
        """Say why a letter is not getting through, unless that may be a hiccup."""
        with self._changed:
            for each in self._queue.values():
                if each.refused or (each.problem and each.letter.age > HICCUP):
                    return f"{label(self.target)}: {each.problem}"
        return ""

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()

    def _work(self) -> None:
        while delivery := self._next():
            target = self.target
            try:
                outcome = _deliver(target, delivery.letter)
            except Abandoned as error:
                self._finish(delivery.letter, str(error), trouble=True)
            except Exception as error:  # whatever a target answers, this thread must outlive it
                self._postpone(delivery, target, error)
            else:
                self._finish(delivery.letter, outcome)

    def _next(self) -> _Delivery | None:
        with self._changed:
            while self._open:
                in_line = [each for each in self._queue.values() if not each.refused][:1]
                aside = [each for each in self._queue.values() if each.refused]
                first = min(in_line + aside, key=lambda each: each.next_try, default=None)
                if first and first.next_try <= time.monotonic():
                    return first
                self._changed.wait(first.next_try - time.monotonic() if first else None)
        return None

    def _finish(self, letter: Letter, outcome: str, trouble: bool = False) -> None:
        self._report(letter, outcome, trouble)
        with self._changed:
            letter.done = True
            self._on_done(letter)
            self._queue.pop(letter.name, None)
            self._changed.notify_all()

    def _postpone(self, delivery: _Delivery, tried: Target, error: Exception) -> None:
        if str(error) != delivery.problem:
            delivery.problem = str(error)
            self._report(delivery.letter, f"{error}; will try again", trouble=True)
        with self._changed:
            now = time.monotonic()
            delivery.refused = tried == self.target and not isinstance(error, Unavailable)
            delivery.next_try = now + (LONGEST_PAUSE if delivery.refused else pause_after(now - delivery.since))
            self._changed.notify_all()

    def _report(self, letter: Letter, text: str, trouble: bool) -> None:
        self._log(f"notify {label(self.target)}: {letter.message['stage']}: {text}", trouble)


def _deliver(target: Target, letter: Letter) -> str:
    if letter.age >= LIFETIME:
        raise Abandoned("given up after a day")
    return _SENDERS[target["type"]](target, letter.as_of_now())
