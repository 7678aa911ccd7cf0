"""A private network of test hosts."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .commands import run
from .host import Host
from .images import image
from .machine import Machine, make_ssh_config

NUMBERS = itertools.count(1)


class Lab(ExitStack):
    """Hosts on one bridge. The test process is on it too, at `address`: bind simulators there."""

    def __init__(self) -> None:
        super().__init__()
        number = next(NUMBERS)
        self._addresses = (f"10.77.{number}.{last}" for last in range(10, 255))
        self.address = f"10.77.{number}.1"
        self.bridge = f"lab{number}"
        self.hosts: dict[str, Host] = {}
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="lab")))
        run("mount", "-t", "tmpfs", "tmpfs", self.directory)
        self.callback(run, "umount", "--recursive", "--lazy", self.directory)
        # Without an address of its own, a bridge changes it as hosts come and go.
        run("ip", "link", "add", self.bridge, "address", f"02:77:00:00:00:{number:02x}", "up", "type", "bridge")
        self.callback(run, "ip", "link", "delete", self.bridge)
        run("ip", "address", "add", f"{self.address}/24", "dev", self.bridge)
        self.ssh_config = make_ssh_config(self.directory)

    def new_address(self) -> str:
        return next(self._addresses)

    def add(self, name: str, packages: Iterable[str] = ()) -> Host:
        """A new host that is still off. `packages` are Debian packages beyond the base image."""
        self.hosts[name] = Host(name, self.new_address(), self.ssh_config, self.bridge, image(packages))
        self.callback(self.hosts[name].destroy)
        return self.hosts[name]

    def boot(self, *names: str, packages: Sequence[str] = ()) -> list[Host]:
        """New hosts, booted side by side."""
        hosts = [self.add(name, packages) for name in names]
        for host in hosts:
            host.boot(wait=False)
        for host in hosts:
            host.wait_up()
        return hosts


def inventory(
    groups: Mapping[str, Sequence[Machine]],
    variables: Mapping[str, Any] | None = None,
    host_variables: Mapping[str, Mapping[str, Any]] | None = None,
) -> dict[str, Any]:
    """An Ansible inventory of these groups. `variables` are for all hosts; `host_variables` go by host name."""
    own = host_variables or {}
    children = {
        group: {"hosts": {host.name: {**host.variables, **own.get(host.name, {})} for host in hosts}}
        for group, hosts in groups.items()
    }
    return {"all": {"vars": dict(variables or {}), "children": children}}
