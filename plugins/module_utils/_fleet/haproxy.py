"""A client of HAProxy's runtime socket."""

from __future__ import annotations

import csv
import socket
from typing import Any

from .._core.errors import HostgraceError

TIMEOUT = 5.0

_RUNNING = ("1", "2")  # srv_op_state: warming up, or up
_FORCED_MAINT, _FORCED_DRAIN = 0x01, 0x08  # in srv_admin_state
_CHECK_ENABLED = 0x04  # in srv_check_state


class Backend:
    def __init__(self, address: str, name: str) -> None:
        self.address = address  # a path, or host:port
        self.name = name

    def servers(self) -> dict[str, dict[str, Any]]:
        """Return what an operator has set each server to, and what its health check says."""
        version, *lines = self._ask(f"show servers state {self.name}").replace("# ", "").splitlines() or [""]
        if version != "1":
            raise HostgraceError(f"HAProxy at {self.address} shows no backend {self.name!r}: {version:.200}")
        return {row["srv_name"]: _describe(row) for row in csv.DictReader(lines, delimiter=" ")}

    def connections(self, server: str) -> int:
        rows = csv.DictReader(self._ask(f"show stat {self.name} 4 -1").splitlines())
        return sum(int(row["scur"]) + int(row["qcur"]) for row in rows if row.get("svname") == server)

    def set_state(self, server: str, state: str) -> None:
        self._tell(f"set server {self.name}/{server} state {state}")

    def start_probation(self, server: str) -> None:
        """Resume health checks, with no traffic. HAProxy would take a server that leaves maintenance to be up."""
        self.set_state(server, "drain")
        if self.servers()[server]["checked"]:
            self._tell(f"set server {self.name}/{server} health down")

    def _tell(self, command: str) -> None:
        if complaint := self._ask(command):
            advice = "; its `stats socket` needs `level admin`" if "denied" in complaint else ""
            raise HostgraceError(f"HAProxy at {self.address} refused `{command}`: {complaint:.200}{advice}")

    def _ask(self, command: str) -> str:
        try:
            with self._connect() as connection, connection.makefile(encoding="utf-8", errors="replace") as answer:
                connection.sendall(f"{command}\n".encode())
                return answer.read().strip()
        except OSError as error:
            raise HostgraceError(f"cannot talk to HAProxy at {self.address}: {error}") from None

    def _connect(self) -> socket.socket:
        if not self.address.startswith("/"):
            host, port = self.address.rsplit(":", 1)
            return socket.create_connection((host.strip("[]"), int(port)), TIMEOUT)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(TIMEOUT)
        connection.connect(self.address)
        return connection


def _describe(row: dict[str, str]) -> dict[str, Any]:
    admin = int(row["srv_admin_state"])
    return {
        "state": "maint" if admin & _FORCED_MAINT else "drain" if admin & _FORCED_DRAIN else "ready",
        "up": row["srv_op_state"] in _RUNNING,
        "weighted": row["srv_uweight"] != "0",
        "checked": bool(int(row["srv_check_state"]) & _CHECK_ENABLED),
    }
