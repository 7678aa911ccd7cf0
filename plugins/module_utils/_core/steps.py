"""Ready-made hooks: keys that stand in for `run` and `undo`. `_agent/steps` carries them out."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from . import schema
from .durations import parse_duration
from .errors import ConfigError

Options = dict[str, Any]

OPTIONS_VARIABLE = "HOSTGRACE_STEP"  # not an argument, as a URL or a header may be a secret
SIGNALS = ("hup", "int", "quit", "abrt", "kill", "usr1", "usr2", "alrm", "term", "cont", "stop", "tstp", "urg", "winch")


class Step(NamedTuple):
    read: schema.Reader[Options]
    has_undo: Callable[[Options], bool]
    defaults: Mapping[str, Any] = {}  # for the hook's other keys


def expand(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of a hook, with its ready-made step, if it has one, turned into commands."""
    actions = [key for key in given if key == "run" or key in STEPS]
    if not actions:
        raise ConfigError(f"it has nothing to do; give it `run`, `script` or one of {', '.join(STEPS)}")
    if len(actions) > 1:
        raise ConfigError(f"`{actions[0]}` and `{actions[1]}` each need a hook of their own")
    rest, name = dict(given), actions[0]
    if name == "run":
        return rest
    for key, reason in (("undo", "undoes what it changed"), ("user", "runs as the agent's user")):
        if key in given:
            raise ConfigError(f"`{name}` {reason}, so it takes no `{key}`")
    step, options = STEPS[name], rest.pop(name)
    command = ["hostgrace", "step", name]
    return {
        **step.defaults,
        **rest,
        "run": [*command, "run"],
        "undo": [*command, "undo"] if step.has_undo(options) else None,
        "env": {**rest.get("env", {}), OPTIONS_VARIABLE: schema.text(json.dumps(options))},
    }


def _stop_units(value: Any) -> Options:
    return {"units": _units(value)}


def _signal(value: Any) -> Options:
    readers = {
        "send": _signal_name,
        "units": _units,
        "pid_file": schema.absolute_path,
        "wait_for_exit": schema.boolean,
        "undo_signal": _signal_name,
        **_FILE_WAIT,
    }
    options = schema.fields(value, readers, required=["send"])
    if ("units" in options) == ("pid_file" in options):
        raise ConfigError("give either 'units' or 'pid_file'")
    return options


def _signal_has_undo(options: Options) -> bool:
    return "undo_signal" in options or ("units" in options and options.get("wait_for_exit", False))


def _http(value: Any) -> Options:
    readers = {
        "url": _url,
        "method": _method,
        "headers": _headers,
        "body": _body,
        "undo_url": _url,
        "undo_method": _method,
        "undo_body": _body,
        **_FILE_WAIT,
    }
    options = schema.fields({"url": value} if isinstance(value, str) else value, readers, required=["url"])
    if options.keys() & {"undo_method", "undo_body"}:
        options.setdefault("undo_url", options["url"])
    return options


def _sync(value: Any) -> Options:
    return {"paths": [] if _is_switch(value) else schema.list_of(schema.absolute_path)(value)}


def _slurm(value: Any) -> Options:
    readers = {
        "node": schema.matching(r"\w[\w.-]{0,252}", "the name of one node"),
        "signal": _signal_name,
        "signal_to": schema.choice(("steps", "batch", "all")),
        "wait": parse_duration,
        "requeue": schema.boolean,
    }
    options = {} if _is_switch(value) else schema.fields(value, readers)
    if "signal_to" in options and "signal" not in options:
        raise ConfigError("'signal_to' needs a 'signal'")
    return options


def _keepalived(value: Any) -> Options:
    readers = {"address": _address, "track_file": schema.absolute_path, "port": _port}
    return schema.fields({"address": value} if isinstance(value, str) else value, readers, required=["address"])


def _is_switch(value: Any) -> bool:
    """Say whether `value` is a plain `true`, in place of options."""
    if not isinstance(value, (str, int)) or str(value).strip().startswith("/"):
        return False
    if not schema.boolean(value):
        raise ConfigError("to switch a hook off, take it off the list")
    return True


def _units(value: Any) -> list[str]:
    unit = schema.matching(r"[A-Za-z0-9][A-Za-z0-9:_.@\\*-]{0,254}", "the name of a systemd unit")
    if not (units := schema.words(unit)(value)):
        raise ConfigError("expected at least one unit")
    return units


def _signal_name(value: Any) -> str:
    return schema.choice(SIGNALS)(schema.text(value).lower().removeprefix("sig")).upper()


def _url(value: Any) -> str:
    if "@" in urlsplit(address := schema.url(value)).netloc:
        raise ConfigError("an address cannot hold a user name or password; use an Authorization header")
    return address


def _method(value: Any) -> str:
    return schema.choice(("get", "post", "put", "patch", "delete"))(value).upper()


def _headers(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ConfigError("expected a mapping of header names to values")
    read_name = schema.matching(r"[A-Za-z0-9_-]+", "the name of a header")
    headers = {read_name(name).title(): schema.text(item) for name, item in value.items()}
    for name, item in headers.items():
        if not re.fullmatch(r"[ -~]+", item):
            raise ConfigError(f"the value of {name} must be one line of ASCII")
    return headers


def _body(value: Any) -> str:
    try:
        return schema.text(json.dumps(value) if isinstance(value, (Mapping, list)) else value)
    except TypeError:
        raise ConfigError("expected values that JSON can hold; put dates in quotes") from None


def _address(value: Any) -> str:
    try:
        return str(ipaddress.ip_interface(schema.text(value)).ip)
    except ValueError:
        raise ConfigError(f"{value!r:.60} is not an IP address") from None


def _port(value: Any) -> int:
    if not 0 < (port := schema.integer(value)) < 65536:
        raise ConfigError(f"{port} is not a port")
    return port


_FILE_WAIT: dict[str, schema.Reader[Any]] = {"wait_for_file": schema.absolute_path, "settle": parse_duration}

# The default orders take traffic away first, then save work (50), then stop, and sync last.
STEPS = {
    "keepalived": Step(_keepalived, lambda _: True, {"order": 10}),
    "signal": Step(_signal, _signal_has_undo),
    "http": Step(_http, lambda options: "undo_url" in options),
    "slurm": Step(_slurm, lambda _: True),
    "stop_units": Step(_stop_units, lambda _: True, {"order": 70}),
    "sync": Step(_sync, lambda _: False, {"order": 90, "phase": ["notice", "shutdown"]}),
}
