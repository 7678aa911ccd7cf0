"""A full VM under QEMU, for what a container lacks: a power button, DMI, and a disk cache that a power cut loses."""

from __future__ import annotations

import json
import socket
import subprocess

from .commands import run
from .images import image
from .lab import Lab
from .machine import Machine
from .waiting import wait_until

PACKAGES = ("udev", "linux-image-cloud-amd64")
QEMU = "qemu-system-x86_64 -accel tcg -m 768 -nodefaults -display none -device virtio-rng-pci"
KERNEL_OPTIONS = "root=/dev/vda rw rootflags=commit=600 console=ttyS0 mitigations=off"


class Guest(Machine):
    def __init__(self, lab: Lab, name: str, vendor: str) -> None:
        super().__init__(name, lab.new_address(), lab.ssh_config)
        self._vendor = vendor
        self._directory = lab.directory / name
        self._process: subprocess.Popen[bytes] | None = None
        self._directory.mkdir()
        self._root = self._directory / "root"
        run("cp", "--archive", image(PACKAGES), self._root)
        self._personalise(self._root)
        run("mkfs.ext4", "-q", "-d", self._root, self._directory / "disk", "2G")
        run("ip", "tuntap", "add", name, "mode", "tap")
        lab.callback(run, "ip", "link", "delete", name)
        run("ip", "link", "set", name, "master", lab.bridge, "up")
        lab.callback(self.pull_plug)

    @property
    def is_on(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def boot(self) -> None:
        options = {
            "-kernel": next(self._root.glob("boot/vmlinuz-*")),
            "-initrd": next(self._root.glob("boot/initrd.img-*")),
            "-append": KERNEL_OPTIONS,
            "-smbios": f"type=1,manufacturer={self._vendor}",
            "-drive": f"file={self._directory}/disk,format=raw,if=virtio",
            "-netdev": f"tap,id=lab,ifname={self.name},script=no,downscript=no",
            "-device": "virtio-net-pci,netdev=lab",
            "-serial": f"file:{self._directory}/console",
            "-qmp": f"unix:{self._directory}/qmp,server=on,wait=off",
        }
        command = [
            "setpriv",
            "--pdeathsig=KILL",
            *QEMU.split(),
            *(str(word) for pair in options.items() for word in pair),
        ]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        try:
            self.wait_up(timeout=300)
        except AssertionError as error:
            console = (self._directory / "console").read_text(errors="replace")
            raise AssertionError(f"{error}\n{console[-4000:]}") from None
        self.attempt("systemctl is-system-running --wait")

    def press_power_button(self) -> None:
        with socket.socket(socket.AF_UNIX) as monitor, monitor.makefile("rw") as stream:
            monitor.connect(str(self._directory / "qmp"))
            for command in ("qmp_capabilities", "system_powerdown"):
                print(json.dumps({"execute": command}), file=stream, flush=True)
                next(line for line in stream if "return" in json.loads(line))

    def pull_plug(self) -> None:
        if self._process is not None:
            self._process.kill()
        self.wait_off()

    def wait_off(self) -> None:
        wait_until(lambda: not self.is_on, f"{self.name} to power off", 120)
        self.disconnect()
