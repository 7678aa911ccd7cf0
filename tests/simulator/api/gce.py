"""Compute Engine's API. Routes, requests and answers all have to agree with Google's discovery document."""

from __future__ import annotations

import json
import re
import uuid
from urllib.parse import parse_qsl

import jwt

from . import discovery
from .service import Api, Call, Operation, Refusal, page, private_key, private_pem

LINKS = "https://www.googleapis.com/compute/v1/"
TOKEN_URI = "https://oauth2.googleapis.com/token"
SCOPES = {"https://www.googleapis.com/auth/compute", "https://www.googleapis.com/auth/cloud-platform"}
LIVE_FIELDS = {"onHostMaintenance", "automaticRestart", "hostErrorTimeoutSeconds"}
FAULTS = {
    "unavailable": (503, "backendError", "The service is currently unavailable."),
    "throttled": (403, "rateLimitExceeded", "Rate Limit Exceeded"),
    "busy": (400, "resourceNotReady", "The resource is not ready"),
    "expired": (401, "authError", "Request had invalid authentication credentials."),
    "forbidden": (403, "forbidden", "Required permission is missing"),
    "missing": (404, "notFound", "Not found"),
}


def refusal(status: int, reason: str, message: str) -> Refusal:
    errors = [{"reason": reason, "domain": "global", "message": message}]
    return Refusal(status, {"error": {"code": status, "message": message, "errors": errors}})


