"""`drain`, `restore` and `reconcile`, from the first look to the table of what happened."""

from __future__ import annotations

from .calls import CallFailed, Clock, Flow, side_by_side
from .draining import drain_due
from .failover import settle_role
from .pools import Order, Pool
from .restoring import await_hinted, restore_returned
from .role import pinned_hosts
from .run import Row, Run
from .sight import Sight
from .survey import survey

MOST_ROUNDS = 12


def carry_out(order: Order, pools: list[Pool], clock: Clock) -> Flow[list[Row]]:
    hurry = bool(order.hints) and not order.check
    reports = yield from side_by_side(_settle(Run(order, pool, clock, hurry)) for pool in pools)
    return [row for rows in reports for row in rows]


def _settle(run: Run) -> Flow[list[Row]]:
    try:
        for _ in range(MOST_ROUNDS):
            if not (yield from _round(run)) or run.order.check:
                break
        else:
            raise CallFailed("other runs keep changing this pool; run again")
    except CallFailed as error:
        run.report(run.pool.name, "stopped", str(error), topic="pool", failed=True)
    return run.report_rows()


def _round(run: Run) -> Flow[bool]:
    """Look, and do what is called for, the most urgent first. Return whether to look again."""
    mode, tried = run.order.mode, len(run.tried)
    sights = yield from survey(run)
    for sight in sights.values():
        _describe(run, sight)
    if (yield from settle_role(run, sights)) or run.unsettled:
        return True
    run.hurry = False
    if mode != "restore":
        yield from drain_due(run, sights, pinned_hosts(run, sights))
    if mode == "reconcile" and len(run.tried) > tried and not run.order.check:
        return True  # a notice that came meanwhile goes before any wait for health
    if mode != "drain":
        yield from restore_returned(run, sights)
    put_off = [name for name, sight in sights.items() if sight.put_off]
    if run.unsettled or any(mode == "reconcile" or name in run.order.targets for name in put_off):
        return True
    if mode != "reconcile" or run.order.check:
        return False
    return len(run.tried) > tried or (yield from await_hinted(run, sights))


def _describe(run: Run, sight: Sight) -> None:
    """Say how the host stands. Whatever this run does to it later replaces that."""
    if not sight.asked or {(sight.name, "drain"), (sight.name, "restore")} & run.tried:
        return
    aimed = run.is_aimed_at(sight.name)
    if sight.trouble:
        run.report(sight.name, "cannot be asked", sight.trouble, failed=True)
    elif sight.entry.taken:
        expected = run.order.mode == "restore" and aimed and (bool(sight.silence) or sight.name in run.order.named)
        run.report(sight.name, "stays out", sight.reason or "it has not been restored yet", failed=expected)
    elif sight.silence:
        run.report(sight.name, "no answer", sight.silence, failed=aimed)
    elif not sight.agent:
        run.report(sight.name, "no agent", "it cannot tell of notices; run `protect`", failed=aimed)
    elif sight.agent["pool"] != run.pool.name:
        run.report(sight.name, "unprotected", "it does not know that it is in this pool; run `protect`", failed=aimed)
    elif sight.deaf:
        run.report(sight.name, "unprotected", "its watcher is stopped or blind; see `hostgrace status`", failed=aimed)
    else:
        idle = [f"{key} is {standing}" for key, standing in sight.standings.items() if not standing.serving]
        why = "; ".join([sight.reason or "no notice is due", *idle, *sight.faults.values()])
        run.report(sight.name, "unchanged", why, failed=bool(sight.faults))
