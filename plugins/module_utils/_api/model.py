"""What the management APIs say, in one shape for all clouds, and what each cloud has to provide."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timezone
from typing import Any, Protocol

from .._core.errors import HostgraceError

Json = dict[str, Any]

SETTINGS = ("policy", "grace_period", "automatic_restart", "host_error_timeout")


@dataclass(frozen=True)
class Maintenance:
    """Announced work. Times are RFC 3339 in UTC, to the second, so they sort as text."""

    id: str | None
    status: str  # pending or ongoing
    start: str | None
    end: str | None
    latest_start: str | None
    can_start_now: bool
    description: str


@dataclass(frozen=True)
class Notice:
    """What a VM is told ahead of maintenance."""

    seconds: float = 0  # that it can count on
    gap: str = ""  # why it is told nothing; empty if it is told


@dataclass(frozen=True)
class Vm(ABC):
    """The fields here are reported to playbooks. A cloud's subclass adds its rules, and what they need."""

    provider: str
    id: str
    name: str
    project: str
    zone: str
    machine_type: str
    status: str
    cloud_status: str
    gpus: int
    preemptible: bool
    labels: dict[str, str]
    addresses: list[str]
    policy: str
    grace_period: float | None
    automatic_restart: bool | None
    host_error_timeout: int | None
    upcoming_maintenance: list[Maintenance] | None  # None when it is not known

    @abstractmethod
    def notice(self) -> Notice: ...

    @abstractmethod
    def refusal(self, changes: Mapping[str, Any]) -> str:
        """Say why the VM can't have these new settings, if it can't."""

    @abstractmethod
    def side_effects(self, changes: Mapping[str, Any]) -> list[str]:
        """Say what else follows from these new settings."""

    @abstractmethod
    def places(self) -> list[Member]:
        """Return the ways in which it can be in a balancer's group, the usual one first."""

    def simulation_hazard(self) -> str:
        """Say what lasting harm a simulated event would do, if any."""
        return self.notice().gap

    def settings(self) -> Json:
        return {name: getattr(self, name) for name in SETTINGS}

    def report(self) -> Json:
        notice, upcoming = self.notice(), self.upcoming_maintenance
        return {
            **{field.name: getattr(self, field.name) for field in fields(Vm)},
            "upcoming_maintenance": upcoming and [asdict(work) for work in upcoming],
            "effective_grace_period": notice.seconds,
            "gets_notices": not notice.gap,
            "notice_gap": notice.gap,
        }


@dataclass(frozen=True)
class Member:
    """One place in a balancer's group. Compute Engine knows it by name, Yandex Cloud by subnet and address."""

    name: str | None = None
    status: str = "unknown"  # of its VM
    id: str | None = None
    address: str | None = None
    subnet_id: str | None = None
    healthy: bool | None = None  # None unless a balancer was asked

    @property
    def key(self) -> tuple[str | None, ...]:
        return (self.subnet_id, self.address) if self.address else (self.name,)

    def report(self) -> Json:
        return {**asdict(self), "available": self.status in ("running", "updating") and self.healthy is not False}


class Cloud(Protocol):
    """One cloud's management API. A method that changes something returns the operation that it started."""

    def find(self, instance: str) -> Vm | None:
        """Look up a VM by name or id. Its upcoming maintenance may be left unknown."""

    def with_upcoming(self, vm: Vm) -> Vm:
        """Add the upcoming maintenance that `find` has left unknown, if the account may read it."""

    def reread(self, vm: Vm) -> Vm: ...

    def list_vms(self) -> list[Vm]:
        """Return every VM, or raise: never a part of the list."""

    def write_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Json: ...

    def simulate(self, vm: Vm, extended: bool) -> Json: ...

    def start_now(self, vm: Vm, work: Maintenance) -> Json: ...

    def finish(self, operation: Json) -> str:
        """Wait until `operation` has succeeded, and return its id."""


def existing(cloud: Cloud, instance: str) -> Vm:
    vm = cloud.find(instance)
    if vm is None:
        raise HostgraceError(f"there is no VM {instance!r}; check instance, project and zone")
    return vm


def second(timestamp: str | None) -> str | None:
    """Bring an RFC 3339 time, with any offset and any fraction, to the form that Maintenance holds."""
    if not timestamp:
        return None
    whole = re.sub(r"\.[0-9]+", "", timestamp).replace("Z", "+00:00")
    return datetime.fromisoformat(whole).astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
