"""Debian root file systems for test hosts, built once and kept in the user's cache.

`python -m tests.support.images` builds the base image ahead of the tests.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from .commands import run
from .isolation import outside

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hostgrace-tests"
SUITE = os.environ.get("HOSTGRACE_TEST_DEBIAN", "bookworm")
BASE = "systemd systemd-sysv systemd-resolved dbus python3 openssh-server iproute2 sudo procps curl haproxy"
SETUP = """
systemctl --root="$1" enable systemd-networkd systemd-resolved
systemctl --root="$1" disable haproxy
systemctl --root="$1" mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer systemd-networkd-wait-online.service console-getty.service
"""


def image(extra_packages: Iterable[str] = ()) -> Path:
    """The root of a Debian system with the base packages and these. Never write to it."""
    part_of_systemd = {"systemd-resolved"} if SUITE == "bullseye" else set()
    packages = ",".join(sorted({*BASE.split(), *extra_packages} - part_of_systemd))
    root = CACHE / f"{SUITE}-{hashlib.sha256((packages + SETUP).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            _build(root, packages)
    return root


def _build(root: Path, packages: str) -> None:
    partial = root.with_suffix(".partial")
    if partial.exists():
        shutil.rmtree(partial)
    options = ["--variant=minbase", f"--include={packages}", f"--customize-hook={SETUP}"]
    # In a mount namespace of its own, an interrupted build leaves nothing mounted under the partial tree.
    run(*outside(), "unshare", "--mount", "mmdebstrap", *options, "--dpkgopt=force-unsafe-io", SUITE, partial)
    partial.rename(root)


if __name__ == "__main__":
    print(image())
