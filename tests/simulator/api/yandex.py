"""Yandex Cloud's APIs on one address. Routes, requests and answers all go through the SDK's own messages."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Callable

import jwt
from google.protobuf import json_format

from . import protos
from .service import Api, Call, Operation, Refusal, page, private_key, private_pem

AUDIENCE = "https://iam.api.cloud.yandex.net/iam/v1/tokens"
CONCURRENT_OPERATIONS = 15
HTTP_STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 14: 503, 16: 401}
UPDATABLE = (
    "name",
    "description",
    "labels",
    "metadata",
    "serviceAccountId",
    "maintenancePolicy",
    "maintenanceGracePeriod",
)
FAULTS = {
    "unavailable": (14, "Service is unavailable"),
    "throttled": (8, "The limit on maximum number of active operations has exceeded"),
    "busy": (9, "The resource has a conflicting operation"),
    "expired": (16, "The token has expired"),
    "forbidden": (7, "Permission denied"),
    "missing": (5, "Not found"),
}


def refusal(code: int, message: str) -> Refusal:
    return Refusal(HTTP_STATUSES[code], {"code": code, "message": message})


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(9)[:17]


def target(vm: dict) -> dict:
    nic = vm["networkInterfaces"][0]
    return {"subnetId": nic["subnetId"], "address": nic["primaryV4Address"]["address"]}


class YandexApi(Api):
    provider, project, zone = "yandex", "b1gdemofolder0000001", "ru-central1-a"
    balancer, token_prefix = "enpdemobalancer00001", "t1"

    def __init__(self, host: str = "127.0.0.1"):
        super().__init__(host)
        self.groups: dict[str, list[dict]] = {}
        self.tasks: list[dict] = []
        self.has_preview = True  # of scheduled maintenance
        self.gpu_grace_limit = 24 * 3600
        self.caps_silently = False  # what the server does about a longer grace period is not documented
        self.on_policy_change: Callable[[str, str | None, float], None] = lambda name, policy, grace: None

    def add_vm(self, name, gpus=0, preemptible=False, zone=None, **fields) -> dict:
        number, zone = len(self.vms) + 2, zone or self.zone
        address = {"address": f"10.128.{number // 256}.{number % 256}"}
        vm = {
            "id": new_id("fhm"),
            "folderId": self.project,
            "name": name,
            "zoneId": zone,
            "platformId": "gpu-standard-v3" if gpus else "standard-v3",
            "resources": {"cores": "2", "gpus": str(gpus)},
            "status": "RUNNING",
            "metadata": {"ssh-keys": "admin:ssh-ed25519 AAAA"},
            "networkInterfaces": [{"subnetId": f"e9bdemosubnet000000{zone[-1]}", "primaryV4Address": address}],
            "schedulingPolicy": {"preemptible": preemptible},
            **fields,
        }
        self.vms[vm["id"]] = vm
        return vm

    def schedule(self, vm, start="2027-03-01T10:00:00Z", end="2027-03-01T14:00:00Z", can_start_now=True) -> dict:
        path = [{"id": self.project, "type": "resource-manager.folder"}, {"id": vm["id"], "type": "compute.instance"}]
        task = {"id": new_id("mnt"), "status": "SCHEDULED", "resourcePath": path, "userControllable": can_start_now}
        task.update(startScheduledAt=start, maxStartScheduledAt=start, completionScheduledAt=end, description="Restart")
        self.tasks.append(task)
        return task

    def add_group(self, name: str, vms: list[dict]) -> str:
        group_id = new_id("enp")
        self.groups[group_id] = [target(vm) for vm in vms]
        return group_id

    def members(self, group: str) -> list[str]:
        return [vm["name"] for place in self.groups[group] for vm in self.vms.values() if target(vm) == place]

    def key(self) -> dict:
        pem = "PLEASE DO NOT REMOVE THIS LINE! Yandex.Cloud SA Key ID <ajedemokey0000000001>\n" + private_pem()
        return {"id": "ajedemokey0000000001", "service_account_id": "ajedemoaccount000001", "private_key": pem}

    def _injected(self, kind: str) -> Refusal:
        return refusal(*FAULTS[kind])

    def _dispatch(self, call: Call) -> dict:
        for name, handler in self._methods().items():
            if route := protos.match(name, call.method, call.path):
                call.name = name
                return route.answer(self._invoke(handler, call, route))
        raise Refusal(404, "Not Found")

    def _methods(self) -> dict:
        return {
            "IamTokenService.Create": self._exchange,
            "InstanceService.Get": lambda request, key: self._basic(self._vm(request.instance_id)),
            "InstanceService.List": self._list,
            "InstanceService.Update": self._update,
            "InstanceService.SimulateMaintenanceEvent": self._simulate,
            "MaintenanceService.List": self._list_tasks,
            "MaintenanceService.Reschedule": self._reschedule,
            "TargetGroupService.Get": self._get_group,
            "TargetGroupService.AddTargets": lambda request, key: self._change_group(request, key, True),
            "TargetGroupService.RemoveTargets": lambda request, key: self._change_group(request, key, False),
            "NetworkLoadBalancerService.GetTargetStates": self._target_states,
            "OperationService.Get": self._poll,
        }

    def _invoke(self, handler, call: Call, route: protos.Route) -> dict:
        if handler != self._exchange:
            self._authenticate(call)
        try:
            request = route.request(call.query, json.loads(call.body) if call.body else None)
        except (json_format.ParseError, ValueError) as error:
            raise refusal(3, str(error)) from None
        key = call.headers["Idempotency-Key"]
        return self._repeats[key].document if key in self._repeats else handler(request, key)

    def _exchange(self, request, key) -> dict:
        try:
            claims = jwt.decode(request.jwt, private_key().public_key(), ["PS256"], audience=AUDIENCE)
        except jwt.PyJWTError as error:
            raise refusal(16, str(error)) from None
        signer = jwt.get_unverified_header(request.jwt).get("kid"), claims["iss"]
        if signer != (self.key()["id"], self.key()["service_account_id"]) or claims["exp"] - claims["iat"] > 3600:
            raise refusal(16, "The key is not known")
        return {"iamToken": self.issue_token(), "expiresAt": "2030-01-01T00:00:00Z"}

    def _vm(self, instance_id: str) -> dict:
        if instance_id not in self.vms:
            raise refusal(5, f"Instance {instance_id} not found")
        return self.vms[instance_id]

    def _basic(self, vm: dict) -> dict:
        return {name: value for name, value in vm.items() if name != "metadata"}

    def _page(self, items: list, request) -> tuple[list, dict]:
        if request.page_size > 1000:
            raise refusal(3, "page_size must be at most 1000")
        return page(items, request.page_token, request.page_size or 100)

    def _list(self, request, key) -> dict:
        if request.folder_id != self.project:
            raise refusal(7, "Permission denied") if request.folder_id else refusal(3, "folder_id is required")
        vms = list(self.vms.values())
        if request.filter:
            if not (condition := re.fullmatch(r'(id|name|zone_id)="([^"]*)"', request.filter)):
                raise refusal(3, "Invalid filter")
            vms = [vm for vm in vms if vm.get(condition[1].replace("_id", "Id")) == condition[2]]
        vms, more = self._page(vms, request)
        return {"instances": [self._basic(vm) for vm in vms], **more}

    def _update(self, request, key) -> dict:
        """Reset each masked field that has no value; and with no mask, every field that has none."""
        vm, values = self._vm(request.instance_id), json_format.MessageToDict(request)
        masked = values["updateMask"].split(",") if request.update_mask.paths else UPDATABLE
        if not set(masked) <= set(UPDATABLE):
            raise refusal(3, "Invalid update mask")
        has_gpu = vm["resources"]["gpus"] != "0"
        if has_gpu and values.get("maintenancePolicy") == "MIGRATE":
            raise refusal(3, "An instance with GPUs cannot migrate")
        if "maintenanceGracePeriod" in values:
            values["maintenanceGracePeriod"] = self._grace(values["maintenanceGracePeriod"], has_gpu)

        def update():
            for name in masked:
                vm.pop(name, None)
            vm.update({name: values[name] for name in masked if name in values})
            grace = float(vm.get("maintenanceGracePeriod", "0s")[:-1])
            self.on_policy_change(vm.get("name"), vm.get("maintenancePolicy"), grace)

        return self._operation(key, vm["id"], update, [vm])

    def _grace(self, duration: str, has_gpu: bool) -> str:
        seconds, limit = float(duration[:-1]), self.gpu_grace_limit if has_gpu else 60
        if not 1 <= seconds <= (24 * 3600 if self.caps_silently else limit):
            raise refusal(3, f"maintenance_grace_period must be from 1s to {limit}s")
        return duration if seconds <= limit else f"{limit}s"

    def _simulate(self, request, key) -> dict:
        vm = self._vm(request.instance_id)
        return self._operation(key, vm["id"], lambda: self._interrupt(vm["name"]), [vm])

    def _list_tasks(self, request, key) -> dict:
        if not self.has_preview:
            raise self._injected("forbidden")
        scopes = [scope for scope in (request.resource_id, request.folder_id, request.cloud_id) if scope]
        if len(scopes) != 1:
            raise refusal(3, "Exactly one of resource_id, folder_id and cloud_id is required")
        tasks = [task for task in self.tasks if any(step["id"] == scopes[0] for step in task["resourcePath"])]
        tasks, more = self._page(tasks, request)
        return {"maintenances": tasks, **more}

    def _reschedule(self, request, key) -> dict:
        (task,) = (task for task in self.tasks if task["id"] == request.maintenance_id)
        if json_format.MessageToDict(request).get("rescheduleType") != "IMMEDIATE":
            raise refusal(3, "Only IMMEDIATE is simulated")
        if task["status"] != "SCHEDULED" or not task["userControllable"]:
            raise refusal(9, "The maintenance cannot be rescheduled")
        vm = self._vm(task["resourcePath"][-1]["id"])

        def start():
            task["status"] = "RUNNING"
            self._interrupt(vm["name"])

        return self._operation(key, vm["id"], start, [vm])

    def _group(self, group_id: str) -> list[dict]:
        if group_id not in self.groups:
            raise refusal(5, f"Target group {group_id} not found")
        return self.groups[group_id]

    def _get_group(self, request, key) -> dict:
        return {
            "id": request.target_group_id,
            "folderId": self.project,
            "targets": self._group(request.target_group_id),
        }

    def _change_group(self, request, key, adding: bool) -> dict:
        group, targets = self._group(request.target_group_id), json_format.MessageToDict(request).get("targets", [])
        if not targets or any(len(place) != 2 or (place in group) == adding for place in targets):
            raise refusal(3, "Invalid targets")

        def change():
            group[:] = [place for place in group if place not in targets] + (targets if adding else [])

        vms = [vm for vm in self.vms.values() if target(vm) in targets]
        return self._operation(key, request.target_group_id, change, vms)

    def _target_states(self, request, key) -> dict:
        if request.network_load_balancer_id != self.balancer:
            raise refusal(5, f"Network load balancer {request.network_load_balancer_id} not found")
        sick = [target(vm) for vm in self.vms.values() if vm["name"] in self.unhealthy]
        places = self._group(request.target_group_id)
        return {"targetStates": [{**place, "status": "UNHEALTHY" if place in sick else "HEALTHY"} for place in places]}

    def _operation(self, key: str | None, resource: str, effect, vms: list[dict]) -> dict:
        running = self.running()
        if len(running) >= CONCURRENT_OPERATIONS:
            raise self._injected("throttled")
        if any(operation.document["description"] == resource for operation in running):
            raise self._injected("busy")
        document = {"id": new_id("fhm"), "description": resource, "createdAt": "2027-01-01T00:00:00.123456789Z"}
        return self._begin(key, document["id"], document, effect, [vm["name"] for vm in vms])

    def _poll(self, request, key) -> dict:
        operation = self.operations[request.operation_id]
        if operation.fails:  # the error shows while the change is still being rolled back
            operation.document["error"] = {"code": 13, "message": "The host did not respond"}
        return self._advance(operation)

    def _conclude(self, operation: Operation) -> None:
        operation.document["done"] = True
