"""What a ready-made hook has changed, kept until its undo has worked."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..._core.files import sync_folder, write_file
from ..._core.paths import Paths
from ..worker import in_background
from .tools import say

VERSION = 1
SYNC_WAIT = 0.1  # the longest that a change waits for its record to reach the disk


class Memory:
    """Lists of names, which only grow: a hook that runs again finds less to change, and must not forget the rest.

    One copy outlasts a reboot. The other, in /run, serves when the disk is full or read-only.
    """

    def __init__(self, paths: Paths, hook: str) -> None:
        name = f"step-{hashlib.sha256(hook.encode()).hexdigest()[:16]}.json"
        self._hook = hook
        self._copies = [Path(paths.run, name), Path(paths.state, name)]
        self._lists: dict[str, list[str]] = {}
        for copy in filter(Path.exists, self._copies):
            self._load(copy)

    def get(self, key: str) -> list[str]:
        return self._lists.get(key, [])

    def add(self, key: str, names: Iterable[str]) -> None:
        """Call this before making the change."""
        known = self.get(key)
        self._merge(key, names)
        if self.get(key) == known:
            return
        data = json.dumps({"version": VERSION, "hook": self._hook, "lists": self._lists}).encode()
        for copy in self._copies:
            try:
                write_file(str(copy), data)
            except OSError as error:
                say(f"going on without {copy}: {error.strerror}")
        in_background(_sync, self._copies[-1]).join(SYNC_WAIT)

    def forget(self) -> None:
        for copy in filter(Path.exists, self._copies):
            copy.unlink()

    def _merge(self, key: str, names: Iterable[str]) -> None:
        self._lists[key] = list(dict.fromkeys([*self.get(key), *names]))

    def _load(self, copy: Path) -> None:
        try:
            stored = json.loads(copy.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError(f"it is in format {stored['version']}")
            for key, names in stored["lists"].items():
                self._merge(key, names)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            say(f"going on without {copy}, so the undo may miss something: {error}")


def _sync(copy: Path) -> None:
    with suppress(OSError), copy.open("rb", buffering=0) as file:
        os.fsync(file.fileno())
        sync_folder(str(copy.parent))
