"""Readers for the values in a metadata answer. Each raises MetadataError on what it cannot believe."""

from __future__ import annotations

import json
import re
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any

from .link import MetadataError

_RFC_3339 = r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|([+-]\d\d:\d\d))"


def unexpected(value: object) -> MetadataError:
    return MetadataError(f"unexpected answer {value!a:.60}")


def document(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise unexpected(text) from None


def record(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise unexpected(value)
    return value


def items(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise unexpected(value)
    return value


def word(value: Any, pattern: str = r"[\w.:/()-]{1,200}") -> str:
    """Read a name or an id: text that is harmless in a log line, a header or a hook's environment."""
    if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
        raise unexpected(value)
    return value


def flag(text: str) -> bool:
    return word(text.upper(), "TRUE|FALSE") == "TRUE"


def prose(*parts: object) -> str:
    """Join the cloud's own words into one short, printable line."""
    text = ": ".join(str(part) for part in parts if part)[:300]
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def moment(value: Any) -> float | None:
    """Read an RFC 3339 or RFC 1123 date as a Unix time, whatever our locale and zone. A missing one is None."""
    if value is None or value == "":
        return None
    try:
        match = re.fullmatch(_RFC_3339, value, re.IGNORECASE)
        if match:
            return datetime.fromisoformat(f"{match[1]}T{match[2]}{match[3] or '+00:00'}").timestamp()
        date = parsedate_to_datetime(value)
        return date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp()
    except (TypeError, ValueError, LookupError, OverflowError):
        raise unexpected(value) from None


def moment_if_readable(value: Any) -> float | None:
    """Read a date whose loss matters less than that of the answer that it came with."""
    try:
        return moment(value)
    except MetadataError:
        return None
