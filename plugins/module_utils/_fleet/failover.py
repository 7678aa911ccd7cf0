"""Move a pool's active role, with never two hosts active.

One rule keeps that: only the record's holder may be active. A host is written down as the holder before it is
promoted, and the holder changes only once the old one has been demoted, fenced or shown stopped.
"""

from __future__ import annotations

from .balancers import OPEN
from .baton import Baton
from .calls import CallFailed, Flow, Stale, side_by_side
from .footing import adopt, require_sound_footing
from .role import candidates, is_leaving, is_settled, usurpers
from .run import Run
from .sight import Sight

WARM_UP = 10.0  # for a balancer to notice the new active


def settle_role(run: Run, sights: dict[str, Sight]) -> Flow[bool]:
    """See that a fit host is active, if one can be. Return whether the role has been given to a host."""
    if not run.pool.has_role or is_settled(run, sights):
        return False
    holder = sights.get(run.record.role.holder or "")
    must_move = holder is not None and is_leaving(run, holder) and (holder.name, "move") not in run.tried
    if ("", "role") in run.tried and not must_move:
        return False
    return (yield from _Handover(run, sights).carry_out())


class _Handover:
    def __init__(self, run: Run, sights: dict[str, Sight]) -> None:
        self.run = run
        self.sights = sights
        self.baton = Baton(run, sights)
        self.stood_down: set[str] = set()
        self.notes: list[str] = []

    @property
    def holder(self) -> str | None:
        return self.baton.role.holder

    def carry_out(self) -> Flow[bool]:
        surveyed = self.baton.role
        try:
            yield from require_sound_footing(self.baton)
            if self.holder is None:
                yield from adopt(self.baton)
                if is_settled(self.run, self.sights):
                    return False
            return (yield from self._hand_over())
        except Stale:  # the later run finishes the job; we look again, in case it knew less than we do
            self.run.unsettled = True
        except CallFailed as error:
            self._report(self.holder or self.run.pool.name, "no failover", str(error), failed=True)
            self.run.unsettled |= self.baton.role != surveyed and not self.run.order.check
        self._mark_tried()
        return False

    def _mark_tried(self) -> None:
        """From here on, this run touches the role only if another holder has to leave."""
        self.run.tried.add(("", "role"))
        old = self.sights.get(self.baton.old or "")
        if old and is_leaving(self.run, old):
            self.run.tried.add((old.name, "move"))

    def _hand_over(self) -> Flow[bool]:
        fit, unbidden = candidates(self.run, self.sights), usurpers(self.run, self.sights)
        if not fit and not unbidden:
            return self._stay()
        self._mark_tried()
        if self.run.order.check:
            for host in fit[:1]:
                self._report(host, "would promote", self._why(host), changed=True)
            return False
        if unbidden or self.holder in fit:
            yield from self.baton.write()  # the hosts must see a token that is ours alone
        for host in unbidden:
            yield from self._stand_down(host, "it was active without the record's leave")
        for host in fit:
            if (yield from self._try(host)):
                return True
        if not fit:
            return self._stay()
        raise CallFailed("; ".join(self.notes))

    def _stay(self) -> bool:
        holder = self.sights.get(self.holder or "")
        if not (holder and holder.active):
            peers_due = holder is not None and all(sight.reason for sight in self.sights.values())
            self._report(self.run.pool.name, "no active", "no host is fit to take the role", failed=not peers_due)
        return False

    def _try(self, host: str) -> Flow[bool]:
        if host != self.holder:
            try:
                yield from self.baton.check(self.baton.settings(host).ready, host)
            except CallFailed as error:
                self.notes.append(f"{host} is not ready: {error}")
                return False
            yield from self._pass_to(host)
        self.stood_down.discard(host)
        try:
            yield from self.baton.promote(host)
        except CallFailed as error:
            self.notes.append(f"promoting {host} failed: {error}")
            yield from self.baton.write(verified=False)
            yield from self._stand_down(host, self.notes[-1], failed=True)
            return False
        yield from self.baton.write(verified=True)
        self.run.rows.pop((self.run.pool.name, "role"), None)
        self._report(host, "promoted", "; ".join([self._why(host), *self.notes]), changed=True)
        yield from self._warm_up(host)
        return True

    def _pass_to(self, host: str) -> Flow[None]:
        old = self.holder
        if old and old not in self.stood_down:
            yield from self.baton.write(verified=False)
            yield from self._stand_down(old, self.sights[old].reason if old in self.sights else "")
        yield from self.baton.write(holder=host, verified=False)
        if old in self.sights:
            self.run.note_silence(old, self.sights[old].silence)

    def _stand_down(self, host: str, why: str, failed: bool = False) -> Flow[None]:
        proof = yield from self.baton.take_from(host)
        self.stood_down.add(host)
        self._report(host, proof, why, failed=failed, changed=True)

    def _warm_up(self, host: str) -> Flow[None]:
        """Let the balancers see the new active, so that it counts as capacity."""
        sight, until = self.sights[host], self.run.clock.now + WARM_UP
        down = {key for key, standing in sight.standings.items() if standing.state == OPEN and not standing.up}
        seats = [seat for seat in self.run.pool.members[host].seats if seat.key in down]
        yield from side_by_side(seat.comes_up(self.run.clock, until) for seat in seats)

    def _why(self, host: str) -> str:
        if self.baton.old is None:
            return "no host was active"
        return "the record gives it the role" if self.baton.old == host else f"takes over from {self.baton.old}"

    def _report(self, host: str, outcome: str, why: str, **flags: bool) -> None:
        topic = "role" if flags.get("changed") or host == self.run.pool.name else "failover"
        self.run.report(host, outcome, why, topic=topic, **flags)
