"""Compute Engine's management API."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from .._core.errors import ConfigError, HostgraceError
from .credentials import choose_token, google_issuer
from .gce_vm import last_part, read_vm
from .model import Json, Maintenance, Vm
from .transport import ApiError, Client, Deadline

API = "https://compute.googleapis.com"
PAGE = {"maxResults": 500}
BUSY_REASONS = ("rateLimitExceeded", "userRateLimitExceeded", "resourceNotReady")
FIELDS = {
    "policy": "onHostMaintenance",
    "automatic_restart": "automaticRestart",
    "host_error_timeout": "hostErrorTimeoutSeconds",
}


class Gce:
    def __init__(self, options: Mapping[str, Any], deadline: Deadline) -> None:
        if "project" not in options:
            raise ConfigError("'project' is missing; give it, or set GCP_PROJECT")
        self.project, self.zone = options["project"], options.get("zone")
        self.root = f"{options.get('api_endpoint', API)}/compute/v1/projects/{self.project}"
        self.client = Client(deadline, choose_token(options, google_issuer(options, deadline)), _is_busy)

    def find(self, instance: str) -> Vm | None:
        if not self.zone:
            return self._search(instance)
        try:
            return read_vm(self.client.call("GET", f"{self.root}/zones/{self.zone}/instances/{instance}"))
        except ApiError as failure:
            if failure.status == 404 and "/instances/" in failure.error.get("message", ""):  # not the project
                return None
            raise

    def with_upcoming(self, vm: Vm) -> Vm:
        return vm

    def reread(self, vm: Vm) -> Vm:
        return read_vm(self.client.call("GET", self._url(vm)))

    def list_vms(self) -> list[Vm]:
        if not self.zone:
            return list(self._in_all_zones({}))
        return [read_vm(item) for item in self.items("GET", f"{self.root}/zones/{self.zone}/instances")]

    def write_settings(self, vm: Vm, changes: Mapping[str, Any]) -> Json:
        """Send the whole scheduling object back, which is right whether the server merges or replaces."""
        overlay = {FIELDS[name]: value.upper() if name == "policy" else value for name, value in changes.items()}
        url, params = self._url(vm), {"requestId": str(uuid.uuid4())}

        def attempt() -> Json:
            scheduling = self.client.send("GET", url).get("scheduling", {})  # a busy VM may have been changed meanwhile
            return self.client.send("POST", f"{url}/setScheduling", json={**scheduling, **overlay}, params=params)

        return self.client.retry(attempt)

    def simulate(self, vm: Vm, extended: bool) -> Json:
        extension = "true" if extended else None
        return self.write(f"{self._url(vm)}/simulateMaintenanceEvent", withExtendedNotifications=extension)

    def start_now(self, vm: Vm, work: Maintenance) -> Json:
        return self.write(f"{self._url(vm)}/performMaintenance")

    def items(self, method: str, url: str, **request: Any) -> Iterator[Json]:
        for page in self.client.pages(method, url, PAGE, **request):
            yield from _whole(page).get("items", [])

    def write(self, url: str, body: Json | None = None, **params: str | None) -> Json:
        return self.client.call("POST", url, json=body, params={**params, "requestId": str(uuid.uuid4())})

    def finish(self, operation: Json) -> str:
        name = str(operation["name"])
        url = f"{self.root}/zones/{last_part(operation['zone'])}/operations/{name}"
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
                yield from map(read_vm, _whole(scope).get("instances", []))


def _is_busy(error: Json) -> bool:
    return any(detail.get("reason") in BUSY_REASONS for detail in error.get("errors", []))


def _whole(page: Json) -> Json:
    """Refuse a page, or one zone's part of it, that admits to gaps."""
    warning = page.get("warning", {})
    if page.get("unreachables") or warning.get("code") in ("UNREACHABLE", "PARTIAL_SUCCESS"):
        gaps = ", ".join(page.get("unreachables", [])) or warning.get("message")
        raise HostgraceError(f"Compute Engine could list only some VMs (unreachable: {gaps}); retry, or give zone")
    return page