class GceApi(Api):
    provider, project, zone = "gce", "demo-project", "europe-west4-a"
    balancer, token_prefix = "web-backend", "ya29"

    def __init__(self, host: str = "127.0.0.1"):
        super().__init__(host)
        self.groups: dict[str, list[dict]] = {}
        self.unreachable: list[str] = []  # zones
        self.merges = False  # Google doesn't say whether setScheduling merges or replaces; replacing is harsher

    def add_vm(self, name, gpus=0, preemptible=False, machine_type=None, zone=None, confidential=None, **scheduling):
        number, zone_link = len(self.vms) + 2, f"{LINKS}projects/{self.project}/zones/{zone or self.zone}"
        vm = self.vms[f"{zone or self.zone}/{name}"] = {
            "kind": "compute#instance",
            "id": str(7_000_000_000_000_000_000 + number),
            "name": name,
            "zone": zone_link,
            "selfLink": f"{zone_link}/instances/{name}",
            "machineType": f"{zone_link}/machineTypes/{machine_type or ('g2-standard-4' if gpus else 'n2-standard-2')}",
            "status": "RUNNING",
            "networkInterfaces": [{"name": "nic0", "networkIP": f"10.164.{number // 256}.{number % 256}"}],
            "metadata": {"items": [{"key": "ssh-keys", "value": "admin:ssh-ed25519 AAAA"}]},
            "scheduling": {
                "onHostMaintenance": "TERMINATE" if gpus or preemptible or confidential else "MIGRATE",
                "automaticRestart": not preemptible,
                "preemptible": preemptible,
                "provisioningModel": "SPOT" if preemptible else "STANDARD",
                **scheduling,
            },
        }
        if gpus:
            card = f"{zone_link}/acceleratorTypes/nvidia-l4"
            vm["guestAccelerators"] = [{"acceleratorType": card, "acceleratorCount": gpus}]
        if confidential:
            vm["confidentialInstanceConfig"] = {"confidentialInstanceType": confidential}
        return vm

    def schedule(self, vm, start="2027-03-01T10:00:00Z", end="2027-03-01T14:00:00Z", can_start_now=True) -> None:
        vm["resourceStatus"] = {
            "upcomingMaintenance": {
                "type": "SCHEDULED",
                "maintenanceStatus": "PENDING",
                "canReschedule": can_start_now,
                "windowStartTime": start,
                "windowEndTime": end,
                "latestWindowStartTime": start,
                "maintenanceReasons": ["PLANNED_UPDATE"],
            }
        }

    def add_group(self, name: str, vms: list[dict]) -> str:
        self.groups[name] = list(vms)
        return name

    def members(self, group: str) -> list[str]:
        return [vm["name"] for vm in self.groups[group]]

    def key(self) -> dict:
        email = f"ops@{self.project}.iam.gserviceaccount.com"
        public = {"type": "service_account", "project_id": self.project, "universe_domain": "googleapis.com"}
        return {**public, "client_email": email, "private_key": private_pem(), "token_uri": TOKEN_URI}

    def _injected(self, kind: str) -> Refusal:
        return refusal(*FAULTS[kind])

    def _dispatch(self, call: Call) -> dict:
        if (call.method, call.path) == ("POST", "/token"):
            return self._exchange(dict(parse_qsl(call.body.decode())))
        self._authenticate(call)
        for name, handler in self._methods().items():
            if found := discovery.match(name, call.method, call.path):
                call.name = name
                return self._invoke(handler, call, *found)
        raise Refusal(404, "Not Found")

    def _methods(self) -> dict:
        return {
            "instances.get": lambda given, body: self._vm(given["zone"], given["instance"]),
            "instances.list": self._list,
            "instances.aggregatedList": self._aggregated_list,
            "instances.setScheduling": self._set_scheduling,
            "instances.simulateMaintenanceEvent": self._simulate,
            "instances.performMaintenance": self._perform,
            "instanceGroups.listInstances": self._list_members,
            "instanceGroups.addInstances": lambda given, body: self._change_group(given, body, True),
            "instanceGroups.removeInstances": lambda given, body: self._change_group(given, body, False),
            "backendServices.getHealth": self._health,
            "regionBackendServices.getHealth": self._health,
            "zoneOperations.get": lambda given, body: self._advance(self.operations[given["operation"]]),
        }

    def _invoke(self, handler, call: Call, method: dict, in_path: dict) -> dict:
        given = {**call.query, **in_path}
        try:
            body = json.loads(call.body) if call.body else None
            discovery.check_request(method, given, body)
            if "requestId" in given and not uuid.UUID(given["requestId"]).int:
                raise ValueError("requestId must not be zero")
        except (discovery.Mismatch, ValueError) as error:
            raise refusal(400, "invalid", str(error)) from None
        if given["project"] != self.project:
            raise self._missing(f"projects/{given['project']}")
        repeat = self._repeats.get(given.get("requestId"))
        answer = repeat.document if repeat else handler(given, body)
        discovery.check(answer, method["response"])
        return answer

    def _exchange(self, form: dict) -> dict:
        try:
            claims = jwt.decode(form["assertion"], private_key().public_key(), ["RS256"], audience=TOKEN_URI)
        except jwt.PyJWTError as error:
            raise Refusal(400, {"error": "invalid_grant", "error_description": str(error)}) from None
        if claims["iss"] != self.key()["client_email"] or not SCOPES & set(claims["scope"].split()):
            raise Refusal(400, {"error": "invalid_grant", "error_description": "Unknown account or scope"})
        return {"access_token": self.issue_token(), "expires_in": 3599, "token_type": "Bearer"}

    def _missing(self, link: str) -> Refusal:
        return refusal(404, "notFound", f"The resource '{link}' was not found")

    def _vm(self, zone: str, name: str) -> dict:
        vm = self.vms.get(f"{zone}/{name}") or next((vm for vm in self._in(zone) if vm["id"] == name), None)
        if vm is None:
            raise self._missing(f"projects/{self.project}/zones/{zone}/instances/{name}")
        return vm

    def _in(self, zone: str) -> list[dict]:
        return [vm for key, vm in self.vms.items() if key.startswith(f"{zone}/")]

    def _page(self, items: list, given: dict) -> tuple[list, dict]:
        if (size := int(given.get("maxResults", 500))) > 500:
            raise refusal(400, "invalid", "Invalid value for field 'maxResults'")
        if "filter" in given:
            if not (condition := re.fullmatch(r'(name|id) = "([^"]*)"', given["filter"])):
                raise refusal(400, "invalid", "Invalid list filter expression")
            items = [item for item in items if item[condition[1]] == condition[2]]
        return page(items, given.get("pageToken", ""), size)

    def _list(self, given, body) -> dict:
        if given["zone"] in self.unreachable:
            raise self._injected("unavailable")
        vms, more = self._page(self._in(given["zone"]), given)
        return {"items": vms, **more} if vms else {}

    def _aggregated_list(self, given, body) -> dict:
        reachable = [vm for key, vm in self.vms.items() if key.split("/")[0] not in self.unreachable]
        vms, more = self._page(reachable, given)
        items = {"zones/us-east1-b": {"warning": {"code": "NO_RESULTS_ON_PAGE", "message": "No results."}}}
        for vm in vms:
            items.setdefault("zones/" + vm["zone"].rsplit("/", 1)[1], {"instances": []})["instances"].append(vm)
        if self.unreachable and not more:  # only the last page tells
            more = {"unreachables": [f"zones/{zone}" for zone in self.unreachable]}
        return {"items": items, **more}

    def _set_scheduling(self, given, body) -> dict:
        vm = self._vm(given["zone"], given["instance"])
        old = vm["scheduling"]
        new = {**old, **body} if self.merges else body
        changed = {key for key in {*old, *new} if old.get(key) != new.get(key)}
        migrates, spot = new.get("onHostMaintenance", "MIGRATE") == "MIGRATE", new.get("preemptible")
        confidential = vm.get("confidentialInstanceConfig", {}).get("confidentialInstanceType")
        pinned = confidential and not (confidential == "SEV" and "/n2d-" in vm["machineType"])
        rules = {
            f"Cannot change {sorted(changed - LIVE_FIELDS)} while it runs.": changed - LIVE_FIELDS,
            "Instances with guest accelerators do not support live migration.": migrates and "guestAccelerators" in vm,
            "Confidential instances do not support live migration.": migrates and pinned,
            "Preemptible instances cannot migrate or restart.": spot
            and (migrates or new.get("automaticRestart", True)),
            "e2 instances do not support TERMINATE.": "/e2-" in vm["machineType"] and not migrates and not spot,
            "Invalid host error timeout.": new.get("hostErrorTimeoutSeconds", 330) not in range(90, 331, 30),
        }
        for message, broken in rules.items():
            if broken:
                raise refusal(400, "badRequest", message)
        return self._operation(given, vm["selfLink"], lambda: vm.update(scheduling=new), [vm])

    def _simulate(self, given, body) -> dict:
        vm = self._vm(given["zone"], given["instance"])
        if given.get("withExtendedNotifications") == "true":
            return self._operation(given, vm["selfLink"], lambda: self.schedule(vm), [vm])
        return self._operation(given, vm["selfLink"], lambda: self._interrupt(vm["name"]), [vm])

    def _perform(self, given, body) -> dict:
        vm = self._vm(given["zone"], given["instance"])
        work = vm.get("resourceStatus", {}).get("upcomingMaintenance", {})
        if not work.get("canReschedule") or work["maintenanceStatus"] != "PENDING":
            raise refusal(400, "badRequest", "There is no reschedulable upcoming maintenance.")

        def start():
            work.update(canReschedule=False, maintenanceStatus="ONGOING")
            self._interrupt(vm["name"])

        return self._operation(given, vm["selfLink"], start, [vm])

    def _group(self, zone: str, name: str) -> list[dict]:
        if zone != self.zone or name not in self.groups:
            raise self._missing(f"projects/{self.project}/zones/{zone}/instanceGroups/{name}")
        return self.groups[name]

    def _list_members(self, given, body) -> dict:
        vms = self._group(given["zone"], given["instanceGroup"])
        vms = [vm for vm in vms if body.get("instanceState") != "RUNNING" or vm["status"] == "RUNNING"]
        items, more = self._page([{"instance": vm["selfLink"], "status": vm["status"]} for vm in vms], given)
        return {"items": items, **more} if items else {}

    def _linked(self, link: str, kind: str) -> tuple[str, str]:
        if not (found := re.fullmatch(rf"(?:https://.*/)?projects/{self.project}/zones/([^/]+)/{kind}/([^/]+)", link)):
            raise refusal(400, "invalid", f"The URL is malformed: '{link}'")
        return found[1], found[2]

    def _change_group(self, given, body, adding: bool) -> dict:
        group = self._group(given["zone"], given["instanceGroup"])
        vms = [self._vm(*self._linked(item["instance"], "instances")) for item in body["instances"]]
        if any((vm in group) == adding for vm in vms):
            raise refusal(400, "memberAlreadyExists" if adding else "memberNotFound", "Nothing to do for a member.")

        def change():
            group[:] = [vm for vm in group if vm not in vms] + (vms if adding else [])

        return self._operation(given, vms[0]["selfLink"], change, vms)

    def _health(self, given, body) -> dict:
        if given["backendService"] != self.balancer or given.get("region") not in (None, self.zone[:-2]):
            raise self._missing(f"projects/{self.project}/global/backendServices/{given['backendService']}")
        states = [
            {"instance": vm["selfLink"], "healthState": "UNHEALTHY" if vm["name"] in self.unhealthy else "HEALTHY"}
            for vm in self._group(*self._linked(body["group"], "instanceGroups"))
        ]
        return {"healthStatus": states} if states else {}

    def _operation(self, given: dict, target: str, effect, vms: list[dict]) -> dict:
        if any(operation.document["targetLink"] == target for operation in self.running()):
            raise self._injected("busy")
        name = f"operation-{uuid.uuid4()}"
        zone = f"{LINKS}projects/{self.project}/zones/{given['zone']}"
        document = {"name": name, "status": "RUNNING", "progress": 100, "zone": zone, "targetLink": target}
        return self._begin(given.get("requestId"), name, document, effect, [vm["name"] for vm in vms])

    def _conclude(self, operation: Operation) -> None:
        operation.document["status"] = "DONE"
        if operation.fails:
            errors = [{"code": "INTERNAL_ERROR", "message": "The host did not respond"}]
            operation.document.update(error={"errors": errors}, httpErrorStatusCode=503)
