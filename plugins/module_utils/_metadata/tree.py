"""The `computeMetadata/v1` protocol, which Compute Engine and Yandex Cloud share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from urllib.parse import urlencode

from .._core.notices import Notice
from .link import Link, Response
from .source import HOLD, Notices
from .values import word

MIGRATE, TERMINATE = "MIGRATE_ON_HOST_MAINTENANCE", "TERMINATE_ON_HOST_MAINTENANCE"

_WAIT_ENDED_OR_REFUSED = (304, 400, 408, 503, 504)


def get(link: Link, key: str) -> Response:
    return link.request("GET", f"/computeMetadata/v1/{key}", {"Metadata-Flavor": "Google"})


def get_when_changed(link: Link, key: str) -> Response:
    """Read a key. If the link has read it before, and got an ETag, ask the server to wait for a change."""
    if link.etag is None:
        response = get(link, key)
    else:
        query = urlencode({"wait_for_change": "true", "last_etag": link.etag, "timeout_sec": HOLD})
        response = get(link, f"{key}?{query}")
        if response.status in _WAIT_ENDED_OR_REFUSED:
            response = get(link, key)
    link.etag = response.etag or None
    return response


def last_part_of(key: str) -> Callable[[Link], str]:
    """Make a reader of a name, which may come as a path such as projects/1/zones/NAME."""
    return lambda link: word(get(link, key).text()).rpartition("/")[2]


def maintenance_event(link: Link, known: Mapping[str, Notice]) -> Notices:
    """Read the key itself: reading a directory above it would not arm Compute Engine's notice."""
    value = get_when_changed(link, "instance/maintenance-event").text()
    if value.upper() == "NONE":
        return ()
    if value.upper() in known:
        return (known[value.upper()],)
    word(value, "[A-Z][A-Z0-9_]{3,79}")  # a value that is new to us still looks like one; an error page doesn't
    return (Notice(value, "terminate", f"unknown value {value}", longest=known[TERMINATE].longest),)
