"""Put a VM into the group behind a load balancer, or take it out."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from .._core import schema
from .._core.errors import ConfigError, HostgraceError
from .connect import READERS as SHARED
from .connect import connect, name, read_options
from .groups import GROUPS, Group
from .model import Cloud, Json, Member, Vm, existing
from .transport import ApiError


def _address(value: Any) -> str:
    try:
        return str(ip_address(schema.text(value)))
    except ValueError:
        raise ConfigError(f"{value!r:.60} is not an IP address") from None


READERS: dict[str, schema.Reader[Any]] = {
    "provider": SHARED["provider"],
    "group": name,
    "balancer": lambda value: "/".join(map(name, schema.text(value).split("/", 1))),
    "state": schema.choice(("present", "absent")),
    "instance": name,
    "address": _address,
    "subnet_id": name,
    "wait": schema.boolean,
}


def run(params: Mapping[str, Any], check_mode: bool) -> Json:
    options = _read(params, check_mode)
    cloud, vm = connect(params), None
    if instance := options.get("instance"):
        vm = existing(cloud, instance) if options["state"] == "present" else cloud.find(instance)
    group = GROUPS[options["provider"]](cloud, options["group"], vm)
    if not instance and "address" not in options:
        return {"changed": False, "members": [member.report() for member in group.survey(options.get("balancer"))]}
    return _move(cloud, group, _places(vm, options), options, check_mode)


def _move(cloud: Cloud, group: Group, places: list[Member], options: Json, check_mode: bool) -> Json:
    present = options["state"] == "present"
    before = group.members()
    held = _held(places, before)
    moving = ([] if held else places[:1]) if present else held
    after = before + moving if present else [member for member in before if member not in held]
    warnings = group.caution(moving, after) if moving and not present else []
    if not places:
        warnings.append(f"there is no VM {options['instance']!r}, so nothing was taken out of {options['group']}")
    if moving and not check_mode:
        if options["wait"]:
            _apply(cloud, group, moving, present)
        else:
            group.change(moving, present)
    diff = {"before": _listing(before), "after": _listing(after)}
    return {"changed": bool(moving), "was_member": bool(held), "diff": diff, "warnings": warnings}


def _read(params: Mapping[str, Any], check_mode: bool) -> Json:
    options = {"state": "present", "wait": True, **read_options(params, READERS, "provider", "group")}
    if options["provider"] != "yandex" and options.keys() & {"address", "subnet_id"}:
        raise ConfigError("address and subnet_id are only for Yandex Cloud; give instance")
    if "instance" not in options:
        if ("address" in options) != ("subnet_id" in options):
            raise ConfigError("without instance, address and subnet_id are both needed")
        if "address" not in options and not check_mode:
            raise ConfigError("'instance' is missing; only check mode can do without, to list the members")
    return options


def _places(vm: Vm | None, options: Json) -> list[Member]:
    """Return the places that the task is about. An address or a subnet picks among a VM's interfaces."""
    picked = {key: options[key] for key in ("address", "subnet_id") if key in options}
    if vm is None:
        return [Member(**picked)] if len(picked) == 2 else []
    places = [place for place in vm.places() if picked.items() <= vars(place).items()]
    if not places:
        raise ConfigError(f"{vm.name} has no such network interface; its addresses are {vm.addresses}")
    return places


def _held(places: list[Member], members: list[Member]) -> list[Member]:
    keys = {place.key for place in places}
    return [member for member in members if member.key in keys]


def _apply(cloud: Cloud, group: Group, moving: list[Member], present: bool) -> None:
    """Change the group and judge by reading it back: a refusal may only mean that another run was first."""
    failure = HostgraceError("the cloud reported success, but the group's members are not as asked")
    try:
        cloud.finish(group.change(moving, present))
    except ApiError as error:
        failure = error
    if bool(_held(moving, group.members())) != present:
        raise failure


def _listing(members: list[Member]) -> Json:
    return {"members": sorted(str(member.address or member.name) for member in members)}
