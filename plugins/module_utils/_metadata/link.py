"""One kept-alive connection to a metadata service, bounded in time and size. It follows no redirect and no proxy."""

from __future__ import annotations

import select
import socket
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._core.errors import HostgraceError
from .plain_http import client

MAX_BODY = 1024 * 1024


class MetadataError(HostgraceError):
    """The metadata service gave no answer that can be believed."""


class Response(NamedTuple):
    status: int
    body: str
    etag: str | None

    def text(self) -> str:
        """Return the body of a successful answer."""
        if self.status != 200:
            raise MetadataError(f"HTTP {self.status}")
        return self.body


class Link:
    """For one thread at a time. All requests made after `allow` share the time that it gave."""

    def __init__(self, address: tuple[str, int], seconds: float) -> None:
        self._connection = client.HTTPConnection(*address)
        self._address = address
        self.etag: str | None = None  # set by a source whose next read may wait for a change
        self.date: str | None = None  # the Date header of the last answer
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def request(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None = None) -> Response:
        try:
            self._open()
            self._connection.request(method, path, body, dict(headers))
            return self._receive()
        except (OSError, client.HTTPException, ValueError) as error:
            self.close()
            raise MetadataError(_describe(error)) from None

    def close(self) -> None:
        self._connection.close()
        self.etag = None

    def _open(self) -> None:
        sock = self._connection.sock
        if not isinstance(sock, _BoundedSocket) or _is_readable(sock):  # readable: the server hung up while we idled
            self._connection.close()
            plain = socket.create_connection(self._address, _seconds_until(self._deadline))
            sock = self._connection.sock = _BoundedSocket(fileno=plain.detach())
        sock.deadline = self._deadline
        sock.settimeout(_seconds_until(self._deadline))

    def _receive(self) -> Response:
        with self._connection.getresponse() as response:
            if (response.length or 0) > MAX_BODY or len(body := response.read(MAX_BODY + 1)) > MAX_BODY:
                raise ValueError(f"the answer is larger than {MAX_BODY} bytes")
            if response.length:
                raise client.IncompleteRead(body, response.length)
            self.date = response.getheader("Date")
            return Response(response.status, body.decode(errors="replace").strip(), response.getheader("ETag"))


class _BoundedSocket(socket.socket):
    """A plain timeout starts afresh with every byte, so an answer that trickles in would never run into it."""

    deadline = 0.0

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        self.settimeout(_seconds_until(self.deadline))
        return super().recv_into(*arguments, **options)


def _seconds_until(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise socket.timeout
    return seconds


def _is_readable(sock: socket.socket) -> bool:
    poller = select.poll()
    poller.register(sock, select.POLLIN)
    return bool(poller.poll(0))


def _describe(error: Exception) -> str:
    if isinstance(error, socket.timeout):
        return "no answer in time"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, client.HTTPException):  # its text would quote the server's bytes
        return f"broken HTTP ({type(error).__name__})"
    return f"{error!s:.100}"
