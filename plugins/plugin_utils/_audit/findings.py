"""Why a host is not protected, and how to fix it. Each rule looks at the evidence and yields findings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...module_utils._agent.status import BLIND_TOO_LONG
from ...module_utils._core.durations import format_duration
from ...module_utils._core.paths import SHUTDOWN_UNIT
from ...module_utils._core.state import FAILURES

Json = dict[str, Any]

LONGEST_DETAIL = 500


@dataclass
class Evidence:
    """All that could be learnt about one host. An error says why a part is missing."""

    seen: Json | None = None  # the result of maintenance_info
    vm: Json | None = None  # the API's record
    units: dict[str, dict[str, str]] = field(default_factory=dict)  # the properties of ours, as systemd shows them
    unreachable: str = ""
    error: str = ""
    api_error: str = ""


class Kind(NamedTuple):
    severity: str
    title: str
    fix: str


KINDS = {  # gravest first
    "unreachable": Kind("problem", "Unreachable", "Start the host, or mend its connection settings."),
    "not_audited": Kind("problem", "Could not be audited", "Mend what the error names, and run `audit` again."),
    "not_installed": Kind("problem", "No agent", "Run `protect`."),
    "no_policy": Kind(
        "problem", "Gets no notice", "Set `hostgrace_policy` and `hostgrace_grace_period`, and run `protect`."
    ),
    "watcher_down": Kind("problem", "Watcher is down", "Read `journalctl -u hostgrace-watcher`, then run `protect`."),
    "watcher_blind": Kind(
        "problem", "Watcher is blind", "Check `hostgrace_endpoint`, the firewall, and that the VM's metadata is on."
    ),
    "unit_off": Kind("problem", "A unit is switched off", "Run `protect`."),
    "hooks_do_not_fit": Kind(
        "problem",
        "Hooks cannot fit",
        "Make them faster, or take that kind out of their `events` and give it a quicker hook. See `hostgrace check`.",
    ),
    "grace_period_too_long": Kind(
        "problem", "Counts on more notice than it gets", "Run `protect` with `hostgrace_api`."
    ),
    "undo_failed": Kind(
        "problem", "An undo keeps failing", "Mend its cause, or give it up with `hostgrace restore --skip-undo NAME`."
    ),
    "no_coordinator": Kind(
        "problem", "No usable coordinator", "Set `hostgrace_drain_coordinator` to a working host outside the pool."
    ),
    "bad_drain_settings": Kind("problem", "The drain would refuse to run", "Mend the variable that it names."),
    "agent_problem": Kind("problem", "The agent needs attention", "Run `hostgrace status` on the host."),
    "policy_unknown": Kind(
        "warning", "May get no notice", "Set `hostgrace_api`, so that the policy can be read from the API."
    ),
    "hooks_may_not_fit": Kind(
        "warning", "Hooks may not fit", "Set `hostgrace_api` or `hostgrace_grace_period`, and run `protect`."
    ),
    "api_failed": Kind("warning", "The API could not be read", "Check `hostgrace_api` and the account's rights."),
    "no_watcher": Kind("warning", "No watcher", "Run `protect`, or the `watcher` role."),
    "no_shutdown_unit": Kind("warning", "No shutdown unit", "Run `protect`, or the `shutdown` role."),
    "no_hooks": Kind("warning", "Nothing is done on an event", "Set `hostgrace_hooks`, and run `protect`."),
    "shared_window": Kind(
        "warning", "Another script shares the shutdown window", "Move its work into a hook with `phase: shutdown`."
    ),
    "hooks_failed": Kind("warning", "Hooks went wrong last time", "Read `hostgrace history`, then run `drill`."),
    "button_only": Kind("note", "Only the power button warns", "Keep the hooks within the shutdown window."),
    "sudden_stop": Kind(
        "note", "A stop with no notice skips hooks", "Add an `emergency` hook that saves what it can in time."
    ),
    "out_of_service": Kind("note", "Out of service", "If nobody meant that, see `hostgrace status` and run `restore`."),
}

_WENT_WRONG = (*FAILURES, "cut_off", "never_began")
_SAID_BY_RULES = ("the watcher ", "the shutdown unit is not active", "the undo of ")  # of the agent's own problems

Found = Iterator[tuple[str, str]]  # a key of KINDS, and what was seen on this host


def findings(evidence: Evidence) -> list[Json]:
    found = [*_errors(evidence), *_notice(evidence), *_units(evidence.units)]
    if seen := evidence.seen:
        found += _host(seen, evidence.vm)
    return [finding(code, detail) for code, detail in dict.fromkeys(found)]


def finding(code: str, detail: str) -> Json:
    text = " ".join(detail.split())
    return {
        "code": code,
        **KINDS[code]._asdict(),
        "detail": text[:LONGEST_DETAIL] + "..." * bool(text[LONGEST_DETAIL:]),
    }


def _errors(evidence: Evidence) -> Found:
    if evidence.unreachable:
        state = f"the cloud says that it is {evidence.vm['status']}; " if evidence.vm else ""
        yield "unreachable", state + evidence.unreachable
    if evidence.error:
        yield "not_audited", evidence.error
    if evidence.api_error:
        yield "api_failed", evidence.api_error


def _notice(evidence: Evidence) -> Found:
    if vm := evidence.vm:
        if not vm["gets_notices"]:
            can_be_set = vm["provider"] == "yandex" and not vm["preemptible"]
            yield "no_policy" if can_be_set else "button_only", vm["notice_gap"]
    elif evidence.seen and evidence.seen["provider"] == "yandex":
        yield "policy_unknown", "a Yandex VM gets notices only with a policy and a grace period; metadata shows neither"


def _units(units: dict[str, dict[str, str]]) -> Found:
    for name, unit in units.items():
        if name == SHUTDOWN_UNIT and unit["ActiveState"] != "active":
            yield "unit_off", f"{name} is {unit['ActiveState']}, so a power-off runs no hook"
        elif unit["UnitFileState"] != "enabled":
            yield "unit_off", f"{name} is {unit['UnitFileState'] or 'missing'}, so it will not start at boot"


def _host(seen: Json, vm: Json | None) -> Found:
    if scripts := seen["shutdown_scripts"]:
        yield "shared_window", f"the guest agent also runs {' and '.join(scripts)} from metadata"
    if not (agent := seen["agent"]):
        yield "not_installed", "hostgrace is not installed, or its status command fails"
        return
    yield from _parts(agent, seen["metadata"]["readable"])
    yield from _grace_period(agent, vm)
    yield from _state(agent)
    preemptible = vm["preemptible"] if vm else seen["scheduling"]["preemptible"]
    sudden = bool(preemptible or (vm and not vm["gets_notices"]))
    for row in agent["fit"]:
        if row["kind"] != "preempt" or preemptible:
            yield from _fit(agent, row, sudden)


def _grace_period(agent: Json, vm: Json | None) -> Found:
    told, real = agent["grace_period"], vm and vm["effective_grace_period"]
    if told and real and told > real:
        yield (
            "grace_period_too_long",
            f"the watcher expects {format_duration(told)}, the VM gets {format_duration(real)}",
        )


def _parts(agent: Json, metadata_answers: bool) -> Found:
    watcher = agent["watcher"]
    if not watcher["installed"]:
        yield "no_watcher", "notices are not acted on, so hooks wait for the power-off"
    elif not watcher["running"]:
        yield "watcher_down", "it is installed, but not running"
    elif watcher["blind_for"] > (BLIND_TOO_LONG if metadata_answers else 0):
        yield "watcher_blind", f"no good read for {format_duration(watcher['blind_for'])}: {watcher['error']}"
    if not agent["shutdown_unit"]:
        yield "no_shutdown_unit", "a power-off that comes with no notice runs no hook"
    if not agent["hooks"] and not agent["pool"]:
        yield "no_hooks", "it has no hooks and is in no drain pool"


def _fit(agent: Json, row: Json, sudden: bool) -> Found:
    """`sudden` says that the power button is this VM's usual warning, and not a rare mishap."""
    late = {hook["name"] for hook in agent["hooks"] if hook["phase"] != ["notice"]}
    if names := [name for name in row["too_slow"] if name in late]:
        window = format_duration(agent["budget"]["window"])
        yield "hooks_do_not_fit", f"a shutdown window of {window} is too short for {', '.join(names)}"
    if names := [name for name in row["too_slow"] if name not in late]:
        detail = f"{row['kind']} leaves {format_duration(row['available'])}, too little for {', '.join(names)}"
        if not row["known"]:
            yield "hooks_may_not_fit", f"as far as the host knows, {detail}"
        elif row["kind"] != "shutdown" or sudden:
            yield "hooks_do_not_fit", detail
        elif not any("emergency" in hook["phase"] and "shutdown" in hook["events"] for hook in agent["hooks"]):
            yield "sudden_stop", detail


def _state(agent: Json) -> Found:
    for undo in agent["undos"]:
        if undo["error"]:
            yield "undo_failed", f"{undo['hook']}, attempt {undo['attempts']}: {undo['error']}"
    runs = (agent["last_event"] or {}).get("runs", [])
    if bad := [run for run in runs if run["status"] in _WENT_WRONG and run["phase"] != "undo"]:
        yield "hooks_failed", ", ".join(f"{run['hook']} {run['status'].replace('_', ' ')}" for run in bad)
    if agent["drained"]:
        cause = f"on request ({', '.join(agent['requests'])})" if agent["requests"] else "for an event"
        yield "out_of_service", f"drained {cause}"
    yield from (("agent_problem", problem) for problem in agent["problems"] if not problem.startswith(_SAID_BY_RULES))
