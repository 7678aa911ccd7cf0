"""What a call does on the host that it is sent to."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._core.errors import HostgraceError
from .._core.paths import Paths
from .calls import Call, Guard, Reply, Stale
from .commands import execute
from .haproxy import Backend
from .record import Record, Wish
from .store import Store

POLL = 0.2
AGENT_TIMEOUT = 15.0


class Operations:
    """Each public method but `perform` is an operation, named by a call's `op`."""

    def __init__(self, prefix: str, folder: str) -> None:
        self.paths = Paths(prefix)
        self.folder = folder

    def perform(self, calls: list[Call]) -> list[Reply]:
        """Calls that wait take turns, so that none holds up another, and no lock is held between turns."""
        began = time.monotonic()
        replies = [self._perform(call) for call in calls]
        while waiting := [
            place
            for place, (call, reply) in enumerate(zip(calls, replies))
            if call.wait and reply.ok and not reply.value and time.monotonic() < began + call.wait
        ]:
            time.sleep(POLL)
            for place in waiting:
                replies[place] = self._perform(calls[place])
        return replies

    def _perform(self, call: Call) -> Reply:
        try:
            with self._guarded(call.guard):
                return Reply("ok", getattr(self, call.op)(**call.args))
        except Stale:
            return Reply("stale")
        except (HostgraceError, OSError) as error:
            return Reply("failed", error=str(error))

    def _store(self, name: str) -> Store:
        return Store(self.folder, name)

    @contextmanager
    def _guarded(self, guard: Guard | None) -> Iterator[None]:
        if guard is None:
            yield
            return
        store = self._store(f"token-{guard.subject}")
        with store.locked():
            seen = store.read().get("token", 0)
            if guard.token < seen:
                raise Stale
            if guard.token > seen:
                store.write({"token": guard.token})
            yield

    # On the coordinator

    def read_record(self, pool: str) -> dict[str, Any]:
        return self._store(f"pool-{pool}").read()

    def claim(self, pool: str, wishes: list[dict[str, Any]], available: list[str], minimum: int) -> dict[str, Any]:
        wanted = [Wish(**wish) for wish in wishes]
        return self._transact(pool, lambda record: record.claim(wanted, available, minimum, time.time()))

    def advance(self, pool: str, host: str, token: int, changes: dict[str, Any]) -> dict[str, Any]:
        return self._transact(pool, lambda record: record.advance(host, token, changes, time.time()))

    def change_role(self, pool: str, token: int, changes: dict[str, Any]) -> dict[str, Any]:
        return self._transact(pool, lambda record: record.change_role(token, changes, time.time()))

    def _transact(self, pool: str, change: Callable[[Record], Any]) -> dict[str, Any]:
        store = self._store(f"pool-{pool}")
        with store.locked():
            record = Record.load(store.read())
            result = change(record)
            store.write(record.dump())
        return {"record": record.dump(), "result": result}

    # On a balancer

    def list_servers(self, socket: str, backend: str) -> dict[str, Any]:
        return Backend(socket, backend).servers()

    def set_server(self, socket: str, backend: str, server: str, state: str) -> None:
        Backend(socket, backend).set_state(server, state)

    def drain_server(self, socket: str, backend: str, server: str) -> bool:
        """Go by way of `drain`: `maint` may cut connections, but only it turns sticky sessions away."""
        if self.list_servers(socket, backend).get(server, {}).get("state") != "maint":
            self.set_server(socket, backend, server, "drain")
            if not self.is_idle(socket, backend, server):
                return False
            self.set_server(socket, backend, server, "maint")
        return self.is_idle(socket, backend, server)

    def start_probation(self, socket: str, backend: str, server: str) -> None:
        Backend(socket, backend).start_probation(server)

    def is_idle(self, socket: str, backend: str, server: str) -> bool:
        return not Backend(socket, backend).connections(server)

    def is_up(self, socket: str, backend: str, server: str) -> bool:
        return bool(Backend(socket, backend).servers().get(server, {}).get("up"))

    # On a member

    def read_status(self, role: dict[str, Any] | None = None) -> dict[str, Any]:
        installed = os.path.exists(self.paths.launcher)
        agent = self._agent("status") if installed else None
        return {"boot": _boot_id(), "agent": agent, "role": role and agent and self._inspect_role(**role)}

    def _inspect_role(self, subject: str, unit: str | None, standby_file: str | None) -> dict[str, Any]:
        """A unit that runs, and not as a standby, is active whether or not it was given leave."""
        installed = json.loads(Path(self.paths.config).read_bytes())["host"].get("failover") or {}
        state = execute(["systemctl", "is-active", "--", unit], AGENT_TIMEOUT, fine=(0, 3, 4)) if unit else ""
        return {
            "guarded": unit is None or installed.get("unit") == unit,
            "running": state in ("active", "reloading") and not (standby_file and os.path.exists(standby_file)),
            "token": self._store(f"token-{subject}").read().get("token", 0),
        }

    def hold(self, event: str) -> None:
        self._agent("wait", "--event", event)

    def release(self, requests: list[str]) -> None:
        for requester in requests:
            self._agent("drain", "--by", requester, "--now", "--no-wait")
        if (event := self._agent("status")["event"]) and event["held"]:
            self._agent("release", "--event", event["id"])

    def finished_hooks(self) -> dict[str, Any] | None:
        event = self._agent("status")["event"]
        if event and not event["hooks_done"]:
            return None
        runs = event["runs"] if event else []
        return {"failed": [run["hook"] for run in runs if run["status"] in ("failed", "timed_out", "out_of_time")]}

    def lift(self, requests: list[str]) -> None:
        for requester in requests:
            self._agent("restore", "--by", requester, "--no-wait")

    def is_undone(self) -> bool:
        status = self._agent("status")
        return not (status["drained"] or status["undos"])

    def _agent(self, *arguments: str) -> dict[str, Any]:
        fine = (0, 1, 2) if arguments[0] == "status" else (0,)
        output = execute([self.paths.launcher, *arguments, "--json"], AGENT_TIMEOUT, fine=fine)
        try:
            return dict(json.loads(output))
        except ValueError:
            raise HostgraceError(f"`hostgrace {arguments[0]}` gave no report; run `protect` again") from None

    # For the active role

    def grant(self, boot: str, unit: str | None, timeout: float) -> None:
        self.check_guard(boot)
        os.makedirs(self.paths.run, mode=0o711, exist_ok=True)
        Path(self.paths.active).touch()
        if unit:
            execute(["systemctl", "start", "--", unit], timeout)
            execute(["systemctl", "is-active", "--", unit], timeout)

    def revoke(self, unit: str | None, timeout: float) -> None:
        Path(self.paths.active).unlink(missing_ok=True)
        if unit:
            execute(["systemctl", "stop", "--", unit], timeout)

    def check_guard(self, boot: str | None = None) -> None:
        if boot not in (None, _boot_id()):  # it may have been fenced since, by a run whose token never reached it
            raise HostgraceError("it has restarted since this run looked at it")

    def run_command(self, command: list[str], env: dict[str, str], timeout: float, boot: str | None = None) -> None:
        self.check_guard(boot)
        execute(command, timeout, env)

    def pause(self) -> bool:
        return False


def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
