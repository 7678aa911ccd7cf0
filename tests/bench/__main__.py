"""Measure hostgrace beside its baselines, and print a table. docs/benchmarks.md describes the methods."""

from __future__ import annotations

import argparse
import os
import platform
import sys
import tempfile
import time
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path

from tests.support.ansible import Ansible, install_collection
from tests.support.isolation import is_isolated, isolate

from .figures import Figure, table
from .rows.idle import idle
from .rows.listing import listing
from .rows.long_poll import error, notice, silence
from .rows.playbooks import hosts, protect
from .rows.polled import polled
from .rows.power_off import power_off
from .rows.rulebook import rulebook
from .stage import Stage

ROWS = {
    row.__name__: row for row in (notice, error, silence, polled, idle, power_off, protect, rulebook, hosts, listing)
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the benchmarks themselves")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    isolate()
    if not is_isolated():
        sys.exit("The benchmarks need root on Linux, for a private network and test hosts: run `sudo make bench`.")
    machine = f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start"
    print(f"{machine}; Python {platform.python_version()}, ansible-core {version('ansible-core')}", flush=True)
    figures: list[Figure] = []
    with tempfile.TemporaryDirectory(prefix="bench", dir="/var/tmp") as folder:  # on a disk, where /tmp may not be
        ansible = Ansible(install_collection(Path(folder)), Path(folder))
        try:
            for name in options.rows or ROWS:
                figures += _measure(name, Stage(ansible, options.quick))
        finally:
            print(table(figures))


def _measure(name: str, stage: Stage) -> list[Figure]:
    began = time.monotonic()
    with (stage.folder() / "log").open("w") as log, redirect_stdout(log), stage:
        figures = list(ROWS[name](stage))
    print(f"{name}: took {time.monotonic() - began:.0f} s, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
    return figures


if __name__ == "__main__":
    main()
