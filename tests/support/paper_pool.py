"""A pool in memory, in which runs of the fleet procedure can be stopped, stalled and interleaved at any call.

The record, the tokens and the procedure are the real ones. Hosts and HAProxy are modelled here.
"""

from __future__ import annotations

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace

from plugins.module_utils._core.errors import HostgraceError
from plugins.module_utils._fleet.calls import Clock, Reply
from plugins.module_utils._fleet.operations import Operations
from plugins.module_utils._fleet.pools import Order
from plugins.module_utils._fleet.procedure import carry_out
from plugins.module_utils._fleet.settings import read_pool


@dataclass
class Node:
    on: bool = True
    reachable: bool = True
    boots: int = 0
    notice: float | None = None  # seconds left
    needs: float = 0  # of its hooks
    requests: list[str] = field(default_factory=list)
    released: bool = False
    waiting: bool = False
    active: bool = False
    healthy: bool = True
    watching: bool = True
    guarded: bool = True
    connections: int = 0
    failing: set[str] = field(default_factory=set)  # steps that fail here
    state: str = "ready"  # in HAProxy

    @property
    def has_event(self):
        return self.notice is not None or bool(self.requests)

    @property
    def up(self):
        return self.on and self.healthy and not self.released

    @property
    def serving(self):
        return self.up and self.state == "ready"

    def end_notice(self):
        self.notice = None
        self.settle()

    def settle(self):
        if not self.has_event:
            self.released = self.waiting = False

    def power_off(self):
        self.on = self.active = False

    def boot(self):
        self.on, self.active, self.boots = True, False, self.boots + 1
        self.end_notice()


class World:
    def __init__(self, names="abc", **variables):
        self.nodes = {name: Node() for name in names}
        self.variables = {"drain_from": [{"host": "lb", "backend": "web"}], **variables}
        self.files = {}
        self.down = set()  # hosts outside the pool that don't answer
        self.steps = []  # the user's steps that ran, as "STEP HOST"
        self.asked = []
        self.now = 0.0
        self.invariants = [lambda: len(self.actives()) <= 1]

    def __getitem__(self, name):
        return self.nodes[name]

    def actives(self):
        return [name for name, node in self.nodes.items() if node.active]

    def serving(self):
        return [name for name, node in self.nodes.items() if node.serving]

    def pool(self):
        def lookup(_, key, reader):
            return reader(self.variables[key]) if key in self.variables else None

        return read_pool("pool", list(self.nodes), lookup, str)

    def start(self, mode="reconcile", targets=None, named="", hints="", fenced="", check=False):
        hosts = map(frozenset, (targets or self.nodes, named, hints, fenced))
        return Playbook(self, Order(mode, *hosts, check))

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).finish()

    def perform(self, call, batch_began):
        self.asked.append((call.op, call.host))
        node = self.nodes.get(call.host)
        if call.host in self.down or (node and not (node.on and node.reachable)):
            return Reply("silent", error="no route")
        (reply,) = _Operations(self, call.host).perform([replace(call, wait=None)])
        self.now = max(self.now + 0.01, 0 if reply.value else batch_began + (call.wait or 0))
        assert all(holds() for holds in self.invariants), (call, self.nodes)
        return deepcopy(reply)


class Playbook:
    """One run. Each `step` makes one call."""

    def __init__(self, world, order):
        self.world, self.rows = world, None
        self._clock = Clock(world.now)
        self._flow = carry_out(order, [world.pool()], self._clock)
        self._calls, self._replies = next(self._flow), []

    def step(self, count=1):
        for _ in range(count):
            if self.rows is not None:
                break
            self._replies.append(self.world.perform(self._calls.pop(0), self._clock.now))
            if not self._calls:
                self._clock.now = self.world.now
                try:
                    self._calls, self._replies = list(self._flow.send(self._replies)), []
                except StopIteration as stop:
                    self.rows = stop.value
        return self

    def finish(self):
        assert self.step(2000).rows is not None
        return self

    @property
    def outcomes(self):
        """What happened to each host that something happened to. A failure ends in `!`."""
        found = {}
        for row in self.rows:
            if row.outcome != "unchanged" or row.failed:
                found.setdefault(row.host, []).append(row.outcome + "!" * row.failed)
        return {host: ", ".join(sorted(words)) for host, words in found.items()}


@dataclass
class _Store:
    files: dict
    key: tuple

    def read(self):
        return deepcopy(self.files.get(self.key, {}))

    def write(self, data):
        self.files[self.key] = deepcopy(data)

    def locked(self):
        return nullcontext()


class _Operations(Operations):
    def __init__(self, world, host):
        self.world, self.host, self.node = world, host, world.nodes.get(host)

    def _store(self, name):
        return _Store(self.world.files, (self.host, name))

    def list_servers(self, socket, backend):
        return {name: {"state": node.state, "up": node.up, "weighted": True} for name, node in self.world.nodes.items()}

    def set_server(self, socket, backend, server, state):
        self.world[server].state = state

    def start_probation(self, socket, backend, server):
        self.world[server].state = "drain"

    def is_idle(self, socket, backend, server):
        return not self.world[server].connections

    def is_up(self, socket, backend, server):
        return self.world[server].up

    def read_status(self, role):
        self._maybe_fail("status", self.host)
        node = self.node
        notice = {"source": "cloud", "kind": "terminate", "due": True, "over": False, "seconds_left": node.notice}
        event = {"id": "e", "kind": "terminate", "drains": True, "ended": None, "deadline_known": True}
        event["release_within"] = node.notice and node.notice - node.needs
        agent = {
            "notices": [] if node.notice is None else [notice],
            "event": {**event, "held": not node.released, "waiting": node.waiting} if node.has_event else None,
            "requests": node.requests,
            "drained": node.released,
            "active": node.active,
            "undos": [],
            "pool": "pool",
            "watcher": {"running": node.watching, "blind_for": 0},
        }
        role = role and {"guarded": node.guarded, **self._store(f"token-{role['subject']}").read()}
        return {"boot": str(node.boots), "agent": agent, "role": role}

    def hold(self, event):
        self.node.waiting = True

    def release(self, requests):
        self.node.requests = sorted({*self.node.requests, *requests})
        self.node.released = self.node.has_event
        assert not self.node.released or self.node.state != "ready" or not self.world.variables["drain_from"]

    def finished_hooks(self):
        return {"failed": []}

    def lift(self, requests):
        self.node.requests = [requester for requester in self.node.requests if requester not in requests]
        self.node.settle()

    def is_undone(self):
        return not self.node.released

    def check_guard(self, boot=None):
        if boot is not None and boot != str(self.node.boots):
            raise HostgraceError("it has restarted")

    def grant(self, boot, unit, timeout):
        self.check_guard(boot)
        self.node.active = True

    def revoke(self, unit, timeout):
        self._maybe_fail("stop", self.host)
        self.node.active = False

    def run_command(self, command, env, timeout, boot=None):
        self.check_guard(boot)
        step, host = command[-1], env["HOSTGRACE_HOST"]
        self.world.steps.append(f"{step} {host}")
        self._maybe_fail(step, host)
        if step == "fence":
            self.world[host].power_off()

    def _maybe_fail(self, step, host):
        if step in self.world[host].failing:
            raise HostgraceError(f"{step} went wrong")
