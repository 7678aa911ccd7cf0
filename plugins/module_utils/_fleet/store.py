"""Small versioned JSON files that are changed under a lock: the records, and the tokens that a host has seen."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from .._core.errors import HostgraceError

VERSION = 1


class Store:
    def __init__(self, folder: str, name: str) -> None:
        self.folder = os.path.expanduser(folder)
        self.path = os.path.join(self.folder, quote(name, safe="") + ".json")

    def read(self) -> dict[str, Any]:
        try:
            with open(self.path, encoding="utf-8") as file:
                data = json.load(file)
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise HostgraceError(f"{self.path} is damaged ({error}); repair or remove it") from None
        if not isinstance(data, dict) or data.pop("version", None) != VERSION:
            raise HostgraceError(f"{self.path} is not in format {VERSION}; use the release that wrote it")
        return data

    def write(self, data: dict[str, Any]) -> None:
        with open(f"{self.path}.new", "w", encoding="utf-8") as file:
            json.dump({"version": VERSION, **data}, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, self.path)
        with self._open(self.folder, os.O_RDONLY) as folder:
            os.fsync(folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        with self._open(f"{self.path}.lock", os.O_RDWR | os.O_CREAT) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @staticmethod
    @contextmanager
    def _open(path: str, flags: int) -> Iterator[int]:
        descriptor = os.open(path, flags, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)
