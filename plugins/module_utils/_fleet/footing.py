"""Before the active role moves: make sure that the record knows who holds it, and that the hosts bear that out."""

from __future__ import annotations

from .baton import Baton
from .calls import CallFailed, Flow, Stale, side_by_side
from .role import usurpers


def require_sound_footing(baton: Baton) -> Flow[None]:
    """Refuse to act where the record, or the guards on the hosts, can't be relied on."""
    run = baton.run
    for name, sight in baton.sights.items():
        if sight.answers and not sight.role.get("guarded"):
            raise CallFailed(f"{name} could become active unasked; run `protect` there, with hostgrace_failover set")
    if objection := _objection_to_record(baton):
        run.unsettled = True
        yield from run.read_record()
        if run.record.role.token != baton.role.token:
            raise Stale
        raise CallFailed(f"{objection}; if this pool's record on {run.pool.coordinator} is wrong, remove it")


def _objection_to_record(baton: Baton) -> str:
    role, sights = baton.role, baton.sights
    if role.holder is None:
        return ""
    if ahead := [name for name, sight in sights.items() if sight.role.get("token", 0) > role.token]:
        return f"{ahead[0]} has obeyed a newer record, so two controllers need one hostgrace_drain_coordinator"
    holder, others = sights.get(role.holder), usurpers(baton.run, sights)
    if others and not (holder and holder.active):
        return f"{others[0]} is active, but the record gives the role to {role.holder}"
    return ""


def adopt(baton: Baton) -> Flow[None]:
    """With nothing in the record, find the host that is active already."""
    run, sights = baton.run, baton.sights
    found = usurpers(run, sights) or (yield from _verified_hosts(baton))
    if len(found) > 1:
        raise CallFailed(
            f"{' and '.join(found)} are both active; on all but one, stop it and remove /run/hostgrace/active"
        )
    unknown = [name for name, sight in sights.items() if not sight.answers and name not in run.order.fenced]
    if not found and unknown and not (len(unknown) == 1 and sights[unknown[0]].reason):
        raise CallFailed(f"no host is known to be active, but {', '.join(unknown)} may be and does not answer")
    if found or unknown:
        baton.old = (found or unknown)[0]
        yield from baton.write(holder=baton.old, verified=bool(found))
    if found and not sights[found[0]].agent.get("active") and not run.order.check:
        yield from baton.grant(found[0])
        sights[found[0]].agent["active"] = True


def _verified_hosts(baton: Baton) -> Flow[list[str]]:
    hosts = [name for name, sight in baton.sights.items() if sight.answers]
    passed = yield from side_by_side(_passes_verify(baton, host) for host in hosts)
    return [host for host, verdict in zip(hosts, passed) if verdict]


def _passes_verify(baton: Baton, host: str) -> Flow[bool]:
    failover = baton.settings(host)
    if failover.unit or not failover.verify:  # a unit has been looked at already
        return False
    try:
        yield from baton.check(failover.verify, host)
    except CallFailed:
        return False
    return True
