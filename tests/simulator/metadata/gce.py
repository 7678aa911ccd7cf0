"""Compute Engine's metadata server."""

from __future__ import annotations

import time

from .service import WEEK
from .tree import EVENT_KEY, TreeService
from .wire import Reply

UPCOMING_KEY = "instance/upcoming-maintenance"
UPCOMING_SHAPES = ("camel", "snake", "labelled", "rest", "text", "old")
NOTHING_UPCOMING = {
    "503": Reply.json({"error": "no notifications have been received yet, try again later"}, 503),
    "none": Reply(200, "NONE"),
    "json_none": Reply.json("NONE"),
    "empty_object": Reply.json({}),
    "empty": Reply(200),
    "404": Reply(404, "Not Found"),
}


class Gce(TreeService):
    provider = "gce"
    kinds = ("terminate", "migrate", "preempt", "advisory")
    common_headers = (("Metadata-Flavor", "Google"), ("Server", "Metadata Server for VM"))

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.armed = False  # the exact key was read since the last event
        self.unannounced_migrations = 0
        self.upcoming_shape, self.upcoming_status, self.nothing_upcoming = "camel", "PENDING", "503"
        self._preempted = False
        self._upcoming: tuple[str, float] | None = None

    def _keys(self):
        return {
            "project/project-id": "demo-project",
            "instance/id": "4520031799277581759",
            "instance/name": self.name,
            "instance/zone": "projects/123456789012/zones/europe-west4-a",
            "instance/preempted": _flag(self._preempted),
            "instance/scheduling/on-host-maintenance": "MIGRATE" if self.live_migrates else "TERMINATE",
            "instance/scheduling/automatic-restart": _flag(not self.preemptible),
            "instance/scheduling/preemptible": _flag(self.preemptible),
        }

    def _announce(self, kind, starts_in):
        if kind == "preempt":
            self._preempted = True
        elif kind == "advisory" or starts_in is not None:
            self._upcoming = kind, self.now() + (WEEK if starts_in is None else starts_in)
        elif kind == "migrate" and not self.armed:
            self.unannounced_migrations += 1
        else:
            self.armed = False
            super()._announce(kind, None)

    def _clear(self, kind):
        super()._clear(kind)
        self._preempted &= kind != "preempt"
        if self._upcoming and self._upcoming[0] == kind:
            self._upcoming = None

    def _answer_key(self, key, request):
        if key == UPCOMING_KEY and key not in self.overrides:
            return self._upcoming_reply(request.query.get("alt") == "json")
        if key == EVENT_KEY and self._event == "NONE":  # a read during an event is not known to arm the next
            self.armed = True
        return super()._answer_key(key, request)

    def _upcoming_reply(self, as_json: bool) -> Reply:
        if not self._upcoming:
            return NOTHING_UPCOMING[self.nothing_upcoming]
        shape, status = self.upcoming_shape if as_json else "text", self.upcoming_status
        zone = "Z" if shape in ("camel", "rest") else "+00:00"
        start, latest, end = (_time(self._upcoming[1] + offset) + zone for offset in (0, -5, 4 * 3600))
        snake = {"can_reschedule": "true", "maintenance_status": status, "type": "SCHEDULED"}
        snake |= {"latest_window_start_time": latest, "window_end_time": end, "window_start_time": start}
        camel = {"latestWindowStartTime": latest, "windowEndTime": end, "windowStartTime": start}
        camel |= {"maintenanceStatus": status}
        return {
            "camel": Reply.json({"maintenanceType": "SCHEDULED", "canReschedule": "true", **camel}),
            "rest": Reply.json({"type": "SCHEDULED", "canReschedule": True, "maintenanceReasons": ["X"], **camel}),
            "snake": Reply.json({**snake, "maintenance_reasons": ["PLANNED_UPDATE"]}),
            "labelled": Reply(200, f"Upcoming maintenance: {Reply.json(snake).body}"),
            "text": Reply(200, "".join(f"{name} {value}\n" for name, value in snake.items())),
            "old": Reply.json({"type": "SCHEDULED", "startTimeWindow": {"earliest": start, "latest": end}}),
        }[shape]


def _flag(value: bool) -> str:
    return "TRUE" if value else "FALSE"


def _time(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))
