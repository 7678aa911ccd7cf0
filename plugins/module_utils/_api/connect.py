"""From the options that all API modules share, and each cloud's environment variables, to a Cloud."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from .._core import schema
from .._core.durations import parse_duration
from .._core.errors import ConfigError
from . import credentials
from .gce import Gce
from .model import Cloud, Json
from .transport import Deadline
from .yandex import Yandex

DEFAULT_TIMEOUT = 300
CLOUDS: dict[str, Callable[[Json, Deadline], Cloud]] = {"gce": Gce, "yandex": Yandex}
SPELLINGS = {"gcp": "gce", "google": "gce", "yc": "yandex", "yandex_cloud": "yandex"}
CREDENTIALS = ("auth_kind", "access_token", "service_account_file", "service_account_contents")
ENVIRONMENT = {
    "gce": {
        "GCP_PROJECT": "project",
        "GOOGLE_CLOUD_PROJECT": "project",
        "GCP_AUTH_KIND": "auth_kind",
        "GCP_ACCESS_TOKEN": "access_token",
        "GCP_SERVICE_ACCOUNT_FILE": "service_account_file",
        "GCP_SERVICE_ACCOUNT_CONTENTS": "service_account_contents",
        "GCP_SERVICE_ACCOUNT_EMAIL": "service_account_email",
        "GCP_SCOPES": "scopes",
    },
    "yandex": {
        "YC_FOLDER_ID": "project",
        "YC_TOKEN": "access_token",
        "YC_SERVICE_ACCOUNT_KEY_FILE": "service_account_file",
    },
}


def name(value: Any) -> str:
    """Read the name or id of a resource. What passes is safe in a URL's path and in a filter."""
    return schema.matching(r"[A-Za-z0-9][-_A-Za-z0-9]{0,62}", "a name or id in the cloud")(value).lower()


def _project(value: Any) -> str:
    return schema.matching(r"[A-Za-z0-9][-.:A-Za-z0-9]{0,127}", "a project or folder id")(value).lower()


def _zone(value: Any) -> str:
    return name(schema.text(value).rsplit("/", 1)[-1])  # metadata gives projects/N/zones/ZONE


def _endpoint(value: Any) -> str:
    url = schema.url(value)
    if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
        raise ConfigError("expected an address like https://host:port, with no user, query or fragment")
    return url.rstrip("/")


def _timeout(value: Any) -> float:
    if (seconds := parse_duration(value)) < 1:
        raise ConfigError("must be at least 1s")
    return seconds


READERS: dict[str, schema.Reader[Any]] = {
    "provider": schema.choice(CLOUDS, SPELLINGS),
    "project": _project,
    "zone": _zone,
    "api_endpoint": _endpoint,
    "timeout": _timeout,
    "auth_kind": schema.choice(credentials.AUTH_KINDS),
    "access_token": credentials.access_token,
    "service_account_file": credentials.key_source,
    "service_account_contents": credentials.key_source,
    "service_account_email": schema.text,
    "scopes": schema.words(schema.text),
}


def read_options(params: Mapping[str, Any], readers: Mapping[str, schema.Reader[Any]], *required: str) -> Json:
    """Read the options that `readers` knows, and pass over the others."""
    return schema.fields({key: params.get(key) for key in readers}, readers, required)


def connect(params: Mapping[str, Any]) -> Cloud:
    """Check the shared options, of which empty ones count as left out. Nothing is sent yet."""
    options = read_options({key: value for key, value in params.items() if value != ""}, READERS, "provider")
    options = {**_from_environment(options), **options}
    return CLOUDS[options["provider"]](options, Deadline(options.get("timeout", DEFAULT_TIMEOUT)))


def _from_environment(options: Json) -> Json:
    """Return defaults for `options`. Credentials given as options shut out those of the environment."""
    ignored = {*options, *(CREDENTIALS if options.keys() & set(CREDENTIALS[1:]) else ())}
    found: Json = {}
    for variable, option in ENVIRONMENT[options["provider"]].items():
        if option not in ignored and os.environ.get(variable):
            with schema.within(variable):
                found.setdefault(option, READERS[option](os.environ[variable]))
    return found
