"""A web workload, and Debian's HAProxy in front of it."""

from __future__ import annotations

import csv
import shlex
import socket
from collections.abc import Sequence
from pathlib import Path

from .host import Host
from .waiting import wait_until

PORT = 8080
PROGRAM = "/opt/web.py"
HAPROXY = """\
global
    stats socket {socket} mode 660 level admin
    maxconn 500
defaults
    mode http
    retries 0
    timeout connect 3s
    timeout client 60s
    timeout server 60s
frontend front
    bind :80
    default_backend {backend}
backend {backend}
    balance roundrobin
"""
ASK = """\
import socket, sys
peer = socket.socket(socket.AF_UNIX)
peer.connect(sys.argv[1])
peer.sendall(sys.argv[2].encode() + b"\\n")
print(peer.makefile().read())
"""


def start_web(*hosts: Host) -> None:
    """Enable and start web.service, which is files/web.py."""
    for host in hosts:
        host.write(PROGRAM, (Path(__file__).parent / "files/web.py").read_text())
        host.add_service("web", f"ExecStart=/usr/bin/python3 {PROGRAM} {PORT}")
        host.run("systemctl start web")
    wait_until(lambda: all(listens(host) for host in hosts), "the web servers")


def listens(host: Host, port: int = PORT) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host.address, port)) == 0


class HAProxy:
    """Balances port 80 of `host` over `servers`, and retries nothing.

    The health check is HAProxy's default, a connection every 2 s. `marker_check` asks /health twice a second instead.
    """

    socket = "/run/haproxy/admin.sock"
    backend = "web"

    def __init__(self, host: Host, servers: Sequence[Host], marker_check: bool = False) -> None:
        self.host = host
        lines = [f"server {server.name} {server.address}:{PORT} check" for server in servers]
        if marker_check:
            lines[:0] = ["option httpchk GET /health", "timeout check 5s", "default-server inter 500ms fall 2 rise 2"]
        head = HAPROXY.format(socket=self.socket, backend=self.backend)
        host.write("/etc/haproxy/haproxy.cfg", head + "".join(f"    {line}\n" for line in lines))
        host.run("systemctl enable haproxy && systemctl restart haproxy")
        wait_until(lambda: set(self.states().values()) == {"UP"}, "HAProxy to see its servers")

    @property
    def drain_from(self) -> dict[str, str]:
        """This balancer as an item of `hostgrace_drain_from`."""
        return {"type": "haproxy", "host": self.host.name, "socket": self.socket, "backend": self.backend}

    def command(self, line: str) -> str:
        return self.host.run(f"python3 -IS - {self.socket} {shlex.quote(line)}", stdin=ASK)

    def servers(self) -> dict[str, dict[str, str]]:
        """The rows of `show stat`, by server name."""
        rows = csv.DictReader(self.command("show stat").splitlines())
        return {row["svname"]: row for row in rows if row["svname"] not in ("FRONTEND", "BACKEND")}

    def states(self) -> dict[str, str]:
        """UP, DOWN, DRAIN or MAINT, by server name."""
        return {name: row["status"].split()[0] for name, row in self.servers().items()}
