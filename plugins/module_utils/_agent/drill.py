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


def judge_drill(event: dict[str, Any]) -> dict[str, Any]:
    reasons = [
        f"{'undo of' if run['phase'] == 'undo' else 'hook'} {run['hook']} {_REASONS[run['status']]}"
        + (f" ({run['note']})" if run["note"] else "")
        for run in event["runs"]
        if run["status"] in _REASONS
    ]
    if event["outcome"] not in ("restored", ""):
        reasons.append(f"the drill {event['outcome']}")
    return {"fits": not reasons, "reasons": list(dict.fromkeys(reasons))}
