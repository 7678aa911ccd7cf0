"""What a survey says of a pool's active role: who holds it, whether that can stay so, and who could take it."""

from __future__ import annotations

from .record import IN
from .run import Run
from .sight import Sight


def is_settled(run: Run, sights: dict[str, Sight]) -> bool:
    role = run.record.role
    holder = sights.get(role.holder or "")
    if holder is None or is_leaving(run, holder) or usurpers(run, sights):
        return False
    return not holder.agent or (role.verified and holder.active)


def is_leaving(run: Run, sight: Sight) -> bool:
    return bool(sight.reason) and run.order.mode != "restore"


def usurpers(run: Run, sights: dict[str, Sight]) -> list[str]:
    return [name for name, sight in sights.items() if sight.active and name != run.record.role.holder]


def candidates(run: Run, sights: dict[str, Sight]) -> list[str]:
    """The holder comes first: if it has only rebooted, or a promotion was cut off, it carries on."""
    holder = sights.get(run.record.role.holder or "")
    if holder and not holder.agent and not is_leaving(run, holder):
        return []
    fit = [
        sight
        for sight in sights.values()
        if sight.agent and not sight.reason and sight.name not in run.record.former
        if sight is holder or (sight.entry.stage == IN and not sight.agent["drained"])
    ]
    fit.sort(key=lambda sight: (sight is not holder, sight.deaf, bool(sight.agent["notices"])))
    return [sight.name for sight in fit]


def pinned_hosts(run: Run, sights: dict[str, Sight]) -> list[str]:
    """Return the hosts that still do the active role's work, as stopping them would be an outage by choice."""
    if not run.pool.has_role or run.pool.together:
        return []
    moved = run.order.check and any(row.outcome == "would promote" for row in run.rows.values())
    return [name for name, sight in sights.items() if sight.active and not sight.agent["drained"] and not moved]
