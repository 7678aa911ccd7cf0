"""Dataclasses to JSON and back. Loading checks every type, so a damaged file is never half believed."""

from __future__ import annotations

import json
from dataclasses import is_dataclass
from functools import cache
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

_encoder = json.JSONEncoder(default=vars, separators=(",", ":"), check_circular=False)
_hints = cache(get_type_hints)


def dump(record: object) -> bytes:
    return _encoder.encode(record).encode()


def load(kind: type[T], data: bytes) -> T:
    """Return the `kind` in `data`, or raise ValueError."""
    try:
        return cast(T, _build(kind, json.loads(data)))
    except (TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"not a {kind.__name__}: {error}") from None


def _build(kind: Any, value: Any) -> Any:
    origin, args = get_origin(kind), get_args(kind)
    if origin is Union:
        return None if value is None else _build(args[0], value)
    if origin is list:
        return [_build(args[0], item) for item in _build(list, value)]
    if origin is dict:
        return {key: _build(args[1], item) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{key: _build(_hints(kind)[key], item) for key, item in value.items()})
    if not isinstance(value, (int, float) if kind is float else kind):
        raise TypeError(f"expected {kind.__name__}, got {type(value).__name__}")
    return value
