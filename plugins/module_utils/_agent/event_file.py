"""The file that HOSTGRACE_EVENT_FILE names."""

from __future__ import annotations

import json
from contextlib import suppress

from .._core import tracking
from .._core.files import write_file
from .._core.paths import Paths
from .._core.situation import Situation
from .._core.state import Event

VERSION = 1


def write_event_file(paths: Paths, situation: Situation, event: Event, deadline_known: bool) -> None:
    """Hooks start whether or not this works."""
    host = situation.config.host
    facts = {
        "version": VERSION,
        "id": event.id,
        "kind": event.kind,
        "kinds": event.kinds,
        "drill": event.drill,
        "provider": host.provider,
        "detail": event.detail,
        "began": event.began,
        "deadline": None if event.ended else situation.deadline(event).promised,
        "deadline_known": deadline_known and not event.ended,
        "notices": [tracking.summarise(item, host, situation.now) for item in situation.state.tracked],
    }
    with suppress(OSError):
        write_file(paths.event, json.dumps(facts).encode(), 0o644)
