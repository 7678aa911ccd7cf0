"""Find out what is true of a pool: the record first, then the hosts and the balancers."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

from .balancers import OPEN
from .calls import Call, CallFailed, Flow, Reply
from .record import IN, OUT
from .run import Run
from .sight import Sight

UNDATED = 60.0  # the notice that we reckon with where its time isn't known
SHORT_NOTICE = 120.0


class Circle(IntEnum):
    """How much a member matters to a run. Asking one takes time, and much of it if the host is off."""

    CONCERNED = 1
    RIVAL = 2  # its balancers show how it stands, but not whether it has an earlier deadline
    OUT = 3
    BYSTANDER = 4  # a limit leaves it out, so its balancers speak for it


def survey(run: Run) -> Flow[dict[str, Sight]]:
    """While an event waits, ask no more hosts than its notice leaves time for."""
    yield from run.read_record()
    circles = {name: _circle(run, name) for name in run.pool.members}
    sights = yield from _look(run, circles, Circle.CONCERNED if run.hurry else Circle.OUT)
    if run.hurry and Circle.RIVAL in circles.values():
        soon = run.clock.now + SHORT_NOTICE
        patient = [sight for sight in sights.values() if min(sight.deadline, sight.hooks_by) > soon]
        if len(patient) == len(sights):
            return (yield from _look(run, circles, Circle.RIVAL))
        for sight in patient:
            sight.put_off |= bool(sight.reason)
    return sights


def _circle(run: Run, name: str) -> Circle:
    order, pool, stage = run.order, run.pool, run.record.entry(name).stage
    if pool.together or name in order.hints or name in order.named or name == run.record.role.holder:
        return Circle.CONCERNED
    if pool.has_role and run.record.role.holder is None:  # any of them may be active
        return Circle.CONCERNED
    if stage == OUT:
        return Circle.OUT
    if stage != IN or pool.has_role or not any(seat.judges_health for seat in pool.members[name].seats):
        return Circle.CONCERNED
    return Circle.RIVAL if name in order.targets else Circle.BYSTANDER


def _look(run: Run, circles: dict[str, Circle], reach: Circle) -> Flow[dict[str, Sight]]:
    sights = {
        name: Sight(name, run.record.entry(name), put_off=reach < circle <= Circle.OUT)
        for name, circle in circles.items()
    }
    asked = [name for name, circle in circles.items() if circle <= reach]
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
    return down or sight.name in run.order.hints | run.suspects or sight.entry.stage != IN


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
