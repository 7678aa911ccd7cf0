"""The documents behind `status` and `history`, made from the files alone."""

from __future__ import annotations

import os
import time
from dataclasses import asdict
from math import isfinite
from typing import Any

from .._core import hold, tracking
from .._core.config import Config
from .._core.fit import fit
from .._core.paths import Paths
from .._core.situation import Situation
from .._core.state import REQUEST, Event, State
from . import control, history, settings
from .health import STALE, read_health
from .problems import problems
from .store import load_state

VERSION = 1

Document = dict[str, Any]

_RUN_FIELDS = ("hook", "phase", "status", "began", "ended", "exit_code", "output", "note")
_HOOK_FIELDS = ("name", "events", "phase", "order", "needs", "timeout")


def status(paths: Paths, config: Config | None = None) -> Document:
    config, _, complaint = (config, b"", "") if config else settings.current(paths)
    state, damaged = load_state(paths)
    situation, host, health = _situation(state, config), config.host, read_health(paths)
    last = next(history.newest_first(paths), None)
    document = {
        "version": VERSION,
        "host": host.name,
        "provider": host.provider,
        "pool": host.drain_pool,
        "managed": config.managed,
        "drained": state.drained,
        "failover": host.failover is not None,
        "active": os.path.exists(paths.active),
        "requests": [item.notice.id for item in state.tracked if item.source == REQUEST],
        "grace_period": host.grace_period,
        "preemptible": host.preemptible,
        "shutdown_unit": config.has_shutdown_unit,
        "shutdown_when": config.shutdown.when,
        "watcher": _watcher(config, health, control.executor_pid(paths)),
        "notices": [tracking.summarise(item, host, situation.now) for item in state.tracked],
        "event": state.event and open_event(state.event, situation),
        "undos": [{"hook": undo.hook.name, "attempts": undo.attempts, "error": undo.error} for undo in state.undos],
        "last_event": last and closed_event(last),
        "totals": state.totals,
        "budget": asdict(situation.budget),
        "hooks": [{name: getattr(hook, name) for name in _HOOK_FIELDS} for hook in config.hooks],
        "fit": fit(config, situation.budget, settings.preempt_warning(config)),
    }
    faults = [("bad_config", complaint), ("bad_store", health.get("store_error"))]
    faults += [("bad_store", f"{path} is damaged") for path in damaged]
    faults += [("undelivered", f"cannot notify {trouble}") for trouble in health.get("undelivered", [])]
    found = [(code, text) for code, text in (*problems(document), *faults) if text]
    return {**document, "problems": [text for _, text in found], "problem_codes": [code for code, _ in found]}


def history_document(paths: Paths) -> Document:
    state = load_state(paths)[0]
    events = [closed_event(event) for event in history.newest_first(paths)][::-1]
    if state.event:
        events.append(open_event(state.event, _situation(state, settings.current(paths)[0])))
    return {"version": VERSION, "events": events}


def closed_event(event: Event) -> Document:
    return {
        **{
            name: getattr(event, name)
            for name in ("id", "kind", "kinds", "detail", "drill", "requested", "began", "ended")
        },
        "power_off": event.power_off,
        "outcome": event.outcome,
        "hooks_done": True,
        **dict.fromkeys(["drains", "held", "waiting", "deadline_known"], False),
        **dict.fromkeys(["seconds_left", "release_within"]),
        "runs": [{name: getattr(run, name) for name in _RUN_FIELDS} for run in event.runs],
    }


def open_event(event: Event, situation: Situation) -> Document:
    document, host = closed_event(event), situation.config.host
    document["drains"] = hold.drains(event.kinds, host)
    if event.ended is None:
        deadline, held = situation.deadline(event), hold.is_held(event, host)
        last_start = hold.last_start(situation.hooks_ahead(event), deadline)
        document.update(
            held=held,
            waiting=held and event.waiting,
            seconds_left=round(max(0.0, deadline.promised - situation.now), 1),
            deadline_known=deadline.is_known,
            release_within=round(max(0.0, last_start - situation.now), 1) if isfinite(last_start) else None,
            hooks_done=situation.hooks_done(event),
        )
    return document


def _situation(state: State, config: Config) -> Situation:
    now = state.epoch + time.monotonic() if state.epoch else time.time()
    return Situation(state, config, settings.budget_of(config), now)


def _watcher(config: Config, health: Document, pid: int | None) -> Document:
    now = time.monotonic()
    running = pid is not None and health.get("pid") == pid and bool(health.get("watching"))
    since, error, last_good = health.get("blind_since"), health.get("error", ""), health.get("last_good")
    if health and since is None and (not running or now > health["written"] + STALE):
        since, error = health["written"], "the watcher is stuck" if running else ""
    return {
        "installed": config.has_watcher,
        "running": running,
        "pid": pid if running else None,
        "archive": health.get("archive") if running else None,
        "blind_for": 0 if since is None or not config.has_watcher else round(max(0.1, now - since), 1),
        "last_good_read": last_good and time.time() - (now - last_good),
        "error": error,
    }
