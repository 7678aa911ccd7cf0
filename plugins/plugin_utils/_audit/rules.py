"""Why a host is not protected. Each rule looks at the evidence and yields findings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._agent.drill import is_planned_fallback
from ...module_utils._core.durations import format_duration
from ...module_utils._core.state import EVENT_WAS_OVER, FAILURES
from ...module_utils._metadata.providers import connect
from .findings import KINDS, Json, finding

Found = Iterator[tuple[str, str]]  # a key of KINDS, and what was seen on this host


@dataclass
class Evidence:
    """All that could be learnt about one host. An error says why a part is missing."""

    seen: Json | None = None  # the result of maintenance_info
    vm: Json | None = None  # the API's record
    unreachable: str = ""
    error: str = ""
    api_error: str = ""


@dataclass(frozen=True)
class Stop:
    """How the cloud usually stops a VM."""

    preemptible: bool | None
    migrates: bool  # it is paused instead
    sudden: bool  # the power button is its only warning
    silent: bool  # and not even then does metadata say why

    @classmethod
    def of(cls, seen: Json, vm: Json | None) -> Stop:
        preemptible = vm["preemptible"] if vm else seen["scheduling"]["preemptible"]
        migrates = vm["policy"] == "migrate" if vm else seen["scheduling"]["live_migrates"]
        sudden = bool(vm and not vm["gets_notices"])
        return cls(preemptible, bool(migrates and not preemptible), sudden, sudden and seen["provider"] == "yandex")

    @property
    def kind(self) -> str:
        return "shutdown" if self.silent else "preempt" if self.preemptible else "terminate"


def findings(evidence: Evidence) -> list[Json]:
    found = [*_errors(evidence), *_notice(evidence)]
    if seen := evidence.seen:
        found += _host(seen, evidence.vm)
    codes: dict[str, str] = {}
    for code, detail in found:
        codes.setdefault(detail, code)  # one fault can show in several kinds of event
    return [finding(code, detail) for detail, code in codes.items()]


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


def _host(seen: Json, vm: Json | None) -> Found:
    if scripts := seen["shutdown_scripts"]:
        yield "shared_window", f"the guest agent also runs {' and '.join(scripts)} from metadata"
    if not (agent := seen["agent"]):
        yield "not_installed", "hostgrace is not installed, or its status command fails"
        return
    stop = Stop.of(seen, vm)
    yield from _problems(agent, seen["metadata"]["readable"])
    yield from _parts(agent, stop)
    yield from _hooks(agent, stop)
    yield from (("hook_broken", f"{name}: {why}") for name, why in seen["broken_hooks"].items())
    yield from _times(agent, vm, connect(seen["provider"]).shutdown_window(bool(stop.preemptible)))
    yield from _state(agent)


def _problems(agent: Json, metadata_answers: bool) -> Found:
    """The agent forgives a few bad reads. The audit does not, if its own have failed too."""
    codes, watcher = agent["problem_codes"], agent["watcher"]
    for code, text in zip(codes, agent["problems"]):
        yield code if code in KINDS else "agent_problem", text
    if watcher["running"] and watcher["blind_for"] and not metadata_answers and "watcher_blind" not in codes:
        yield "watcher_blind", f"metadata answers neither the watcher nor the audit: {watcher['error']}"


def _parts(agent: Json, stop: Stop) -> Found:
    has_watcher, has_unit = agent["watcher"]["installed"], agent["shutdown_unit"]
    if not has_watcher and not has_unit:
        yield "hooks_never_run", "it has neither a watcher nor a shutdown unit"
    elif stop.silent and not has_unit:
        yield "hooks_never_run", "this VM gets no notice, and has no shutdown unit"
    elif stop.silent and agent["shutdown_when"] == "announced":
        yield "hooks_never_run", "this VM gets no notice, and runs hooks only at an announced shutdown"
    elif not has_watcher:
        yield "no_watcher", "notices are not acted on, so hooks wait for the power-off"
    elif not has_unit:
        yield "no_shutdown_unit", "a power-off that comes with no notice runs no hook"


def _hooks(agent: Json, stop: Stop) -> Found:
    ordinary = [hook for hook in agent["hooks"] if hook["phase"] != ["emergency"]]
    kinds = {stop.kind, "shutdown", *(["migrate"] if stop.migrates else [])}
    if not agent["pool"] and not any(kinds.intersection(hook["events"]) for hook in ordinary):
        yield "no_hooks", f"it has no hook for a {stop.kind} event, and is in no drain pool"
    for row in agent["fit"]:
        if row["kind"] != "preempt" or stop.kind == "preempt":
            yield from _fit(agent, row, stop)


def _fit(agent: Json, row: Json, stop: Stop) -> Found:
    window = format_duration(agent["budget"]["window"])
    if names := row["over_budget"]:
        detail = f"a shutdown window of {window} is too short for {', '.join(names)}"
        is_usual = row["kind"] != "shutdown" or stop.sudden
        if not _has_fallback(agent, row):
            yield "hooks_do_not_fit" if is_usual else "sudden_stop", detail
        elif is_usual:
            yield "emergency_only", f"{row['kind']} skips {', '.join(names)}"
    if names := [name for name in row["too_slow"] if name not in row["over_budget"]]:
        detail = f"{row['kind']} leaves {format_duration(row['available'])}, too little for {', '.join(names)}"
        if _has_fallback(agent, row):
            yield "emergency_only", detail
        elif row["known"]:
            yield "hooks_do_not_fit", detail
        else:
            yield "hooks_may_not_fit", f"as far as the host knows, {detail}"


def _has_fallback(agent: Json, row: Json) -> bool:
    """Whether an emergency hook stands in, at a stop for which no setting would give more time."""
    emergency = {hook["name"] for hook in agent["hooks"] if "emergency" in hook["phase"]}
    return row["kind"] in ("preempt", "shutdown") and not emergency.isdisjoint(row["fits"])


def _times(agent: Json, vm: Json | None, real_window: float) -> Found:
    for code, what, told, real in (
        ("grace_period_too_long", "notice", agent["grace_period"], vm and vm["effective_grace_period"]),
        ("window_too_long", "window", agent["budget"]["window"], real_window),
    ):
        if told and real and told > real:
            yield code, f"the agent expects a {what} of {format_duration(told)}, the VM gets {format_duration(real)}"


def _went_wrong(run: Json) -> bool:
    """A hook that never began because its notice was withdrawn is no fault."""
    lost = run["status"] in ("cut_off", "never_began") and run["note"] != EVENT_WAS_OVER
    return run["phase"] != "undo" and (lost or run["status"] in FAILURES)


def _state(agent: Json) -> Found:
    last = agent["last_event"]
    if last and (bad := list(filter(_went_wrong, last["runs"]))) and not is_planned_fallback(last):
        yield "hooks_failed", ", ".join(f"{run['hook']} {run['status'].replace('_', ' ')}" for run in bad)
    if agent["drained"]:
        cause = f"on request ({', '.join(agent['requests'])})" if agent["requests"] else "for an event"
        yield "out_of_service", f"drained {cause}"
