"""The verdict on a drill."""

from __future__ import annotations

from typing import Any

_REASONS = {
    "failed": "failed",
    "timed_out": "ran into its own timeout",
    "out_of_time": "is too slow: it was still running when its time ran out",
    "skipped": "is too slow: it was skipped",
    "cut_off": "was cut off",
    "never_began": "never began",
}
_TOO_SLOW = ("out_of_time", "skipped")


def judge_drill(event: dict[str, Any]) -> dict[str, Any]:
    runs, completed = event["runs"], event["outcome"] in ("restored", "")
    wrong = [run for run in runs if run["status"] in _REASONS]
    reasons = [*map(_reason, wrong), *([] if completed else [f"the drill {event['outcome']}"])]
    fits = completed and (not wrong or is_planned_fallback(event))
    if not fits:
        summary = "the hooks DO NOT FIT" if any(run["status"] in _TOO_SLOW for run in wrong) else "the drill FAILED"
    elif wrong:
        summary = "the hooks fit, with the emergency hooks standing in"
    else:
        summary = "the hooks fit" if runs else "no hook is for this kind of event"
    return {"fits": fits, "summary": summary, "reasons": list(dict.fromkeys(reasons))}


def is_planned_fallback(event: dict[str, Any]) -> bool:
    """Whether all that went wrong is that a stop with little warning left the work to the emergency hooks."""
    runs = event["runs"]
    first = next((place for place, run in enumerate(runs) if run["phase"] == "emergency"), None)
    replaced = {run["hook"] for run in runs[:first] if run["status"] == "skipped"}
    as_planned = all(run["status"] == "ok" or (run["status"] == "skipped" and run["hook"] in replaced) for run in runs)
    return event["kind"] in ("preempt", "shutdown") and first is not None and as_planned


def _reason(run: dict[str, Any]) -> str:
    subject = f"{'undo of' if run['phase'] == 'undo' else 'hook'} {run['hook']}"
    return f"{subject} {_REASONS[run['status']]}" + (f" ({run['note']})" if run["note"] else "")
