"""The main job from end to end: protect, a notice, drain, power off, boot, restore, unprotect."""

from __future__ import annotations

import pytest

from tests.support.fleet import outcomes
from tests.support.load import Load
from tests.support.protected import UNITS, hook, mark
from tests.support.waiting import wait_until
from tests.support.web import listens
from tests.support.web_pool import WebPool

HOOKS = [
    hook("save", order=10),
    hook("stop-web", "systemctl stop web", undo=f"{mark('undo')}; systemctl start web"),
]


@pytest.mark.parametrize(("provider", "budget"), [("gce", 50), ("yandex", 25)])
def test_a_drained_host_goes_down_and_comes_back_with_no_request_failed(lab, ansible, provider, budget):
    pool = WebPool(lab, ansible, 3, provider)
    pool.set(hooks=HOOKS)
    balancer, haproxy, webs, web1 = pool.balancer, pool.haproxy, pool.members, pool.members[0]

    assert pool.play("protect", "--check").changed == 3
    assert not web1.path("/etc/hostgrace").exists()
    assert pool.play("protect").changed == 3
    assert pool.play("protect").changed == 0

    with Load(balancer.address) as load:
        pool.announce(web1, starts_in=None)
        assert pool.marks(web1) == []

        assert outcomes(pool.play("drain")) == {"web1": "drained", "web2": "unchanged", "web3": "unchanged"}
        assert haproxy.states() == {"web1": "MAINT", "web2": "UP", "web3": "UP"}
        assert pool.marks(web1) == ["save", "stop-web"]
        assert not listens(web1)

        assert web1.power_off() < budget
        pool.boot(web1)
        assert pool.marks(web1) == ["save", "stop-web", "undo"]
        assert haproxy.states()["web1"] == "MAINT"

        served = load.served["web1"]
        assert outcomes(pool.play("restore"))["web1"] == "restored"
        wait_until(lambda: load.served["web1"] > served > 0, "web1 to serve again")
    assert load.failures == []
    assert [pool.marks(web) for web in webs[1:]] == [[], []]

    pool.play("unprotect")
    for web in webs:
        assert not any(map(web.is_active, UNITS.split()))
        assert web.attempt("pgrep -f '[h]ostgrace'").stdout == ""

    with Load(balancer.address) as control:  # the same power-off, with no drain
        wait_until(lambda: control.served["web1"], "web1 to serve")
        web1.power_off()
        wait_until(lambda: control.failures, "a request to fail")
