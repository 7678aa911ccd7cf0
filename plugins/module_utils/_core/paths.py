"""Where hostgrace keeps its files on a host."""

from __future__ import annotations

import os

WATCHER_UNIT = "hostgrace-watcher.service"
SHUTDOWN_UNIT = "hostgrace-shutdown.service"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Paths:
    """The folders are 0711, so that a hook's user reaches its script and the marker. Private files are 0600."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix.rstrip("/")
        self.launcher = f"{self.prefix}/usr/local/bin/hostgrace"
        self.archives = f"{self.prefix}/usr/local/lib/hostgrace"
        self.units = f"{self.prefix}/etc/systemd/system"

        self.etc = f"{self.prefix}/etc/hostgrace"
        self.config = f"{self.etc}/config.json"
        self.scripts = f"{self.etc}/scripts"

        self.state = f"{self.prefix}/var/lib/hostgrace"
        self.marker = f"{self.state}/drained"
        self.history = f"{self.state}/history.jsonl"

        self.run = f"{self.prefix}/run/hostgrace"  # gone after a reboot
        self.lock = f"{self.run}/executor.lock"
        self.socket = f"{self.run}/control"
        self.event = f"{self.run}/event.json"
        self.health = f"{self.run}/health.json"
        self.active = f"{self.run}/active"  # this host may hold its pool's active role

    @classmethod
    def of_archive(cls, archive: str) -> Paths:
        """Return the paths of the installation that `archive` belongs to."""
        return cls(os.path.dirname(os.path.abspath(archive)).removesuffix(cls().archives))
