"""Send an HTTP request, and wait for a checkpoint."""

from __future__ import annotations

from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from .checkpoint import Checkpoint
from .memory import Memory
from .tools import say

UNDO_TIMEOUT = 60.0


def run(options: Options, _: Memory) -> None:
    checkpoint = Checkpoint(options)
    _request(options, "", timeout=None)  # the answer may take as long as the checkpoint does
    checkpoint.wait()


def undo(options: Options, _: Memory) -> None:
    _request(options, "undo_", UNDO_TIMEOUT)


def _request(options: Options, prefix: str, timeout: float | None) -> None:
    """Use no proxy and follow no redirect. Messages leave out the path, which may be a secret."""
    url = urlsplit(options[f"{prefix}url"])
    method, body = options.get(f"{prefix}method", "POST"), options.get(f"{prefix}body", "")
    headers = {"Content-Type": "application/json"} if body.startswith(("{", "[")) else {}
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    try:
        with closing(connect(url.netloc, timeout=timeout)) as connection:
            connection.request(method, target, body.encode() or None, {**headers, **options.get("headers", {})})
            status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        cause = error if isinstance(error, OSError) else "the answer is not HTTP"
        raise HostgraceError(f"{method} to {url.netloc} failed: {cause}") from None
    if not 200 <= status < 300:
        raise HostgraceError(f"{method} to {url.netloc} failed with status {status}")
    say(f"{method} to {url.netloc}: status {status}")
