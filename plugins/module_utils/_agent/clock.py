"""The engine's clock: Unix time that no change to the system clock moves while a timer runs."""

from __future__ import annotations

import time

from .._core import tracking
from .._core.state import State

JUMP = 1.0


def start(state: State) -> None:
    """Set the clock for a new boot."""
    state.epoch = time.time() - time.monotonic()


def read(state: State) -> float:
    """Follow the system clock only while no timer runs. Dates are converted anew at each read of metadata."""
    elapsed = time.monotonic()
    if not (state.event or state.stop or any(item.date is None for item in state.tracked)):
        jump = time.time() - elapsed - state.epoch
        if abs(jump) > JUMP:
            state.epoch += jump
            tracking.shift(state.tracked, jump)
    return state.epoch + elapsed
