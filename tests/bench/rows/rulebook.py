"""From the cloud's notice until HAProxy sends the host no more traffic, by way of the real ansible-rulebook."""

from __future__ import annotations

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

from tests.support.host import Host
from tests.support.lab import Lab
from tests.support.rulebook import Rulebook
from tests.support.waiting import wait_until
from tests.support.web import ASK, HAProxy
from tests.support.web_pool import WebPool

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
    for notice in ("1m", "10m"):
        few, floor = _one_at_a_time(stage, small, notice)
        yield absolute(f"Notice of {notice} to out of HAProxy, pool of {small}", few, duration(floor), 6)
        many, floor = _one_at_a_time(stage, large, notice)
        yield Figure(f"- pool of {large}", duration(many), duration(floor))
        yield growth("- growth", {small: few, large: many})
    storms = {size: _all_at_once(stage, size) for size in (small, large)}
    for size, seconds in storms.items():
        yield Figure(f"Notices of 1m for all but one of {size}", duration(seconds))
    yield growth("- growth", storms)


@contextmanager
def _site(stage: Stage, size: int, notice: str) -> Iterator[tuple[WebPool, Rulebook]]:
    with Lab() as lab, Rulebook(stage.ansible, stage.folder(), lab.address) as listener:
        pool = WebPool(lab, stage.ansible, size)
        pool.haproxy = NearHAProxy(pool.balancer, pool.members)
        pool.set(notify=[listener.target], grace_period=notice, drain_from=[pool.haproxy.drain_from])
        pool.play("protect")
        if not listener.start(pool.inventory):
            raise AssertionError(listener.output)
        yield pool, listener


def _one_at_a_time(stage: Stage, size: int, notice: str) -> tuple[float, float]:
    with _site(stage, size, notice) as (pool, listener):
        ours, floor = [], []
        for host in pool.members[: stage.count(3) if size == 3 else 1]:
            if ours:
                _restore(pool, listener)
            floor.append(_one_task(stage, pool))
            ours.append(_drain(pool, [host]))
        return median(ours), median(floor)


def _all_at_once(stage: Stage, size: int) -> float:
    with _site(stage, size, "1m") as (pool, _):
        return _drain(pool, pool.members[1:])


def _drain(pool: WebPool, hosts: Sequence[Host]) -> float:
    def are_out() -> bool:
        states = pool.haproxy.states()
        return all(states[host.name] in ("DRAIN", "MAINT") for host in hosts)

    for host in hosts:
        pool.clouds[host].wait_until_watched()
    for host in hosts:
        pool.clouds[host].announce("terminate")
    return timed(wait_until, are_out, "the drain", 400)


def _restore(pool: WebPool, listener: Rulebook) -> None:
    wait_until(lambda: not listener.running, "the drain to end", 180)
    for cloud in pool.clouds.values():
        cloud.clear()
    wait_until(lambda: set(pool.haproxy.states().values()) == {"UP"} and not listener.running, "the restore", 180)


def _one_task(stage: Stage, pool: WebPool) -> float:
    line = f"set server {pool.haproxy.backend}/{pool.members[0].name} state ready"
    task = {"command": {"argv": ["python3", "-IS", "-c", ASK, pool.haproxy.socket, line]}}
    play = {"hosts": "lb", "gather_facts": False, "become": True, "tasks": [task]}
    return timed(stage.ansible.playbook, [play], pool.inventory)
