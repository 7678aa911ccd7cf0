"""The playbook `drill` on a pool behind HAProxy."""

from __future__ import annotations

import pytest

from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.lab import inventory
from tests.support.load import Load
from tests.support.web import HAProxy, start_web


class Pool:
    def __init__(self, lab, ansible):
        self.ansible = ansible
        self.balancer, *self.members = lab.boot("lb", "web1", "web2")
        start_web(*self.members)
        self.haproxy = HAProxy(self.balancer, self.members)
        variables = {
            "hostgrace_provider": "gce",
            "hostgrace_endpoint": lab.enter_context(SIMULATORS["gce"](host=lab.address)).endpoint,
            "hostgrace_drain_pool": "web",
            "hostgrace_drain_from": [self.haproxy.drain_from],
            "hostgrace_drill_notice": "5m",  # so that no host goes ahead alone, however slow this machine is
            "hostgrace_hooks": [{"name": "save", "run": "[ ! -e /srv/broken ]"}, {"name": "web", "stop_units": "web"}],
        }
        self.inventory = inventory({"web": self.members, "balancers": [self.balancer]}, variables)

    def play(self, name, target="web", fails=False, **more):
        variables = {f"hostgrace_{key}": value for key, value in {"target": target, **more}.items()}
        return self.ansible.playbook(f"hostgrace.cloud.{name}", self.inventory, variables=variables, fails=fails).output

    def last_events(self):
        return [member.json("hostgrace status --json")["last_event"] for member in self.members]


@pytest.fixture(scope="module")
def pool(module_lab, ansible):
    made = Pool(module_lab, ansible)
    made.play("protect")
    return made


def test_no_drill_starts_on_a_host_that_the_pool_cannot_spare(pool):
    before = pool.last_events()
    assert "fewer than 2 would be left" in pool.play("drill", fails=True, drain_min_available=2)
    assert pool.last_events() == before


def test_hosts_are_drilled_in_turn_and_no_request_is_lost_even_if_a_hook_fails(pool):
    pool.members[1].write("/srv/broken", "")
    with Load(pool.balancer.address) as load:
        output = pool.play("drill", fails=True)
    pool.members[1].run("rm /srv/broken")

    assert output.count("Verdict: the hooks fit.") == 1
    assert "hook save failed" in output
    assert not load.failures
    assert pool.haproxy.states() == {"web1": "UP", "web2": "UP"}
    first, second = pool.last_events()
    assert first["ended"] < second["began"]
    assert [run["output"].strip() for run in first["runs"]] == ["", "stopped web.service", "started web.service"]


def test_in_a_pool_that_drains_together_the_peers_run_their_hooks_too(pool):
    pool.play("drill", target="web1", drain_together=True)
    drilled, peer = pool.last_events()
    assert (drilled["drill"], peer["drill"]) == (True, False)
    assert [run["status"] for run in peer["runs"]] == ["ok", "ok", "ok"]
    assert pool.haproxy.states() == {"web1": "UP", "web2": "UP"}
