"""A test host together with its metadata service, and hooks that leave a mark."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tests.simulator.metadata.clouds import SIMULATORS

from .ansible import Ansible, Run
from .lab import Lab, inventory
from .machine import Machine
from .waiting import wait_until

MARKS = "/var/log/marks"
MARKER = "/var/lib/hostgrace/drained"
UNITS = "hostgrace-watcher.service hostgrace-shutdown.service"


def mark(name: str) -> str:
    """A shell line that records `name`, the time and the kind of event."""
    return f'echo "{name} $(date +%s.%N) $HOSTGRACE_KIND" >> {MARKS}'


def hook(name: str, then: str = "true", **settings: Any) -> dict[str, Any]:
    """A hook that leaves its name as a mark, `then` runs a shell line."""
    return {"name": name, "run": f"{mark(name)}; {then}", **settings}


def until_exists(path: str) -> str:
    """A shell line that lasts until the test creates `path`."""
    return f"until [ -e {path} ]; do sleep 0.1; done"


@dataclass(frozen=True)
class Mark:
    name: str
    time: float
    kind: str = ""


class Protected:
    """`options` go to the simulator of the cloud. Nothing is installed until `protect` is called."""

    def __init__(self, lab: Lab, ansible: Ansible, host: Machine, provider: str = "gce", **options: Any) -> None:
        self.host: Any = host
        self.ansible = ansible
        self.cloud = lab.enter_context(SIMULATORS[provider](host=lab.address, name=host.name, **options))
        self.variables = {"hostgrace_provider": provider, "hostgrace_endpoint": self.cloud.endpoint}

    def play(self, playbook: Any, fails: bool | None = False) -> Run:
        hosts = inventory({"fleet": [self.host]}, self.variables)
        return self.ansible.playbook(playbook, hosts, variables={"hostgrace_target": "fleet"}, fails=fails)

    def protect(self, **variables: Any) -> Run:
        """Run the playbook with these `hostgrace_` variables on top of those given before."""
        self.variables |= {f"hostgrace_{name}": value for name, value in variables.items()}
        return self.play("hostgrace.cloud.protect")

    def boot(self) -> None:
        self.host.boot()
        self.wait_ready()

    def wait_ready(self) -> None:
        wait_until(lambda: all(self.host.is_active(unit) for unit in UNITS.split()), "our units", 120, 0.1)

    def history(self) -> list[dict[str, Any]]:
        return self.host.json("hostgrace history --json")["events"]

    def marks(self) -> list[Mark]:
        return [Mark(name, float(time), *kind) for name, time, *kind in map(str.split, self.host.lines(MARKS))]

    def names(self) -> list[str]:
        return [found.name for found in self.marks()]

    def wait_for(self, name: str) -> Mark:
        """The latest mark of this name, once there is one."""
        return wait_until(lambda: [found for found in self.marks() if found.name == name], f"the mark {name}")[-1]

    def forget_marks(self) -> None:
        self.host.run(f"rm -f {MARKS}")
