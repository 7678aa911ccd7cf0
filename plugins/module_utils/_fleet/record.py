"""A pool's record, and the transactions on it. They run on the coordinator, under a lock.

There are no leases, so a killed run blocks nobody. A later run takes an entry over by raising its token, and from
then on the coordinator and the hosts refuse the earlier run.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from .balancers import OPEN
from .calls import Stale

IN, WAITING, DRAINING, OUT, RESTORING = "in", "waiting", "draining", "out", "restoring"


@dataclass(frozen=True)
class Entry:
    token: int = 0
    stage: str = IN
    named: bool = False  # an operator asked for it, and the host does not know yet
    before: dict[str, str] = field(default_factory=dict)  # its state in each balancer before we touched it

    @property
    def taken(self) -> bool:
        return self.stage not in (IN, WAITING)


@dataclass(frozen=True)
class Role:
    token: int = 0
    holder: str | None = None  # the only host that may be active
    verified: bool = False


@dataclass(frozen=True)
class Wish:
    """The stage that a run wants for a host, from what it saw after reading token `seen`."""

    host: str
    seen: int
    stage: str
    named: bool = False
    before: dict[str, str] = field(default_factory=dict)
    costly: bool = False  # taking it out lowers the pool's capacity


@dataclass
class Record:
    hosts: dict[str, Entry] = field(default_factory=dict)
    role: Role = field(default_factory=Role)
    former: list[str] = field(default_factory=list)  # past holders that have yet to rejoin

    @classmethod
    def load(cls, data: dict[str, Any]) -> Record:
        hosts = {name: Entry(**entry) for name, entry in data.get("hosts", {}).items()}
        return cls(hosts, Role(**data.get("role", {})), list(data.get("former", [])))

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def entry(self, host: str) -> Entry:
        return self.hosts.get(host, Entry())

    def claim(self, wishes: list[Wish], available: list[str], minimum: int, now: float) -> list[str]:
        """Grant wishes in order, as far as capacity allows. Return the hosts that no other run got to first."""
        serving = {host for host in available if not self.entry(host).taken}
        granted = [wish for wish in wishes if wish.seen == self.entry(wish.host).token]
        for wish in granted:
            entry = self.entry(wish.host)
            too_few = wish.costly and entry.stage not in (DRAINING, OUT) and len(serving - {wish.host}) < minimum
            token = _next_token(entry.token, now)
            if too_few or wish.stage == WAITING:
                if entry.stage != WAITING:  # that it was named is forgotten: it must not go when nobody expects it
                    self.hosts[wish.host] = Entry(token, WAITING, before=entry.before)
            else:
                serving.discard(wish.host)
                reopened = {seat: state for seat, state in wish.before.items() if state == OPEN}
                self.hosts[wish.host] = Entry(
                    token, wish.stage, wish.named, {**wish.before, **entry.before, **reopened}
                )
        return [wish.host for wish in granted]

    def advance(self, host: str, token: int, changes: dict[str, Any], now: float) -> None:
        if self.entry(host).token != token:
            raise Stale
        if changes.get("stage") == IN:  # a new token, as what other runs saw of it while it was out is now wrong
            self.hosts[host] = Entry(_next_token(token, now))
            self.former = [name for name in self.former if name != host]
        else:
            self.hosts[host] = replace(self.entry(host), **changes)

    def change_role(self, token: int, changes: dict[str, Any], now: float) -> None:
        if self.role.token != token:
            raise Stale
        old = self.role.holder
        if old and changes.get("holder", old) != old:  # a new token stops any restore that would skip its rejoin
            self.former.append(old)
            self.hosts[old] = replace(self.entry(old), token=_next_token(self.entry(old).token, now))
        self.role = replace(self.role, token=_next_token(token, now), **changes)


def _next_token(token: int, now: float) -> int:
    """Tokens follow the clock, so that they still rise after a record is lost or moved."""
    return max(token + 1, int(now * 1000))
