"""`http.client` without TLS. Metadata is plain HTTP, and loading OpenSSL would be a fifth of the watcher's memory."""

from __future__ import annotations

import sys
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any


def _private_copy() -> Any:
    """`http.client` does without `ssl` if it cannot import it. Whoever else imports either still gets all of it."""
    spec: Any = find_spec("http.client")
    module = module_from_spec(spec)
    modules: dict[str, Any] = sys.modules
    modules["ssl"] = None
    try:
        spec.loader.exec_module(module)
    finally:
        del modules["ssl"]
    return module


if TYPE_CHECKING or "ssl" in sys.modules:
    from http import client
else:
    client = _private_copy()

__all__ = ["client"]
