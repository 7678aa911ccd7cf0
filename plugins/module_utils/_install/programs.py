"""The files that are run: the agent's archive, its launcher, and the hooks' scripts."""

from __future__ import annotations

import base64
import hashlib
import os
import shlex
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from .._core.hooks import Hook
from .._core.paths import Paths
from .._info.obstacles import uid_of
from .files import File, hidden
from .python import lasting_path
from .request import Request


def archive_file(request: Request, paths: Paths) -> File:
    """It is named by its content, as replacing it in place would break a running watcher's next import."""
    content = zlib.decompress(base64.b64decode(request.archive))
    return File(f"{paths.archives}/hostgrace-{hashlib.sha256(content).hexdigest()[:16]}.pyz", content, show=hidden)


def launcher_file(archive: File, paths: Paths) -> File:
    command = shlex.join([lasting_path(sys.executable), "-I", "-S", archive.path])
    return File(paths.launcher, f'#!/bin/sh\n# Managed by hostgrace.cloud.\nexec {command} "$@"\n'.encode(), 0o755)


def script_files(request: Request, hooks: list[Hook]) -> list[File]:
    """Return the request's scripts, each for its hook's user alone."""
    files = {}
    for hook in hooks:
        owner = (hook.user and uid_of(hook.user)) or os.geteuid()
        for path in request.scripts.keys() & _programs(hook):
            files[path] = File(path, base64.b64decode(request.scripts[path]), 0o500, owner, hidden)
    return [files[path] for path in sorted(files)]


def unused_scripts(hooks: list[Hook], paths: Paths) -> Iterator[str]:
    used = {program for hook in hooks for program in _programs(hook)}
    return (path for path in map(str, sorted(Path(paths.scripts).glob("*"))) if path not in used)


def other_archives(names: set[str], paths: Paths) -> Iterator[str]:
    return (str(path) for path in sorted(Path(paths.archives).glob("hostgrace-*.pyz")) if path.name not in names)


def _programs(hook: Hook) -> set[str]:
    return {command[0] for command in hook.commands}
