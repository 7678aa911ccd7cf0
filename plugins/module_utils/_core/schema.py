"""Readers for what users write in YAML. A reader takes a raw value and returns a clean one or raises ConfigError."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .errors import ConfigError

T = TypeVar("T")
Reader = Callable[[Any], T]

MAX_TEXT = 64 * 1024
MAX_ITEMS = 1000


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where a ConfigError raised inside belongs."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """Return the end of an error message: the likely meaning of `word`, or else all that is allowed."""
    from difflib import get_close_matches  # only errors pay for this import

    known = list(known)
    close = get_close_matches(word[:100], known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(known)}"


def fields(value: Any, readers: Mapping[str, Reader[Any]], required: Collection[str] = ()) -> dict[str, Any]:
    """Read a mapping, key by key. Keys ignore letter case; a null value counts as left out."""
    if not isinstance(value, Mapping):
        raise ConfigError(f"expected a mapping with keys such as {next(iter(readers))!r}, got {_type_name(value)}")
    clean = {}
    for raw_key, item in value.items():
        key = str(raw_key).strip().lower()
        if key not in readers:
            raise ConfigError(f"unknown key {raw_key!r:.60}; {suggest(key, readers)}")
        if key in clean:
            raise ConfigError(f"{key!r} is given twice")
        if item is not None:
            with within(key):
                clean[key] = readers[key](item)
    for key in required:
        if key not in clean:
            raise ConfigError(f"{key!r} is missing")
    return clean


def text(value: Any) -> str:
    """Read text, trimmed and with Unix line ends. Errors never show the value, which may be a secret."""
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise ConfigError(f"expected text, got {_type_name(value)}; put it in quotes")
    clean = str(value).lstrip("\ufeff").replace("\r\n", "\n").strip()
    if not clean or "\0" in clean or len(clean) > MAX_TEXT:
        raise ConfigError(f"expected 1 to {MAX_TEXT} characters, none of them NUL")
    return clean


def matching(pattern: str, meaning: str) -> Reader[str]:
    """Make a reader of text that must match `pattern`. Its errors show the value, so it is not for secrets."""

    def read(value: Any) -> str:
        if not re.fullmatch(pattern, clean := text(value)):
            raise ConfigError(f"{clean!r:.60} is not {meaning}")
        return clean

    return read


def choice(choices: Collection[str], aliases: Mapping[str, str] | None = None) -> Reader[str]:
    """Make a reader of one of `choices`, in any letter case and with - or _ alike."""

    def read(value: Any) -> str:
        word = re.sub(r"[- ]", "_", text(value).lower())
        word = (aliases or {}).get(word, word)
        if word not in choices:
            raise ConfigError(f"unknown value {value!r:.60}; {suggest(word, choices)}")
        return word

    return read


def list_of(read: Reader[T]) -> Reader[list[T]]:
    """Make a reader of a list. A lone item stands for a list of one."""

    def read_all(value: Any) -> list[T]:
        items = value if isinstance(value, (list, tuple)) else [value]
        if len(items) > MAX_ITEMS:
            raise ConfigError(f"{len(items)} items are more than the limit of {MAX_ITEMS}")
        return [read(item) for item in items]

    return read_all


def words(read: Reader[str]) -> Reader[list[str]]:
    """Make a reader of a list of words, which may also be typed as `a, b`. Repeats are dropped."""

    def read_all(value: Any) -> list[str]:
        items = value.replace(",", " ").split() if isinstance(value, str) else value
        return list(dict.fromkeys(list_of(read)(items)))

    return read_all


def integer(value: Any) -> int:
    return int(matching(r"[-+]?[0-9]{1,9}", "a whole number")(value))


def boolean(value: Any) -> bool:
    yes, no = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
    return choice(yes + no)(str(value)) in yes


absolute_path = matching(r"/[^\x00-\x1f]*", "an absolute path")


def url(value: Any) -> str:
    """Read an http or https address. Errors never show it, as a webhook's path is often its secret."""
    clean = text(value)
    try:
        parts = urlsplit(clean)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", clean):
        raise ConfigError("expected an address like https://host:port/path, in ASCII and with no spaces")
    return clean


def _type_name(value: Any) -> str:
    names = ((bool, "true or false"), (str, "text"), (Mapping, "a mapping"), ((list, tuple), "a list"))
    return next((name for kind, name in names if isinstance(value, kind)), "nothing" if value is None else "a number")
