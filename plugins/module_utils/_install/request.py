"""What the controller asks of a host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

PARTS = ("watcher", "shutdown", "hooks")


@dataclass
class Request:
    """It travels as one JSON string. Were it a no_log mapping, Ansible would blank each of its words in the result."""

    parts: list[str]
    prefix: str
    managed: bool | None  # None where the user has not said
    host: dict[str, Any] | None = None  # sections of the configuration; None leaves one as it is
    shutdown: dict[str, Any] | None = None
    hooks: list[dict[str, Any]] | None = None  # None also where hostgrace_hooks is not defined
    hooks_set: str = "default"
    scripts: dict[str, str] = field(default_factory=dict)  # path: content, in base64
    archive: str = ""  # compressed, in base64
