"""Messages on disk, so that they outlive a reboot: one file for each message and target.

A file stays for a while after delivery, to tell a repeat from news. With a file each, the watcher and the shutdown unit
need no lock, and damage costs one message.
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
    """For one thread. What it cannot write, it still remembers."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._letters: dict[str, Letter] = {}

    def load(self) -> list[str]:
        """Take in the files that we don't know yet. Remove the unreadable ones, and return their names."""
        damaged = []
        for path in self._folder.glob("*.json"):
            try:
                self.add(_read(path))
            except (OSError, ValueError, TypeError, KeyError):
                damaged.append(path.name)
                self._remove(path.name)
        return damaged

    def add(self, letter: Letter) -> bool:
        """Return whether the letter is new."""
        return self._letters.setdefault(letter.name, letter) is letter

    def save(self, letter: Letter) -> None:
        if letter.name in self._letters:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            data = json.dumps({"version": VERSION, **asdict(letter)}).encode()
            write_file(str(self._folder / letter.name), data, 0o600, durable=True)

    def letters(self, route: str) -> list[Letter]:
        """Return a route's letters, oldest first."""
        return sorted((each for each in self._letters.values() if each.route == route), key=lambda each: each.posted)

    def prune(self, routes: list[str]) -> list[Letter]:
        """Drop what is too old, too much, or for a target that is gone. Return the undelivered among them."""
        kept = {each.name for route in routes for each in self.letters(route)[-CAPACITY:] if each.age < LIFETIME}
        dropped = [self._letters.pop(name) for name in self._letters.keys() - kept]
        for letter in dropped:
            self._remove(letter.name)
        return [letter for letter in dropped if not letter.done]

    def _remove(self, name: str) -> None:
        with suppress(OSError):
            (self._folder / name).unlink()


def _read(path: Path) -> Letter:
    stored = json.loads(path.read_bytes())
    letter = Letter(stored["route"], stored["message"], float(stored["posted"]), stored["done"])
    if stored["version"] != VERSION or letter.name != path.name or not isinstance(letter.message["stage"], str):
        raise ValueError(path)
    return letter
