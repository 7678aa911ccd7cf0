"""The agent's documents as text for a tired operator: the verdict first, then the facts, then what to do."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._core.durations import format_duration
from .._core.text import table, visible

Document = Mapping[str, Any]

BAR_WIDTH = 30
OUTPUT_LINES = 5  # of a hook that went wrong; --json has all that was kept
OUTPUT_WIDTH = 200

_RESULTS = {
    "failed": "FAILED",
    "timed_out": "TIMED OUT",
    "out_of_time": "OUT OF TIME",
    "skipped": "SKIPPED",
    "cut_off": "CUT OFF",
    "never_began": "NEVER BEGAN",
}


def status_text(status: Document) -> str:
    event, last = status["event"], status["last_event"]
    return _page(
        [_headline(status), *(f"  ! {problem}" for problem in status["problems"])],
        table(_facts(status)),
        _section("Notices", table(map(_notice, status["notices"]))),
        _event("Now", event) if event else [],
        _section("Still to undo", table(map(_undo, status["undos"]))),
        _event("Last", last) if last and not event else [],
        _advice(status),
    )


def history_text(history: Document) -> str:
    return _page(*(_event("Event", event) for event in history["events"])) or "No events so far."


def check_text(status: Document) -> str:
    hooks = [_hook(hook) for hook in status["hooks"]]
    heading = ["order", "hook", "phase", "events", "needs", "timeout"]
    return _page(
        [f"At power-off: {_budget(status['budget'])}."],
        _section("Hooks, in the order they run", table([heading, *hooks])) if hooks else ["There are no hooks."],
        _section("What fits", table(map(_fit, status["fit"]))) if hooks else [],
    )


def drill_text(event: Document, budget: Document, verdict: Document) -> str:
    power_off = event["power_off"]
    undos = [run for run in event["runs"] if run["phase"] == "undo"]
    runs = [run for run in event["runs"] if run["phase"] != "undo"]
    late = [run for run in runs if power_off is not None and (run["began"] or math.inf) >= power_off]
    return _page(
        [f"Drill: {event['kind']}, {_date(event['began'])}"],
        _section("At the notice", _runs([run for run in runs if run not in late], event["began"])),
        _section(f"At power-off ({_budget(budget)})", _runs(late, power_off, budget)),
        _section("Afterwards", _runs(undos, event["began"])),
        [f"Verdict: {verdict['summary']}.", *(f"  - {reason}" for reason in verdict["reasons"])],
    )


def _headline(status: Document) -> str:
    words = ["OUT OF SERVICE" if status["drained"] else "in service"]
    if event := status["event"]:
        words.append(f"{_event_name(event)} under way")
    if status["problems"]:
        words.append("NEEDS ATTENTION")
    return f"{status['host'] or 'This host'}: {', '.join(words)}"


def _facts(status: Document) -> Iterable[list[str]]:
    yield ["Cloud", (status["provider"] or "unknown") + (", preemptible" if status["preemptible"] else "")]
    if status["pool"]:
        role = ", holds the active role" if status["active"] else ", not active" if status["failover"] else ""
        yield ["Pool", status["pool"] + role]
    yield ["Watcher", _watcher(status["watcher"])]
    yield ["Power-off", _budget(status["budget"]) if status["shutdown_unit"] else "no shutdown unit, so no hooks run"]
    yield ["Hooks", ", ".join(hook["name"] for hook in status["hooks"]) or "none"]


def _watcher(watcher: Document) -> str:
    if not watcher["installed"]:
        return "not installed"
    if not watcher["running"]:
        return "NOT RUNNING"
    if watcher["blind_for"]:
        return f"running, but BLIND for {format_duration(watcher['blind_for'])}: {watcher['error']}"
    read = watcher["last_good_read"]
    return f"running, last good read {_date(read)}" if read else "running, nothing read yet"


def _budget(budget: Document) -> str:
    until, kill, cut = (format_duration(budget[key]) for key in ("hooks_until", "kill_at", "window"))
    return f"hooks until {until}, emergency hooks until {kill}, power cut at {cut}"


def _notice(notice: Document) -> list[str]:
    state = "over" if notice["over"] else "DUE" if notice["due"] else "not due"
    when = "time unknown"
    if notice["time"] is not None:
        left = notice["seconds_left"] or 0
        when = _date(notice["time"]) + (f", in {format_duration(left)}" if left > 0 else "")
    return [notice["becomes"] or notice["kind"], state, when, f"from {notice['source']}", notice["detail"]]


def _undo(undo: Document) -> list[str]:
    return [undo["hook"], f"attempt {undo['attempts']} failed: {undo['error']}" if undo["error"] else "waiting"]


def _hook(hook: Document) -> list[str]:
    limits = [format_duration(hook[key]) if hook[key] else "-" for key in ("needs", "timeout")]
    return [str(hook["order"]), hook["name"], ",".join(hook["phase"]), ",".join(hook["events"]), *limits]


def _fit(fit: Document) -> list[str]:
    available = format_duration(fit["available"]) + ("" if fit["known"] else " (assumed)")
    groups = [("TOO SLOW", fit["too_slow"]), ("fits", fit["fits"])]
    verdict = "; ".join(f"{label}: {', '.join(names)}" for label, names in groups if names)
    return [fit["kind"], available, verdict or "no hooks"]


def _event_name(event: Document) -> str:
    if event["requested"]:
        return "drain on request"
    return str(event["kind"]).replace("_", " ") + (" drill" if event["drill"] else "")


def _event(label: str, event: Document) -> list[str]:
    facts = [_event_name(event), f"began {_date(event['began'])}"]
    if event["power_off"] and not event["drill"]:
        facts.append(f"power-off at +{format_duration(event['power_off'] - event['began'])}")
    if event["ended"]:
        facts.append(f"lasted {format_duration(event['ended'] - event['began'])}")
    elif event["seconds_left"] is not None and not event["requested"]:
        facts.append(
            f"{format_duration(event['seconds_left'])} left" + ("" if event["deadline_known"] else " (a guess)")
        )
    if event["outcome"]:
        facts.append(event["outcome"])
    runs = _runs(event["runs"], event["began"]) or ["no hooks ran" if event["ended"] else "no hook has started"]
    cause = [f"cause: {event['detail']}"] if event["detail"] and not event["drill"] else []
    return _section(f"{label}: {', '.join(facts)} [{event['id']}]", [*cause, *runs])


def _runs(runs: Sequence[Document], origin: float, budget: Document | None = None) -> list[str]:
    """One line a run, timed from `origin`, and under each that went wrong the end of its output."""
    rows = [[*_run(run, origin), *([_bar(run, origin, budget)] if budget else []), _result(run)] for run in runs]
    lines = []
    for run, line in zip(runs, table(rows)):
        output = (run["output"] or "").strip().splitlines()[-OUTPUT_LINES:] if run["status"] in _RESULTS else []
        lines += [line, *(f"    > {said[:OUTPUT_WIDTH]}" for said in output)]
    return lines


def _run(run: Document, origin: float) -> list[str]:
    began, ended = run["began"], run["ended"]
    start = "-" if began is None else f"+{format_duration(began - origin)}"
    took = "" if began is None or ended is None else f"took {format_duration(ended - began)}"
    return [start, run["hook"], run["phase"], took]


def _result(run: Document) -> str:
    result = _RESULTS.get(run["status"], str(run["status"]))
    if run["status"] == "failed":  # its last words are on the lines below
        return f"{result} (exit {run['exit_code']})"
    return result + (f": {run['note']}" if run["note"] else "")


def _bar(run: Document, origin: float, budget: Document) -> str:
    """Draw the window, with # while the hook ran and | where the hooks' and the emergency hooks' time ends."""

    def column(seconds: float) -> int:
        return round(float(max(0, min(BAR_WIDTH - 1, seconds * BAR_WIDTH / budget["window"]))))

    cells = ["."] * BAR_WIDTH
    if run["began"] is not None and run["ended"] is not None and run["status"] != "skipped":
        first = column(run["began"] - origin)
        for index in range(first, max(first + 1, column(run["ended"] - origin))):
            cells[index] = "#"
    for limit in ("kill_at", "hooks_until"):
        cells.insert(column(budget[limit]), "|")
    return f"[{''.join(cells)}]"


def _advice(status: Document) -> list[str]:
    advice = []
    if (event := status["event"]) and event["held"]:
        within = event["release_within"]
        alone = "at the power button" if event["waiting"] or within is None else f"in {format_duration(within)}"
        advice.append(f"The hooks are held for the drain playbook. Without it, they start {alone}.")
    if status["requests"]:
        then = ", and `reconcile` then puts it back in its balancers" if status["pool"] else ""
        advice.append(f"Drained on request ({', '.join(status['requests'])}). `hostgrace restore` lifts that{then}.")
    if any(undo["error"] for undo in status["undos"]):
        advice.append("A failed undo is retried until it works. `hostgrace restore --skip-undo NAME` gives it up.")
    if status["watcher"]["installed"] and not status["watcher"]["running"] and status["managed"]:
        advice.append("`journalctl -u hostgrace-watcher` shows why the watcher is not running.")
    return advice


def _date(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(moment))


def _section(title: str, lines: list[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def _page(*paragraphs: list[str]) -> str:
    """Every line passes here, so nothing that a hook or a cloud said can drive the terminal or fake a line."""
    return "\n\n".join("\n".join(map(visible, lines)) for lines in paragraphs if lines)
