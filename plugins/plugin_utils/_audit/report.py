"""The audit's document: a record for each host, and the whole. The table and the page are views of it."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator

from .findings import KINDS, Json, finding
from .rules import Evidence, findings

VERSION = 1
VERDICTS = ("unprotected", "at_risk", "protected")  # worst first


def host_record(name: str, evidence: Evidence) -> Json:
    seen, vm = evidence.seen or {}, evidence.vm or {}
    agent = seen.get("agent") or {}
    record = {
        "host": name,
        "verdict": None,
        "provider": seen.get("provider") or vm.get("provider"),
        "zone": vm.get("zone") or seen.get("identity", {}).get("zone"),
        "pool": agent.get("pool"),
        "active": agent["active"] if agent.get("failover") else None,
        "policy": vm.get("policy") or _policy_in_metadata(seen),
        "grace_period": vm.get("effective_grace_period", seen.get("grace_period")),
        "findings": [],
        "upcoming": _upcoming(seen, vm),
    }
    return judged(record, findings(evidence))


def judged(record: Json, more: list[Json]) -> Json:
    """Return `record` with more findings, and the verdict that follows from them all."""
    found = sorted([*record["findings"], *more], key=lambda each: list(KINDS).index(each["code"]))
    severities = {each["severity"] for each in found}
    verdict = "unprotected" if "problem" in severities else "at_risk" if "warning" in severities else "protected"
    return {**record, "verdict": verdict, "findings": found}


def pool_findings(pool: str, members: list[Json | None]) -> list[Json]:
    """A member that was not audited has no record, and may be the active one."""
    if all(record and record["active"] is False for record in members):
        return [finding("no_active", f"pool {pool} has a failover, but none of its members is active")]
    return []


def fleet_report(records: Iterable[Json], now: float) -> Json:
    hosts = sorted(records, key=lambda record: (VERDICTS.index(record["verdict"]), _natural(record["host"])))
    summary = {verdict: sum(record["verdict"] == verdict for record in hosts) for verdict in VERDICTS}
    summary.update(hosts=len(hosts), with_maintenance=sum(bool(record["upcoming"]) for record in hosts))
    return {"version": VERSION, "generated": _timestamp(now), "summary": summary, "hosts": hosts}


def _natural(name: str) -> str:
    """Sort web-9 before web-10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)


def _policy_in_metadata(seen: Json) -> str | None:
    migrates = seen.get("scheduling", {}).get("live_migrates")
    return None if migrates is None else "migrate" if migrates else "terminate"


def _upcoming(seen: Json, vm: Json) -> list[Json]:
    """Soonest first. A window that both the host and the API know of is listed once."""
    windows = list(_from_host(seen))
    starts = {window["start"] for window in windows}
    windows += [window for window in _from_api(vm) if window["start"] not in starts]
    return sorted(windows, key=lambda window: (not window["due"], window["start"] or "~"))


def _from_host(seen: Json) -> Iterator[Json]:
    for notice in seen.get("notices", []):
        if not notice["over"]:
            start, end = _timestamp(notice["time"]), _timestamp(notice["until"])
            yield _window(notice["becomes"] or notice["kind"], notice["due"], start, end, notice["detail"], "metadata")


def _from_api(vm: Json) -> Iterator[Json]:
    for work in vm.get("upcoming_maintenance") or []:
        kind = "migrate" if vm["policy"] == "migrate" else "terminate"
        yield _window(kind, work["status"] == "ongoing", work["start"], work["end"], work["description"], "api")


def _window(kind: str, due: bool, start: str | None, end: str | None, detail: str, source: str) -> Json:
    return {"kind": kind, "due": due, "start": start, "end": end, "detail": detail, "source": source}


def _timestamp(moment: float | None) -> str | None:
    return None if moment is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
