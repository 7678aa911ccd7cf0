"""Compute Engine's management API."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._core.errors import ConfigError, HostgraceError
from .credentials import choose_token, google_issuer
from .model import Json, Maintenance, Member, Vm, second
from .transport import ApiError, Client, Deadline

API = "https://compute.googleapis.com"
PAGE = {"maxResults": 500}
BUSY_REASONS = ("rateLimitExceeded", "userRateLimitExceeded", "resourceNotReady")
HOST_ERROR_TIMEOUTS = range(90, 331, 30)
FIELDS = {
    "policy": "onHostMaintenance",
    "automatic_restart": "automaticRestart",
    "host_error_timeout": "hostErrorTimeoutSeconds",
}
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


class Gce:
    def __init__(self, options: Mapping[str, Any], deadline: Deadline) -> None:
        if "project" not in options:
            raise ConfigError("'project' is missing; give it, or set GCP_PROJECT")
        self.project, self._zone = options["project"], options.get("zone")
        self.root = f"{options.get('api_endpoint', API)}/compute/v1/projects/{self.project}"
        self.client = Client(deadline, choose_token(options, google_issuer(options, deadline)), _is_busy)

    def find(self, instance: str) -> Vm | None:
        if not self._zone:
            return self._search(instance)
        try:
            return _vm(self.client.call("GET", f"{self.root}/zones/{self._zone}/instances/{instance}"))
        except ApiError as failure:
            if failure.status == 404 and "/instances/" in failure.error.get("message", ""):  # not the project
                return None
            raise

    def reread(self, vm: Vm) -> Vm:
        return _vm(self.client.call("GET", self._url(vm)))

    def list_vms(self) -> list[Vm]:
        if not self._zone:
            return list(self._in_all_zones({}))
        pages = self.client.pages("GET", f"{self.root}/zones/{self._zone}/instances", PAGE)
        return [_vm(item) for page in pages for item in _whole(page).get("items", [])]

    def with_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Vm:
        if reason := _refusal(vm, changes):
            raise ConfigError(reason)
        return _with_notice(replace(vm, **changes))

    def side_effects(self, before: Vm, after: Vm) -> list[str]:
        effects = []
        if before.policy == "migrate" and after.policy == "terminate":
            effects.append("live migration is switched off: maintenance will stop it, and may erase its local SSDs")
        if not after.automatic_restart and not after.preemptible:
            effects.append("automatic restart is off: it stays down after the cloud has stopped it")
        return effects

    def write_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Json:
        """Send the whole scheduling object back, which is right whether the server merges or replaces."""
        overlay = {FIELDS[name]: value.upper() if name == "policy" else value for name, value in changes.items()}
        return self.write(f"{self._url(vm)}/setScheduling", {**vm.private["scheduling"], **overlay})

    def simulation_hazard(self, vm: Vm) -> str:
        deleted = vm.preemptible and vm.private["scheduling"].get("instanceTerminationAction") == "DELETE"
        return "it is a Spot VM that is deleted when preempted, and a simulation preempts it" if deleted else ""

    def simulate(self, vm: Vm, extended: bool) -> Json:
        extension = "true" if extended else None
        return self.write(f"{self._url(vm)}/simulateMaintenanceEvent", withExtendedNotifications=extension)

    def start_now(self, vm: Vm, work: Maintenance) -> Json:
        return self.write(f"{self._url(vm)}/performMaintenance")

    def group(self, name: str, vm: Vm | None, balancer: str | None) -> InstanceGroup:
        zone = self._zone or (vm and vm.zone)
        if not zone:
            raise ConfigError("'zone' is missing, and there is no VM to take the instance group's zone from")
        return InstanceGroup(self, zone, name, balancer)

    def write(self, url: str, body: Json | None = None, **params: str | None) -> Json:
        return self.client.call("POST", url, json=body, params={**params, "requestId": str(uuid.uuid4())})

    def finish(self, operation: Json) -> str:
        name = str(operation["name"])
        url = f"{self.root}/zones/{_last(operation['zone'])}/operations/{name}"
        operation = self.client.wait(operation, url, lambda seen: seen.get("status") == "DONE")
        if "error" in operation:
            errors = (f"{error.get('message')} ({error.get('code')})" for error in operation["error"].get("errors", []))
            raise ApiError(f"operation {name} failed: {'; '.join(errors)}")
        return name

    def _url(self, vm: Vm) -> str:
        return f"{self.root}/zones/{vm.zone}/instances/{vm.name}"

    def _search(self, instance: str) -> Vm | None:
        found = list(self._in_all_zones({"filter": f'{"id" if instance.isdecimal() else "name"} = "{instance}"'}))
        if len(found) > 1:
            raise ConfigError(f"there is a VM {instance!r} in each of {', '.join(vm.zone for vm in found)}; give zone")
        return found[0] if found else None

    def _in_all_zones(self, params: Json) -> Iterator[Vm]:
        for page in self.client.pages("GET", f"{self.root}/aggregated/instances", {**PAGE, **params}):
            for scope in _whole(page).get("items", {}).values():
                yield from map(_vm, _whole(scope).get("instances", []))


class InstanceGroup:
    """An unmanaged instance group. Its balancer is a backend service: NAME if global, else REGION/NAME."""

    def __init__(self, cloud: Gce, zone: str, name: str, balancer: str | None) -> None:
        self._cloud, self._balancer = cloud, balancer
        self._zone_link = f"projects/{cloud.project}/zones/{zone}"
        self._name, self._url = name, f"{cloud.root}/zones/{zone}/instanceGroups/{name}"

    def members(self) -> list[Member]:
        pages = self._cloud.client.pages("POST", f"{self._url}/listInstances", PAGE, json={"instanceState": "ALL"})
        members = [
            Member(_last(item["instance"]), STATUSES.get(item.get("status"), "unknown"))
            for page in pages
            for item in _whole(page).get("items", [])
        ]
        if not self._balancer:
            return members
        healthy = self._healthy(self._balancer)
        return [replace(member, healthy=member.name in healthy) for member in members]

    def places(self, vm: Vm) -> list[Member]:
        return [Member(vm.name, vm.status)]

    def change(self, members: list[Member], present: bool) -> Json:
        body = {"instances": [{"instance": f"{self._zone_link}/instances/{member.name}"} for member in members]}
        return self._cloud.write(f"{self._url}/{'addInstances' if present else 'removeInstances'}", body)

    def caution(self, leaving: list[Member], staying: list[Member]) -> list[str]:
        return [] if staying else [f"instance group {self._name} is left empty"]

    def _healthy(self, balancer: str) -> set[str]:
        region, _slash, name = balancer.rpartition("/")
        url = f"{self._cloud.root}/{f'regions/{region}' if region else 'global'}/backendServices/{name}/getHealth"
        answer = self._cloud.client.call("POST", url, json={"group": f"{self._zone_link}/instanceGroups/{self._name}"})
        states = answer.get("healthStatus", [])
        return {_last(state["instance"]) for state in states if state.get("healthState") == "HEALTHY"}


def _is_busy(error: Json) -> bool:
    return any(detail.get("reason") in BUSY_REASONS for detail in error.get("errors", []))


def _whole(page: Json) -> Json:
    """Refuse a page, or one zone's part of it, that admits to gaps."""
    warning = page.get("warning", {})
    if page.get("unreachables") or warning.get("code") in ("UNREACHABLE", "PARTIAL_SUCCESS"):
        gaps = ", ".join(page.get("unreachables", [])) or warning.get("message")
        raise HostgraceError(f"Compute Engine could list only some VMs (unreachable: {gaps}); retry, or give zone")
    return page


