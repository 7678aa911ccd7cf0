"""A host with a real systemd, in a systemd-nspawn container."""

from __future__ import annotations

import os
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .commands import run
from .machine import Machine
from .waiting import wait_until

CGROUPS = Path("/sys/fs/cgroup")
NSPAWN = "systemd-nspawn --quiet --boot --register=no --keep-unit --console=pipe --link-journal=no --resolv-conf=off"

# A host goes down with the thread that started it, so that a killed test run leaves none behind. This thread lasts.
LAUNCHER = ThreadPoolExecutor(max_workers=1)


class Host(Machine):
    """Its disk outlasts a power-off, and the test can read and write it at any time (but not /run or /tmp)."""

    def __init__(self, name: str, address: str, ssh_config: Path, bridge: str, image: Path) -> None:
        super().__init__(name, address, ssh_config)
        self._bridge = bridge
        self._id = f"hg{uuid.uuid4().hex[:8]}"
        self._directory = ssh_config.parent / name
        self._process: subprocess.Popen[bytes] | None = None
        self.root = self._directory / "root"
        for part in ("root", "upper", "work"):
            (self._directory / part).mkdir(parents=True)
        layers = f"lowerdir={image},upperdir={self._directory}/upper,workdir={self._directory}/work"
        run("mount", "-t", "overlay", "overlay", "-o", layers, self.root)
        self._personalise(self.root)

    def path(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)
        self.path(path).chmod(mode)

    def add_service(self, name: str, *settings: str) -> None:
        """Write and enable a unit with these lines as its [Service] section."""
        sections = ["[Unit]", "After=network.target", "[Service]", *settings, "[Install]", "WantedBy=multi-user.target"]
        self.write(f"/etc/systemd/system/{name}.service", "\n".join(sections) + "\n")
        self.run(f"systemctl enable {name}")

    def lines(self, path: str) -> list[str]:
        return self.path(path).read_text().splitlines() if self.path(path).exists() else []

    def journal(self, *arguments: str) -> str:
        """The journal of all boots, whether the host is up or not."""
        directory = self.path("/var/log/journal")
        return run("journalctl", "-D", directory, "-o", "short-precise", *arguments, check=False).stdout

    @property
    def is_on(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def boot(self, wait: bool = True) -> None:
        if self.is_on:
            raise AssertionError(f"{self.name} is already on")
        self._clean_up()
        for cgroup in self._cgroups():
            cgroup.mkdir()
        join = "".join(f"echo $$ > {cgroup}/cgroup.procs && " for cgroup in self._cgroups())
        machine = f"-D {self.root} -M {self._id} --hostname={self.name} --network-bridge={self._bridge}"
        command = ["setpriv", "--pdeathsig=TERM", "sh", "-c", f"{join}exec {NSPAWN} {machine}"]
        with (self._directory / "console").open("ab") as console:
            streams = {"stdin": subprocess.DEVNULL, "stdout": console, "stderr": console}
            self._process = LAUNCHER.submit(subprocess.Popen, command, **streams).result()
        if wait:
            self.wait_up()

    def power_off(self, via: str = "signal", wait: bool = True) -> float:
        """Shut down in good order, and return the seconds that it took.

        `signal` tells PID 1 and passes logind by; `logind` is `systemctl poweroff` typed inside.
        """
        began = time.monotonic()
        if via == "signal":
            os.kill(self._init(), signal.SIGRTMIN + 4)
        else:
            self.attempt({"logind": "systemctl poweroff"}[via])
        if wait:
            self.wait_off()
        return time.monotonic() - began

    def reboot(self) -> None:
        self.attempt("systemctl reboot")
        self.wait_off()
        self.boot()

    def pull_plug(self) -> None:
        """Kill every process at once. Unlike on a VM, what was written but not synced survives."""
        os.kill(self._init(), signal.SIGKILL)
        self.wait_off()

    def wait_off(self, timeout: float = 120) -> None:
        wait_until(lambda: not self.is_on, f"{self.name} to power off", timeout)
        self.disconnect()

    def destroy(self) -> None:
        if self.is_on:
            self.pull_plug()
        self._clean_up()

    def report(self) -> str:
        return (self._directory / "console").read_text(errors="replace")[-1000:] + self.journal("-n", "120")

    def _init(self) -> int:
        """The container's PID 1, as this machine numbers it."""
        if self._process is None or not self.is_on:
            raise AssertionError(f"{self.name} is off")
        children = ["pgrep", "--parent", str(self._process.pid), "--exact", "systemd"]
        return int(wait_until(lambda: run(*children, check=False).stdout, f"the init of {self.name}"))

    def _cgroups(self) -> list[Path]:
        hybrid = [path for path in (CGROUPS / "systemd", CGROUPS / "unified") if path.is_dir()]
        return [hierarchy / self._id for hierarchy in hybrid or [CGROUPS]]

    def _clean_up(self) -> None:
        self.disconnect()
        run("ip", "link", "delete", f"vb-{self._id}", check=False)
        for cgroup in self._cgroups():
            for directory, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(directory)
