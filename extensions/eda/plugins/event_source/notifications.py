# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""ansible-rulebook's own webhook, with a token required and the events cut down to what is safe."""

from __future__ import annotations

import asyncio
import logging
import re
from typing import Any, cast

from ansible_rulebook.event_source import webhook

DOCUMENTATION = r"""
short_description: Receive the webhook of hostgrace agents
description:
  - Listens for the messages of C(hostgrace_notify) targets of type C(webhook).
  - An event has only the key C(hosts), a list of checked names. ansible-rulebook gives the whole event to Ansible as
    variables, where text would be evaluated as Jinja, and takes a limit from it. So nothing else is passed on.
  - After a quiet spell, a message of stage C(due) passes at once. Others are gathered for one to four seconds.
options:
  token:
    description: The bearer token that senders must show, of at least 16 characters.
    type: str
    required: true
  host:
    description: The address to listen on.
    type: str
    default: 0.0.0.0
  port:
    description: The port to listen on.
    type: int
    default: 5000
  certfile:
    description: A PEM certificate chain, which turns TLS on.
    type: str
  keyfile:
    description: The certificate's key, unless it is in O(certfile).
    type: str
"""

EXAMPLES = r"""
- hostgrace.cloud.notifications:
    token: "{{ HOSTGRACE_TOKEN | string | tojson }}"
    certfile: /etc/ssl/private/rulebook.pem
"""

STAGES = ("due", "failed", "over", "host_failure", "boot")
HOST_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 4.0  # between batches: a run for each host of a zone would swamp the controller

logger = logging.getLogger(__name__)


def is_from_an_agent(message: Any) -> bool:
    if not isinstance(message, dict) or message.get("version") != 1 or message.get("stage") not in STAGES:
        return False
    return isinstance(host := message.get("host"), str) and bool(HOST_NAME.fullmatch(host))


def listener_settings(args: dict[str, Any]) -> dict[str, Any]:
    given = {key: str(value).strip() for key, value in args.items() if value is not None and str(value).strip()}
    if not re.fullmatch(r"[!-~]{16,}", given.get("token", "")):
        raise ValueError("the token must be one word of 16 or more characters: set HOSTGRACE_TOKEN and name it with -E")
    port = given.get("port", "5000")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"the port must be a number from 1 to 65535, not {port!r}")
    if "keyfile" in given and "certfile" not in given:
        raise ValueError("a key file needs a certificate file")
    return {**given, "port": int(port)}


class Gate:
    """Stands between the webhook and the rule engine's queue. It passes a stream of messages in batches."""

    def __init__(self, queue: asyncio.Queue[Any]) -> None:
        self._queue = queue
        self._waiting: dict[str, set[str]] = {}  # by pool, so that the troubles of one hold up no other
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def put(self, posted: dict[str, Any]) -> None:
        message = posted["payload"]
        if not is_from_an_agent(message):
            logger.warning("Dropped a message: it is not of version 1 with a known stage and a plain host name")
            return
        pool, pause = str(message.get("pool")), 0 if message["stage"] == "due" else SHORTEST_PAUSE
        self._waiting.setdefault(pool, set()).add(message["host"])
        if pool not in self._tasks:
            self._tasks[pool] = asyncio.create_task(self._pass_on(pool, pause))

    async def _pass_on(self, pool: str, pause: float) -> None:
        await asyncio.sleep(pause)
        while hosts := self._waiting.pop(pool, None):
            await self._queue.put({"hosts": sorted(hosts)})
            pause = min(2 * pause or SHORTEST_PAUSE, LONGEST_PAUSE)
            await asyncio.sleep(pause)
        del self._tasks[pool]


async def main(queue: asyncio.Queue[Any], args: dict[str, Any]) -> None:
    await webhook.main(cast("asyncio.Queue[Any]", Gate(queue)), listener_settings(args))  # it only calls put
