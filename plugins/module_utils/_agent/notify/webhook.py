"""Webhooks: the message as JSON for programs, or as a sentence for Slack and its like."""

from __future__ import annotations

import html
import re
from typing import Any

from ..._core.durations import format_duration
from ..._core.targets import Target
from .transport import request

LATE = 60  # seconds after which people are told that the news is old

_HEADLINES = {
    "due": "{kind} is due",
    "failed": "something failed during {kind}",
    "over": "{kind} is over",
    "host_failure": "back after a host failure",
    "boot": "booted",
}


def post_json(target: Target, message: dict[str, Any]) -> str:
    reply = request(target, target["url"], message, f"Bearer {target['token']}" if "token" in target else None)
    if not reply.ok:
        raise reply.error("check 'token'" if reply.status in (401, 403) else "check 'url'")
    return "sent"


def post_sentence(target: Target, message: dict[str, Any]) -> str:
    reply = request(target, target["url"], {"text": _inert(_sentence(message)), "mrkdwn": False})
    if not reply.ok:
        raise reply.error("check 'url', and that its channel still exists")
    return "sent"


def _inert(text: str) -> str:
    """Break up mentions and links with a zero-width space. Mattermost reads Markdown whatever it is told."""
    return re.sub(r"@|:(?=//)|\](?=\()", "\\g<0>\u200b", html.escape(text, quote=False))


def _sentence(message: dict[str, Any]) -> str:
    text = f"{message['host']}: {_HEADLINES[message['stage']].format(kind=message['kind'])}"
    if message["drill"]:
        text = f"[drill] {text}"
    if message["stage"] == "due" and message["seconds_left"]:
        text += f", {format_duration(message['seconds_left'])} left"
    if message["detail"]:
        text += f" ({' '.join(message['detail'].split())[:1000]})"
    if message["age"] >= LATE:
        text += f" [{format_duration(message['age'])} ago]"
    return text
