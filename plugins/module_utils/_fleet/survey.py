"""Find out what is true of a pool: the record first, then the hosts and the balancers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from .balancers import OPEN, Standing
from .calls import Call, CallFailed, Flow, Reply
from .record import IN, OUT, Entry
from .run import Run

UNDATED = 60.0  # the notice that we reckon with where its time isn't known


@dataclass
class Sight:
    """One member, as this run last saw it."""

    name: str
    entry: Entry
    asked: bool = False
    silence: str = ""  # why it gave no answer
    boot: str | None = None
    agent: dict[str, Any] = field(default_factory=dict)  # its status document; empty without one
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
    def requests(self) -> list[str]:
        return list(self.agent.get("requests", []))

    @property
    def held_event(self) -> str | None:
        event = self.agent.get("event")
        return event["id"] if event and event["held"] else None

    @property
    def available(self) -> bool:
        """Whether it can be counted on to carry the pool's work."""
        if self.silence or self.faults or self.agent.get("drained"):
            return False
        return all(standing.serving for standing in self.standings.values())

    @property
    def costly(self) -> bool:
        """Whether taking it out would take any capacity away."""
        if self.agent.get("drained"):
            return False
        if self.standings or self.faults:
            return bool(self.faults) or any(standing.serving for standing in self.standings.values())
        return self.answers


def survey(run: Run) -> Flow[dict[str, Sight]]:
    yield from run.read_record()
    sights = {name: Sight(name, run.record.entry(name)) for name in run.pool.members}
    asked = [name for name in sights if _worth_asking(run, name)]
    calls = [Call(name, "read_status") for name in asked if name not in run.silent]
    looks = {repr(look): look for member in run.pool.members.values() for seat in member.seats if (look := seat.look())}
    began = run.clock.now
    replies = dict(zip([*(call.host for call in calls), *looks], (yield [*calls, *looks.values()])))
    for name in asked:
        _note_status(run, sights[name], replies.get(name))
    for sight in sights.values():
        _note_standings(run, sight, replies)
        _note_cause(run, sight, began)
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


def _note_status(run: Run, sight: Sight, reply: Reply | None) -> None:
    sight.asked = True
    if reply and reply.ok:
        sight.boot, sight.agent = reply.value["boot"], reply.value["agent"] or {}
    else:
        sight.silence = run.silent.setdefault(sight.name, reply.error if reply else "")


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
    return down or sight.name == run.order.hint or sight.entry.stage != IN


def _share_causes(run: Run, sights: list[Sight]) -> None:
    causes = [sight for sight in sights if sight.cause] if run.pool.together else []
    for sight in sights:
        sight.reason = sight.cause
        if causes:
            sight.reason = sight.cause or f"together with {causes[0].name}"
            sight.hooks_by = min(other.hooks_by for other in causes)
