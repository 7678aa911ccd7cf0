"""A pool behind two HAProxy hosts: capacity, runs that collide or are killed, and hosts that die."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.ansible import BIN
from tests.support.fleet import Pool, outcomes
from tests.support.load import Load
from tests.support.protected import hook, mark
from tests.support.waiting import wait_until
from tests.support.web import HAProxy, start_web


@pytest.fixture
def site(lab, ansible):
    lb1, lb2, *webs = lab.boot("lb1", "lb2", "web1", "web2", "web3")
    start_web(*webs)
    haproxies = [HAProxy(host, webs, marker_check=True) for host in (lb1, lb2)]
    pool = Pool(lab, ansible, webs, [lb1, lb2])
    pool.set(hooks=[hook("save", undo=mark("undo"))], drain_from={**haproxies[0].drain_from, "host": ["lb1", "lb2"]})
    return pool, haproxies


def states(haproxies):
    first, second = ("".join(state[0] for state in haproxy.states().values()) for haproxy in haproxies)
    return first if first == second else (first, second)  # as in "UMD" for UP, MAINT, DRAIN or DOWN


def test_runs_that_collide_keep_the_minimum_and_restore_only_what_they_should(site):
    pool, haproxies = site
    web1, web2, web3 = pool.members
    pool.set(drain_restore_timeout="2s")
    pool.play("protect")
    for host, seconds in ((web1, 700), (web2, 600), (web3, 800)):
        pool.announce(host, seconds)

    with Load(haproxies[0].host.address, rate=10) as load, ThreadPoolExecutor() as threads:
        runs = list(threads.map(pool.play, ["reconcile"] * 2))
    assert load.failures == []
    assert [outcomes(run)["web3"] for run in runs] == ["held back"] * 2
    assert states(haproxies) == "MMU"
    assert [pool.marks(host) for host in pool.members] == [["save"], ["save"], []]
    assert pool.status(web3)["event"]["waiting"]

    haproxies[1].command("disable server web/web3")
    web1.run("systemctl stop web")
    pool.clear(web1, web2)
    run = pool.play("reconcile", fails=True)
    assert outcomes(run) == {"web1": "stays out (failed)", "web2": "restored", "web3": "drained"}
    assert states(haproxies) == "DUM"

    web1.run("systemctl start web")
    pool.clear(web3)
    pool.play("restore")
    assert states(haproxies) == ("UUU", "UUM")


def test_together_after_a_killed_run(site, tmp_path):
    pool, haproxies = site
    pool.set(drain_together=True)
    pool.play("protect")
    pool.announce(pool.members[0])

    (tmp_path / "hosts.json").write_text(json.dumps(pool.inventory))
    command = [BIN / "ansible-playbook", "-i", tmp_path / "hosts.json", "hostgrace.cloud.drain", "--limit", "web1"]
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen(command, env=pool.ansible.environment(), start_new_session=True, **quiet) as doomed:
        wait_until(lambda: haproxies[0].states()["web1"] != "UP", "the drain to begin")
        os.killpg(doomed.pid, signal.SIGKILL)

    assert set(outcomes(pool.play("drain")).values()) == {"drained"}
    assert states(haproxies) == "MMM"
    assert [pool.marks(host) for host in pool.members] == [["save"]] * 3

    pool.clear(pool.members[0])
    assert [pool.marks(host) for host in pool.members] == [["save"]] * 3
    assert set(outcomes(pool.play("reconcile")).values()) == {"restored"}
    assert [pool.marks(host) for host in pool.members] == [["save", "undo"]] * 3
    assert states(haproxies) == "UUU"
