"""Whom a host tells about its events: the entries of `hostgrace_notify`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from . import schema
from .durations import parse_duration
from .errors import ConfigError
from .hooks import read_kind, read_name

Target = dict[str, Any]

TYPES = ("webhook", "slack", "awx", "awx_callback")
STAGES = ("due", "failed", "over", "host_failure", "boot")
MAX_TARGETS = 32
LONGEST_TIMEOUT = 600
HIDDEN = "********"


def read_targets(raw: Any) -> list[Target]:
    """Return plain JSON data, which reads back the same."""
    items = schema.list_of(lambda item: item)(raw)
    if len(items) > MAX_TARGETS:
        raise ConfigError(f"{len(items)} targets are more than the limit of {MAX_TARGETS}")
    targets = []
    for number, item in enumerate(items, 1):
        with schema.within(f"target {number}"):
            targets.append(_target(item))
    return targets


def redacted(targets: list[Target]) -> list[Target]:
    """Return the targets as they may be shown. The path of an address counts as a secret, as Slack's is."""
    return [
        {**target, **{key: HIDDEN for key in _SECRETS if key in target}, "url": _without_path(target["url"])}
        for target in targets
    ]


def wants(target: Target, message: Mapping[str, Any]) -> bool:
    """Say whether a target is told of a message. People don't care to hear of every boot."""
    stage = message["stage"]
    if stage not in target.get("stages", set(STAGES) - {"boot"} if target["type"] == "slack" else STAGES):
        return False
    if stage in ("host_failure", "boot") or "events" not in target:
        return True
    return any(kind in target["events"] for kind in message["kinds"])


def label(target: Target) -> str:
    """Return what the log calls a target."""
    return str(target.get("name") or f"{target['type']} at {urlsplit(target['url']).netloc}")


def _without_path(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{HIDDEN if parts.path.strip('/') or parts.query else ''}"


def _target(raw: Any) -> Target:
    kind = schema.fields(raw, {**_COMMON, **_WEBHOOK, **_LAUNCH, **_CALLBACK}, required=["type"])["type"]
    readers, required = _KEYS[kind]
    target = schema.fields(raw, {**_COMMON, **readers}, required=["url", *required])
    if "ca_file" in target and "ca_cert" in target:
        raise ConfigError("give 'ca_file' or 'ca_cert', not both")
    if urlsplit(target["url"]).scheme == "http" and target.keys() & {"ca_file", "ca_cert", "proxy"}:
        raise ConfigError("'ca_file', 'ca_cert' and 'proxy' need a url that starts with https://")
    if kind == "awx" and target.keys() & {"token", "username", "password"} not in ({"token"}, {"username", "password"}):
        raise ConfigError("give either 'token', or 'username' and 'password'")
    if "job_template" in target and re.search(r"[?#]|/(job_templates|api/v2)(/|$)", target["url"]):
        raise ConfigError("url: give only the address of AWX, like https://awx.example.org")
    return target


def _url(value: Any) -> str:
    address = schema.url(value)
    if "@" in urlsplit(address).netloc:
        raise ConfigError("an address cannot hold a user name or password")
    return address


def _proxy(value: Any) -> str:
    return schema.matching(r"(?i)http://[^/?#]+", "an address like http://host:port")(_url(value).rstrip("/"))


def _token(value: Any) -> str:
    token = re.sub(r"(?i)^bearer +", "", schema.text(value))
    if not re.fullmatch(r"[!-~]+", token):
        raise ConfigError("expected one word in ASCII")
    return token


def _timeout(value: Any) -> float:
    if not 0 < (seconds := parse_duration(value)) <= LONGEST_TIMEOUT:
        raise ConfigError(f"expected more than 0 and at most {LONGEST_TIMEOUT} seconds")
    return seconds


def _certificates(value: Any) -> str:
    import ssl  # only hosts that use this key pay for the import

    pem = schema.text(value)
    if "PRIVATE KEY" in pem:
        raise ConfigError("this holds a private key; give only the certificate")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise ConfigError("expected the text of a PEM certificate; for a path on the host use 'ca_file'") from None
    return pem


def _variables(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ConfigError("expected a mapping of variable names to values")
    for name in value:
        schema.matching(r"(?!ansible_)[A-Za-z_][A-Za-z0-9_]*", "a variable that a job can be given")(name)
    try:
        return dict(json.loads(schema.text(json.dumps(dict(value), allow_nan=False))))
    except (TypeError, ValueError):
        raise ConfigError("expected values that JSON can hold; put dates in quotes") from None


_SECRETS = ("token", "password", "host_config_key", "extra_vars")
_ALIASES = {"aap": "awx", "tower": "awx", "callback": "awx_callback", "mattermost": "slack", "rulebook": "webhook"}

_Readers = dict[str, schema.Reader[Any]]
_COMMON: _Readers = {
    "type": schema.choice(TYPES, _ALIASES),
    "url": _url,
    "name": read_name,
    "stages": schema.words(schema.choice(STAGES)),
    "events": schema.words(read_kind),
    "timeout": _timeout,
    "ca_file": schema.absolute_path,
    "ca_cert": _certificates,
    "proxy": _proxy,
}
_WEBHOOK: _Readers = {"token": _token}
_TEMPLATE: _Readers = {
    "job_template": schema.matching(r"[^\x00-\x1f]{1,1030}", "the number of a template, or NAME++ORGANIZATION"),
    "api_path": schema.matching(r"(/[A-Za-z0-9_-]+)+/?", "a path like /api/controller/v2"),
    "extra_vars": _variables,
}
_LAUNCH: _Readers = {
    **_TEMPLATE,
    "token": _token,
    "username": schema.matching(r"[^:\x00-\x1f]+", "a user name"),
    "password": schema.text,
    "limit": schema.matching(r"[^\x00-\x1f]+", "a host pattern"),
}
_CALLBACK: _Readers = {**_TEMPLATE, "host_config_key": schema.text}
_KEYS: dict[str, tuple[_Readers, list[str]]] = {
    "webhook": (_WEBHOOK, []),
    "slack": ({}, []),
    "awx": (_LAUNCH, ["job_template"]),
    "awx_callback": (_CALLBACK, ["job_template", "host_config_key"]),
}
