"""What containers and VMs have in common: a Debian system that we reach over SSH."""

from __future__ import annotations

import json
import shlex
import subprocess
import uuid
from pathlib import Path
from typing import Any

from .commands import run
from .waiting import wait_until

SSH_CONFIG = """\
User root
IdentityFile {directory}/key
IdentitiesOnly yes
BatchMode yes
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
KexAlgorithms curve25519-sha256
ConnectTimeout 10
ServerAliveInterval 3
ServerAliveCountMax 5
ControlMaster auto
ControlPersist 120
ControlPath {directory}/%h
"""
NETWORK = """\
[Match]
Type=ether
[Network]
Address={address}/24
LinkLocalAddressing=no
LLMNR=no
"""


def make_ssh_config(directory: Path) -> Path:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / "key")
    (directory / "ssh_config").write_text(SSH_CONFIG.format(directory=directory))
    return directory / "ssh_config"


class Machine:
    def __init__(self, name: str, address: str, ssh_config: Path) -> None:
        self.name = name
        self.address = address
        self._ssh_config = ssh_config
        self._ssh = ["ssh", "-F", str(ssh_config), address]

    @property
    def variables(self) -> dict[str, Any]:
        """How Ansible reaches this machine."""
        return {
            "ansible_host": self.address,
            "ansible_ssh_args": f"-F {self._ssh_config}",
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def attempt(self, command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Run a shell line as root, whatever comes of it."""
        return run(*self._ssh, command, input=stdin, check=False, timeout=180)

    def run(self, command: str, stdin: str = "") -> str:
        """Run a shell line as root. It must succeed; returns its output, stripped."""
        return run(*self._ssh, command, input=stdin, timeout=180).stdout.strip()

    def json(self, command: str) -> Any:
        return json.loads(self.run(command))

    def lines(self, path: str) -> list[str]:
        """The lines of a file; none if it is missing."""
        return self.run(f"[ ! -e {path} ] || cat {path}").splitlines()

    def is_active(self, unit: str) -> bool:
        return self.attempt(f"systemctl is-active {shlex.quote(unit)}").returncode == 0

    def disconnect(self) -> None:
        """Drop the shared SSH connection, which would hang once the machine is gone."""
        run(*self._ssh, "-O", "exit", check=False)

    def wait_up(self, timeout: float = 90) -> None:
        wait_until(lambda: self.attempt("test -S /run/dbus/system_bus_socket").returncode == 0, self.name, timeout, 0.1)

    def _personalise(self, root: Path) -> None:
        """Give a copy of the image this machine's name, address and key. It has no gateway and no name server."""
        files = {
            "etc/hostname": f"{self.name}\n",
            "etc/hosts": f"127.0.0.1 localhost\n{self.address} {self.name}\n",
            "etc/machine-id": f"{uuid.uuid4().hex}\n",
            "etc/systemd/network/10-lab.network": NETWORK.format(address=self.address),
            "etc/systemd/resolved.conf": "[Resolve]\nFallbackDNS=\n",
            "root/.ssh/authorized_keys": self._ssh_config.with_name("key.pub").read_text(),
        }
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        (root / "etc/resolv.conf").unlink(missing_ok=True)
        (root / "etc/resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
