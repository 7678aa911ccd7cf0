"""Move a pool's active role, with never two hosts active.

One rule keeps that: only the record's holder may be active. A host is written down as the holder before it is
promoted, and the holder changes only once the old one has been demoted, fenced or shown stopped.
"""

from __future__ import annotations

from .balancers import OPEN
from .calls import CONTROLLER, Call, CallFailed, Flow, Guard, NoAnswer, Stale, require, side_by_side
from .pools import Failover
from .record import IN
from .run import Run
from .steps import Step
from .survey import Sight

WARM_UP = 10.0  # for a balancer to notice the new active


def settle_role(run: Run, sights: dict[str, Sight]) -> Flow[bool]:
    """See that a fit host is active, if one can be. Return whether the role has been given to a host."""
    if not run.pool.has_role or _is_settled(run, sights):
        return False
    holder = sights.get(run.record.role.holder or "")
    if ("", "role") in run.tried and not (
        holder and _is_leaving(run, holder) and (holder.name, "move") not in run.tried
    ):
        return False
    return (yield from _Handover(run, sights).carry_out())


def pinned_hosts(run: Run, sights: dict[str, Sight]) -> list[str]:
    """Return the hosts that still do the active role's work, as stopping them would be an outage by choice."""
    if not run.pool.has_role or run.pool.together:
        return []
    moved = run.order.check and any(row.outcome == "would promote" for row in run.rows.values())
    return [name for name, sight in sights.items() if sight.active and not sight.agent["drained"] and not moved]


def rejoin(run: Run, sight: Sight, guard: Guard) -> Flow[None]:
    """Make a standby of a host that once was active."""
    role, failover = run.record.role, run.pool.members[sight.name].failover
    if sight.name in run.record.former and failover and failover.rejoin:
        if not role.verified:
            raise CallFailed("it cannot rejoin while no host is active")
        about = {"host": sight.name, "active": role.holder or ""}
        try:
            yield from failover.rejoin.run(sight.name, about, failover.timeout, guard)
        except CallFailed as error:
            raise CallFailed(f"rejoin failed: {error}") from None


def _is_settled(run: Run, sights: dict[str, Sight]) -> bool:
    role = run.record.role
    holder = sights.get(role.holder or "")
    if holder is None or _is_leaving(run, holder) or _usurpers(run, sights):
        return False
    return not holder.agent or (role.verified and holder.active)


def _is_leaving(run: Run, sight: Sight) -> bool:
    return bool(sight.reason) and run.order.mode != "restore"


def _usurpers(run: Run, sights: dict[str, Sight]) -> list[str]:
    return [name for name, sight in sights.items() if sight.active and name != run.record.role.holder]


