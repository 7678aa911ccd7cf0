"""The real agent, installed by `protect` under a prefix on this machine, beside a simulated metadata service."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tests.simulator.metadata.clouds import SIMULATORS

from .ansible import LOCAL, Ansible
from .commands import run
from .waiting import wait_until


def mark(name: str) -> str:
    """A shell line that records `name`, with the event's kind and id."""
    return f'echo "{name} $HOSTGRACE_KIND $HOSTGRACE_EVENT_ID" >> {{{{ hostgrace_prefix }}}}/test/marks'


def install(ansible: Ansible, directory: Path, clouds: list[str], variables: Mapping[str, Any]) -> dict[str, Path]:
    """Protect one host for each cloud, and return their prefixes."""
    with ExitStack() as stack:
        hosts = {
            cloud: {
                "hostgrace_provider": cloud,
                "hostgrace_endpoint": stack.enter_context(SIMULATORS[cloud]()).endpoint,
                "hostgrace_prefix": str(directory / cloud),
            }
            for cloud in clouds
        }
        common = {**LOCAL, "hostgrace_manage_services": False, **variables}
        ansible.playbook("hostgrace.cloud.protect", {"all": {"vars": common, "hosts": hosts}})
    return {cloud: directory / cloud for cloud in clouds}


class LocalAgent:
    """With no systemd, `power_off` runs what the shutdown unit would, and the next watcher stands for a boot."""

    def __init__(self, prefix: Path, vm: Any) -> None:
        self.prefix, self.vm = prefix, vm
        self.files = prefix / "test"  # for hooks and the test to share
        self.launcher = prefix / "usr/local/bin/hostgrace"
        self.config = prefix / "etc/hostgrace/config.json"
        self.watcher: subprocess.Popen[bytes] | None = None

    def configure(self, **host_settings: Any) -> None:
        config = json.loads(self.config.read_text())
        config["host"].update(host_settings)
        self.config.write_text(json.dumps(config))

    def start(self) -> None:
        """Start a watcher, which logs to the test's own output."""
        self.watcher = subprocess.Popen([self.launcher, "watch"], stdin=subprocess.DEVNULL)

    def watch(self) -> None:
        """Start a watcher, and wait until it has read the metadata service."""
        self.start()
        wait_until(lambda: (seen := self.status()["watcher"])["running"] and seen["last_good_read"], "the watcher")

    def kill(self) -> None:
        if self.watcher:
            self.watcher.kill()
            self.watcher.wait()

    def power_off(self) -> None:
        self.command("shutdown")
        self.kill()

    def command(self, *arguments: str) -> str:
        return run(self.launcher, *arguments).stdout

    def status(self) -> dict[str, Any]:
        return json.loads(run(self.launcher, "status", "--json", check=False).stdout)

    def history(self) -> list[dict[str, Any]]:
        return json.loads(self.command("history", "--json"))["events"]

    @property
    def drained(self) -> bool:
        return (self.prefix / "var/lib/hostgrace/drained").exists()

    def marks(self) -> list[list[str]]:
        return [line.split() for line in (self.files / "marks").read_text().split("\n")[:-1]]

    def names(self) -> list[str]:
        return [name for name, *_ in self.marks()]

    def expect(self, *names: str) -> None:
        """Wait for as many marks, which must be these and no others."""
        wait_until(lambda: len(self.names()) >= len(names), f"the marks {names}", timeout=30, interval=0.01)
        assert self.names() == list(names)

    def wait_until_back(self) -> None:
        wait_until(lambda: not self.drained and not self.status()["event"], "the host's return to service")

    def let_it_read(self, times: int = 2) -> None:
        """Wait until the watcher has asked for the notices that often again."""
        for _ in range(times):
            asked = len(self.vm.asked(self.vm.notice_path))
            if hasattr(self.vm, "change_etag"):
                self.vm.change_etag()
            self.vm.wait_for(lambda asked=asked: len(self.vm.asked(self.vm.notice_path)) > asked)


@contextmanager
def fresh_agent(prefix: Path, cloud: str) -> Iterator[LocalAgent]:
    """Give the installation at `prefix` a new metadata service and no past, and undo changes to its settings."""
    with SIMULATORS[cloud]() as vm:
        agent = LocalAgent(prefix, vm)
        for folder in (prefix / "run/hostgrace", prefix / "var/lib/hostgrace", agent.files):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        (agent.files / "marks").touch()
        installed = agent.config.read_text()
        agent.configure(endpoint=vm.endpoint)
        try:
            yield agent
        finally:
            agent.kill()
            agent.config.write_text(installed)
            shutil.rmtree(agent.files)  # which frees a hook that waits on a file
