"""The status document in Prometheus's text format, for node_exporter's textfile collector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Optional

from .._core.notices import KINDS
from .._core.state import DRILL, REQUEST

Document = Mapping[str, Any]

# A name that ends in _total is a counter, and any other a gauge.
HELP = {
    "info": "The host's cloud and drain pool.",
    "drained": "Whether the host is out of service.",
    "problems": "How many problems the status command reports.",
    "metadata_blind_seconds": "For how long reads of the metadata service have failed.",
    "metadata_last_success_timestamp_seconds": "When the metadata service last gave a good answer.",
    "notices": "Live notices. One that is not yet due counts as advisory.",
    "notice_timestamp_seconds": "The time of the earliest live notice, by what it is once due.",
    "event_in_progress": "Whether an event is under way.",
    "event_held": "Whether the hooks wait for the drain playbook.",
    "event_remaining_seconds": "Time left in the event under way, where its deadline is known.",
    "events_total": "Events that this host has seen.",
    "last_event_timestamp_seconds": "When the latest event began.",
    "shutdown_hooks_budget_seconds": "How long hooks may run at power-off.",
    "hook_too_slow": "Hooks that need more time than a kind of event gives.",
    "hook_success": "Whether a hook succeeded in the latest event in which hooks ended.",
    "hook_duration_seconds": "How long it ran then.",
    "undo_failed_attempts": "Failed attempts of each undo that is still pending.",
}


class Sample(NamedTuple):
    name: str
    value: Optional[float]  # None leaves the sample out
    labels: Mapping[str, str] = {}


def metrics_text(status: Document) -> str:
    samples = [*_host(status), *_notices(status), *_events(status), *_hooks(status)]
    lines = []
    for name, meaning in HELP.items():
        # node_exporter rejects a repeated series, so of a hook that ran twice only the last run stays.
        series = {_labels(s.labels): float(s.value) for s in samples if s.name == name and s.value is not None}
        if series:
            kind = "counter" if name.endswith("_total") else "gauge"
            lines += [f"# HELP hostgrace_{name} {meaning}", f"# TYPE hostgrace_{name} {kind}"]
            lines += [f"hostgrace_{name}{labels} {round(value, 3):.15g}" for labels, value in series.items()]
    return "\n".join(lines) + "\n"


def _host(status: Document) -> Iterator[Sample]:
    yield Sample("info", 1, {"provider": status["provider"] or "", "pool": status["pool"] or ""})
    yield Sample("drained", status["drained"])
    yield Sample("problems", len(status["problems"]))
    yield Sample("metadata_blind_seconds", status["watcher"]["blind_for"])
    yield Sample("metadata_last_success_timestamp_seconds", status["watcher"]["last_good_read"])
    if status["shutdown_unit"]:
        yield Sample("shutdown_hooks_budget_seconds", status["budget"]["hooks_until"])


def _notices(status: Document) -> Iterator[Sample]:
    """Count the cloud's notices only: an operator's drain or a drill should page nobody."""
    live = [n for n in status["notices"] if not n["over"] and n["source"] not in (REQUEST, DRILL)]
    for kind in KINDS:
        times = [notice["time"] for notice in live if notice["becomes"] == kind and notice["time"] is not None]
        yield Sample("notices", sum(notice["kind"] == kind for notice in live), {"kind": kind})
        yield Sample("notice_timestamp_seconds", min(times, default=None), {"kind": kind})


def _events(status: Document) -> Iterator[Sample]:
    event = status["event"]
    yield Sample("event_in_progress", bool(event))
    yield Sample("event_held", bool(event and event["held"]))
    if event and event["deadline_known"]:
        yield Sample("event_remaining_seconds", event["seconds_left"])
    if latest := event or status["last_event"]:
        yield Sample("last_event_timestamp_seconds", latest["began"])
    # Every counter is there from the start, as increase() does not see a series appear.
    for kind, count in {**dict.fromkeys((*KINDS, "host_failure", "drain", "drill"), 0), **status["totals"]}.items():
        yield Sample("events_total", count, {"kind": kind})


def _hooks(status: Document) -> Iterator[Sample]:
    for fit in status["fit"]:
        for name in fit["too_slow"]:
            yield Sample("hook_too_slow", 1, {"hook": name, "kind": fit["kind"]})
    for undo in status["undos"]:
        yield Sample("undo_failed_attempts", undo["attempts"] if undo["error"] else 0, {"hook": undo["hook"]})
    for run in _ended_runs(status["event"]) or _ended_runs(status["last_event"]):
        labels = {"hook": run["hook"], "phase": run["phase"]}
        yield Sample("hook_success", run["status"] == "ok", labels)
        if run["began"] is not None and run["ended"] is not None:
            yield Sample("hook_duration_seconds", run["ended"] - run["began"], labels)


def _ended_runs(event: Document | None) -> list[Document]:
    return [run for run in event["runs"] if run["status"] != "running"] if event else []


def _labels(labels: Mapping[str, str]) -> str:
    pairs = ",".join(f'{name}="{_escaped(value)}"' for name, value in labels.items())
    return f"{{{pairs}}}" if pairs else ""


def _escaped(value: str) -> str:
    return value.encode(errors="replace").decode().replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
