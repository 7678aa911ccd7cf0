"""Microsoft Azure, through Scheduled Events."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from .._core.notices import Notice, Reading
from .link import Link
from .provider import Provider
from .source import LONGEST_BACKOFF, LONGEST_BLIND, Notices, Source
from .values import document, items, moment_if_readable, prose, record, word

_EVENTS = "/metadata/scheduledevents?api-version=2020-07-01"
_NAME = "/metadata/instance/compute/name?api-version=2021-02-01&format=text"
_HEADERS = {"Metadata": "true"}
_KINDS = {"freeze": "migrate", "preempt": "preempt"}  # Reboot, Redeploy, Terminate and any new type stop the VM
_FIRST_ANSWER = 150.0  # the request that switches the feature on can take two minutes
_LONGEST_NOTICE = 900.0


class Azure(Provider):
    name = "azure"
    preempt_warning = 30.0
    stops_by_button = False  # it asks through Hyper-V's shutdown service, which runs `poweroff` in the guest
    _vm_name: str | None = None
    _switched_on = False

    @staticmethod
    def recognises(dmi: Callable[[str], str]) -> bool:
        return dmi("chassis_asset_tag") == "7783-7084-3265-9085-8269-3286-77"

    def sources(self) -> list[Source]:
        return [Source("scheduled-events", self._notices)]

    def watch(self, emit: Callable[[Reading], None]) -> threading.Event:
        stop = super().watch(emit)
        threading.Thread(target=self._switch_on, args=(stop,), daemon=True).start()
        return stop

    def approve(self, notice_id: str) -> bool:
        return self._ask({"": lambda link: self._approve(link, notice_id)}, LONGEST_BLIND).get("", False)

    def _identity(self) -> Mapping[str, Callable[[Link], str]]:
        return {"instance": self._name}

    def _switch_on(self, stop: threading.Event) -> None:
        """Wait out a slow first answer on the side, so that the polls need not be as patient with silence."""
        time.sleep(LONGEST_BACKOFF)
        while not (self._switched_on or stop.is_set()):
            with closing(Link(self._address, _FIRST_ANSWER)) as link:
                self.sources()[0].read(link)
            time.sleep(LONGEST_BACKOFF)

    def _name(self, link: Link) -> str:
        """Return the name that events use, which in a scale set is not the host name."""
        if self._vm_name is None:
            self._vm_name = word(link.request("GET", _NAME, _HEADERS).text(), r"(?u:[\w.-]{1,200})")
        return self._vm_name

    def _own_events(self, link: Link) -> list[dict[str, Any]]:
        events = items(record(document(link.request("GET", _EVENTS, _HEADERS).text())).get("Events"))
        self._switched_on = True
        return [event for event in map(record, events) if self._name(link).lower() in _resources(event)]

    def _notices(self, link: Link) -> Notices:
        return tuple(map(notice, self._own_events(link)))

    def _approve(self, link: Link, event_id: str) -> bool:
        """Approval starts the event for every VM that it names, so look again at who they are."""
        if not any(
            event.get("EventId") == event_id and len(_resources(event)) == 1 for event in self._own_events(link)
        ):
            return False
        body = json.dumps({"StartRequests": [{"EventId": event_id}]}).encode()
        return link.request("POST", _EVENTS, {**_HEADERS, "Content-Type": "application/json"}, body).status == 200


def _resources(event: dict[str, Any]) -> set[str]:
    return {str(name).lower() for name in items(event.get("Resources"))}


def notice(event: dict[str, Any]) -> Notice:
    sort = word(event.get("EventType"))
    kind = _KINDS.get(sort.lower(), "terminate")
    return Notice(
        word(event.get("EventId")),
        kind,
        prose(sort, event.get("Description")),
        date=moment_if_readable(event.get("NotBefore")),
        longest=_LONGEST_NOTICE,
        at_once=kind == "preempt" or str(event.get("EventStatus")).lower() == "started",
    )
