"""What the installer needs to know of the agent that is already on the host."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from .._core.paths import Paths
from .._info.installed import ask_agent


@dataclass(frozen=True)
class AgentState:
    watcher_pid: int | None = None  # while it runs
    watcher_archive: str = ""  # its file name
    notices: tuple[str, ...] = ()  # the kinds of the cloud's due notices
    event: str | None = None  # the kind of the event under way
    undos: tuple[str, ...] = ()  # the hooks whose undo is pending

    @property
    def busy(self) -> bool:
        return bool(self.event or self.undos)


def ask(module: Any, paths: Paths, command: str = "status") -> AgentState:
    """Run a command of the agent, and return the state that it reports."""
    if not (status := ask_agent(module, paths, command)):
        return AgentState()
    watcher = status["watcher"] if status["watcher"]["running"] else {}
    due = [notice for notice in status["notices"] if notice["due"] and not notice["over"]]
    return AgentState(
        watcher_pid=watcher.get("pid"),
        watcher_archive=os.path.basename(watcher.get("archive") or ""),
        notices=tuple(notice["kind"] for notice in due if notice["source"] not in ("request", "drill")),
        event=status["event"] and status["event"]["kind"],
        undos=tuple(undo["hook"] for undo in status["undos"]),
    )
