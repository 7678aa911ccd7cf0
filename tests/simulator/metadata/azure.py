"""Azure's instance metadata service, with Scheduled Events."""

from __future__ import annotations

import json
import uuid
from email.utils import formatdate

from .service import WEEK, MetadataService
from .wire import Reply, Request

EVENTS, NAME = "/metadata/scheduledevents", "/metadata/instance/compute/name"
RATE_LIMIT = 5  # requests a second, from all processes together
# Each kind's event type, and the seconds ahead at which it is announced.
EVENT_TYPES = {
    "terminate": ("Redeploy", 600),
    "migrate": ("Freeze", 890),
    "preempt": ("Preempt", 30),
    "advisory": ("Reboot", WEEK),
}


class Azure(MetadataService):
    provider = "azure"
    kinds = tuple(EVENT_TYPES)
    notice_path = EVENTS
    common_headers = (("Server", "Microsoft-IIS/10.0"),)

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.events: dict[str, dict] = {}  # by kind
        self.approved: list[str] = []
        self.first_answer_takes = 0.0  # until one client has waited that long
        self._incarnation, self._listed = 0, "[]"

    def amend(self, kind: str, **fields) -> None:
        """Change an announced event, for instance its `Resources`."""
        with self.changing():
            self.events[kind].update(fields)

    def begin(self, kind: str) -> None:
        self.amend(kind, EventStatus="Started", NotBefore="")

    def _announce(self, kind, starts_in):
        event_type, notice = EVENT_TYPES[kind]
        new = {
            "EventId": str(uuid.uuid4()).upper(),
            "EventType": event_type,
            "EventStatus": "Scheduled",
            "ResourceType": "VirtualMachine",
            "Resources": [self.name],
            "Description": "Host server is undergoing maintenance.",
            "EventSource": "Platform",
            "DurationInSeconds": -1,
        }
        date = self.now() + (notice if starts_in is None else starts_in)
        self.events.setdefault(kind, new)["NotBefore"] = formatdate(date, usegmt=True)

    def _clear(self, kind):
        self.events.pop(kind, None)

    def _answer(self, request: Request) -> Reply:
        recent = [other for other in self.requests[-50:] if other.at > request.at - 1 and other.status != 429]
        if len(recent) > RATE_LIMIT:
            return Reply(429)
        if request.headers["Metadata"] != "true" or "X-Forwarded-For" in request.headers:
            return Reply.json({"error": "Bad request. Required metadata header not specified"}, 400)
        if request.path == NAME:
            proper = request.query == {"api-version": "2021-02-01", "format": "text"}
            return Reply(405) if request.method != "GET" else Reply(200, self.name) if proper else Reply(400)
        if request.path != EVENTS:
            return Reply(404)
        if request.query != {"api-version": "2020-07-01"}:
            return Reply(400)
        return {"GET": self._list, "POST": self._approve}.get(request.method, lambda _: Reply(405))(request)

    def _list(self, request: Request) -> Reply:
        if self.first_answer_takes:
            self._hold(request, lambda: not self.first_answer_takes, self.first_answer_takes)
            if request.is_awaited():
                self.first_answer_takes = 0.0
        events = list(self.events.values())
        self._incarnation += json.dumps(events) != self._listed
        self._listed = json.dumps(events)
        return Reply.json({"DocumentIncarnation": self._incarnation, "Events": events})

    def _approve(self, request: Request) -> Reply:
        kinds = {event["EventId"]: kind for kind, event in self.events.items()}
        try:
            approved = [kinds[start["EventId"]] for start in json.loads(request.body)["StartRequests"]]
        except (ValueError, KeyError, TypeError):
            return Reply(400)
        for kind in approved:
            self.approved.append(self.events[kind]["EventId"])
            self.begin(kind)
        return Reply(200)
