"""The test hosts themselves: other tests prove nothing unless these hold."""

from __future__ import annotations

from tests.support.commands import run
from tests.support.lab import inventory
from tests.support.load import Load
from tests.support.waiting import wait_until
from tests.support.web import HAProxy, start_web


def test_hosts_are_bare_and_cut_off_and_an_undrained_stop_loses_requests(lab, ansible):
    balancer, one, two = lab.boot("lb", "web1", "web2")
    assert run("ip", "route", "show", "default").stdout == one.run("ip route show default") == ""
    assert one.run("find /usr/lib/python3/dist-packages /usr/local/lib -name '*.py' 2>/dev/null; true") == ""
    plays = [{"hosts": "web", "gather_facts": False, "tasks": [{"ansible.builtin.command": "true"}]}]
    assert ansible.playbook(plays, inventory({"web": [one, two]})).changed == 2

    start_web(one, two)
    haproxy = HAProxy(balancer, [one, two], marker_check=True)
    first_boot = one.run("cat /proc/sys/kernel/random/boot_id")
    with Load(balancer.address) as load:
        wait_until(lambda: load.served["web1"] > 10 and load.served["web2"] > 10, "both servers to answer")
        assert not load.failures
        one.power_off("logind")
        wait_until(lambda: haproxy.states()["web1"] == "DOWN")
    assert load.failures

    one.boot()
    assert one.run("cat /proc/sys/kernel/random/boot_id") != first_boot
    wait_until(lambda: haproxy.states()["web1"] == "UP")
