"""EC2's instance metadata service, with IMDSv2 required."""

from __future__ import annotations

import secrets
import time
from email.utils import formatdate

from .service import MetadataService
from .wire import Reply, Request

TTL = "X-aws-ec2-metadata-token-ttl-seconds"
SPOT, REBALANCE = "spot/instance-action", "events/recommendations/rebalance"
SCHEDULED, LIFECYCLE = "events/maintenance/scheduled", "autoscaling/target-lifecycle-state"


class Aws(MetadataService):
    provider = "aws"
    kinds = ("terminate", "preempt", "advisory")
    notice_path = SPOT
    common_headers = (("Server", "EC2ws"),)

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.tokens: dict[str, float] = {}  # clear it to expire them
        self.events: list[dict] = []  # finished ones stay listed, as they can on EC2
        self.lifecycle_state: str | None = None  # None outside an Auto Scaling group
        self.idle_events_are_404 = False
        self._documents: dict[str, dict] = {}

    def _announce(self, kind, starts_in):
        if kind == "preempt":
            date = self.now() + (120 if starts_in is None else starts_in)
            self._documents[SPOT] = {"action": "terminate", "time": _iso(date)}
        elif kind == "advisory":
            self._documents[REBALANCE] = {"noticeTime": _iso(self.now())}
        else:
            date = self.now() + (600 if starts_in is None else starts_in)
            self._active_event().update(NotBefore=_event_date(date), NotAfter=_event_date(date + 7200))

    def _active_event(self) -> dict:
        if not self.events or self.events[-1]["State"] != "active":
            event_id = f"instance-event-{secrets.token_hex(9)[:17]}"
            event = {"Code": "system-reboot", "State": "active", "EventId": event_id, "Description": "scheduled reboot"}
            self.events = [*self.events[-3:], event]
        return self.events[-1]

    def _clear(self, kind):
        self._documents.pop({"preempt": SPOT, "advisory": REBALANCE}.get(kind), None)
        for event in self.events:
            if kind == "terminate" and event["State"] == "active":
                event.update(State="canceled", Description=f"[Canceled] {event['Description']}")

    def _answer(self, request: Request) -> Reply:
        if request.method == "PUT":
            return self._new_token(request)
        if self.tokens.get(request.headers["X-aws-ec2-metadata-token"], 0) < time.monotonic():
            return Reply(401)
        if request.method != "GET":
            return Reply(405)
        replies = {f"/latest/meta-data/{path}": reply for path, reply in self._items().items()}
        return replies.get(request.path, Reply(404, "<html><title>404 - Not Found</title></html>"))

    def _new_token(self, request: Request) -> Reply:
        if request.path != "/latest/api/token" or "X-Forwarded-For" in request.headers:
            return Reply(403)
        ttl = request.headers.get(TTL, "")
        if not ttl.isdigit() or not 1 <= int(ttl) <= 21600:
            return Reply(400)
        token = secrets.token_urlsafe(40) + "=="
        self.tokens[token] = time.monotonic() + int(ttl)
        return Reply(200, token, {TTL: ttl})

    def _items(self) -> dict[str, Reply]:
        items = {
            "instance-id": Reply(200, "i-0123456789abcdef0"),
            "instance-life-cycle": Reply(200, "spot" if self.preemptible else "on-demand"),
            "placement/availability-zone": Reply(200, "eu-west-1a"),
            **{path: Reply.json(document) for path, document in self._documents.items()},
        }
        if self.events or not self.idle_events_are_404:
            items[SCHEDULED] = Reply.json(self.events)
        if self.lifecycle_state:
            items[LIFECYCLE] = Reply(200, self.lifecycle_state)
        return items


def _iso(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def _event_date(moment: float) -> str:
    """No weekday, and the day may have one digit."""
    return formatdate(moment, usegmt=True)[5:].lstrip("0")
