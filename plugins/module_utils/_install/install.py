"""Install or update any of the parts. All that can be refused is refused before the first change."""

from __future__ import annotations

import os
import signal
from dataclasses import dataclass
from typing import Any

from .._core.budget import Budget
from .._core.config import Config, read_config
from .._core.errors import HostgraceError
from .._core.hooks import read_hooks
from .._core.paths import WATCHER_UNIT, Paths
from .._info.obstacles import obstacles
from . import agent, cloud, programs, services, units
from .checks import check_hooks
from .files import Changes, File, require_writable
from .report import report
from .request import Request
from .settings import config_file, merged, previous_settings
from .systemd import Systemd


@dataclass(frozen=True)
class Plan:
    paths: Paths
    config: Config
    budget: Budget
    archive: File
    scripts: list[File]
    config_file: File
    systemd: Systemd | None


def install(request: Request, changes: Changes, module: Any) -> dict[str, Any]:
    plan = _plan(request, changes, module)
    outdated = _write(plan, changes)
    if plan.systemd:
        services.converge(plan.config, plan.archive.path, outdated, plan.systemd)
    else:
        _tell_unmanaged_watcher(plan, outdated, changes, module)
    _tidy(plan, changes, module)
    if not changes.check_mode:  # only a warning: the workload may be deployed after us
        for name, why in obstacles(plan.config.hooks, plan.paths).items():
            module.warn(f"hook {name!r} cannot work yet: {why}")
    return report(plan.config, plan.budget)


def _plan(request: Request, changes: Changes, module: Any) -> Plan:
    paths = Paths(request.prefix)
    require_writable([paths.etc, paths.state, paths.archives, os.path.dirname(paths.launcher), paths.units])
    previous = previous_settings(request, paths, module.warn)
    settings = merged(previous, request)
    systemd = Systemd(module, changes) if settings["managed"] else None
    if request.host is not None:
        settings["host"] = cloud.complete(request.host, previous.get("host") or {}, module.warn)
    config, hooks = read_config(settings), read_hooks(request.hooks or [])
    check_hooks(hooks)
    if systemd:
        services.check_units(config, systemd, module.warn)
    budget = cloud.budget(config, module.warn)
    archive, scripts = programs.archive_file(request, paths), programs.script_files(request, hooks)
    return Plan(paths, config, budget, archive, scripts, config_file(settings, paths), systemd)


def _write(plan: Plan, changes: Changes) -> services.Outdated:
    """Write each file after those that it names, so that a run which is cut short leaves a working host."""
    for folder in (plan.paths.etc, plan.paths.scripts, plan.paths.state):
        changes.folder(folder, 0o711)
    changes.folder(plan.paths.archives, 0o755)
    for file in (*plan.scripts, plan.archive):
        changes.write(file)
    new_config = changes.write(plan.config_file)
    new_agent = changes.write(programs.launcher_file(plan.archive, plan.paths))
    new_units = _write_units(plan, changes)
    new_watcher = new_agent or f"{plan.paths.units}/{WATCHER_UNIT}" in new_units
    return services.Outdated(units=bool(new_units), watcher=new_watcher, config=new_config)


def _write_units(plan: Plan, changes: Changes) -> list[str]:
    """Return the paths that changed."""
    wanted = units.unit_files(plan.config, plan.budget, plan.paths)
    if plan.systemd:
        wanted += services.guard(plan.config, plan.paths, plan.systemd, changes)
    stale = sorted(set(units.installed_files(plan.paths)) - {file.path for file in wanted})
    return [file.path for file in wanted if changes.write(file)] + [path for path in stale if changes.remove(path)]


def _tell_unmanaged_watcher(plan: Plan, outdated: services.Outdated, changes: Changes, module: Any) -> None:
    state = _agent_state(plan, module)
    if not state or not (pid := state.watcher_pid):
        return
    if outdated.config:
        changes.act("reload the watcher", lambda: os.kill(pid, signal.SIGHUP))
    if outdated.watcher or state.watcher_archive != os.path.basename(plan.archive.path):
        module.warn(f"the watcher (process {pid}) runs an older agent; restart it, as hostgrace does not manage it")


def _tidy(plan: Plan, changes: Changes, module: Any) -> None:
    """Remove old archives and scripts. While an event or an undo may need them, they wait for a later run."""
    current = os.path.basename(plan.archive.path)
    scripts = list(programs.unused_scripts(plan.config.hooks, plan.paths))
    if not scripts and not any(programs.other_archives({current}, plan.paths)):
        return
    if (now := _agent_state(plan, module)) and not now.busy:
        for path in (*scripts, *programs.other_archives({current, now.watcher_archive}, plan.paths)):
            changes.remove(path)


def _agent_state(plan: Plan, module: Any) -> agent.AgentState | None:
    """Return None if the agent is broken, which installing is the way to mend."""
    try:
        return agent.ask(module, plan.paths)
    except HostgraceError:
        return None
