"""The one exception family. Each message is written for the person who has to act on it."""

from __future__ import annotations


class HostgraceError(Exception):
    """A failure that is reported as its message alone, with no traceback."""


class ConfigError(HostgraceError):
    """A setting that cannot be used."""
