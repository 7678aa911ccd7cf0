"""A pool of web servers behind HAProxy."""

from __future__ import annotations

from .ansible import Ansible
from .fleet import Pool
from .host import Host
from .lab import Lab
from .waiting import wait_until
from .web import HAProxy, listens, start_web

STOP_WEB = {"name": "web", "run": "systemctl stop web", "undo": "systemctl start web"}


class WebPool(Pool):
    """The hook kills the web server, so any request that is in flight or sent there afterwards fails."""

    def __init__(
        self, lab: Lab, ansible: Ansible, size: int, provider: str = "gce", marker_check: bool = False
    ) -> None:
        self.balancer, *members = lab.boot("lb", *(f"web{number}" for number in range(1, size + 1)))
        super().__init__(lab, ansible, members, [self.balancer], provider)
        start_web(*members)
        self.haproxy = HAProxy(self.balancer, members, marker_check)
        self.set(hooks=[STOP_WEB], drain_from=[self.haproxy.drain_from])

    def give_notice(self, host: Host) -> None:
        """Announce a stop with no date, in such a way that the watcher sees it begin."""
        self.clouds[host].wait_until_watched()
        self.clouds[host].announce("terminate")

    def wait_for_hook(self, host: Host) -> None:
        wait_until(lambda: not listens(host), f"the hook to stop {host.name}'s web server", 180, interval=0.2)

    def restart(self, host: Host) -> None:
        """Carry out the maintenance."""
        host.power_off()
        self.clouds[host].clear()
        host.boot()
