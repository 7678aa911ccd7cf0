"""One member of a pool, as a run last saw it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from .balancers import Standing
from .record import Entry

BLIND_TOO_LONG = 10.0


@dataclass
class Sight:
    name: str
    entry: Entry
    asked: bool = False
    put_off: bool = False  # its turn comes once the urgent work is done
    silence: str = ""  # why it gave no answer
    trouble: str = ""  # why it could not be asked, although it is there
    boot: str | None = None
    agent: dict[str, Any] = field(default_factory=dict)  # its status document; empty without one
    role: dict[str, Any] = field(default_factory=dict)  # what it shows of the active role
    standings: dict[str, Standing] = field(default_factory=dict)  # by seat, in the balancers that can be asked
    faults: dict[str, str] = field(default_factory=dict)  # by seat, where asking failed
    cause: str = ""  # its own reason to leave
    reason: str = ""  # that, or its peers'
    deadline: float = math.inf
    hooks_by: float = math.inf  # the last moment to release its hooks

    @property
    def answers(self) -> bool:
        return self.boot is not None

    @property
    def active(self) -> bool:
        return bool(self.agent.get("active") or self.role.get("running"))

    @property
    def deaf(self) -> bool:
        """Whether its watcher would miss a notice."""
        watcher = self.agent["watcher"]
        return not watcher["running"] or bool(watcher["blind_for"] > BLIND_TOO_LONG)

    @property
    def requests(self) -> list[str]:
        return list(self.agent.get("requests", []))

    @property
    def held_event(self) -> str | None:
        event = self.agent.get("event")
        return event["id"] if event and event["held"] else None

    @property
    def available(self) -> bool:
        """Whether it can be counted on to carry the pool's work."""
        if self.silence or self.agent.get("drained") or (not self.standings and (self.faults or self.trouble)):
            return False
        return all(standing.serving for standing in self.standings.values())

    @property
    def costly(self) -> bool:
        """Whether taking it out would take any capacity away."""
        if self.agent.get("drained"):
            return False
        if self.standings:
            return any(standing.serving for standing in self.standings.values())
        return self.answers
