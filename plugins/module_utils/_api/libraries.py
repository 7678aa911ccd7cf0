"""Third-party libraries are imported where they are needed, so that a task needs only those that it uses."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._core.errors import HostgraceError


@contextmanager
def needs(package: str) -> Iterator[None]:
    """Say what to install, and where, if an import inside fails."""
    try:
        yield
    except ImportError:
        raise HostgraceError(f"{sys.executable} lacks the Python package {package}; install it with pip") from None
