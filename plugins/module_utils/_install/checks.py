"""Faults of hooks that only their host can see, found now and not when the notice comes."""

from __future__ import annotations

import os
import subprocess

from .._core import schema
from .._core.errors import ConfigError
from .._core.hooks import SHELL, Hook
from .._info.obstacles import uid_of


def check_hooks(hooks: list[Hook]) -> None:
    for hook in hooks:
        with schema.within(f"hook {hook.name!r}"):
            if hook.user:
                _check_user(hook.user)
            for command in hook.commands:
                if command[:2] == SHELL:
                    _check_syntax("".join(command[2:3]))


def _check_user(user: str) -> None:
    if (uid := uid_of(user)) is None:
        raise ConfigError(f"this host has no user {user!r}; create it first")
    if os.geteuid() not in (0, uid):
        raise ConfigError(f"only an agent installed by root can run it as {user!r}")


def _check_syntax(line: str) -> None:
    """With -n, the shell runs nothing that it reads from its input. An old dash would still run a line after -c."""
    parsed = subprocess.run([SHELL[0], "-n"], input=line, capture_output=True, text=True, errors="replace", check=False)
    if parsed.returncode:
        raise ConfigError(f"the shell cannot read it: {parsed.stderr.strip()[:200]}")
