"""Interrupt a VM on purpose: simulate maintenance, or start what is pending."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .._core import schema
from .._core.errors import ConfigError
from .connect import connect, name, read_options
from .model import Cloud, Json, Vm, existing

READERS: dict[str, schema.Reader[Any]] = {
    "instance": name,
    "confirm": name,
    "action": schema.choice(("simulate", "start"), {"perform": "start"}),
    "force": schema.boolean,
    "extended_notifications": schema.boolean,
}


def run(params: Mapping[str, Any], check_mode: bool) -> Json:
    options = read_options(params, READERS, "instance", "action", "confirm")
    cloud = connect(params)
    vm = cloud.with_upcoming(existing(cloud, options["instance"]))
    with schema.within(vm.name):
        if options["confirm"] != vm.name:
            raise ConfigError("this really interrupts the VM, so confirm must be its name")
        if options.get("extended_notifications") and (vm.provider, options["action"]) != ("gce", "simulate"):
            raise ConfigError("extended_notifications is only for action simulate on Compute Engine")
        begin = _simulation(cloud, vm, options) if options["action"] == "simulate" else _early_start(cloud, vm)
    operation = cloud.finish(begin()) if begin and not check_mode else None
    return {"changed": begin is not None, "instance": vm.report(), "operation": operation}


def _simulation(cloud: Cloud, vm: Vm, options: Json) -> Callable[[], Json]:
    if vm.status != "running":
        raise ConfigError(f"only a running VM can go through maintenance, and this one is {vm.cloud_status}")
    hazard = vm.simulation_hazard()
    if hazard and not options.get("force"):
        raise ConfigError(f"{hazard}. Set force to simulate all the same")
    return partial(cloud.simulate, vm, options.get("extended_notifications", False))


def _early_start(cloud: Cloud, vm: Vm) -> Callable[[], Json] | None:
    """Return the call that starts the next maintenance, or None if there is none or it is under way."""
    upcoming = vm.upcoming_maintenance
    if upcoming is None:
        raise ConfigError("this account cannot read scheduled maintenance, which is a preview granted on request")
    if not upcoming or any(work.status == "ongoing" for work in upcoming):
        return None
    if not upcoming[0].can_start_now:
        raise ConfigError(f"the cloud does not let the maintenance planned for {upcoming[0].start} start early")
    return partial(cloud.start_now, vm, upcoming[0])
