"""The playbook `drill` on a pool behind HAProxy."""

from __future__ import annotations

import pytest

from tests.support.load import Load
from tests.support.web_pool import WebPool


@pytest.fixture(scope="module")
def pool(module_lab, ansible):
    made = WebPool(module_lab, ansible, 2)
    made.set(hooks=[{"name": "save", "run": "[ ! -e /srv/broken ]"}, {"name": "web", "stop_units": "web"}])
    made.set(drill_notice="5m")  # so that no host goes ahead alone, however slow this machine is
    made.play("protect")
    return made


def last_events(pool):
    return [pool.status(member)["last_event"] for member in pool.members]


def test_no_drill_starts_on_a_host_that_the_pool_cannot_spare(pool):
    before = last_events(pool)
    assert "fewer than 2 would be left" in pool.play("drill", fails=True, drain_min_available=2).output
    assert last_events(pool) == before


def test_hosts_are_drilled_in_turn_and_no_request_is_lost_even_if_a_hook_fails(pool):
    pool.members[1].write("/srv/broken", "")
    with Load(pool.balancer.address) as load:
        output = pool.play("drill", fails=True).output
    pool.members[1].run("rm /srv/broken")

    assert output.count("Verdict: the hooks fit.") == 1
    assert "hook save failed" in output
    assert not load.failures
    assert pool.haproxy.states() == {"web1": "UP", "web2": "UP"}
    first, second = last_events(pool)
    assert first["ended"] < second["began"]
    assert [run["output"].strip() for run in first["runs"]] == ["", "stopped web.service", "started web.service"]


def test_in_a_pool_that_drains_together_the_peers_run_their_hooks_too(pool):
    pool.play("drill", target="web1", drain_together=True)
    drilled, peer = last_events(pool)
    assert (drilled["drill"], peer["drill"]) == (True, False)
    assert [run["status"] for run in peer["runs"]] == ["ok", "ok", "ok"]
    assert pool.haproxy.states() == {"web1": "UP", "web2": "UP"}
