"""The files that are run: the agent's archive, its launcher, and the hooks' scripts."""

from __future__ import annotations

import base64
import hashlib
import os
import pwd
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from .._core.errors import ConfigError
from .._core.hooks import Hook
from .._core.paths import Paths
from .files import File, hidden
from .request import Request


def archive_file(request: Request, paths: Paths) -> File:
    """It is named by its content, as replacing it in place would break a running watcher's next import."""
    content = base64.b64decode(request.archive)
    return File(f"{paths.archives}/hostgrace-{hashlib.sha256(content).hexdigest()[:16]}.pyz", content, show=hidden)


def launcher_file(archive: File, paths: Paths) -> File:
    command = shlex.join([sys.executable, "-I", "-S", archive.path])
    return File(paths.launcher, f'#!/bin/sh\n# Managed by hostgrace.cloud.\nexec {command} "$@"\n'.encode(), 0o755)


def script_files(request: Request, hooks: list[Hook]) -> list[File]:
    """Return the request's scripts, each for its hook's user alone. Any user that cannot run a hook is an error."""
    requested = {hook["name"] for hook in request.hooks or []}
    files = {}
    for hook in (hook for hook in hooks if hook.name in requested):
        owner = _owner(hook)
        for path in request.scripts.keys() & _programs(hook):
            files[path] = File(path, base64.b64decode(request.scripts[path]), 0o500, owner, hidden)
    return [files[path] for path in sorted(files)]


def unused_scripts(hooks: list[Hook], paths: Paths) -> Iterator[str]:
    used = {program for hook in hooks for program in _programs(hook)}
    return (path for path in map(str, sorted(Path(paths.scripts).glob("*"))) if path not in used)


def other_archives(names: set[str], paths: Paths) -> Iterator[str]:
    return (str(path) for path in sorted(Path(paths.archives).glob("hostgrace-*.pyz")) if path.name not in names)


def _programs(hook: Hook) -> set[str]:
    return {command[0] for command in (hook.run, hook.undo) if command}


def _owner(hook: Hook) -> int:
    if hook.user is None:
        return os.geteuid()
    try:
        owner = pwd.getpwnam(hook.user).pw_uid
    except KeyError:
        raise ConfigError(f"hook {hook.name!r}: this host has no user {hook.user!r}; create it first") from None
    if os.geteuid() not in (0, owner):
        raise ConfigError(f"hook {hook.name!r}: only an agent installed by root can run it as {hook.user!r}")
    return owner