class _Handover:
    def __init__(self, run: Run, sights: dict[str, Sight]) -> None:
        self.run = run
        self.sights = sights
        self.first_role = self.role = run.record.role  # as we last wrote it
        self.old = self.role.holder
        self.stood_down: set[str] = set()
        self.notes: list[str] = []

    def carry_out(self) -> Flow[bool]:
        try:
            yield from self._require_sound_footing()
            if self.role.holder is None:
                yield from self._adopt()
                if _is_settled(self.run, self.sights):
                    return False
            return (yield from self._hand_over())
        except Stale:  # the later run finishes the job; we look again, in case it knew less than we do
            self._mark_tried()
            self.run.unsettled = True
        except CallFailed as error:
            self._mark_tried()
            self._report(self.role.holder or self.run.pool.name, "no failover", str(error), failed=True)
            self.run.unsettled |= (
                self.role != self.first_role and not self.run.order.check
            )  # what we saw is out of date
        return False

    def _mark_tried(self) -> None:
        """From here on, this run touches the role only if another holder has to leave."""
        self.run.tried.add(("", "role"))
        if self.old in self.sights and _is_leaving(self.run, self.sights[self.old]):
            self.run.tried.add((self.old, "move"))

    def _require_sound_footing(self) -> Flow[None]:
        """Refuse to act where the record, or the guards on the hosts, can't be relied on."""
        for name, sight in self.sights.items():
            if sight.answers and not sight.role.get("guarded"):
                raise CallFailed(
                    f"{name} could become active unasked; run `protect` there, with hostgrace_failover set"
                )
        if objection := self._objection_to_record():
            self.run.unsettled = True
            yield from self.run.read_record()
            if self.run.record.role.token != self.role.token:
                raise Stale
            raise CallFailed(f"{objection}; if this pool's record on {self.run.pool.coordinator} is wrong, remove it")

    def _objection_to_record(self) -> str:
        if self.role.holder is None:
            return ""
        if ahead := [name for name, sight in self.sights.items() if sight.role.get("token", 0) > self.role.token]:
            return f"{ahead[0]} has obeyed a newer record, so two controllers need one hostgrace_drain_coordinator"
        holder, usurpers = self.sights.get(self.role.holder), _usurpers(self.run, self.sights)
        if usurpers and not (holder and holder.active):
            return f"{usurpers[0]} is active, but the record gives the role to {self.role.holder}"
        return ""

    def _adopt(self) -> Flow[None]:
        """With nothing in the record, find the host that is active already."""
        found = _usurpers(self.run, self.sights)
        if not found:
            found = yield from self._pass_verify([name for name, sight in self.sights.items() if sight.answers])
        if len(found) > 1:
            raise CallFailed(
                f"{' and '.join(found)} are both active; on all but one, stop it and remove /run/hostgrace/active"
            )
        unasked = [name for name, sight in self.sights.items() if sight.silence or sight.trouble]
        unknown = [name for name in unasked if name not in self.run.order.fenced]
        if not found and unknown and not (len(unknown) == 1 and self.sights[unknown[0]].reason):
            raise CallFailed(f"no host is known to be active, but {', '.join(unknown)} may be and does not answer")
        if found or unknown:
            self.old = (found or unknown)[0]
            yield from self._write(holder=self.old, verified=bool(found))
        if found and not self.sights[found[0]].agent.get("active") and not self.run.order.check:
            yield from self._grant(found[0])
            self.sights[found[0]].agent["active"] = True

    def _pass_verify(self, hosts: list[str]) -> Flow[list[str]]:
        def passes(host: str) -> Flow[bool]:
            failover = self._of(host)
            if failover.unit or not failover.verify:  # a unit has been looked at already
                return False
            try:
                yield from failover.verify.run(host, self._about(host), failover.timeout)
            except CallFailed:
                return False
            return True

        passed = yield from side_by_side(map(passes, hosts))
        return [host for host, verdict in zip(hosts, passed) if verdict]

    def _hand_over(self) -> Flow[bool]:
        candidates, usurpers = self._candidates(), _usurpers(self.run, self.sights)
        if not candidates and not usurpers:
            return self._stay()
        self._mark_tried()
        if self.run.order.check:
            for host in candidates[:1]:
                self._report(host, "would promote", self._why(), changed=True)
            return False
        if usurpers or self.role.holder in candidates:
            yield from self._write()  # the hosts must see a token that is ours alone
        for host in usurpers:
            yield from self._stand_down(host, "it was active without the record's leave")
        for host in candidates:
            if (yield from self._try(host)):
                return True
        if not candidates:
            return self._stay()
        raise CallFailed("; ".join(self.notes))

    def _stay(self) -> bool:
        holder = self.sights.get(self.role.holder or "")
        if not (holder and holder.active):
            peers_due = holder is not None and all(sight.reason for sight in self.sights.values())
            self._report(self.run.pool.name, "no active", "no host is fit to take the role", failed=not peers_due)
        return False

    def _candidates(self) -> list[str]:
        """The holder comes first: if it has only rebooted, or a promotion was cut off, it carries on."""
        holder = self.sights.get(self.role.holder or "")
        if holder and not holder.agent and not _is_leaving(self.run, holder):
            return []
        fit = [
            name
            for name, sight in self.sights.items()
            if sight.agent and not sight.reason
            if name == self.role.holder or (sight.entry.stage == IN and not sight.agent["drained"])
            if name not in self.run.record.former
        ]
        return sorted(fit, key=self._rank)

    def _rank(self, host: str) -> tuple[bool, ...]:
        return host != self.role.holder, self.sights[host].deaf, bool(self.sights[host].agent["notices"])

    def _try(self, host: str) -> Flow[bool]:
        failover = self._of(host)
        if host != self.role.holder:
            try:
                if failover.ready:
                    yield from failover.ready.run(host, self._about(host), failover.timeout)
            except CallFailed as error:
                self.notes.append(f"{host} is not ready: {error}")
                return False
            yield from self._pass_to(host)
        self.stood_down.discard(host)
        try:
            yield from self._grant(host)
            yield from self._step(failover.promote, host)
            yield from self._step(failover.verify, host)
        except CallFailed as error:
            self.notes.append(f"promoting {host} failed: {error}")
            yield from self._write(verified=False)
            yield from self._stand_down(host, self.notes[-1], failed=True)
            return False
        yield from self._write(verified=True)
        self.run.rows.pop((self.run.pool.name, "role"), None)
        self._report(host, "promoted", "; ".join([self._why(host), *self.notes]), changed=True)
        yield from self._warm_up(host)
        return True

    def _pass_to(self, host: str) -> Flow[None]:
        old = self.role.holder
        if old and old not in self.stood_down:
            yield from self._write(verified=False)
            yield from self._stand_down(old, self.sights[old].reason if old in self.sights else "")
        yield from self._write(holder=host, verified=False)
        if old in self.sights:
            self.run.note_silence(old, self.sights[old].silence)

    def _stand_down(self, host: str, why: str, failed: bool = False) -> Flow[None]:
        """Return only with proof that `host` is not active."""
        try:
            yield from self._demote(host)
            outcome = "demoted"
        except CallFailed as error:
            if isinstance(error, NoAnswer):
                self.sights[host].silence = str(error)
            outcome = yield from self._fence(host, str(error))
        self.stood_down.add(host)
        self._report(host, outcome, why, failed=failed, changed=True)

    def _demote(self, host: str) -> Flow[None]:
        if host not in self.sights:
            raise CallFailed("it is no longer in the pool")
        if self.sights[host].silence:
            raise CallFailed("it does not answer")
        failover = self._of(host)
        revoke = Call(host, "revoke", {"unit": failover.unit, "timeout": failover.timeout}, self._guard())
        try:
            yield from self._step(failover.demote, host, same_boot=False)
        except CallFailed as error:
            if not isinstance(error, NoAnswer):
                yield [revoke]  # no proof without the user's step, but better than leaving it active
            raise
        yield from require(revoke)

    def _fence(self, host: str, trouble: str) -> Flow[str]:
        if host in self.run.order.fenced:
            return "taken as fenced"
        failover = self._of(host)
        if failover.cloud:
            (reply,) = yield [Call(CONTROLLER, "is_stopped", {"options": failover.cloud})]
            if reply.ok and reply.value:
                return "shown stopped"
            trouble += f"; {reply.error or 'the cloud does not show it stopped'}"
        if failover.fence:
            yield from self._write()  # no host checks our token for a fence, so the coordinator does
            try:
                yield from failover.fence.run(CONTROLLER, self._about(host), failover.timeout)
                self.sights[host].silence = "it has been fenced"
                return "fenced"
            except CallFailed as error:
                trouble += f"; fencing failed: {error}"
        advice = f"once you know that it is off, run again with hostgrace_drain_fenced={host}"
        raise CallFailed(f"{host} may still be active ({trouble}); {advice}")

    def _grant(self, host: str) -> Flow[None]:
        failover = self._of(host)
        args = {"boot": self.sights[host].boot, "unit": failover.unit, "timeout": failover.timeout}
        yield from require(Call(host, "grant", args, self._guard()))

    def _warm_up(self, host: str) -> Flow[None]:
        """Let the balancers see the new active, so that it counts as capacity."""
        sight, until = self.sights[host], self.run.clock.now + WARM_UP
        down = {key for key, standing in sight.standings.items() if standing.state == OPEN and not standing.up}
        seats = [seat for seat in self.run.pool.members[host].seats if seat.key in down]
        yield from side_by_side(seat.comes_up(self.run.clock, until) for seat in seats)

    def _step(self, step: Step | None, host: str, same_boot: bool = True) -> Flow[None]:
        if step:
            boot = self.sights[host].boot if same_boot else None
            yield from step.run(host, self._about(host), self._of(host).timeout, self._guard(), boot)

    def _about(self, host: str) -> dict[str, str]:
        return {"host": host, "active": self.old or ""}

    def _write(self, **changes: object) -> Flow[None]:
        yield from self.run.change_role(self.role.token, **changes)
        self.role = self.run.record.role

    def _guard(self) -> Guard:
        return Guard(self.run.role_subject, self.role.token)

    def _of(self, host: str) -> Failover:
        member = self.run.pool.members.get(host)
        return (member and member.failover) or Failover()

    def _why(self, host: str = "") -> str:
        if self.old is None:
            return "no host was active"
        return "the record gives it the role" if self.old == host else f"takes over from {self.old}"

    def _report(self, host: str, outcome: str, why: str, **flags: bool) -> None:
        topic = "role" if flags.get("changed") or host == self.run.pool.name else "failover"
        self.run.report(host, outcome, why, topic=topic, **flags)