def _last(link: str) -> str:
    return link.rsplit("/", 1)[-1]


def _vm(item: Json) -> Vm:
    scheduling = item.get("scheduling", {})
    upcoming = item.get("resourceStatus", {}).get("upcomingMaintenance")
    vm = Vm(
        provider="gce",
        id=item["id"],
        name=item["name"],
        project=item["zone"].split("/")[-3],
        zone=_last(item["zone"]),
        machine_type=_last(item.get("machineType", "")),
        status=STATUSES.get(item["status"], "unknown"),
        cloud_status=item["status"],
        gpus=sum(card.get("acceleratorCount", 0) for card in item.get("guestAccelerators", [])),
        preemptible=scheduling.get("preemptible", False) or scheduling.get("provisioningModel") == "SPOT",
        labels=item.get("labels", {}),
        addresses=[nic["networkIP"] for nic in item.get("networkInterfaces", []) if "networkIP" in nic],
        policy=scheduling.get("onHostMaintenance", "MIGRATE").lower(),
        automatic_restart=scheduling.get("automaticRestart", True),
        host_error_timeout=scheduling.get("hostErrorTimeoutSeconds") or HOST_ERROR_TIMEOUTS[-1],
        effective_grace_period=0,
        notice_gap="",
        upcoming_maintenance=[_maintenance(upcoming)] if upcoming else [],
        private={"scheduling": scheduling, "confidential": item.get("confidentialInstanceConfig", {})},
    )
    return _with_notice(vm)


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


def _with_notice(vm: Vm) -> Vm:
    seconds, gap = _notice(vm)
    return replace(vm, effective_grace_period=seconds, notice_gap=gap)


def _notice(vm: Vm) -> tuple[int, str]:
    """Return the warning that Google documents for such a VM. Where that is unclear, promise none."""
    scheduling = vm.private["scheduling"]
    if vm.preemptible:
        return int(scheduling.get("preemptionNoticeDuration", {}).get("seconds", 0)), ""
    if scheduling.get("nodeAffinities"):
        return 0, "a sole-tenant VM gets no maintenance notice"
    if vm.policy == "migrate":
        return 60, ""
    if re.fullmatch(TEN_MINUTE_TYPES, vm.machine_type):
        return 600, ""
    if _immovable(vm) or vm.private["confidential"].get("confidentialInstanceType") == "SEV_SNP":
        return 3600, ""
    return 0, "with policy terminate, a VM of this kind can count on no notice before the power button"


def _immovable(vm: Vm) -> bool:
    return bool(vm.gpus or re.fullmatch(IMMOVABLE_TYPES, vm.machine_type))


def _refusal(vm: Vm, changes: Mapping[str, Any]) -> str:
    policy = changes.get("policy")
    if "grace_period" in changes:
        return "Compute Engine has no grace_period to set: the notice follows from the machine type"
    if policy == "unspecified":
        return "a Compute Engine VM always has a policy; use migrate or terminate"
    if policy == "migrate" and vm.preemptible:
        return "a Spot or preemptible VM cannot live-migrate"
    if policy == "migrate" and _immovable(vm):
        return f"a VM {'with a GPU' if vm.gpus else f'of type {vm.machine_type}'} cannot live-migrate"
    if policy == "terminate" and vm.machine_type.startswith("e2-") and not vm.preemptible:
        return "an E2 VM always live-migrates, unless it is a Spot VM"
    if changes.get("automatic_restart") and vm.preemptible:
        return "a Spot or preemptible VM cannot restart automatically"
    if changes.get("host_error_timeout", HOST_ERROR_TIMEOUTS[0]) not in HOST_ERROR_TIMEOUTS:
        return "host_error_timeout must be from 90s to 330s, in steps of 30s"
    return ""
