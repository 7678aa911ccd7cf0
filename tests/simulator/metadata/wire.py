"""Requests and replies, and the ways in which a reply goes wrong on the wire."""

from __future__ import annotations

import json
import socket
import struct
import time
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    connection: socket.socket = field(repr=False)
    at: float = field(default_factory=time.monotonic)
    status: int | None = None  # None while it is held, and if it got no proper reply
    fault: str | None = None

    def is_awaited(self) -> bool:
        """Say whether the client is still there."""
        try:
            return self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT) != b""
        except OSError as error:
            return isinstance(error, BlockingIOError)


@dataclass
class Reply:
    status: int
    body: str | bytes = ""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value, status=200):
        return cls(status, json.dumps(value), {"Content-Type": "application/json"})

    def payload(self) -> bytes:
        return self.body.encode() if isinstance(self.body, str) else self.body

    def head(self, length: int | None = None) -> bytes:
        headers = {**self.headers, "Content-Length": len(self.payload()) if length is None else length}
        lines = [f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}", *(f"{k}: {v}" for k, v in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode()


def reset(connection: socket.socket, reply: Reply) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def drop(connection: socket.socket, reply: Reply) -> None:
    """Close the connection without a word."""


def silence(connection: socket.socket, reply: Reply) -> None:
    """Keep the connection open and never use it again, even after the service has healed."""
    while connection.recv(4096):
        pass


def trickle(connection: socket.socket, reply: Reply) -> None:
    """Send headers without end, fast enough that no timeout on a single read fires."""
    connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while True:
        connection.sendall(b"x")
        time.sleep(0.1)


def babble(connection: socket.socket, reply: Reply) -> None:
    connection.sendall(b"\x16\x03\x01 this is not HTTP \xff\r\n\r\n")


def truncate(connection: socket.socket, reply: Reply) -> None:
    connection.sendall(reply.head(len(reply.payload()) or 1) + reply.payload()[:-1])


def flood(connection: socket.socket, reply: Reply) -> None:
    connection.sendall(Reply(200, "", reply.headers).head(2**40))
    while True:
        connection.sendall(b"A" * 65536)


# After one of these the connection is of no more use.
BROKEN_CONNECTIONS = {
    "reset": reset,
    "drop": drop,
    "silence": silence,
    "trickle": trickle,
    "babble": babble,
    "truncated": truncate,
    "huge": flood,
}

# Well-formed HTTP that says the wrong thing.
WRONG_REPLIES = {
    "error": Reply(500, "Internal Server Error"),
    "unavailable": Reply(503, "Service Unavailable"),
    "forbidden": Reply(403, "<html><title>Error 403 (Forbidden)</title></html>"),
    "throttled": Reply(429, "Too Many Requests"),
    "gone": Reply(410, "Gone"),
    "redirect": Reply(302, "", {"Location": "/redirected"}),
    "garbage": Reply(200, b"<html>\x00\xff\xfe{{ 7 * 7 }} $(id)\n</html>"),
}

FAULTS = (*WRONG_REPLIES, *BROKEN_CONNECTIONS)
