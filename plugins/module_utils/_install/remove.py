"""Restore the host, then remove all of hostgrace. A pending undo is never dropped."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from pathlib import Path
from typing import Any

from .._core.errors import HostgraceError
from .._core.paths import SHUTDOWN_UNIT, WATCHER_UNIT, Paths
from .._info.installed import installed_config
from . import agent, units
from .files import Changes, require_writable
from .request import Request
from .systemd import Systemd

STOP_TIMEOUT = 30


def remove(request: Request, changes: Changes, module: Any) -> dict[str, Any]:
    paths = Paths(request.prefix)
    if not (present := [*units.installed_files(paths), *_own_files(paths)]):
        return {}
    require_writable(map(os.path.dirname, present))
    systemd = Systemd(module, changes) if not request.prefix and request.managed is not False else None
    state = _restore(paths, changes, module)
    if systemd:
        _stop_units(systemd, paths, changes, module)
    elif pid := state.watcher_pid:
        changes.act("stop the watcher", lambda: _stop_watcher(pid, paths, module))
    _remove_units(paths, changes)
    if systemd:
        systemd.do("daemon-reload")
        systemd.forget_failures()
    for path in _own_files(paths):
        changes.remove(path)
    return {}


def _own_files(paths: Paths) -> list[str]:
    """A coordinator's record is about other hosts, so it stays."""
    state = [paths.state]
    if os.path.isdir(f"{paths.state}/fleet"):
        state = [str(path) for path in sorted(Path(paths.state).iterdir()) if path.name != "fleet"]
    files = [_metrics_file(paths), paths.launcher, paths.archives, paths.etc, *state, paths.run]
    return [path for path in files if path and os.path.lexists(path)]


def _metrics_file(paths: Paths) -> str | None:
    """Left behind, it would show a healthy watcher for ever."""
    try:
        path = installed_config(paths).host.metrics_file
    except HostgraceError:
        return None
    return path if path and os.path.isfile(path) else None


def _restore(paths: Paths, changes: Changes, module: Any) -> agent.AgentState:
    try:
        state = agent.ask(module, paths)
    except HostgraceError as error:
        raise HostgraceError(
            f"nothing was removed, as an undo may be pending: {error}. Run `protect` to mend the agent first"
        ) from None
    if state.event and state.notices:
        raise HostgraceError(f"nothing was removed: the cloud's {state.notices[0]} notice is live; wait for its end")
    if state.busy:
        changes.act("hostgrace restore", lambda: _require_idle(agent.ask(module, paths, "restore")))
    return state


def _require_idle(state: agent.AgentState) -> None:
    if state.undos:
        raise HostgraceError(
            f"nothing was removed: the undo of {', '.join(state.undos)} is pending. See `hostgrace status`,"
            " and mend it or give it up with `hostgrace restore --skip-undo NAME`"
        )
    if state.event:
        raise HostgraceError(f"nothing was removed: a {state.event} event is under way; wait for its end")


def _stop_units(systemd: Systemd, paths: Paths, changes: Changes, module: Any) -> None:
    known = [unit for unit in (WATCHER_UNIT, SHUTDOWN_UNIT) if systemd.state(unit).known]
    if WATCHER_UNIT in known:
        systemd.do("stop", WATCHER_UNIT)
        if not changes.check_mode and (late := agent.ask(module, paths)).busy:  # a notice came just before the stop
            systemd.do("start", WATCHER_UNIT)
            _require_idle(late)
    if known:
        systemd.do("disable", "--now", "--no-reload", *known)


def _stop_watcher(pid: int, paths: Paths, module: Any) -> None:
    os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + STOP_TIMEOUT
    while (state := agent.ask(module, paths)).watcher_pid:
        if time.monotonic() > deadline:
            raise HostgraceError(f"nothing was removed: a watcher (process {state.watcher_pid}) still runs; stop it")
        time.sleep(0.1)
    _require_idle(state)


def _remove_units(paths: Paths, changes: Changes) -> None:
    for path in units.installed_files(paths):
        changes.remove(path)
        if (folder := os.path.dirname(path)) != paths.units and not changes.check_mode:
            with contextlib.suppress(OSError):  # it holds someone else's drop-in too
                os.rmdir(folder)
