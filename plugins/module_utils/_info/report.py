"""The work of `maintenance_info`: one report from the metadata service and, where installed, the agent."""

from __future__ import annotations

import os
import time
from dataclasses import asdict, replace
from typing import Any

from .._core import schema
from .._core.config import Config, Host
from .._core.durations import parse_duration
from .._core.errors import HostgraceError
from .._core.hooks import read_kind
from .._core.notices import KINDS, Reading
from .._core.paths import Paths
from .._core.tracking import describe
from .._metadata.provider import Provider, Scheduling
from .._metadata.providers import connect, read_provider
from .installed import ask_agent, installed_config
from .obstacles import obstacles
from .survey import survey

Entry = dict[str, Any]

LEAST_TIMEOUT = 1.0

_READERS: dict[str, schema.Reader[Any]] = {
    "provider": read_provider,
    "endpoint": schema.text,
    "prefix": schema.absolute_path,
    "grace_period": parse_duration,
    "lead_time": parse_duration,
    "timeout": lambda value: max(LEAST_TIMEOUT, parse_duration(value)),
    "wait": parse_duration,
    "wait_for": schema.words(read_kind),
}


def report(module: Any) -> dict[str, Any]:
    options = schema.fields({name: module.params[name] for name in _READERS if module.params[name] != ""}, _READERS)
    paths = Paths(options.get("prefix", ""))
    config = _overlay(_config(module, paths), options)
    provider = connect(config.host.provider or "auto", config.host.endpoint)
    timeout = options.get("timeout", LEAST_TIMEOUT)

    def found(readings: list[Reading]) -> bool:
        notices = describe(readings, config.host, time.time())
        return any(notice["kind"] in options["wait_for"] and not notice["over"] for notice in notices)

    readings = survey(provider, timeout, options.get("wait", 0.0), found)
    agent = _ask(module, paths, "status")
    errors = {reading.source: reading.error for reading in readings if reading.notices is None}
    readable = not any(source.urgent and source.name in errors for source in provider.sources())
    if errors:
        _complain(module, provider, errors, fatal=not readable and agent is None)
    return {
        "provider": provider.name,
        "notices": _notices(readings, config.host, agent["notices"] if agent else []),
        "timed_out": bool(options.get("wait")) and not found(readings),
        "metadata": {"endpoint": provider.endpoint, "readable": readable, "errors": errors},
        **_facts(provider, config, timeout if readable else LEAST_TIMEOUT),
        "agent": agent,
        "broken_hooks": obstacles(config.hooks, paths),
        **({"history": (_ask(module, paths, "history") or {}).get("events", [])} if module.params["history"] else {}),
    }


def _config(module: Any, paths: Paths) -> Config:
    try:
        return installed_config(paths)
    except HostgraceError as error:
        module.warn(f"cannot read the agent's settings: {error}" + ("; use `become`" if os.geteuid() else ""))
        return Config()


def _ask(module: Any, paths: Paths, command: str) -> Entry | None:
    try:
        return ask_agent(module, paths, command)
    except HostgraceError as error:
        module.warn(str(error))
        return None


def _overlay(config: Config, options: dict[str, Any]) -> Config:
    """Let the task's options win over the installed settings."""
    given = {name: options[name] for name in ("provider", "endpoint", "grace_period", "lead_time") if name in options}
    if given.get("provider") == "auto":
        del given["provider"]
    return replace(config, host=replace(config.host, **given))


def _complain(module: Any, provider: Provider, errors: dict[str, str], fatal: bool) -> None:
    causes = "; ".join(f"{source}: {error}" for source, error in errors.items())
    message = f"cannot read {provider.name} metadata at {provider.endpoint} ({causes})"
    if fatal:
        raise HostgraceError(message)
    module.warn(message)


def _facts(provider: Provider, config: Config, timeout: float) -> dict[str, Any]:
    scheduling = provider.scheduling(timeout) or Scheduling(preemptible=config.host.preemptible)
    return {
        "scheduling": asdict(scheduling),
        "identity": provider.identity(timeout),
        "shutdown_scripts": provider.shutdown_scripts(timeout),
        "grace_period": config.host.grace_period,
        "budget": asdict(config.shutdown.budget(provider.shutdown_window(scheduling.preemptible))),
    }


def _notices(readings: list[Reading], timing: Host, tracked: list[Entry]) -> list[Entry]:
    """Metadata says which notices there are. The agent, which saw them begin, knows better when each is due."""
    known = {(entry["source"], entry["id"], entry["becomes"]): entry for entry in tracked}
    listed = describe(readings, timing, time.time())
    notices = [known.get((entry["source"], entry["id"], entry["becomes"]), entry) for entry in listed]
    unknown = {reading.source for reading in readings if reading.notices is None}
    notices += [entry for entry in tracked if entry["source"] in unknown]
    return sorted(notices, key=lambda entry: (entry["over"], KINDS.index(entry["kind"])))
