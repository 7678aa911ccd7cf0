"""What the agent asks of systemd, and tells it."""

from __future__ import annotations

import os
import socket
import subprocess
from contextlib import suppress

from .._core.errors import HostgraceError

_ENDINGS = {"poweroff.target": "poweroff", "halt.target": "poweroff", "exit.target": "poweroff"}
_ENDINGS.update(dict.fromkeys(["reboot.target", "kexec.target", "soft-reboot.target"], "reboot"))


def output_of(*argv: str, timeout: float = 3.0) -> str:
    """Return what a program printed, or nothing if it is missing or too slow."""
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(
            argv, capture_output=True, text=True, errors="replace", timeout=timeout, check=False
        ).stdout
    return ""


def systemctl(*args: str) -> str:
    return output_of("systemctl", *args, timeout=10.0)


def ending() -> str | None:
    """Return "poweroff" or "reboot" while the system is going down, and None while it is running."""
    for _ in range(3):
        words = systemctl("list-jobs", "--no-legend", "--full").split()
        for unit, job in zip(words, words[1:]):
            if unit in _ENDINGS and job == "start":
                return _ENDINGS[unit]
        if state := systemctl("is-system-running").strip().removeprefix("unknown"):
            return "poweroff" if state == "stopping" else None
    raise HostgraceError("systemd does not say whether the system is going down")


def tell(message: str) -> None:
    """sd_notify(3). Outside a unit there is nobody to tell."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
