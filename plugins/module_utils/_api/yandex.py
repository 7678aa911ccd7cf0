"""Yandex Cloud's management API. Its JSON leaves out every field that has its default value."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from .._core.errors import ConfigError
from .credentials import choose_token, yandex_issuer
from .model import Json, Maintenance, Member, Vm, existing, second
from .transport import ApiError, Client, Deadline

DOMAIN = "api.cloud.yandex.net"
PAGE = {"pageSize": 1000}
ID = r"[a-z0-9]{20}"
FAILED_PRECONDITION, ABORTED = 9, 10
MAX_GRACE, MAX_GPU_GRACE, SURE_GPU_GRACE = 60, 24 * 3600, 3600
POLICIES = {"migrate": "MIGRATE", "terminate": "RESTART", "unspecified": None}
TASK_STATUSES = {"SCHEDULED": "pending", "RUNNING": "ongoing"}
STATUSES = {
    "RUNNING": "running",
    "STOPPED": "stopped",
    "UPDATING": "updating",
    **dict.fromkeys(("PROVISIONING", "STARTING", "RESTARTING"), "starting"),
    **dict.fromkeys(("STOPPING", "DELETING"), "stopping"),
    **dict.fromkeys(("CRASHED", "ERROR"), "failed"),
}


class Yandex:
    def __init__(self, options: Mapping[str, Any], deadline: Deadline) -> None:
        self.folder, self._zone = options.get("project"), options.get("zone")
        self._endpoint = options.get("api_endpoint")
        self._domain = os.environ.get("YC_ENDPOINT", "").strip().removesuffix(":443") or DOMAIN
        self._compute = f"{self.host('compute')}/compute/v1"
        issuer = yandex_issuer(options, deadline, f"https://iam.{self._domain}")
        self.client = Client(deadline, choose_token(options, issuer), _is_busy)

    def host(self, service: str) -> str:
        return self._endpoint or f"https://{service}.{self._domain}"

    def find(self, instance: str) -> Vm | None:
        """Try an id first: it needs no folder, and no right to list one. A name may look like an id, though."""
        like_id = re.fullmatch(ID, instance)
        vm = self._by_id(instance) if like_id else None
        if vm is None and (self.folder or not like_id):
            vm = next(self.in_folder(self.folder, f'name="{instance}"'), None)
        return vm and self._with_tasks([vm], {"resourceId": vm.id})[0]

    def reread(self, vm: Vm) -> Vm:
        return existing(self, vm.id)

    def list_vms(self) -> list[Vm]:
        vms = list(self.in_folder(self.folder, self._zone and f'zone_id="{self._zone}"'))
        return self._with_tasks(vms, {"folderId": self.folder})

    def in_folder(self, folder: str | None, condition: str | None = None) -> Iterator[Vm]:
        if not folder:
            raise ConfigError("'folder_id' is missing; give it, set YC_FOLDER_ID, or name one VM by its id")
        for page in self.client.pages(
            "GET", f"{self._compute}/instances", {**PAGE, "folderId": folder, "filter": condition}
        ):
            yield from map(_vm, page.get("instances", []))

    def with_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Vm:
        if reason := _refusal(vm, changes):
            raise ConfigError(reason)
        return _with_notice(replace(vm, **changes))

    def side_effects(self, before: Vm, after: Vm) -> list[str]:
        effects = []
        if after.policy == "terminate" != before.policy and after.gpus:
            effects.append("policy restart switches off maintenance e-mails and scheduled tasks for a GPU VM")
        if after.grace_period != before.grace_period and (after.grace_period or 0) > SURE_GPU_GRACE:
            effects.append("Yandex Cloud documents both 1h and 24h as the longest grace period; count on 1h only")
        return effects

    def write_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Json:
        """Name each field in the mask: without one, all that the body lacks is reset, SSH keys included."""
        fields = {}
        if "policy" in changes:
            fields["maintenancePolicy"] = POLICIES[changes["policy"]]
        if "grace_period" in changes:
            fields["maintenanceGracePeriod"] = changes["grace_period"] and f"{changes['grace_period']}s"
        if not fields:
            raise ConfigError("an update with an empty mask would reset the VM")
        values = {name: value for name, value in fields.items() if value}  # masked and absent means cleared
        return self.write("PATCH", f"{self._compute}/instances/{vm.id}", {"updateMask": ",".join(fields), **values})

    def simulation_hazard(self, vm: Vm) -> str:
        return ""

    def simulate(self, vm: Vm, extended: bool) -> Json:
        return self.write("POST", f"{self._compute}/instances/{vm.id}:simulateMaintenanceEvent", {})

    def start_now(self, vm: Vm, work: Maintenance) -> Json:
        return self.write("POST", f"{self._compute}/maintenances/{work.id}:reschedule", {"rescheduleType": "IMMEDIATE"})

    def group(self, name: str, vm: Vm | None, balancer: str | None) -> TargetGroup:
        return TargetGroup(self, name, vm, balancer)

    def write(self, method: str, url: str, body: Json) -> Json:
        return self.client.call(method, url, json=body, headers={"Idempotency-Key": str(uuid.uuid4())})

    def finish(self, operation: Json) -> str:
        url = f"{self.host('operation')}/operations/{operation['id']}"
        operation = self.client.wait(operation, url, lambda seen: seen.get("done", False))  # a rollback comes first
        if error := operation.get("error"):
            raise ApiError(f"operation {operation['id']} failed: {error.get('message')} (code {error.get('code')})")
        return str(operation["id"])

    def _by_id(self, instance: str) -> Vm | None:
        try:
            return _vm(self.client.call("GET", f"{self._compute}/instances/{instance}"))
        except ApiError as failure:
            if failure.status in (400, 404) and failure.error:  # 400: no id, for all that it looks like one
                return None
            raise

    def _with_tasks(self, vms: list[Vm], scope: Json) -> list[Vm]:
        """Add scheduled maintenance, which only GPU VMs have, and only accounts in the preview can read."""
        if not any(vm.gpus for vm in vms):
            return vms
        try:
            tasks = self._tasks(scope)
        except ApiError as failure:
            if failure.status not in (400, 403, 404, 501):
                raise
            return [replace(vm, upcoming_maintenance=None) if vm.gpus else vm for vm in vms]
        return [replace(vm, upcoming_maintenance=tasks.get(vm.id, [])) for vm in vms]

    def _tasks(self, scope: Json) -> dict[str, list[Maintenance]]:
        pages = self.client.pages("GET", f"{self._compute}/maintenances", {**PAGE, **scope})
        live = [task for page in pages for task in page.get("maintenances", []) if task.get("status") in TASK_STATUSES]
        by_resource: dict[str, list[Maintenance]] = {}
        for task in sorted(live, key=lambda task: task.get("startScheduledAt", "")):
            for resource in task.get("resourcePath", []):
                by_resource.setdefault(resource["id"], []).append(_maintenance(task))
        return by_resource


class TargetGroup:
    """A target group of the network load balancer. It holds addresses, so VMs are looked up to name them."""

    def __init__(self, cloud: Yandex, group_id: str, vm: Vm | None, balancer: str | None) -> None:
        for option, value in (("group", group_id), ("balancer", balancer)):
            if value and not re.fullmatch(ID, value):
                raise ConfigError(f"{option}: {value!r} is not an id, which has 20 letters and digits")
        self._cloud, self._id, self._balancer = cloud, group_id, balancer
        self._root = f"{cloud.host('load-balancer')}/load-balancer/v1"
        self._folder: str | None = vm.project if vm else cloud.folder

    def members(self) -> list[Member]:
        group = self._cloud.client.call("GET", f"{self._root}/targetGroups/{self._id}")
        self._folder = self._folder or group["folderId"]
        members = [
            self._known.get(_place(target), Member(None, "unknown", None, target["address"], target["subnetId"]))
            for target in group.get("targets", [])
        ]
        if not self._balancer:
            return members
        url = f"{self._root}/networkLoadBalancers/{self._balancer}:getTargetStates"
        states = self._cloud.client.call("GET", url, params={"targetGroupId": self._id}).get("targetStates", [])
        healthy = {_place(state) for state in states if state.get("status") == "HEALTHY"}
        return [replace(member, healthy=member.key in healthy) for member in members]

    def places(self, vm: Vm) -> list[Member]:
        return [Member(vm.name, vm.status, vm.id, address, subnet) for subnet, address in vm.private["interfaces"]]

    def change(self, members: list[Member], present: bool) -> Json:
        url = f"{self._root}/targetGroups/{self._id}:{'addTargets' if present else 'removeTargets'}"
        targets = [{"subnetId": member.subnet_id, "address": member.address} for member in members]
        return self._cloud.write("POST", url, {"targets": targets})

    def caution(self, leaving: list[Member], staying: list[Member]) -> list[str]:
        subnets = {member.subnet_id for member in staying}  # a group has one subnet in each zone
        return [
            f"{member.address} is the last target in its zone, whose traffic may now be dropped for up to 2 minutes"
            for member in leaving
            if member.subnet_id not in subnets
        ]

    @cached_property
    def _known(self) -> dict[tuple[str | None, ...], Member]:
        return {place.key: place for vm in self._cloud.in_folder(self._folder) for place in self.places(vm)}


def _is_busy(error: Json) -> bool:
    """Tell whether another operation is in the way. The quota of 15 operations a folder comes as a plain 429."""
    code = error.get("code")
    return code == ABORTED or (code == FAILED_PRECONDITION and "operation" in str(error.get("message")).lower())


def _place(target: Json) -> tuple[str, str]:
    return target["subnetId"], target["address"]


def _vm(item: Json) -> Vm:
    interfaces = [
        (nic["subnetId"], nic["primaryV4Address"]["address"])
        for nic in item.get("networkInterfaces", [])
        if nic.get("primaryV4Address", {}).get("address")
    ]
    status = item.get("status", "STATUS_UNSPECIFIED")
    grace = float(item.get("maintenanceGracePeriod", "0s").removesuffix("s"))
    vm = Vm(
        provider="yandex",
        id=item["id"],
        name=item.get("name") or item["id"],
        project=item["folderId"],
        zone=item["zoneId"],
        machine_type=item.get("platformId", ""),
        status=STATUSES.get(status, "unknown"),
        cloud_status=status,
        gpus=int(item.get("resources", {}).get("gpus", 0)),
        preemptible=item.get("schedulingPolicy", {}).get("preemptible", False),
        labels=item.get("labels", {}),
        addresses=[address for _subnet, address in interfaces],
        policy={"MIGRATE": "migrate", "RESTART": "terminate"}.get(item.get("maintenancePolicy", ""), "unspecified"),
        grace_period=(int(grace) if grace.is_integer() else grace) or None,
        effective_grace_period=0,
        notice_gap="",
        upcoming_maintenance=[],
        private={"interfaces": interfaces},
    )
    return _with_notice(vm)


def _maintenance(task: Json) -> Maintenance:
    return Maintenance(
        id=task["id"],
        status=TASK_STATUSES[task["status"]],
        start=second(task.get("startScheduledAt")),
        end=second(task.get("completionScheduledAt")),
        latest_start=second(task.get("maxStartScheduledAt")),
        can_start_now=task["status"] == "SCHEDULED" and task.get("userControllable", False),
        description=task.get("description", ""),
    )


def _with_notice(vm: Vm) -> Vm:
    if vm.preemptible:
        gap = "a preemptible VM gets no notice, whatever its policy: only the power button"
    elif vm.policy == "unspecified":
        gap = "a VM with no maintenance policy gets no notice; set policy and grace_period"
    elif not vm.grace_period:
        gap = "a VM with no grace period gets no notice; set grace_period"
    else:
        return replace(vm, effective_grace_period=vm.grace_period, notice_gap="")
    return replace(vm, effective_grace_period=0, notice_gap=gap)


def _refusal(vm: Vm, changes: Mapping[str, Any]) -> str:
    for name in ("automatic_restart", "host_error_timeout"):
        if name in changes:
            return f"{name} exists only on Compute Engine"
    if changes.get("policy") == "migrate" and vm.gpus:
        return "a VM with a GPU cannot live-migrate; use policy restart"
    grace = changes.get("grace_period") or 0
    if grace > MAX_GRACE and not vm.gpus:
        return "a VM without a GPU can have a grace period of at most 1 minute"
    if grace > MAX_GPU_GRACE:
        return "a VM with a GPU can have a grace period of at most 24 hours"
    return ""
