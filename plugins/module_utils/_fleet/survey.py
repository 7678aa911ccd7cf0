"""Find out what is true of a pool: the record first, then the hosts and the balancers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from .balancers import OPEN, Standing
from .calls import Call, CallFailed, Flow, Reply
from .record import IN, OUT, Entry
from .run import Run

BLIND_TOO_LONG = 10.0
UNDATED = 60.0  # the notice that we reckon with where its time isn't known


@dataclass
class Sight:
    """One member, as this run last saw it."""

    name: str
    entry: Entry
    asked: bool = False
    silence: str = ""  # why it gave no answer
    trouble: str = ""  # why it could not be asked, although it is there
    boot: str | None = None
    agent: dict[str, Any] = field(default_factory=dict)  # its status document; empty without one
    role: dict[str, Any] = field(default_factory=dict)  # what it shows of the active role
    standings: dict[str, Standing] = field(default_factory=dict)  # by seat, in the balancers that can be asked
    faults: dict[str, str] = field(default_factory=dict)  # by seat, where asking failed
    cause: str = ""  # its own reason to leave
    reason: str = ""  # that, or its peers'
    deadline: float = math.inf
    hooks_by: float = math.inf  # the last moment to release its hooks

    @property
    def answers(self) -> bool:
        return self.boot is not None

    @property
    def active(self) -> bool:
        return bool(self.agent.get("active") or self.role.get("running"))

    @property
    def deaf(self) -> bool:
        """Whether its watcher would miss a notice."""
        watcher = self.agent["watcher"]
        return not watcher["running"] or bool(watcher["blind_for"] > BLIND_TOO_LONG)

    @property
    def requests(self) -> list[str]:
        return list(self.agent.get("requests", []))

    @property
    def held_event(self) -> str | None:
        event = self.agent.get("event")
        return event["id"] if event and event["held"] else None

    @property
    def available(self) -> bool:
        """Whether it can be counted on to carry the pool's work."""
        if self.silence or self.agent.get("drained") or (not self.standings and (self.faults or self.trouble)):
            return False
        return all(standing.serving for standing in self.standings.values())

    @property
    def costly(self) -> bool:
        """Whether taking it out would take any capacity away."""
        if self.agent.get("drained"):
            return False
        if self.standings:
            return any(standing.serving for standing in self.standings.values())
        return self.answers


def survey(run: Run) -> Flow[dict[str, Sight]]:
    yield from run.read_record()
    sights = {name: Sight(name, run.record.entry(name)) for name in run.pool.members}
    asked = [name for name in sights if _worth_asking(run, name)]
    calls = [_status_call(run, name) for name in asked if not run.known_silence(name)]
    looks = {repr(look): look for member in run.pool.members.values() for seat in member.seats if (look := seat.look())}
    began = run.clock.now
    replies = dict(zip([*(call.host for call in calls), *looks], (yield [*calls, *looks.values()])))
    for name in asked:
        _note_status(run, sights[name], replies.get(name))
    for sight in sights.values():
        _note_standings(run, sight, replies)
        if not sight.trouble:
            _note_cause(run, sight, began)
    run.suspects.update(name for name, sight in sights.items() if sight.cause)
    _share_causes(run, list(sights.values()))
    return sights


def _worth_asking(run: Run, name: str) -> bool:
    order, pool, stage = run.order, run.pool, run.record.entry(name).stage
    if pool.together or name in (order.hint, run.record.role.holder) or name in order.named:
        return True
    if run.hurry and stage == OUT:
        return False
    watched = any(seat.look() for seat in pool.members[name].seats)
    return name in order.targets or stage != IN or pool.has_role or not watched


def _status_call(run: Run, name: str) -> Call:
    failover = run.pool.members[name].failover
    role = failover and {"subject": run.role_subject, "unit": failover.unit, "standby_file": failover.standby_file}
    return Call(name, "read_status", {"role": role})


def _note_status(run: Run, sight: Sight, reply: Reply | None) -> None:
    sight.asked = True
    if reply is None:
        sight.silence = run.known_silence(sight.name)
    elif reply.status == "silent":
        sight.silence = reply.error
        run.note_silence(sight.name, reply.error)
    elif reply.ok:
        sight.boot, sight.agent, sight.role = reply.value["boot"], reply.value["agent"] or {}, reply.value["role"] or {}
    else:
        sight.trouble = reply.error


def _note_standings(run: Run, sight: Sight, replies: dict[str, Reply]) -> None:
    for seat in run.pool.members[sight.name].seats:
        if (look := seat.look()) is None:
            continue
        try:
            sight.standings[seat.key] = seat.standing(replies[repr(look)].unwrap(look.host))
        except CallFailed as error:
            sight.faults[seat.key] = str(error)


def _note_cause(run: Run, sight: Sight, now: float) -> None:
    events = run.pool.members[sight.name].events
    listed = [notice for notice in sight.agent.get("notices", []) if notice["source"] != "request"]
    due = [notice for notice in listed if notice["due"] and not notice["over"] and notice["kind"] in events]
    event = sight.agent.get("event") or {}
    if due:
        sight.cause = "drill" if due[0]["source"] == "drill" else f"{due[0]['kind']} notice"
        sight.deadline = now + min(UNDATED if one["seconds_left"] is None else one["seconds_left"] for one in due)
        sight.hooks_by = now + _release_within(event, sight.deadline - now)
    elif event.get("drains") and event["ended"] is None and not sight.requests:  # advice, or a shutdown under way
        sight.cause, sight.deadline = f"{event['kind']} event", now + UNDATED
    elif "operator" in sight.requests:
        sight.cause = "drained by an operator"
    elif _is_named(run, sight):
        sight.cause = "named in hostgrace_drain_hosts"
    elif sight.silence and _is_suspect(run, sight):
        sight.cause, sight.deadline = "does not answer", now


def _release_within(event: dict[str, Any], seconds_left: float) -> float:
    if event.get("waiting") and not event["deadline_known"]:  # it has outlived a guess, which is no reason to hurry
        return UNDATED
    return seconds_left if event.get("release_within") is None else float(event["release_within"])


def _is_named(run: Run, sight: Sight) -> bool:
    standing = sight.entry.named or "playbook" in sight.requests
    if run.order.mode == "restore":
        return standing and not run.is_aimed_at(sight.name)
    return standing or sight.name in run.order.named


def _is_suspect(run: Run, sight: Sight) -> bool:
    """Silence alone may be the controller's own trouble. It counts when something else points at the host too."""
    down = any(standing.state == OPEN and not standing.up for standing in sight.standings.values())
    return down or sight.name in (run.order.hint, *run.suspects) or sight.entry.stage != IN


def _share_causes(run: Run, sights: list[Sight]) -> None:
    """In a pool drained together, a member that can't be asked keeps the others out, but takes none out."""
    peers = sights if run.pool.together else []
    leaving = [peer for peer in peers if peer.cause and (peer.answers or _is_named(run, peer))]
    missing = [peer for peer in peers if not peer.answers and peer.entry.taken]
    for sight in sights:
        causes = leaving or (missing if sight.entry.taken else [])
        sight.reason = sight.cause
        if causes and not sight.trouble:
            sight.reason = sight.cause or f"together with {causes[0].name}"
            sight.hooks_by = min(peer.hooks_by for peer in causes)
