"""Pools, their members, and what one run is asked to do with them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._core.notices import DRAINING_KINDS
from .balancers import Seat
from .steps import Step

MODES = ("drain", "restore", "reconcile")


@dataclass(frozen=True)
class Failover:
    unit: str | None = None
    standby_file: str | None = None
    ready: Step | None = None
    demote: Step | None = None
    promote: Step | None = None
    verify: Step | None = None
    fence: Step | None = None
    rejoin: Step | None = None
    cloud: dict[str, Any] | None = None  # API options with which to ask whether the VM is stopped
    timeout: float = 60.0


@dataclass(frozen=True)
class Member:
    name: str
    seats: list[Seat] = field(default_factory=list)
    events: list[str] = field(default_factory=lambda: list(DRAINING_KINDS))
    timeout: float = 60.0
    restore_timeout: float = 60.0
    healthy: Step | None = None
    failover: Failover | None = None


@dataclass(frozen=True)
class Pool:
    name: str
    members: dict[str, Member]
    coordinator: str
    min_available: int = 1
    together: bool = False

    @property
    def has_role(self) -> bool:
        return any(member.failover for member in self.members.values())

    def balancer_hosts(self) -> list[str]:
        """Members go by name, so that the order of an inventory changes nothing."""
        return [seat.host for name in sorted(self.members) for seat in self.members[name].seats]


@dataclass(frozen=True)
class Order:
    mode: str
    targets: frozenset[str]  # the hosts of the play
    named: frozenset[str] = frozenset()
    hints: frozenset[str] = frozenset()  # hosts that have reported an event
    fenced: frozenset[str] = frozenset()  # hosts that an operator vouches are off
    check: bool = False
