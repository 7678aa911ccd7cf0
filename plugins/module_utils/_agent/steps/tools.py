"""What all steps do: call a program, wait, and tell the log."""

from __future__ import annotations

import math
import subprocess
import sys
import time
from collections.abc import Callable

from ..._core.errors import HostgraceError

POLL = 0.1


def call(*argv: str) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False)
    if done.returncode:
        raise HostgraceError(f"`{' '.join(argv)}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def wait_until(condition: Callable[[], object], limit: float = math.inf, poll: float = POLL) -> bool:
    """Say whether `condition` came true within `limit`. With none, the hook's timeout or the budget ends the wait."""
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(poll)
    return True


def say(text: str) -> None:
    print(text, file=sys.stderr)
