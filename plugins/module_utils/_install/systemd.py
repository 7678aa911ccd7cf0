"""Ask and tell systemd."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from .._core.errors import HostgraceError
from .files import Changes

OLDEST = 244  # an older one ignores service.d, and would stop the workload before its hooks have run


@dataclass(frozen=True)
class UnitState:
    known: bool
    masked: bool
    enabled: bool
    running: bool
    pid: int  # of its main process, or 0
    outdated: bool  # its files have changed since systemd read them


class Systemd:
    def __init__(self, module: Any, changes: Changes) -> None:
        if not os.path.isdir("/run/systemd/system"):
            raise HostgraceError(
                "systemd is not running on this host; to install only the files, set hostgrace_manage_services to false"
            )
        self._module = module
        self._changes = changes

    def require_recent(self) -> None:
        version = re.match(r"systemd (\d+)", self._systemctl("--version"))
        if version and int(version[1]) < OLDEST:
            raise HostgraceError(f"the shutdown unit needs systemd {OLDEST} or later, and this host has {version[1]}")

    def state(self, unit: str) -> UnitState:
        properties = "LoadState,UnitFileState,ActiveState,MainPID,NeedDaemonReload"
        lines = self._systemctl("show", "-p", properties, "--", unit)
        shown = dict(line.split("=", 1) for line in lines.splitlines())
        return UnitState(
            known=shown["LoadState"] != "not-found",
            masked=shown["LoadState"] == "masked",
            enabled=shown.get("UnitFileState") == "enabled",
            running=shown["ActiveState"] in ("active", "reloading"),
            pid=int(shown.get("MainPID", 0)),
            outdated=shown["NeedDaemonReload"] == "yes",
        )

    def do(self, *arguments: str) -> None:
        self._changes.act(f"systemctl {' '.join(arguments)}", lambda: self._systemctl(*arguments))

    def forget_failures(self) -> None:
        if not self._changes.check_mode:
            self._systemctl("reset-failed", "hostgrace-*.service")

    def _systemctl(self, *arguments: str) -> str:
        code, output, error = self._module.run_command(["systemctl", *arguments], expand_user_and_vars=False)
        if code:
            raise HostgraceError(f"`systemctl {' '.join(arguments)}` failed: {error.strip()}")
        return str(output)
