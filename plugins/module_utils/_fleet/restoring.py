"""Put back what a drain took out, once the host is back and healthy."""

from __future__ import annotations

from .._core.durations import format_duration
from .balancers import OPEN, HAProxySeat, Seat
from .calls import CONTROLLER, Call, CallFailed, Flow, Guard, Stale, attempt, require, side_by_side, wait_for
from .record import IN, RESTORING, WAITING, Wish
from .run import Run
from .sight import Sight

RETRY = 3.0  # the least time between tries of the user's health check
LEAST_PATIENCE = 8.0  # HAProxy's default check needs half of this to see a server up


def restore_returned(run: Run, sights: dict[str, Sight]) -> Flow[None]:
    back = [sight for sight in sights.values() if _has_work(run, sight)]
    granted = yield from run.claim([Wish(sight.name, sight.entry.token, RESTORING) for sight in back], [])
    yield from side_by_side(_restore(run, sights[name], run.guard(name)) for name in granted)


def await_hinted(run: Run, sights: dict[str, Sight]) -> Flow[bool]:
    """Return whether a silent host that reported an event answers after all.

    A host that has booted may report before it accepts logins, and it sends no further event.
    """
    hinted = run.order.hints - run.order.fenced
    silent = [sight for name, sight in sights.items() if name in hinted and sight.silence]
    return any((yield from side_by_side(_await_answer(run, sight) for sight in silent)))


def _await_answer(run: Run, sight: Sight) -> Flow[bool]:
    if (sight.name, "await") in run.tried:
        return False
    run.tried.add((sight.name, "await"))
    was_out, began = (sight.name, "drain") not in run.tried, run.clock.now
    until = began + (run.pool.members[sight.name].restore_timeout if was_out else LEAST_PATIENCE)
    while run.clock.now < until:
        yield from _back_off(run, began, until)
        if (yield from attempt(Call(sight.name, "check_guard"))).ok:
            run.note_silence(sight.name, "")
            run.tried -= {(sight.name, "drain"), ("", "role")}
            run.unsettled = True
            return True
    if was_out and sight.entry.taken:
        run.report(sight.name, "stays out", f"it does not answer {_patience(run, sight)}", failed=True)
    return False


def _has_work(run: Run, sight: Sight) -> bool:
    if not sight.answers or sight.reason or (sight.name, "restore") in run.tried:
        return False
    if run.order.mode == "restore" and not (run.is_aimed_at(sight.name) or run.pool.together):
        return False
    return sight.entry.stage != IN or bool(sight.requests) or sight.name in run.record.former


def _restore(run: Run, sight: Sight, guard: Guard) -> Flow[None]:
    run.tried.add((sight.name, "restore"))
    member, before = run.pool.members[sight.name], run.record.entry(sight.name).before
    seats = [seat for seat in member.seats if before.get(seat.key) == OPEN]
    notes = [f"{key} stays {state}, as it was before" for key, state in before.items() if state != OPEN]
    outcome = "would restore" if run.order.check else "restored"
    if sight.entry.stage == WAITING and not before:
        outcome, notes = "unchanged", ["it was held back, and need not leave any more"]
    if run.order.check:
        run.report(sight.name, outcome, "; ".join(notes), changed=outcome != "unchanged")
        return
    try:
        _require_known(before, member.seats)
        until = run.clock.now + member.restore_timeout
        yield from _undo(run, sight, guard, until)
        yield from _rejoin(run, sight, guard)
        yield from _pass_own_check(run, sight, until)
        yield from _pass_balancer_checks(run, sight, seats, guard, until)
        if not all(isinstance(seat, HAProxySeat) for seat in seats):  # only HAProxy's host can refuse a stale run
            yield from run.advance(sight.name, guard)
        yield from side_by_side(seat.put_back(guard) for seat in seats)
        yield from run.advance(sight.name, guard, stage=IN)
    except Stale:
        run.report(sight.name, "left", "a later run has taken it over")
    except CallFailed as error:
        run.report(sight.name, "stays out", str(error), failed=True)
    else:
        run.report(sight.name, outcome, "; ".join(notes), changed=outcome != "unchanged")


def _require_known(before: dict[str, str], seats: list[Seat]) -> None:
    """A balancer that was renamed would otherwise keep the host out for good, with the record saying it is in."""
    listed = {seat.key for seat in seats}
    if lost := [key for key, state in before.items() if state == OPEN and key not in listed]:
        advice = "list it again for one run, or delete it from the record"
        raise CallFailed(f"it was taken out of {lost[0]}, which hostgrace_drain_from no longer lists; {advice}")


def _undo(run: Run, sight: Sight, guard: Guard, until: float) -> Flow[None]:
    # Even with nothing to lift, this shows the host our token, so that it refuses a drain that stalled.
    yield from require(Call(sight.name, "lift", {"requests": sight.requests}, guard))
    pending = sight.requests or sight.agent.get("drained") or sight.agent.get("undos")
    if pending and not (yield from wait_for(Call(sight.name, "is_undone"), run.clock, until)):
        raise CallFailed(f"its hooks are not undone {_patience(run, sight)}; see `hostgrace status` there")


def _rejoin(run: Run, sight: Sight, guard: Guard) -> Flow[None]:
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


def _pass_own_check(run: Run, sight: Sight, until: float) -> Flow[None]:
    member, began = run.pool.members[sight.name], run.clock.now
    while member.healthy:
        try:
            yield from member.healthy.run(sight.name, {"host": sight.name}, max(member.restore_timeout, LEAST_PATIENCE))
            return
        except CallFailed as error:
            if run.clock.now >= until:
                raise CallFailed(f"it is not healthy {_patience(run, sight)}: {error}") from None
        yield from _back_off(run, began, until)


def _back_off(run: Run, began: float, until: float) -> Flow[None]:
    again = run.clock.now + max(RETRY, (run.clock.now - began) / 2)
    yield from wait_for(Call(CONTROLLER, "pause"), run.clock, min(again, until))


def _pass_balancer_checks(run: Run, sight: Sight, seats: list[Seat], guard: Guard, until: float) -> Flow[None]:
    standby = run.pool.has_role and sight.name != run.record.role.holder
    # A seat that is open again, after a reload or a run that was cut off, is not to be disturbed.
    seats = [seat for seat in seats if seat.key not in sight.standings or not sight.standings[seat.key].serving]
    yield from side_by_side(seat.start_checks(guard) for seat in seats)
    # A standby may be meant to fail the check, so it goes back either way, marked down until it passes.
    until = max(run.clock.now + LEAST_PATIENCE, 0 if standby else until)
    passed = yield from side_by_side(seat.comes_up(run.clock, until) for seat in seats)
    if not all(passed) and not standby:
        raise CallFailed(f"it fails the health check of {seats[passed.index(False)].key} {_patience(run, sight)}")


def _patience(run: Run, sight: Sight) -> str:
    return f"after {format_duration(run.pool.members[sight.name].restore_timeout)}"
