"""Send an HTTP request, and wait for a checkpoint."""

from __future__ import annotations

import ssl
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from .checkpoint import Checkpoint
from .memory import Memory
from .tools import say

UNDO_TIMEOUT = 60.0


def run(options: Options, memory: Memory) -> None:
    checkpoint, connection = Checkpoint(options), None
    try:
        connection = _connect(options["url"], timeout=None)  # the answer may take as long as the checkpoint does
    finally:
        if "undo_url" in options:
            memory.add("connections", ["made" if connection else "failed"])
    _request(connection, options, "")
    checkpoint.wait()


def undo(options: Options, memory: Memory) -> None:
    """Only proof that nothing was sent spares the request: a record that was lost does not."""
    if memory.get("connections") == ["failed"]:
        say("the request reached nobody, so there is nothing to undo")
    else:
        _request(_connect(options["undo_url"], UNDO_TIMEOUT), options, "undo_")


def _connect(address: str, timeout: float | None) -> HTTPConnection:
    url = urlsplit(address)
    connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=timeout)
    try:
        connection.connect()
    except ssl.SSLCertVerificationError as error:
        advice = "name its CA as SSL_CERT_FILE in `env`"
        raise HostgraceError(f"{url.netloc} is not trusted ({error.verify_message}); {advice}") from None
    except OSError as error:
        raise HostgraceError(f"cannot connect to {url.netloc}: {error.strerror or error}") from None
    return connection


def _request(connection: HTTPConnection, options: Options, prefix: str) -> None:
    """Follow no redirect. Messages leave out the path, which may be a secret."""
    url = urlsplit(options[f"{prefix}url"])
    method, body = options.get(f"{prefix}method", "POST"), options.get(f"{prefix}body", "")
    headers = {"Content-Type": "application/json"} if body.startswith(("{", "[")) else {}
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    try:
        connection.request(method, target, body.encode() or None, {**headers, **options.get("headers", {})})
        status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        cause = error if isinstance(error, OSError) else "the answer is not HTTP"
        raise HostgraceError(f"{method} to {url.netloc} failed: {cause}") from None
    if not 200 <= status < 300:
        raise HostgraceError(f"{method} to {url.netloc} failed with status {status}")
    say(f"{method} to {url.netloc}: status {status}")
