"""The collection's rulebook under the real ansible-rulebook, started as the manual says."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .ansible import Ansible
from .commands import run
from .waiting import wait_until


class Rulebook:
    token = "1234567890123456e7"  # ansible-rulebook takes this for a number unless the rulebook prevents it

    def __init__(self, ansible: Ansible, directory: Path, address: str = "127.0.0.1") -> None:
        with socket.create_server((address, 0)) as free:
            self.listens_on = free.getsockname()
        self.url = "http://{}:{}/".format(*self.listens_on)
        self.target = {"type": "webhook", "url": self.url, "token": self.token}
        self._ansible = ansible
        self._directory = directory
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Rulebook:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            if self._process.poll() is None:
                self._kill(self._process.pid)
            self._process.wait()
            print(self.output)

    @property
    def output(self) -> str:
        return (self._directory / "rulebook.log").read_text()

    def start(self, inventory: Mapping[str, Any], **settings: str) -> bool:
        """Return whether it came to listen."""
        address, port = self.listens_on
        settings = {"HOSTGRACE_TOKEN": self.token, "HOSTGRACE_LISTEN": address, "HOSTGRACE_PORT": str(port), **settings}
        (self._directory / "inventory.json").write_text(json.dumps(inventory, default=str))
        program = Path(sys.executable).with_name("ansible-rulebook")
        with (self._directory / "rulebook.log").open("w") as log:
            process = self._process = subprocess.Popen(
                [program, "-r", "hostgrace.cloud.reconcile", "-i", "inventory.json", "-E", ",".join(settings)],
                env={**self._ansible.environment(), **settings, "PYTHONUNBUFFERED": "1", "TMPDIR": self._directory},
                cwd=self._directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(lambda: process.poll() is not None or self._listens(), "ansible-rulebook to start", 120)
        return process.poll() is None

    @property
    def running(self) -> list[Path]:
        """The folders of the playbook runs under way."""
        return list(self._directory.glob("eda*"))

    @staticmethod
    def _kill(pid: int) -> None:
        """Each playbook run is a process group of its own, and would outlive the rulebook."""
        os.killpg(pid, signal.SIGSTOP)
        for leader in (*map(int, run("pgrep", "--parent", str(pid), check=False).stdout.split()), pid):
            with suppress(ProcessLookupError):
                os.killpg(leader, signal.SIGKILL)

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(self.listens_on) == 0
