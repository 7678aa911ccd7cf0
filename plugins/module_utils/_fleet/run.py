"""One run's work on one pool: its link to the coordinator, and what it has to report."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from .calls import Call, CallFailed, Clock, Flow, Guard, require
from .pools import Order, Pool
from .record import Record, Wish


@dataclass(frozen=True)
class Row:
    host: str
    pool: str
    outcome: str
    why: str = ""
    failed: bool = False
    changed: bool = False


@dataclass
class Run:
    order: Order
    pool: Pool
    clock: Clock
    hurry: bool = False  # an event waits, so hosts that it does not concern are asked later
    record: Record = field(default_factory=Record)  # as of our latest transaction
    rows: dict[tuple[str, str], Row] = field(default_factory=dict)  # by host and topic
    suspects: set[str] = field(default_factory=set)  # hosts that we have seen with a reason to leave
    tried: set[tuple[str, str]] = field(default_factory=set)  # by host and action: nothing is tried twice
    unsettled: bool = False  # another run changed the record under us, so we must look again
    _silences: dict[str, tuple[tuple[int, int], str]] = field(default_factory=dict)
    _just_written: bool = False  # since the last survey, so the next one need not read the record

    def is_aimed_at(self, host: str) -> bool:
        return host in (self.order.named or self.order.targets)

    def report(self, host: str, outcome: str, why: str = "", *, topic: str = "service", **flags: bool) -> None:
        self.rows[host, topic] = Row(host, self.pool.name, outcome, why, **flags)

    def report_rows(self) -> list[Row]:
        """A host that has gained or lost the active role is not "unchanged"."""
        changed = {row.host for row in self.rows.values() if row.changed}
        rows = [
            row for row in self.rows.values() if row.outcome != "unchanged" or row.failed or row.host not in changed
        ]
        return sorted(rows, key=lambda row: row.host)

    def guard(self, host: str) -> Guard:
        return Guard(f"{self.pool.name}-host-{host}", self.record.entry(host).token)

    @property
    def role_subject(self) -> str:
        return f"{self.pool.name}-role"

    def note_silence(self, host: str, error: str) -> None:
        """Save asking the host again, which is slow, until another run does something with it. "" forgets."""
        self._silences[host] = (self._tokens(host), error)

    def known_silence(self, host: str) -> str:
        tokens, error = self._silences.get(host, (None, ""))
        return error if tokens == self._tokens(host) else ""

    def _tokens(self, host: str) -> tuple[int, int]:
        role = self.record.role
        return self.record.entry(host).token, role.token if role.holder == host else 0

    def read_record(self) -> Flow[None]:
        if self.unsettled or not self._just_written:
            self.record = Record.load((yield from self._ask("read_record")))
        self.unsettled = self._just_written = False

    def claim(self, wishes: list[Wish], available: list[str]) -> Flow[list[str]]:
        """Write our intent. Return the hosts that are ours to act on; the record then has the stage of each."""
        minimum = self.pool.min_available
        if self.order.check or not wishes:
            return self.record.claim(wishes, available, minimum, self.clock.now)
        granted = yield from self._transact(
            "claim", wishes=list(map(asdict, wishes)), available=available, minimum=minimum
        )
        self.unsettled |= len(granted) < len(wishes)
        return list(granted)

    def advance(self, host: str, guard: Guard, **changes: Any) -> Flow[None]:
        yield from self._transact("advance", host=host, token=guard.token, changes=changes)

    def change_role(self, token: int, **changes: Any) -> Flow[None]:
        if self.order.check:
            self.record.change_role(token, changes, self.clock.now)
        else:
            yield from self._transact("change_role", token=token, changes=changes)

    def _transact(self, op: str, **args: Any) -> Flow[Any]:
        answer = yield from self._ask(op, **args)
        self.record, self._just_written = Record.load(answer["record"]), True
        return answer["result"]

    def _ask(self, op: str, **args: Any) -> Flow[Any]:
        try:
            return (yield from require(Call(self.pool.coordinator, op, {"pool": self.pool.name, **args})))
        except CallFailed as error:
            raise CallFailed(f"cannot use the record on the coordinator: {error}") from None
