"""Bring the running services in line with the files."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._core.config import Config
from .._core.errors import HostgraceError
from .._core.paths import SHUTDOWN_UNIT, WATCHER_UNIT, Paths
from .files import Changes, File
from .systemd import Systemd
from .units import full_name, guard_file


@dataclass(frozen=True)
class Outdated:
    """What the services have not yet seen."""

    units: bool
    watcher: bool  # its program or its unit
    config: bool


def own_units(config: Config) -> list[str]:
    wanted = {WATCHER_UNIT: config.has_watcher, SHUTDOWN_UNIT: config.has_shutdown_unit}
    return [unit for unit in wanted if wanted[unit]]


def check_units(config: Config, systemd: Systemd, warn: Callable[[str], None]) -> None:
    if config.has_shutdown_unit:
        systemd.require_recent()
    for unit in own_units(config):
        if systemd.state(unit).masked:
            raise HostgraceError(f"{unit} is masked on this host; run `systemctl unmask {unit}` first")
    named = dict.fromkeys(config.shutdown.protect, "hostgrace_shutdown_protect")
    if unit := (config.host.failover or {}).get("unit", ""):
        named[unit] = "hostgrace_failover"
    for unit, variable in named.items():
        if not systemd.state(full_name(unit)).known:
            warn(f"{variable} names {full_name(unit)}, which this host does not have")


def guard(config: Config, paths: Paths, systemd: Systemd, changes: Changes) -> list[File]:
    """Return the failover guard, if any. A unit that is active when it first gets one keeps its role."""
    failover = config.host.failover or {}
    if "unit" not in failover:
        return []
    unit, standby_file = full_name(failover["unit"]), failover.get("standby_file")
    drop_in = guard_file(unit, standby_file, paths)
    is_standby = standby_file is not None and os.path.exists(standby_file)
    if not os.path.exists(drop_in.path) and not is_standby and systemd.state(unit).running:
        changes.folder(paths.run, 0o711)
        changes.write(File(paths.active, b""))
    return [drop_in]


def converge(config: Config, archive: str, outdated: Outdated, systemd: Systemd) -> None:
    states = {unit: systemd.state(unit) for unit in own_units(config)}
    if disabled := [unit for unit, state in states.items() if not state.enabled]:
        systemd.do("enable", "--no-reload", *disabled)
    if disabled or outdated.units or any(state.outdated for state in states.values()):
        systemd.do("daemon-reload")
    if watcher := states.get(WATCHER_UNIT):
        if outdated.watcher or not (watcher.running and _runs(watcher.pid, archive)):
            systemd.do("restart", WATCHER_UNIT)  # this waits for running hooks
        elif outdated.config:
            systemd.do("reload", WATCHER_UNIT)
    # It needs no restart, as it reads all afresh at power-off. Waiting its turn could mean waiting for our own caller.
    if config.has_shutdown_unit and not states[SHUTDOWN_UNIT].running:
        systemd.do("start", "--job-mode=ignore-dependencies", SHUTDOWN_UNIT)


def _runs(pid: int, archive: str) -> bool:
    """An earlier run may have been cut short between writing the agent and restarting the watcher."""
    with suppress(OSError):
        return os.fsencode(archive) in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False
