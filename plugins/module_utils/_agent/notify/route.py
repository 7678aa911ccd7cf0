"""Delivery to one target, on a thread of its own, so that a dead target holds up no other."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..._core.targets import Target, label
from . import awx, webhook
from .outbox import CAPACITY, LIFETIME, Letter
from .transport import Unavailable

PAUSES = (0.25, 0.5, 1, 2, 2, 4, 4, 8, 8, 15)  # seconds between tries: most fall within a notice; the last repeats
PAUSE_IF_REFUSED = 300

_SENDERS = {
    "webhook": webhook.post_json,
    "slack": webhook.post_sentence,
    "awx": awx.launch,
    "awx_callback": awx.call_back,
}


@dataclass
class _Delivery:
    letter: Letter
    failures: int = 0
    problem: str = ""
    refused: bool = False
    next_try: float = 0.0


class Route:
    """Letters go in order, except that one that is refused steps aside."""

    def __init__(self, target: Target, log: Callable[[str], None], on_done: Callable[[Letter], None]) -> None:
        self.target = target
        self._log = log
        self._on_done = on_done
        self._queue: dict[str, _Delivery] = {}
        self._changed = threading.Condition()
        self._open = True
        threading.Thread(target=self._work, name="notify", daemon=True).start()

    def post(self, letter: Letter) -> None:
        with self._changed:
            if not letter.done:
                self._queue.setdefault(letter.name, _Delivery(letter))
            for name in list(self._queue)[:-CAPACITY]:
                del self._queue[name]
            self.hurry()

    def hurry(self, even_refused: bool = False) -> None:
        with self._changed:
            for delivery in self._queue.values():
                if even_refused or not delivery.refused:
                    delivery.failures, delivery.next_try, delivery.refused = 0, 0.0, False
            self._changed.notify_all()

    def wait(self, timeout: float) -> None:
        """Wait until only refused letters are left."""
        with self._changed:
            self._changed.wait_for(lambda: all(each.refused for each in self._queue.values()), timeout)

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()

    def _work(self) -> None:
        while delivery := self._next():
            try:
                outcome = self._deliver(delivery.letter)
            except Exception as error:  # whatever a target answers, this thread must outlive it
                self._postpone(delivery, error)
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

    def _deliver(self, letter: Letter) -> str:
        if letter.age >= LIFETIME:
            return "given up after a day"
        return _SENDERS[self.target["type"]](self.target, letter.as_of_now())

    def _finish(self, letter: Letter, outcome: str) -> None:
        self._report(letter, outcome)
        with self._changed:
            letter.done = True
            self._on_done(letter)
            self._queue.pop(letter.name, None)
            self._changed.notify_all()

    def _postpone(self, delivery: _Delivery, error: Exception) -> None:
        if str(error) != delivery.problem:
            delivery.problem = str(error)
            self._report(delivery.letter, f"{error}; will try again")
        with self._changed:
            delivery.refused = not isinstance(error, Unavailable)
            pause = PAUSE_IF_REFUSED if delivery.refused else PAUSES[min(delivery.failures, len(PAUSES) - 1)]
            delivery.failures += 1
            delivery.next_try = time.monotonic() + pause
            self._changed.notify_all()

    def _report(self, letter: Letter, text: str) -> None:
        self._log(f"notify {label(self.target)}: {letter.message['stage']}: {text}")
