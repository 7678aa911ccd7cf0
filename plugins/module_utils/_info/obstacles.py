"""What would keep a hook from starting on this host, as far as can be told without running it."""

from __future__ import annotations

import os
import pwd
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress

from .._core.hooks import SHELL, Hook
from .._core.paths import SYSTEM_PATH, Paths

LONGEST_FIRST_LINE = 256  # the kernel reads no more


def obstacles(hooks: Iterable[Hook], paths: Paths) -> dict[str, str]:
    """Return why, by the name of each hook that cannot start or be undone."""
    search_path = os.environ.get("PATH", SYSTEM_PATH) if paths.prefix else SYSTEM_PATH
    found = {hook.name: _obstacle(hook, f"{os.path.dirname(paths.launcher)}:{search_path}") for hook in hooks}
    return {name: why for name, why in found.items() if why}


def uid_of(user: str) -> int | None:
    with suppress(KeyError, OverflowError):
        return (pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)).pw_uid
    return None


def _obstacle(hook: Hook, search_path: str) -> str:
    if hook.user and uid_of(hook.user) is None:
        return f"there is no user {hook.user!r}"
    search_path = hook.env.get("PATH", search_path)
    for program in filter(None, map(_program, hook.commands)):
        if not (file := _find(program, search_path)):
            return f"{program!r} is missing or not executable"
        if (interpreter := _interpreter(file)) and not _find(interpreter, search_path):
            return f"{file} needs {interpreter!r}, which is missing"
    return ""


def _program(command: list[str]) -> str | None:
    """Of a shell line, only a path is surely a program; with `||`, it may be meant to fail."""
    if command[:2] != SHELL or len(command) < 3:
        return command[0]
    path = re.match(r"/[\w./+-]+(?=\s|$)", command[2])
    return path[0] if path and "||" not in command[2] else None


def _find(program: str, search_path: str) -> str | None:
    return shutil.which(os.path.join("/", program) if "/" in program else program, path=search_path)  # hooks start in /


def _interpreter(file: str) -> str | None:
    with suppress(OSError), open(file, "rb") as script:
        if named := re.match(rb"#![ \t]*(?:/usr/bin/env[ \t]+(?!-))?([^ \t\n]+)", script.read(LONGEST_FIRST_LINE)):
            return os.fsdecode(named[1])
    return None
