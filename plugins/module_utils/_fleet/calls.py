"""How the fleet procedures talk to the world.

A procedure is a generator, a *flow*: it yields a batch of calls and is sent their replies. It does no I/O and reads
no clock, so Ansible can run it one batch at a time by replaying it, and tests can stop or interleave it anywhere.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

T = TypeVar("T")

CONTROLLER = "localhost"
FIRST_WAIT = 15.0  # of one call: short, so that a host that dies in it is soon noticed
SHARED_WAIT = 1.0  # of one call, while another flow has work to do


@dataclass(frozen=True)
class Guard:
    """The right to act on `subject`. A host refuses it once it has seen a higher token."""

    subject: str
    token: int


@dataclass(frozen=True)
class Call:
    host: str
    op: str
    args: dict[str, Any] = field(default_factory=dict)
    guard: Guard | None = None
    wait: float | None = None  # repeat the operation for this long, until its value is true

    @classmethod
    def load(cls, data: dict[str, Any]) -> Call:
        return cls(**{**data, "guard": data["guard"] and Guard(**data["guard"])})


@dataclass(frozen=True)
class Reply:
    status: str  # ok, failed, stale, or silent: the host gave no answer, and may or may not have acted
    value: Any = None
    error: str = ""

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def unwrap(self, host: str) -> Any:
        if self.status == "silent":
            raise NoAnswer(f"{host} does not answer: {self.error}")
        if not self.ok:
            raise CallFailed(self.error)
        return self.value


Flow = Generator[list[Call], list[Reply], T]


@dataclass
class Clock:
    """The time of the latest replies. Whoever drives a flow sets it."""

    now: float


class CallFailed(Exception):
    """A call that had to work did not."""


class NoAnswer(CallFailed):
    """The host may be dead."""


class Stale(Exception):
    """A later run has taken this work over."""


def attempt(call: Call) -> Flow[Reply]:
    (reply,) = yield [call]
    if reply.status == "stale":
        raise Stale
    return reply


def require(call: Call) -> Flow[Any]:
    return (yield from attempt(call)).unwrap(call.host)


def wait_for(call: Call, clock: Clock, until: float) -> Flow[Any]:
    """Repeat `call` until its value is true or the time has come, and return its last value.

    The calls grow longer, since each is one more level of includes for Ansible.
    """
    began = clock.now
    while True:
        wait = min(max(FIRST_WAIT, (clock.now - began) / 2), max(0.0, until - clock.now))
        value = yield from require(replace(call, wait=wait))
        if value or clock.now >= until:
            return value


def side_by_side(flows: Iterable[Flow[T]]) -> Flow[list[T]]:
    """Run flows in step with each other. If one raises, the others finish first."""
    running = dict(enumerate(flows))
    inbox: dict[int, Any] = dict.fromkeys(running)
    results: dict[int, T] = {}
    errors: list[Exception] = []
    while True:
        batches = {}
        for index, replies in inbox.items():
            try:
                batches[index] = running[index].send(replies)
            except StopIteration as stop:
                results[index] = stop.value
            except (CallFailed, Stale) as error:
                errors.append(error)
        if not batches:
            break
        answers = iter((yield _share_time([call for batch in batches.values() for call in batch])))
        inbox = {index: [next(answers) for _ in batch] for index, batch in batches.items()}
    if errors:
        raise errors[0]
    return [results[index] for index in running]


def _share_time(calls: list[Call]) -> list[Call]:
    """A batch ends with its slowest call, so none may wait longer than the most hurried one can."""
    longest = min(SHARED_WAIT if call.wait is None else call.wait for call in calls)
    return [call if call.wait is None else replace(call, wait=min(call.wait, longest)) for call in calls]
