"""How a command reaches the executor: lines of JSON over a Unix socket that only its owner can open."""

from __future__ import annotations

import json
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._core.errors import HostgraceError
from .._core.paths import Paths

MAX_LINE = 16 * 1024 * 1024
SILENCE = 3.0  # an executor that is at work on a request says so several times a second


class Gone(Exception):
    """No executor is there, or it went away before it had answered."""


class Stuck(HostgraceError):
    def __init__(self, pid: int) -> None:
        super().__init__(f"the agent (process {pid}) does not answer")
        self.pid = pid


def listen(paths: Paths) -> socket.socket:
    server = socket.socket(socket.AF_UNIX)
    with suppress(FileNotFoundError):
        os.unlink(paths.socket)
    with _address(paths) as address:
        server.bind(address)
    os.chmod(paths.socket, 0o600)
    server.listen(64)
    return server


def executor_pid(paths: Paths) -> int | None:
    with suppress(Gone), _connect(paths) as link:
        return _peer(link)
    return None


def ask(paths: Paths, request: dict[str, Any]) -> Any:
    with _connect(paths) as link, link.makefile("rb") as lines:
        try:
            send(link, request)
            while line := lines.readline(MAX_LINE):
                answer = json.loads(line)
                if "error" in answer:
                    raise HostgraceError(answer["error"])
                if "result" in answer:
                    return answer["result"]
        except socket.timeout:
            raise Stuck(_peer(link)) from None
        except (OSError, ValueError):
            pass
    raise Gone


def send(link: socket.socket, message: dict[str, Any]) -> None:
    link.sendall(json.dumps(message).encode() + b"\n")


def _connect(paths: Paths) -> socket.socket:
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(SILENCE)
    try:
        with _address(paths) as address:
            link.connect(address)
    except OSError:
        link.close()
        raise Gone from None
    return link


def _peer(link: socket.socket) -> int:
    return int(struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])


@contextmanager
def _address(paths: Paths) -> Iterator[str]:
    """Name the socket through its folder's descriptor, as a prefix can be longer than a socket's path may be."""
    folder = os.open(paths.run, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{os.path.basename(paths.socket)}"
    finally:
        os.close(folder)
