"""Seconds from the cloud's notice until HAProxy sends the host no more traffic, by way of the rulebook.

Run as root: pytest -s tests/bench/rulebook_latency.py
"""

from __future__ import annotations

import statistics
import time

from tests.support.fleet_under_notice import Fleet
from tests.support.rulebook import Rulebook
from tests.support.waiting import wait_until


def test_notice_to_drain(lab, ansible, tmp_path):
    fleet, seconds = Fleet(lab, 2, marker_check=False), []
    host = fleet.hosts[0]
    with Rulebook(ansible, tmp_path, lab.address) as rulebook:
        hosts = fleet.inventory({"hostgrace_notify": [rulebook.target]})
        ansible.playbook("hostgrace.cloud.protect", hosts, "--limit", "web")
        assert rulebook.start(hosts)
        for _ in range(3):
            fleet.give_notice(host)
            began = time.monotonic()
            fleet.wait_for_state(host, "DRAIN", "MAINT")
            seconds.append(time.monotonic() - began)
            wait_until(lambda: not rulebook.running, "the drain to end")
            fleet.clouds[host.name].clear()
            fleet.wait_for_state(host, "UP")
            wait_until(lambda: not rulebook.running, "the restore to end")
    print(f"notice to drain: median {statistics.median(seconds):.1f} s, worst {max(seconds):.1f} s")
