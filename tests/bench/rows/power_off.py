"""From the order to power off to the first hook, under a real systemd."""

from __future__ import annotations

import time
from collections.abc import Iterator
from statistics import median

from tests.support.host import Host
from tests.support.lab import Lab
from tests.support.protected import MARKS, Protected, hook, mark

from ..figures import Figure, absolute, duration
from ..stage import Stage

SETTLE = 0.5


def power_off(stage: Stage) -> Iterator[Figure]:
    """No notice comes first, so the agent has to look for evidence. The baseline is a unit's bare ExecStop."""
    lab = stage.enter_context(Lab())
    watched, unwatched, bare = lab.boot("watched", "unwatched", "bare")
    for host in (watched, unwatched):
        Protected(lab, stage.ansible, host, preemptible=True).protect(hooks=[hook("first")])
    unwatched.run("systemctl disable --now hostgrace-watcher")
    bare.write("/usr/local/bin/first", f"#!/bin/sh\n{mark('first')}\n", 0o755)
    bare.add_service("first", "Type=oneshot", "RemainAfterExit=yes", "ExecStop=/usr/local/bin/first")
    bare.run("systemctl start first")
    rounds = ([_cycle(host) for host in (watched, unwatched, bare)] for _ in range(stage.count(5)))
    ours, alone, floor = map(median, zip(*rounds))
    yield absolute("Power-off to first hook", ours, duration(floor), 0.3)
    yield absolute("- with no watcher running", alone, duration(floor), 0.3)


def _cycle(host: Host) -> float:
    host.attempt("systemctl is-system-running --wait")
    time.sleep(SETTLE)
    host.path(MARKS).unlink(missing_ok=True)
    host.power_off(wait=False)
    began = time.time()  # the signal is the last thing that power_off does
    host.wait_off()
    seconds = float(host.lines(MARKS)[0].split()[1]) - began
    host.boot()
    return seconds
