"""A Compute Engine VM: how the API describes it, what notice it gets, and what settings it can have."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .model import Json, Maintenance, Member, Notice, Vm, second

HOST_ERROR_TIMEOUTS = range(90, 331, 30)
STATUSES = {
    "RUNNING": "running",
    "SUSPENDED": "suspended",
    "REPAIRING": "failed",
    **dict.fromkeys(("TERMINATED", "STOPPED"), "stopped"),
    **dict.fromkeys(("PENDING", "PROVISIONING", "STAGING"), "starting"),
    **dict.fromkeys(("PENDING_STOP", "STOPPING", "SUSPENDING", "DEPROVISIONING"), "stopping"),
}
TEN_MINUTE_TYPES = r"a4x?-.*|a3-ultragpu-.*"
IMMOVABLE_TYPES = r".*-metal(-.*)?|h4d-.*|(ct[0-9]|tpu).*"


@dataclass(frozen=True)
class GceVm(Vm):
    scheduling: Json
    confidential: str | None  # the technology, if it is a Confidential VM

    def notice(self) -> Notice:
        """Return what Google documents for such a VM. Where the length is unclear, promise no time."""
        if self.preemptible:
            return Notice(int(self.scheduling.get("preemptionNoticeDuration", {}).get("seconds", 0)))
        if self.scheduling.get("nodeAffinities"):
            return Notice(gap="a sole-tenant VM gets no maintenance notice")
        if self.policy == "migrate":
            return Notice(60)
        if re.fullmatch(TEN_MINUTE_TYPES, self.machine_type):
            return Notice(600)
        if self.confidential == "TDX" or (self.confidential and self.machine_type.startswith("c3d-")):
            return Notice(0)  # told 7 days ahead, but perhaps only as upcoming maintenance
        if self._pinned_by():
            return Notice(3600)
        return Notice(gap="with policy terminate, a VM of this kind can count on no notice before the power button")

    def refusal(self, changes: Mapping[str, Any]) -> str:
        policy = changes.get("policy")
        if "grace_period" in changes:
            return "Compute Engine has no grace_period to set: the notice follows from the machine type"
        if policy == "unspecified":
            return "a Compute Engine VM always has a policy; use migrate or terminate"
        if policy == "migrate" and self.preemptible:
            return "a Spot or preemptible VM cannot live-migrate"
        if policy == "migrate" and (feature := self._pinned_by()):
            return f"a VM with {feature} cannot live-migrate"
        if policy == "terminate" and self.machine_type.startswith("e2-") and not self.preemptible:
            return "an E2 VM always live-migrates, unless it is a Spot VM"
        if changes.get("automatic_restart") and self.preemptible:
            return "a Spot or preemptible VM cannot restart automatically"
        if changes.get("host_error_timeout", HOST_ERROR_TIMEOUTS[0]) not in HOST_ERROR_TIMEOUTS:
            return "host_error_timeout must be from 90s to 330s, in steps of 30s"
        return ""

    def side_effects(self, changes: Mapping[str, Any]) -> list[str]:
        effects = []
        if changes.get("policy") == "terminate":
            effects.append("live migration is switched off: maintenance will stop it, and may erase its local SSDs")
        if not changes.get("automatic_restart", self.automatic_restart) and not self.preemptible:
            effects.append("automatic restart is off: it stays down after the cloud has stopped it")
        return effects

    def simulation_hazard(self) -> str:
        if self.preemptible and self.scheduling.get("instanceTerminationAction") == "DELETE":
            return "it is a Spot VM that is deleted when preempted, and a simulation preempts it"
        return super().simulation_hazard()

    def places(self) -> list[Member]:
        return [Member(self.name, self.status)]

    def _pinned_by(self) -> str:
        """Name what ties the VM to its host, if anything is known to."""
        if self.gpus:
            return "a GPU"
        if self.confidential in ("SEV_SNP", "TDX"):
            return self.confidential
        return f"machine type {self.machine_type}" if re.fullmatch(IMMOVABLE_TYPES, self.machine_type) else ""


def read_vm(item: Json) -> GceVm:
    scheduling = item.get("scheduling", {})
    upcoming = item.get("resourceStatus", {}).get("upcomingMaintenance")
    return GceVm(
        provider="gce",
        id=item["id"],
        name=item["name"],
        project=item["zone"].split("/")[-3],
        zone=last_part(item["zone"]),
        machine_type=last_part(item.get("machineType", "")),
        status=STATUSES.get(item["status"], "unknown"),
        cloud_status=item["status"],
        gpus=sum(card.get("acceleratorCount", 0) for card in item.get("guestAccelerators", [])),
        preemptible=scheduling.get("preemptible", False) or scheduling.get("provisioningModel") == "SPOT",
        labels=item.get("labels", {}),
        addresses=[nic["networkIP"] for nic in item.get("networkInterfaces", []) if "networkIP" in nic],
        policy=scheduling.get("onHostMaintenance", "MIGRATE").lower(),
        grace_period=None,
        automatic_restart=scheduling.get("automaticRestart", True),
        host_error_timeout=scheduling.get("hostErrorTimeoutSeconds") or HOST_ERROR_TIMEOUTS[-1],
        upcoming_maintenance=[_maintenance(upcoming)] if upcoming else [],
        scheduling=scheduling,
        confidential=_confidential(item.get("confidentialInstanceConfig", {})),
    )


def last_part(link: str) -> str:
    return link.rsplit("/", 1)[-1]


def _confidential(config: Json) -> str | None:
    return config.get("confidentialInstanceType", "SEV" if config.get("enableConfidentialCompute") else None)


def _maintenance(item: Json) -> Maintenance:
    return Maintenance(
        id=None,
        status="ongoing" if item.get("maintenanceStatus") == "ONGOING" else "pending",
        start=second(item.get("windowStartTime")),
        end=second(item.get("windowEndTime")),
        latest_start=second(item.get("latestWindowStartTime")),
        can_start_now=item.get("canReschedule", False),
        description=", ".join(filter(None, [item.get("type"), *item.get("maintenanceReasons", [])])),
    )
