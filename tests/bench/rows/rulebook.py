"""From the cloud's notice until HAProxy sends the host no more traffic, by way of the real ansible-rulebook."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from statistics import median

from tests.support.fleet_under_notice import Fleet
from tests.support.host import Host
from tests.support.lab import Lab
from tests.support.rulebook import Rulebook
from tests.support.waiting import wait_until
from tests.support.web import ASK, HAProxy

from ..figures import Figure, absolute, duration, growth, timed
from ..stage import Stage


class NearHAProxy(HAProxy):
    """Its socket is on the host's disk, where asking it costs next to none of the CPU that is being measured."""

    socket = "/var/lib/haproxy/admin.sock"

    def command(self, line: str) -> str:
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.host.path(self.socket)))
            link.sendall(f"{line}\n".encode())
            return link.makefile().read()


def rulebook(stage: Stage) -> Iterator[Figure]:
    """The baseline is a playbook of one task on the balancer, started by hand, that checks and records nothing."""
    small, large = 3, stage.count(30, 4)
    few, floor = _pool_times(stage, small, stage.count(3))
    yield absolute(f"Notice to out of HAProxy, pool of {small}", few, duration(floor), 6)
    many, floor = _pool_times(stage, large, 1)
    yield Figure(f"- pool of {large}", duration(many), duration(floor))
    yield growth("- growth", {small: few, large: many})


def _pool_times(stage: Stage, size: int, events: int) -> tuple[float, float]:
    with Lab() as lab, Rulebook(stage.ansible, stage.folder(), lab.address) as listener:
        fleet = Fleet(lab, size, marker_check=False)
        fleet.haproxy = NearHAProxy(fleet.balancer, fleet.hosts)
        hosts = fleet.inventory({"hostgrace_notify": [listener.target], "hostgrace_grace_period": "10m"})
        stage.ansible.playbook("hostgrace.cloud.protect", hosts, "--limit", "web")
        if not listener.start(hosts):
            raise AssertionError(listener.output)
        ours, floor = [], []
        for host in fleet.hosts[:events]:
            if ours:
                _restore(fleet, listener)
            floor.append(_one_task(stage, fleet, hosts))
            ours.append(_drain(fleet, host))
        return median(ours), median(floor)


def _drain(fleet: Fleet, host: Host) -> float:
    fleet.give_notice(host)
    began = time.monotonic()
    wait_until(lambda: fleet.haproxy.states()[host.name] in ("DRAIN", "MAINT"), "the drain", 180)
    return time.monotonic() - began


def _restore(fleet: Fleet, listener: Rulebook) -> None:
    wait_until(lambda: not listener.running, "the drain to end", 180)
    for cloud in fleet.clouds.values():
        cloud.clear()
    wait_until(lambda: set(fleet.haproxy.states().values()) == {"UP"} and not listener.running, "the restore", 180)


def _one_task(stage: Stage, fleet: Fleet, hosts: dict) -> float:
    line = f"set server {fleet.haproxy.backend}/{fleet.hosts[0].name} state ready"
    task = {"command": {"argv": ["python3", "-IS", "-c", ASK, fleet.haproxy.socket, line]}}
    return timed(
        stage.ansible.playbook, [{"hosts": "balancers", "gather_facts": False, "become": True, "tasks": [task]}], hosts
    )
