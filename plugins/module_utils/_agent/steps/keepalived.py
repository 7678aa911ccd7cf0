"""Hand a keepalived address to a peer: by a fault in a tracked file, or else by stopping keepalived."""

from __future__ import annotations

import json
import socket
from pathlib import Path

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from . import stop_units
from .memory import Memory
from .tools import call, say, wait_until

FAULT = "-254"  # a fault with `weight 0`, and also with keepalived's default weight of 1
PATIENCE = 10.0  # a hand-over takes about a second
UNITS = {"units": ["keepalived.service"]}


def run(options: Options, memory: Memory) -> None:
    address = options["address"]
    if "track_file" in options:
        _raise_fault(Path(options["track_file"]), memory)
    else:
        stop_units.run(UNITS, memory)
    if not wait_until(lambda: not _is_here(address), PATIENCE):
        raise HostgraceError(
            f"{address} is still on this host; does keepalived manage it, and track the file if given?"
        )
    say(f"{address} is not on this host")
    if "port" in options and not wait_until(lambda: _answers(address, options["port"]), PATIENCE):
        raise HostgraceError(f"no peer answers on {address} port {options['port']}")


def undo(_: Options, memory: Memory) -> None:
    for track_file in map(Path, memory.get("track_files")):
        if _value(track_file) == FAULT:
            track_file.write_text("0\n")
    stop_units.undo(UNITS, memory)


def _raise_fault(track_file: Path, memory: Memory) -> None:
    """Any value but 0 is someone else's, or ours from a run that was cut off, and stays."""
    if _value(track_file) in ("", "0"):
        memory.add("track_files", [str(track_file)])
        track_file.write_text(f"{FAULT}\n")


def _value(track_file: Path) -> str:
    return track_file.read_text(errors="replace").strip() if track_file.exists() else ""


def _is_here(address: str) -> bool:
    links = json.loads(call("ip", "-json", "address", "show"))
    return any(entry.get("local") == address for link in links for entry in link.get("addr_info", []))


def _answers(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=0.5).close()
    except OSError:
        return False
    return True
