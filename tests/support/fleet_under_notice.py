"""A web pool behind HAProxy in which each host has a simulated cloud of its own, for tests that start from a notice."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tests.simulator.metadata.clouds import SIMULATORS

from .host import Host
from .lab import Lab, inventory
from .waiting import wait_until
from .web import HAProxy, listens, start_web

STOP_WEB = {"name": "web", "run": "systemctl stop web", "undo": "systemctl start web"}


class Fleet:
    """The hook kills the web server, so any request that is in flight or sent there afterwards fails."""

    def __init__(self, lab: Lab, size: int, marker_check: bool) -> None:
        self.balancer, *self.hosts = lab.boot("lb", *(f"web{number}" for number in range(1, size + 1)))
        self.clouds = {host.name: lab.enter_context(SIMULATORS["gce"](host=lab.address)) for host in self.hosts}
        start_web(*self.hosts)
        self.haproxy = HAProxy(self.balancer, self.hosts, marker_check)

    def inventory(self, variables: Mapping[str, Any], own: Mapping[str, Mapping[str, Any]] | None = None) -> dict:
        shared = {
            "hostgrace_provider": "gce",
            "hostgrace_hooks": [STOP_WEB],
            "hostgrace_drain_pool": "web",
            "hostgrace_drain_from": [self.haproxy.drain_from],
            **variables,
        }
        own = {
            name: {"hostgrace_endpoint": vm.endpoint, **(own or {}).get(name, {})} for name, vm in self.clouds.items()
        }
        return inventory({"web": self.hosts, "balancers": [self.balancer]}, shared, own)

    def give_notice(self, host: Host) -> None:
        self.clouds[host.name].wait_until_watched()
        self.clouds[host.name].announce("terminate")

    def wait_for_hook(self, host: Host) -> None:
        wait_until(lambda: not listens(host), f"the hook to stop {host.name}'s web server", 180, interval=0.2)

    def wait_for_state(self, host: Host, *states: str) -> None:
        wait_until(lambda: self.haproxy.states()[host.name] in states, f"{host.name} to be {states}", 180, interval=0.2)

    def restart(self, host: Host) -> None:
        """Carry out the maintenance."""
        host.power_off()
        self.clouds[host.name].clear()
        host.boot()
