"""Amazon EC2, through IMDSv2."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from .._core.notices import Notice
from .link import Link, MetadataError, Response
from .provider import Provider, Scheduling
from .source import OFTEN, SELDOM, Notices, Source
from .values import document, items, moment, moment_if_readable, prose, record, word

_KEEPS_RUNNING = ("Detached", "Standby", "Warmed:Running")
_LONGEST_LIFECYCLE_HOOK = 48 * 3600.0


class Aws(Provider):
    name = "aws"
    preempt_warning = 120.0
    _token: str | None = None

    @staticmethod
    def recognises(dmi: Callable[[str], str]) -> bool:
        return dmi("sys_vendor") == "Amazon EC2" or dmi("bios_version").endswith(".amazon")  # Nitro, or Xen

    def sources(self) -> list[Source]:
        return [
            Source("spot", self._reader("spot/instance-action", spot), OFTEN),
            Source("scheduled", self._reader("events/maintenance/scheduled", scheduled), SELDOM),
            Source("lifecycle", self._reader("autoscaling/target-lifecycle-state", lifecycle), SELDOM),
            Source("rebalance", self._reader("events/recommendations/rebalance", rebalance), SELDOM, urgent=False),
        ]

    def _scheduling(self, link: Link) -> Scheduling:
        return Scheduling(preemptible=word(self._get(link, "instance-life-cycle").text()) == "spot")

    def _identity(self) -> Mapping[str, Callable[[Link], str]]:
        return {
            "zone": lambda link: word(self._get(link, "placement/availability-zone").text()),
            "instance": lambda link: word(self._get(link, "instance-id").text()),
        }

    def _reader(self, path: str, parse: Callable[[str], Notices]) -> Callable[[Link], Notices]:
        def fetch(link: Link) -> Notices:
            response = self._get(link, path)
            return () if response.status == 404 else parse(response.text())

        return fetch

    def _get(self, link: Link, path: str) -> Response:
        def get_with(token: str) -> Response:
            return link.request("GET", f"/latest/meta-data/{path}", {"X-aws-ec2-metadata-token": token})

        response = get_with(self._token or self._new_token(link))
        return get_with(self._new_token(link)) if response.status == 401 else response

    def _new_token(self, link: Link) -> str:
        token = link.request("PUT", "/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "21600"}).text()
        if not re.fullmatch(r"[!-~]{1,4096}", token):
            raise MetadataError("the session token is unusable")
        self._token = token
        return token


def spot(text: str) -> Notices:
    fields = record(document(text))
    detail, date = prose("spot interruption", word(fields.get("action"))), moment_if_readable(fields.get("time"))
    return (Notice("spot", "preempt", detail, date, longest=120.0, at_once=True),)


def scheduled(text: str) -> Notices:
    events = map(record, items(document(text or "[]")))
    return tuple(_scheduled_notice(event) for event in events if not _is_over(event))


def _is_over(event: dict[str, Any]) -> bool:
    marked = str(event.get("Description")).startswith(("[Completed]", "[Canceled]"))
    return marked or str(event.get("State")).lower() in ("completed", "canceled", "cancelled")


def _scheduled_notice(event: dict[str, Any]) -> Notice:
    """Every code stops or reboots the VM, or may: system-maintenance includes work on the power."""
    code = word(event.get("Code"))
    date, until = moment(event.get("NotBefore")), moment_if_readable(event.get("NotAfter"))
    return Notice(word(event.get("EventId") or code), "terminate", prose(code, event.get("Description")), date, until)


def lifecycle(text: str) -> Notices:
    state = word(text, "[A-Z][a-z][A-Za-z:]{2,60}")
    if state == "InService":
        return ()
    kind = "advisory" if state in _KEEPS_RUNNING else "terminate"
    return (Notice(f"lifecycle:{state}", kind, f"Auto Scaling target state {state}", longest=_LONGEST_LIFECYCLE_HOOK),)


def rebalance(text: str) -> Notices:
    issued = word(record(document(text)).get("noticeTime"), r"[\w:.+-]{1,40}")  # when it was said: no deadline
    return (Notice("rebalance", "advisory", f"rebalance recommended at {issued}"),)
