"""One JSON request to a target, and the ways in which a delivery fails."""

from __future__ import annotations

import http.client
import json
import socket
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from ..._core.errors import HostgraceError
from ..._core.targets import Target

DEFAULT_TIMEOUT = 10.0
MAX_REPLY = 1024 * 1024


class Unavailable(HostgraceError):
    """The target may well take the message in a moment."""


class Refused(HostgraceError):
    """The target won't take the message until somebody changes a setting."""


class Abandoned(HostgraceError):
    """The message did not do its job, and must not be sent again."""


@dataclass(frozen=True)
class Reply:
    status: int
    data: dict[str, Any]  # empty unless the body is a JSON object

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def error(self, advice: str) -> HostgraceError:
        if self.status >= 500 or self.status in (408, 425, 429):
            return Unavailable(f"HTTP {self.status}")
        if 300 <= self.status < 400:
            advice = "redirects are not followed, so give the final address as 'url'"
        return Refused(f"HTTP {self.status}; {advice}")


def request(target: Target, url: str, body: Any = None, authorization: str | None = None) -> Reply:
    """POST `body`, or GET if there is none. Errors show neither the address nor what the server wrote."""
    headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "hostgrace"}
    if authorization:
        headers["Authorization"] = authorization
    path = urlunsplit(urlsplit(url)._replace(scheme="", netloc="", fragment="")) or "/"
    try:
        with closing(_connection(target)) as connection:
            return _exchange(connection, path, body, headers)
    except ssl.SSLCertVerificationError as error:
        raise Unavailable(f"its certificate is not trusted ({error.verify_message}); see 'ca_file'") from None
    except http.client.HTTPException:
        raise Unavailable("no complete HTTP answer") from None
    except OSError as error:
        raise Unavailable(error.strerror or str(error)) from None


def _connection(target: Target) -> http.client.HTTPConnection:
    address, timeout = urlsplit(target["url"]), target.get("timeout", DEFAULT_TIMEOUT)
    if address.scheme == "http":
        return http.client.HTTPConnection(address.netloc, timeout=timeout)
    if "proxy" not in target:
        return http.client.HTTPSConnection(address.netloc, timeout=timeout, context=_trust(target))
    proxy = urlsplit(target["proxy"])
    tunnel = http.client.HTTPSConnection(str(proxy.hostname), proxy.port or 80, timeout=timeout, context=_trust(target))
    tunnel.set_tunnel(address.netloc)
    return tunnel


def _trust(target: Target) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=target.get("ca_file"), cadata=target.get("ca_cert"))
    except OSError as error:
        raise Refused(f"cannot use ca_file {target.get('ca_file')}: {error.strerror}") from None


def _exchange(connection: http.client.HTTPConnection, path: str, body: Any, headers: dict[str, str]) -> Reply:
    connection.connect()
    # A socket's own timeout starts afresh with each byte, so a server that trickles would hold us for ever.
    cutter = threading.Timer(connection.timeout or DEFAULT_TIMEOUT, _cut, [connection.sock])
    cutter.daemon = True
    cutter.start()
    try:
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
        with connection.getresponse() as response:
            return Reply(response.status, _json_object(response))
    finally:
        cutter.cancel()


def _cut(connected: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connected, socket.SHUT_RDWR)  # beneath TLS, whose state belongs to the other thread


def _json_object(response: http.client.HTTPResponse) -> dict[str, Any]:
    """The status stands even if the body breaks off, or a message that was taken would be sent again."""
    try:
        data = json.loads(response.read(MAX_REPLY))
    except (OSError, http.client.HTTPException, ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}
