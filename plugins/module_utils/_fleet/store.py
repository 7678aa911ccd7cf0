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
from .._core.files import write_file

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
        write_file(self.path, json.dumps({"version": VERSION, **data}, indent=1).encode(), durable=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        with open(os.open(f"{self.path}.lock", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
