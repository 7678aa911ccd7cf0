"""Messages on disk, so that they outlive a reboot: one file for each message and target.

A file stays for a while after delivery, to tell a repeat from news. With a file each, damage costs one message.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..._core.files import write_file
from ..log import Log
from ..worker import Worker

VERSION = 1
LIFETIME = 24 * 3600  # seconds
CAPACITY = 100  # messages for one target


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@dataclass
class Letter:
    route: str
    message: dict[str, Any]
    posted: float  # Unix time
    done: bool = False

    @property
    def name(self) -> str:
        return f"{self.route}-{digest(self.message['id'])}.json"

    @property
    def age(self) -> float:
        return max(0.0, time.time() - self.posted)

    def as_of_now(self) -> dict[str, Any]:
        """Return the message as it is sent: the time left has run on while it waited."""
        left = self.message.get("seconds_left")
        left = None if left is None else round(max(0.0, left - self.age), 1)
        return {**self.message, "seconds_left": left, "time": round(self.posted, 3), "age": round(self.age, 1)}


class Outbox:
    """One thread changes it, and any may `save`. It writes in the background, and remembers what it cannot write."""

    def __init__(self, folder: str, log: Log) -> None:
        self._folder, self._log = Path(folder), log
        self._letters: dict[str, Letter] = {}
        self._disk = Worker("outbox")

    def load(self) -> None:
        """Take in the files that we don't know yet."""
        for path in self._folder.glob("*.json"):
            try:
                self.add(_read(path))
            except (OSError, ValueError, TypeError, KeyError):
                self._log(f"notify: dropped {path.name} from the outbox, as this release cannot read it", trouble=True)
                self._remove(path.name)

    def add(self, letter: Letter) -> bool:
        """Return whether the letter is new."""
        return self._letters.setdefault(letter.name, letter) is letter

    def save(self, letter: Letter) -> None:
        self._disk.submit(self._write, letter)

    def wait(self, timeout: float) -> None:
        self._disk.wait(timeout)

    def letters(self, route: str) -> list[Letter]:
        """Return a route's letters, oldest first."""
        return sorted((each for each in self._letters.values() if each.route == route), key=lambda each: each.posted)

    def prune(self, routes: list[str]) -> None:
        kept = {each.name for route in routes for each in self.letters(route)[-CAPACITY:] if each.age < LIFETIME}
        dropped = [self._letters.pop(name) for name in self._letters.keys() - kept]
        for letter in dropped:
            self._disk.submit(self._remove, letter.name)
        if lost := sum(not letter.done for letter in dropped):
            why = "too old, too many, or for a target that is gone"
            self._log(f"notify: dropped {lost} undelivered: {why}", trouble=True)

    def _write(self, letter: Letter) -> None:
        if letter.name not in self._letters:  # pruned since
            return
        data = json.dumps({"version": VERSION, **asdict(letter)}).encode()
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            write_file(str(self._folder / letter.name), data, 0o600, durable=True)
        except OSError as error:
            risk = "a restart may lose or repeat a message"
            self._log(f"notify: cannot write the outbox, so {risk}: {error.strerror}", trouble=True)

    def _remove(self, name: str) -> None:
        with suppress(OSError):
            (self._folder / name).unlink()


def _read(path: Path) -> Letter:
    stored = json.loads(path.read_bytes())
    letter = Letter(stored["route"], stored["message"], float(stored["posted"]), stored["done"])
    if stored["version"] != VERSION or letter.name != path.name or not isinstance(letter.message["stage"], str):
        raise ValueError(path)
    return letter
