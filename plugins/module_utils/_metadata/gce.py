"""Google Compute Engine."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from .._core.notices import Notice
from . import tree
from .link import Link, Response
from .provider import Provider, Scheduling
from .source import SELDOM, Notices, Source
from .values import document, flag, moment, prose, record, unexpected, word

_EVENTS = {
    tree.MIGRATE: Notice(tree.MIGRATE, "migrate", tree.MIGRATE, longest=60.0, at_once=True),
    tree.TERMINATE: Notice(tree.TERMINATE, "terminate", tree.TERMINATE, longest=3600.0),
}
_PREEMPTED = Notice("preempted", "preempt", "preempted", longest=120.0, at_once=True)
_SCRIPT_KEYS = ("shutdown-script", "shutdown-script-url")


class Gce(Provider):
    name = "gce"

    @staticmethod
    def recognises(dmi: Callable[[str], str]) -> bool:
        return dmi("product_name") in ("Google Compute Engine", "Google")

    def sources(self) -> list[Source]:
        return [
            Source("maintenance-event", lambda link: tree.maintenance_event(link, _EVENTS)),
            Source("preempted", _preempted),
            Source("upcoming-maintenance", _upcoming, SELDOM, urgent=False),
        ]

    def shutdown_window(self, preemptible: bool | None) -> float:
        return 60.0 if preemptible is False else 30.0

    def shutdown_scripts(self, timeout: float) -> list[str]:
        return self._ask({"": _shutdown_scripts}, timeout).get("", [])

    def _scheduling(self, link: Link) -> Scheduling:
        return Scheduling(
            live_migrates=_live_migrates(link),
            preemptible=_setting(link, "preemptible", flag),
            automatic_restart=_setting(link, "automatic-restart", flag),
        )

    def _identity(self) -> Mapping[str, Callable[[Link], str]]:
        keys = {"project": "project/project-id", "zone": "instance/zone", "instance": "instance/name"}
        return {name: tree.last_part_of(key) for name, key in keys.items()}


def _setting(link: Link, name: str, read: Callable[[str], bool]) -> bool | None:
    response = tree.get(link, f"instance/scheduling/{name}")
    return None if response.status == 404 else read(response.text())


def _live_migrates(link: Link) -> bool | None:
    return _setting(link, "on-host-maintenance", lambda text: word(text) == "MIGRATE")


def _shutdown_scripts(link: Link) -> list[str]:
    for level in ("instance", "project"):  # a script of the instance hides the project's
        answers = {key: tree.get(link, f"{level}/attributes/{key}") for key in _SCRIPT_KEYS}
        scripts = {key: answer.text() for key, answer in answers.items() if answer.status != 404}
        if scripts:
            return [key for key, script in scripts.items() if _does_more_than_call_us(script)]
    return []


def _does_more_than_call_us(script: str) -> bool:
    idle = r"|#.*|set -\w+|(exec )?(\S*/)?hostgrace shutdown"
    return not all(re.fullmatch(idle, " ".join(line.split())) for line in script.splitlines())


def _preempted(link: Link) -> Notices:
    response = tree.get_when_changed(link, "instance/preempted")
    return (_PREEMPTED,) if response.status != 404 and flag(response.text()) else ()


def _upcoming(link: Link) -> Notices:
    fields = upcoming_fields(tree.get(link, "instance/upcoming-maintenance?alt=json"))
    status, sort = (str(fields.get(name, "")).upper() for name in ("status", "type"))
    if not fields or status in ("COMPLETE", "COMPLETED") or sort == "NONE":
        return ()
    starts = [moment(fields.get(name)) for name in ("windowstarttime", "latestwindowstarttime", "earliest")]
    date = min((start for start in starts if start is not None), default=None)
    until = moment(fields.get("windowendtime") or fields.get("latest"))
    ongoing = status == "ONGOING"
    if ongoing:  # it can be started ahead of its window, so the date is no deadline any more
        date = None
    stops = (ongoing or date is not None) and not _live_migrates(link)
    detail = prose("upcoming maintenance", sort, status)
    kind = "terminate" if stops else "advisory"
    return (Notice("upcoming-maintenance", kind, detail, date, until, at_once=ongoing and stops),)


def upcoming_fields(response: Response) -> dict[str, Any]:
    """Bring Google's several shapes to one, with names like `windowstarttime`. Empty means nothing is planned."""
    if response.status == 404 or (response.status == 503 and "no notifications have been received" in response.body):
        return {}
    text = response.text()
    if text in ("", "NONE", '"NONE"'):
        return {}
    if "{" in text:
        raw = record(document(text[text.index("{") :]))  # a label may come first
    else:
        raw = dict(line.strip().partition(" ")[::2] for line in text.splitlines())
    raw.update(record(raw.get("startTimeWindow") or {}))
    fields = {name.replace("_", "").lower().removeprefix("maintenance"): value for name, value in raw.items()}
    if fields and not fields.keys() & {"status", "type", "windowstarttime", "earliest"}:
        raise unexpected(text)
    return fields
