"""The VMs behind a load balancer. Each cloud's kind of group is one class."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from .._core.errors import ConfigError
from .gce import Gce
from .gce_vm import STATUSES, last_part
from .model import Json, Member, Vm
from .yandex import ID, Yandex


class Group(Protocol):
    def members(self) -> list[Member]:
        """Return what the group itself says of its members."""

    def survey(self, balancer: str | None) -> list[Member]:
        """Return the members with their VMs' names and statuses, and their health if there is a balancer to ask."""

    def change(self, members: list[Member], present: bool) -> Json:
        """Start to add or remove `members`, and return the operation."""

    def caution(self, leaving: list[Member], staying: list[Member]) -> list[str]:
        """Say what this cloud's balancer does badly when those members leave."""


class InstanceGroup:
    """An unmanaged instance group. Its balancer is a backend service: NAME if global, else REGION/NAME."""

    def __init__(self, cloud: Gce, name: str, vm: Vm | None) -> None:
        zone = vm.zone if vm else cloud.zone
        if not zone:
            raise ConfigError("'zone' is missing, and there is no VM to take the instance group's zone from")
        self._cloud, self._name = cloud, name
        self._zone_link = f"projects/{cloud.project}/zones/{zone}"
        self._url = f"{cloud.root}/zones/{zone}/instanceGroups/{name}"

    def members(self) -> list[Member]:
        items = self._cloud.items("POST", f"{self._url}/listInstances", json={"instanceState": "ALL"})
        return [Member(last_part(item["instance"]), STATUSES.get(item.get("status", ""), "unknown")) for item in items]

    def survey(self, balancer: str | None) -> list[Member]:
        members = self.members()
        if not balancer:
            return members
        region, _slash, name = balancer.removeprefix("global/").rpartition("/")
        url = f"{self._cloud.root}/{f'regions/{region}' if region else 'global'}/backendServices/{name}/getHealth"
        answer = self._cloud.client.call("POST", url, json={"group": f"{self._zone_link}/instanceGroups/{self._name}"})
        states = answer.get("healthStatus", [])
        healthy = {last_part(state["instance"]) for state in states if state.get("healthState") == "HEALTHY"}
        return [replace(member, healthy=member.name in healthy) for member in members]

    def change(self, members: list[Member], present: bool) -> Json:
        body = {"instances": [{"instance": f"{self._zone_link}/instances/{member.name}"} for member in members]}
        return self._cloud.write(f"{self._url}/{'addInstances' if present else 'removeInstances'}", body)

    def caution(self, leaving: list[Member], staying: list[Member]) -> list[str]:
        return [] if staying else [f"instance group {self._name} is left empty"]


class TargetGroup:
    """A target group of the network load balancer. It holds addresses, and knows nothing of VMs."""

    def __init__(self, cloud: Yandex, group_id: str, vm: Vm | None) -> None:
        self._cloud, self._id = cloud, _id("group", group_id)
        self._root = f"{cloud.host('load-balancer')}/load-balancer/v1"
        self._url = f"{self._root}/targetGroups/{self._id}"

    def members(self) -> list[Member]:
        return _targets(self._cloud.client.call("GET", self._url).get("targets", []))

    def survey(self, balancer: str | None) -> list[Member]:
        group = self._cloud.client.call("GET", self._url)
        vms = self._cloud.in_folder(self._cloud.folder or group["folderId"])
        members = _named(_targets(group.get("targets", [])), vms)
        if not balancer:
            return members
        url = f"{self._root}/networkLoadBalancers/{_id('balancer', balancer)}:getTargetStates"
        states = self._cloud.client.call("GET", url, params={"targetGroupId": self._id}).get("targetStates", [])
        healthy = {member.key for member in _targets([state for state in states if state.get("status") == "HEALTHY"])}
        return [replace(member, healthy=member.key in healthy) for member in members]

    def change(self, members: list[Member], present: bool) -> Json:
        body = {"targets": [{"subnetId": member.subnet_id, "address": member.address} for member in members]}
        return self._cloud.write("POST", f"{self._url}:{'addTargets' if present else 'removeTargets'}", body)

    def caution(self, leaving: list[Member], staying: list[Member]) -> list[str]:
        subnets = {member.subnet_id for member in staying}  # a group has one subnet in each zone
        return [
            f"{member.address} is the last target in its zone, whose traffic may now be dropped for up to 2 minutes"
            for member in leaving
            if member.subnet_id not in subnets
        ]


GROUPS: dict[str, Callable[..., Group]] = {"gce": InstanceGroup, "yandex": TargetGroup}


def _id(option: str, value: str) -> str:
    if not re.fullmatch(ID, value):
        raise ConfigError(f"{option}: {value!r} is not an id, which has 20 letters and digits")
    return value


def _targets(targets: list[Json]) -> list[Member]:
    return [Member(address=target["address"], subnet_id=target["subnetId"]) for target in targets]


def _named(targets: list[Member], vms: Iterator[Vm]) -> list[Member]:
    """Find each target's VM. The API can't filter by address, so read on only until all are found."""
    members = {target.key: target for target in targets}
    unnamed = set(members)
    while unnamed and (vm := next(vms, None)):
        found = {place.key: place for place in vm.places() if place.key in unnamed}
        members.update(found)
        unnamed.difference_update(found)
    return list(members.values())
