"""Take the hosts that are due out of their balancers, as far as capacity allows, and release their hooks."""

from __future__ import annotations

from collections.abc import Collection

from .balancers import OPEN
from .calls import Call, CallFailed, Flow, Guard, Stale, attempt, side_by_side, wait_for
from .record import DRAINING, OUT, WAITING, Wish
from .run import Run
from .sight import Sight

MARGIN = 3.0  # for the calls between the last connection and the hooks


def drain_due(run: Run, sights: dict[str, Sight], pinned: Collection[str]) -> Flow[None]:
    """`pinned` hosts hold a role that could not be moved."""
    due = sorted((sight for sight in sights.values() if _has_work(run, sight)), key=lambda sight: sight.deadline)
    unseen = {sight.name: "; ".join(sight.faults.values()) for sight in due if sight.faults and not sight.standings}
    for name, faults in unseen.items():  # it is not told to wait, so it can still go ahead alone
        run.report(name, "not drained", faults, failed=True)
    wishes = [_wish(run, sight, sight.name in pinned) for sight in due if sight.name not in unseen]
    granted = yield from run.claim(wishes, [name for name, sight in sights.items() if sight.available])
    waiting = [name for name in granted if run.record.entry(name).stage == WAITING]
    if waiting:  # capacity may have come back since we looked, and the run that brought it may not know of us
        run.unsettled |= any(run.record.entry(name) != sights[name].entry for name in sights if name not in granted)
    yield from side_by_side(
        _hold_back(run, sights[name], name in pinned) if name in waiting else _drain(run, sights[name], run.guard(name))
        for name in granted
    )


def _has_work(run: Run, sight: Sight) -> bool:
    if not sight.reason or sight.put_off or (sight.name, "drain") in run.tried:
        return False
    reopened = any(standing.state == OPEN for standing in sight.standings.values())  # as by a reload of HAProxy
    untold = sight.held_event or set(_requests(run, sight)) - set(sight.requests)
    return sight.entry.stage != OUT or reopened or bool(untold) or (_is_named(run, sight) and not sight.entry.named)


def _is_named(run: Run, sight: Sight) -> bool:
    return (sight.name in run.order.named or sight.entry.named) and "playbook" not in sight.requests


def _requests(run: Run, sight: Sight) -> list[str]:
    """Return the standing requests that will keep the host drained for as long as we mean it to be."""
    for_peers = run.pool.together and sight.cause != "drill"  # a drill would give way to the request
    wanted = {"playbook": _is_named(run, sight), "peer": for_peers}
    return [requester for requester, wants in wanted.items() if wants and sight.agent]


def _wish(run: Run, sight: Sight, pinned: bool) -> Wish:
    seats = run.pool.members[sight.name].seats
    before = {seat.key: OPEN for seat in seats if not seat.look()}
    before.update((key, standing.state) for key, standing in sight.standings.items())
    stage = WAITING if pinned and not sight.entry.taken else DRAINING
    costly = sight.costly and not run.pool.together
    return Wish(sight.name, sight.entry.token, stage, _is_named(run, sight), before, costly)


def _hold_back(run: Run, sight: Sight, pinned: bool) -> Flow[None]:
    obstacle = "it keeps the active role" if pinned else f"fewer than {run.pool.min_available} would be left in service"
    why = "; ".join([f"{sight.reason}, but {obstacle}", *sight.faults.values()])
    if sight.name in run.order.named:
        why += "; ask again when it can go"
    run.report(sight.name, "held back", why, failed=sight.name in run.order.named or bool(sight.faults))
    if sight.held_event and not sight.agent["event"]["waiting"] and not run.order.check:
        (reply,) = yield [Call(sight.name, "hold", {"event": sight.held_event}, run.guard(sight.name))]
        if reply.status == "failed":
            run.report(sight.name, "held back", f"{why}; it was not told to wait: {reply.error}", failed=True)


def _drain(run: Run, sight: Sight, guard: Guard) -> Flow[None]:
    run.tried.add((sight.name, "drain"))
    if run.order.check:
        run.report(sight.name, "would drain", sight.reason, changed=True)
        return
    notes = [sight.reason]
    try:
        if not (yield from _take_out(run, sight, guard)):
            notes.append("time ran out before its connections ended")
        told = bool(sight.agent) and (yield from _release(run, sight, guard))
        yield from run.advance(sight.name, guard, stage=OUT, named=_is_named(run, sight) and not told)
    except Stale:
        run.report(sight.name, "left", "a later run has taken it over", failed=sight.name in run.order.named)
        return
    except CallFailed as error:
        run.report(sight.name, "not drained", str(error), failed=True, changed=True)
        return
    run.note_silence(sight.name, sight.silence)
    if sight.agent and not told:
        notes.append("it stopped answering")
    trouble = (yield from _await_hooks(run, sight)) if told and run.order.mode == "drain" else ""
    run.report(sight.name, "drained", "; ".join(filter(None, [*notes, trouble])), failed=bool(trouble), changed=True)


def _take_out(run: Run, sight: Sight, guard: Guard) -> Flow[bool]:
    member, before = run.pool.members[sight.name], run.record.entry(sight.name).before
    until = min(run.clock.now + member.timeout, sight.hooks_by - MARGIN) if sight.answers else run.clock.now
    seats = [seat for seat in member.seats if seat.key not in sight.faults]
    idle = yield from side_by_side(seat.take_out(guard, before[seat.key], run.clock, until) for seat in seats)
    yield from side_by_side(seat.confirm_out() for seat in seats if sight.answers and before[seat.key] != OPEN)
    if sight.faults:  # traffic may still come, so its hooks stay held
        raise CallFailed("; ".join(sight.faults.values()))
    return all(idle) or not sight.answers


def _release(run: Run, sight: Sight, guard: Guard) -> Flow[bool]:
    reply = yield from attempt(Call(sight.name, "release", {"requests": _requests(run, sight)}, guard))
    if reply.status == "silent":
        sight.silence = reply.error
    elif not reply.ok:
        raise CallFailed(reply.error)
    return reply.ok


def _await_hooks(run: Run, sight: Sight) -> Flow[str]:
    """Return what went wrong with the hooks. A host that goes down meanwhile is doing what its notice said."""
    until = min(run.clock.now + run.pool.members[sight.name].timeout, sight.deadline)
    named = sight.name in run.order.named
    try:
        result = yield from wait_for(Call(sight.name, "finished_hooks"), run.clock, until)
    except CallFailed as error:
        return str(error) if named else ""
    if result is None:
        return "its hooks have not ended within hostgrace_drain_timeout" if named else ""
    return f"hooks failed: {', '.join(result['failed'])}" if result["failed"] else ""
