"""Give a test process its own network, with no way out, and its own mounts."""

from __future__ import annotations

import ctypes
import os
import sys

from .commands import run

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000
OUTSIDE = "HOSTGRACE_TEST_OUTSIDE"  # names the network that we left; xdist workers inherit it


def isolate() -> None:
    """Move this thread, and all that it starts from now on, into new namespaces. Only root can."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return
    outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    if ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        return  # root in an unprivileged container
    os.environ.setdefault(OUTSIDE, f"/proc/{os.getpid()}/fd/{outside}")
    run("mount", "--make-rprivate", "/")
    run("ip", "link", "set", "lo", "up")


def is_isolated() -> bool:
    return OUTSIDE in os.environ


def outside() -> list[str]:
    """The prefix for a command that fetches Debian packages. Nothing under test may use it."""
    return ["nsenter", f"--net={os.environ[OUTSIDE]}"] if is_isolated() else []
