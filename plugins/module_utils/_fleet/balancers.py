"""A seat is one host's place in one balancer. Each type of balancer is one class here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from .calls import Call, CallFailed, Clock, Flow, Guard, attempt, require, wait_for
from .steps import Step

OPEN = "ready"
LEAST_API_TIME = 15.0


@dataclass(frozen=True)
class Standing:
    state: str  # OPEN, or however someone has taken it out
    up: bool = True  # as far as the balancer can tell
    weighted: bool = True

    @property
    def serving(self) -> bool:
        return self.state == OPEN and self.up and self.weighted

    def __str__(self) -> str:
        return self.state if self.state != OPEN else "down" if not self.up else "up" if self.weighted else "at weight 0"


@dataclass(frozen=True)
class Seat(ABC):
    host: str  # from which the balancer is worked

    @property
    @abstractmethod
    def key(self) -> str:
        """Names the seat in the record and in messages. It holds no secret."""

    @property
    def judges_health(self) -> bool:
        """Whether `standing` would show that the host's workload has stopped."""
        return self.look() is not None

    @abstractmethod
    def look(self) -> Call | None:
        """Return the call that lists the balancer's servers, if it can be asked."""

    @abstractmethod
    def standing(self, listing: Any) -> Standing:
        """Find this seat in the answer to `look`."""

    @abstractmethod
    def take_out(self, guard: Guard, before: str, clock: Clock, until: float) -> Flow[bool]:
        """Stop new traffic, and return whether the connections ended in time."""

    @abstractmethod
    def put_back(self, guard: Guard) -> Flow[None]: ...

    def confirm_out(self) -> Flow[None]:
        """Fail if a live host only seems to be out, because the settings name something else."""
        yield from ()

    def start_checks(self, guard: Guard) -> Flow[None]:
        """Have the balancer judge the host's health afresh, without sending it traffic."""
        yield from ()

    def comes_up(self, clock: Clock, until: float) -> Flow[bool]:
        yield from ()
        return True


@dataclass(frozen=True)
class HAProxySeat(Seat):
    socket: str
    backend: str
    server: str

    @property
    def key(self) -> str:
        return f"{self.backend}/{self.server} on {self.host}:{self.socket}"

    def look(self) -> Call:
        return Call(self.host, "list_servers", {"socket": self.socket, "backend": self.backend})

    def standing(self, listing: Any) -> Standing:
        if (row := listing.get(self.server)) is None:
            raise CallFailed(f"HAProxy has no server {self.key}; set `server` in hostgrace_drain_from")
        return Standing(row["state"], row["up"], row["weighted"])

    def take_out(self, guard: Guard, before: str, clock: Clock, until: float) -> Flow[bool]:
        if before != OPEN:
            return bool((yield from wait_for(self._call("is_idle"), clock, until)))
        if (yield from wait_for(self._call("drain_server", guard), clock, until)):
            return True
        yield from require(self._call("set_server", guard, state="maint"))
        return False

    def start_checks(self, guard: Guard) -> Flow[None]:
        yield from require(self._call("start_probation", guard))

    def comes_up(self, clock: Clock, until: float) -> Flow[bool]:
        return bool((yield from wait_for(self._call("is_up"), clock, until)))

    def put_back(self, guard: Guard) -> Flow[None]:
        yield from require(self._call("set_server", guard, state=OPEN))

    def _call(self, op: str, guard: Guard | None = None, **more: str) -> Call:
        return Call(
            self.host, op, {"socket": self.socket, "backend": self.backend, "server": self.server, **more}, guard
        )


@dataclass(frozen=True)
class CloudSeat(Seat):
    options: dict[str, Any]  # of load_balancer_member
    settle: float  # a cloud's balancer does not show its connections, so they get this long

    @property
    def key(self) -> str:
        return f"{self.options['instance']} in {self.options['provider']} group {self.options['group']}"

    @property
    def judges_health(self) -> bool:
        return "balancer" in self.options

    def look(self) -> Call:
        options = {key: value for key, value in self.options.items() if key not in ("instance", "address", "subnet_id")}
        return Call(self.host, "list_members", {"options": options})

    def standing(self, listing: Any) -> Standing:
        rows = [row for row in listing if self.options["instance"] in (row["name"], row["id"])]
        return Standing(OPEN, any(row["available"] for row in rows)) if rows else Standing("absent")

    def take_out(self, guard: Guard, before: str, clock: Clock, until: float) -> Flow[bool]:
        if before != OPEN:
            return True
        options = {**self.options, "timeout": round(max(LEAST_API_TIME, until - clock.now))}
        removal = yield from attempt(Call(self.host, "remove_member", {"options": options}))
        # The operation may only be waiting for connections to end, with the VM out of the group already.
        if not removal.ok and not (yield from require(Call(self.host, "is_removed", {"options": self.options}))):
            raise CallFailed(removal.error)
        yield from wait_for(Call(self.host, "pause"), clock, min(until, clock.now + self.settle))
        return removal.ok

    def confirm_out(self) -> Flow[None]:
        yield from require(Call(self.host, "require_vm", {"options": self.options}))

    def put_back(self, guard: Guard) -> Flow[None]:
        yield from require(Call(self.host, "add_member", {"options": self.options}))


@dataclass(frozen=True)
class OwnSeat(Seat):
    """A balancer that the user's own steps work. It can't be asked, so the seat is taken to be open."""

    name: str
    about: dict[str, str]
    drain: Step
    restore: Step
    timeout: float

    @property
    def key(self) -> str:
        return self.name

    def look(self) -> None:
        return None

    def standing(self, listing: Any) -> Standing:
        return Standing(OPEN)

    def take_out(self, guard: Guard, before: str, clock: Clock, until: float) -> Flow[bool]:
        about = {**self.about, "seconds_left": str(max(0, int(until - clock.now)))}
        yield from self.drain.run(self.host, about, self.timeout, guard)
        return True

    def put_back(self, guard: Guard) -> Flow[None]:
        yield from self.restore.run(self.host, self.about, self.timeout, guard)
