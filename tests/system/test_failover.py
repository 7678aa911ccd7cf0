"""An active that dies: it is drained at once, and its role moves only with proof that it is off."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from tests.simulator.api.yandex import YandexApi
from tests.support.fleet import outcomes
from tests.support.waiting import wait_until
from tests.support.web_pool import WebPool


def test_a_dead_active_is_drained_and_replaced_once_it_is_shown_stopped_or_fenced(lab, ansible, tmp_path):
    pool = WebPool(lab, ansible, 2)
    haproxy, (web1, web2) = pool.haproxy, pool.members
    for host in (web1, web2):
        host.add_service("scheduler", "ExecStart=/bin/sleep infinity")
    web1.run("systemctl start scheduler")
    api = lab.enter_context(YandexApi())
    vm1 = api.add_vm("web1")
    pool.set(failover={"unit": "scheduler", "cloud": api.options})
    pool.play("protect")

    web1.pull_plug()
    run = pool.play("reconcile", "--limit", "web1", fails=True)
    assert outcomes(run)["web1"] == "drained, no failover (failed)"
    assert haproxy.states()["web1"] == "MAINT"
    assert not web2.is_active("scheduler")

    vm1["status"] = "STOPPED"
    assert outcomes(pool.play("reconcile")) == {"web1": "shown stopped, stays out", "web2": "promoted"}
    pool.boot(web1)
    web1.run("systemctl start scheduler")  # as an undo might
    assert (web1.is_active("scheduler"), web2.is_active("scheduler")) == (False, True)
    assert outcomes(pool.play("reconcile"))["web1"] == "restored"

    # Now the active dies in the middle of its demotion.
    fence = tmp_path / "fence.yml"
    fence.write_text(f"- ansible.builtin.command: touch {tmp_path}/fenced-{{{{ hostgrace_host }}}}\n")
    demote = {"run": "touch /var/log/demoting; sleep 600"}
    pool.set(failover={"unit": "scheduler", "demote": demote, "fence": str(fence), "timeout": "15s"})
    pool.announce(web2)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(pool.play, "reconcile", "--limit", "web2")
        wait_until(web2.path("/var/log/demoting").exists, "the demotion")
        assert not web1.is_active("scheduler")
        web2.pull_plug()
        assert outcomes(running.result())["web2"] == "drained, fenced"
    assert (tmp_path / "fenced-web2").exists()
    assert web1.is_active("scheduler")
    assert haproxy.states() == {"web1": "UP", "web2": "MAINT"}
