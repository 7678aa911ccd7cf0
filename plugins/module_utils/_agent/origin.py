"""Where a shutdown began, going by what systemd-logind wrote to the journal."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .systemd import output_of

POWER_KEY = "b72ea4a2881545a0b50e200e55b9b071"
SHUTTING_DOWN = "98268866d1d54a499c4e98921d93bc40"
RECENT = 600.0  # an older press was ignored, and is not the cause of this shutdown


class Origin(NamedTuple):
    inside: bool = False  # provably
    pressed: float | None = None  # when the power button was, on the monotonic clock


def find_origin() -> Origin:
    """It began inside only if logind watched the button, logged the shutdown, and logged no press before that."""
    matches = [f"MESSAGE_ID={POWER_KEY}", f"MESSAGE_ID={SHUTTING_DOWN}", "_UID=0", "_COMM=systemd-logind"]
    with suppress(ValueError, KeyError, OSError):
        lines = output_of("journalctl", "--boot", "--quiet", "--lines=20", "--output=json", *matches).splitlines()
        entries = [(entry, int(entry["__MONOTONIC_TIMESTAMP"]) / 1e6) for entry in map(json.loads, lines)]
        recent = [(entry, moment) for entry, moment in entries if moment > time.monotonic() - RECENT]
        if presses := [moment for entry, moment in recent if entry["MESSAGE_ID"] == POWER_KEY]:
            return Origin(pressed=presses[0])
        return Origin(inside=bool(recent) and _watches_power_button(recent[-1][0]["_PID"]))
    return Origin()


def _watches_power_button(pid: str) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            device = os.readlink(descriptor).removeprefix("/dev/input/")
            if Path(f"/sys/class/input/{device}/device/name").read_text().strip() == "Power Button":
                return True
    return False
