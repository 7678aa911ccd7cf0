"""Yandex Cloud's management API."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._core.errors import ConfigError
from .credentials import choose_token, yandex_issuer
from .model import Json, Maintenance, Vm, existing
from .transport import ApiError, Client, Deadline
from .yandex_vm import TASK_STATUSES, read_task, read_vm

DOMAIN = "api.cloud.yandex.net"
PAGE = {"pageSize": 1000}
ID = r"[a-z0-9]{20}"
FAILED_PRECONDITION, ABORTED = 9, 10
POLICIES = {"migrate": "MIGRATE", "terminate": "RESTART", "unspecified": None}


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
        return vm

    def with_upcoming(self, vm: Vm) -> Vm:
        return self._with_tasks([vm], {"resourceId": vm.id})[0]

    def reread(self, vm: Vm) -> Vm:
        return existing(self, vm.id)

    def list_vms(self) -> list[Vm]:
        vms = list(self.in_folder(self.folder, self._zone and f'zone_id="{self._zone}"'))
        return self._with_tasks(vms, {"folderId": self.folder})

    def in_folder(self, folder: str | None, condition: str | None = None) -> Iterator[Vm]:
        if not folder:
            raise ConfigError("'folder_id' is missing; give it, set YC_FOLDER_ID, or name one VM by its id")
        params = {**PAGE, "folderId": folder, "filter": condition}
        for page in self.client.pages("GET", f"{self._compute}/instances", params):
            yield from map(read_vm, page.get("instances", []))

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

    def simulate(self, vm: Vm, extended: bool) -> Json:
        return self.write("POST", f"{self._compute}/instances/{vm.id}:simulateMaintenanceEvent", {})

    def start_now(self, vm: Vm, work: Maintenance) -> Json:
        return self.write("POST", f"{self._compute}/maintenances/{work.id}:reschedule", {"rescheduleType": "IMMEDIATE"})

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
            return read_vm(self.client.call("GET", f"{self._compute}/instances/{instance}"))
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
            return vms
        return [replace(vm, upcoming_maintenance=tasks.get(vm.id, [])) for vm in vms]

    def _tasks(self, scope: Json) -> dict[str, list[Maintenance]]:
        pages = self.client.pages("GET", f"{self._compute}/maintenances", {**PAGE, **scope})
        live = [task for page in pages for task in page.get("maintenances", []) if task.get("status") in TASK_STATUSES]
        by_resource: dict[str, list[Maintenance]] = {}
        for task in sorted(live, key=lambda task: task.get("startScheduledAt", "")):
            for resource in task.get("resourcePath", []):
                by_resource.setdefault(resource["id"], []).append(read_task(task))
        return by_resource


def _is_busy(error: Json) -> bool:
    """Tell whether another operation is in the way. The quota of 15 operations a folder comes as a plain 429."""
    code = error.get("code")
    return code == ABORTED or (code == FAILED_PRECONDITION and "operation" in str(error.get("message")).lower())
