"""The record of past events: one line of JSON each, in two files of bounded size."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._core import records
from .._core.paths import Paths
from .._core.state import VERSION, Event, HistoryLine

MAX_FILE = 1024 * 1024


def line_for(event: Event) -> bytes:
    return b"\n" + records.dump(HistoryLine(VERSION, event))  # the break comes first, to end a line that a cut tore


def append(paths: Paths, line: bytes) -> None:
    with suppress(FileNotFoundError):
        if os.path.getsize(paths.history) > MAX_FILE:
            os.replace(paths.history, f"{paths.history}.1")
    with open(os.open(paths.history, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file:
        file.write(line)


def newest_first(paths: Paths) -> Iterator[Event]:
    """Yield each readable event once. A crash between the history and the state can have written one twice."""
    seen = set()
    for path in (paths.history, f"{paths.history}.1"):
        with suppress(FileNotFoundError):
            for line in reversed(Path(path).read_bytes().splitlines()):
                with suppress(ValueError):
                    event = records.load(HistoryLine, line).event
                    if event.id not in seen:
                        seen.add(event.id)
                        yield event
