"""A pool of test hosts, each with its metadata service, and the playbooks that work on it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from tests.simulator.metadata.clouds import SIMULATORS

from .ansible import Ansible, Run
from .host import Host
from .lab import Lab, inventory
from .protected import MARKS
from .waiting import wait_until


def outcomes(run: Run) -> dict[str, str]:
    """The table at the end of a run, as in `{"web1": "demoted, drained"}`."""
    table = re.search(r'"HOST +POOL +OUTCOME +WHY",\n(.*?)\n +\]', run.output, re.DOTALL)
    assert table, run.output
    found: dict[str, list[str]] = {}
    for line in table[1].splitlines():
        host, _, outcome, *_ = re.split(r"  +", line.strip(' ",'))
        found.setdefault(host, []).append(outcome)
    return {host: ", ".join(sorted(words)) for host, words in found.items()}


class Pool:
    """The group `pool` of `members`. `others` are in the inventory too, and are not protected."""

    def __init__(
        self, lab: Lab, ansible: Ansible, members: Sequence[Host], others: Sequence[Host] = (), provider: str = "gce"
    ) -> None:
        self.ansible = ansible
        self.members, self.others = members, others
        simulator = SIMULATORS[provider]
        self.clouds = {host: lab.enter_context(simulator(host=lab.address, name=host.name)) for host in members}
        self.variables: dict[str, Any] = {"hostgrace_provider": provider, "hostgrace_drain_pool": "pool"}

    def set(self, **variables: Any) -> None:
        self.variables |= {f"hostgrace_{name}": value for name, value in variables.items()}

    @property
    def inventory(self) -> dict[str, Any]:
        own = {host.name: {"hostgrace_endpoint": cloud.endpoint} for host, cloud in self.clouds.items()}
        return inventory({"pool": self.members, "others": self.others}, self.variables, own)

    def play(self, name: str, *arguments: str, fails: bool | None = False, **variables: Any) -> Run:
        extra = {f"hostgrace_{key}": value for key, value in {"target": "pool", **variables}.items()}
        return self.ansible.playbook(
            f"hostgrace.cloud.{name}", self.inventory, *arguments, variables=extra, fails=fails
        )

    def status(self, host: Host) -> dict[str, Any]:
        return dict(host.json("hostgrace status --json || true"))

    def announce(self, host: Host, starts_in: float | None = 600) -> None:
        self.clouds[host].announce("terminate", starts_in=starts_in)
        wait_until(lambda: self.status(host)["event"], f"{host.name} to see its notice")

    def clear(self, *hosts: Host) -> None:
        for host in hosts:
            self.clouds[host].clear()
        wait_until(lambda: not any(map(self._has_notice, hosts)), "the notices to end")

    def boot(self, host: Host) -> None:
        """Bring a host back from its maintenance."""
        self.clouds[host].clear()
        host.boot()
        wait_until(lambda: self.status(host)["watcher"]["last_good_read"], f"the watcher of {host.name}")
        wait_until(lambda: not self.status(host)["event"], f"{host.name} to run its undos")

    def marks(self, host: Host) -> list[str]:
        return [line.split()[0] for line in host.lines(MARKS)]

    def _has_notice(self, host: Host) -> bool:
        return any(notice["source"] != "request" for notice in self.status(host)["notices"])
