"""Durations as people type them (45, "45", 45s, 2m, 1h30m), and as we print them."""

from __future__ import annotations

import re

from .errors import ConfigError

LONGEST = 366 * 86400

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPELLINGS = {"d": "d|days?", "h": "h|hrs?|hours?", "m": "m|mins?|minutes?", "s": "s|secs?|seconds?"}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_DURATION = "".join(rf"(?:(?P<{unit}>{_NUMBER}) ?(?:{spelling}) ?)?" for unit, spelling in _SPELLINGS.items())


def parse_duration(value: object) -> float:
    """Return the seconds that `value` means. A bare number counts seconds."""
    text = " ".join(str(value).lower().split())
    match = re.fullmatch(_DURATION, text + "s" if re.fullmatch(_NUMBER, text) else text)
    if not text or not match:
        raise ConfigError(f"{value!r:.60} is not a duration; write it like 45, 45s, 2m or 1h30m")
    seconds = sum(float(number) * _UNITS[unit] for unit, number in match.groupdict("0").items())
    if seconds > LONGEST:
        raise ConfigError(f"{value!r} is longer than the limit of a year")
    return seconds


def format_duration(seconds: float) -> str:
    """Return a short form that `parse_duration` reads back: to a tenth below a minute, else to a second."""
    if round(seconds, 1) < 60:
        return f"{max(0.0, round(seconds, 1)):g}s"
    text, rest = "", round(seconds)
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        text += f"{count}{unit}" if count else ""
    return text
