"""A Yandex Cloud VM: how the API describes it, what notice it gets, and what settings it can have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .model import Json, Maintenance, Member, Notice, Vm, second

MAX_GRACE, MAX_GPU_GRACE, SURE_GPU_GRACE = 60, 24 * 3600, 3600
TASK_STATUSES = {"SCHEDULED": "pending", "RUNNING": "ongoing"}
STATUSES = {
    "RUNNING": "running",
    "STOPPED": "stopped",
    "UPDATING": "updating",
    **dict.fromkeys(("PROVISIONING", "STARTING", "RESTARTING"), "starting"),
    **dict.fromkeys(("STOPPING", "DELETING"), "stopping"),
    **dict.fromkeys(("CRASHED", "ERROR"), "failed"),
}


@dataclass(frozen=True)
class YandexVm(Vm):
    subnets: list[str]  # one for each address

    def notice(self) -> Notice:
        if self.preemptible:
            return Notice(gap="a preemptible VM gets no notice, whatever its policy: only the power button")
        if self.policy == "unspecified":
            return Notice(gap="a VM with no maintenance policy gets no notice; set policy and grace_period")
        if not self.grace_period:
            return Notice(gap="a VM with no grace period gets no notice; set grace_period")
        return Notice(self.grace_period)

    def refusal(self, changes: Mapping[str, Any]) -> str:
        for name in ("automatic_restart", "host_error_timeout"):
            if name in changes:
                return f"{name} exists only on Compute Engine"
        if changes.get("policy") == "migrate" and self.gpus:
            return "a VM with a GPU cannot live-migrate; use policy restart"
        grace = changes.get("grace_period") or 0
        if grace > MAX_GRACE and not self.gpus:
            return "a VM without a GPU can have a grace period of at most 1 minute"
        if grace > MAX_GPU_GRACE:
            return "a VM with a GPU can have a grace period of at most 24 hours"
        return ""

    def side_effects(self, changes: Mapping[str, Any]) -> list[str]:
        effects = []
        if changes.get("policy") == "terminate" and self.gpus:
            effects.append("policy restart switches off maintenance e-mails and scheduled tasks for a GPU VM")
        if (changes.get("grace_period") or 0) > SURE_GPU_GRACE:
            effects.append("Yandex Cloud documents both 1h and 24h as the longest grace period; count on 1h only")
        return effects

    def places(self) -> list[Member]:
        return [Member(self.name, self.status, self.id, *place) for place in zip(self.addresses, self.subnets)]


def read_vm(item: Json) -> YandexVm:
    """Read an instance, whose JSON leaves out every field that has its default value."""
    nics = [nic for nic in item.get("networkInterfaces", []) if nic.get("primaryV4Address", {}).get("address")]
    status = item.get("status", "STATUS_UNSPECIFIED")
    grace = float(item.get("maintenanceGracePeriod", "0s").removesuffix("s"))
    gpus = int(item.get("resources", {}).get("gpus", 0))
    return YandexVm(
        provider="yandex",
        id=item["id"],
        name=item.get("name") or item["id"],
        project=item["folderId"],
        zone=item["zoneId"],
        machine_type=item.get("platformId", ""),
        status=STATUSES.get(status, "unknown"),
        cloud_status=status,
        gpus=gpus,
        preemptible=item.get("schedulingPolicy", {}).get("preemptible", False),
        labels=item.get("labels", {}),
        addresses=[nic["primaryV4Address"]["address"] for nic in nics],
        policy={"MIGRATE": "migrate", "RESTART": "terminate"}.get(item.get("maintenancePolicy", ""), "unspecified"),
        grace_period=(int(grace) if grace.is_integer() else grace) or None,
        automatic_restart=None,
        host_error_timeout=None,
        upcoming_maintenance=None if gpus else [],  # only GPU VMs have any, and it takes a call of its own
        subnets=[nic["subnetId"] for nic in nics],
    )


def read_task(task: Json) -> Maintenance:
    return Maintenance(
        id=task["id"],
        status=TASK_STATUSES[task["status"]],
        start=second(task.get("startScheduledAt")),
        end=second(task.get("completionScheduledAt")),
        latest_start=second(task.get("maxStartScheduledAt")),
        can_start_now=task["status"] == "SCHEDULED" and task.get("userControllable", False),
        description=task.get("description", ""),
    )
