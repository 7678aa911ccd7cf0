"""What the management APIs say, in one shape for all clouds, and what each cloud has to provide."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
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
class Vm:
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
    effective_grace_period: float
    notice_gap: str  # why it is told nothing ahead of maintenance; empty if it is told
    upcoming_maintenance: list[Maintenance] | None  # None when the cloud won't say
    grace_period: float | None = None
    automatic_restart: bool | None = None
    host_error_timeout: int | None = None
    private: Json = field(default_factory=dict)  # what only its own cloud's code needs

    def settings(self) -> Json:
        return {name: getattr(self, name) for name in SETTINGS}

    def report(self) -> Json:
        """Return the record that modules give to playbooks."""
        record = {name: value for name, value in vars(self).items() if name != "private"}
        known = self.upcoming_maintenance
        upcoming = None if known is None else [asdict(work) for work in known]
        return {**record, "upcoming_maintenance": upcoming, "gets_notices": not self.notice_gap}


@dataclass(frozen=True)
class Member:
    """One place in a balancer's group. Compute Engine knows it by name, Yandex Cloud by subnet and address."""

    name: str | None
    status: str  # of its VM
    id: str | None = None
    address: str | None = None
    subnet_id: str | None = None
    healthy: bool | None = None  # None unless a balancer was asked

    @property
    def key(self) -> tuple[str | None, ...]:
        return (self.subnet_id, self.address) if self.address else (self.name,)

    def report(self) -> Json:
        return {**asdict(self), "available": self.status in ("running", "updating") and self.healthy is not False}


class Group(Protocol):
    """The VMs behind a balancer."""

    def members(self) -> list[Member]: ...

    def places(self, vm: Vm) -> list[Member]:
        """Return the ways in which `vm` can be a member, the usual one first."""

    def change(self, members: list[Member], present: bool) -> Json:
        """Start to add or remove `members`, and return the operation."""

    def caution(self, leaving: list[Member], staying: list[Member]) -> list[str]:
        """Say what this cloud's balancer does badly when those members leave."""


class Cloud(Protocol):
    """One cloud's management API. A method that changes something returns the operation that it started."""

    def find(self, instance: str) -> Vm | None:
        """Look up a VM by name or id."""

    def reread(self, vm: Vm) -> Vm: ...

    def list_vms(self) -> list[Vm]:
        """Return every VM, or raise: never a part of the list."""

    def with_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Vm:
        """Return what `vm` would become, or raise ConfigError with the reason that it can't."""

    def side_effects(self, before: Vm, after: Vm) -> list[str]:
        """Say what else follows from a change of settings."""

    def write_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Json: ...

    def simulation_hazard(self, vm: Vm) -> str:
        """Say what lasting harm a simulated event would do, if any."""

    def simulate(self, vm: Vm, extended: bool) -> Json: ...

    def start_now(self, vm: Vm, work: Maintenance) -> Json: ...

    def group(self, name: str, vm: Vm | None, balancer: str | None) -> Group: ...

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
