"""The example AWX project, under ansible-runner, started by hosts through a simulated AWX."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
import requests
import yaml

from tests.simulator.awx import ACTIVE, Awx, Runner, Template
from tests.support.ansible import CHECKOUT
from tests.support.load import Load
from tests.support.waiting import wait_until
from tests.support.web_pool import WebPool

PROJECT = CHECKOUT / "examples/awx"
RECONCILE = "hostgrace reconcile++Default"


def example_templates():
    text = (PROJECT / "setup/objects.yml").read_text().replace("!unsafe ", "").replace("{{ callback_key }}", "key")
    return [Template(**each) for each in yaml.safe_load(text)["job_templates"]]


@pytest.fixture(scope="module")
def site(module_lab, ansible):
    pool, hosts = WebPool(module_lab, ansible, 5, marker_check=True), {}
    runner = Runner(PROJECT, hosts, ansible.environment())
    with Awx(*example_templates(), run=runner, host=module_lab.address) as awx:
        awx.addresses = {host.name: host.address for host in pool.members}
        launch = {"type": "awx", "url": awx.url, "job_template": RECONCILE, "token": awx.token}
        callback = {"type": "awx_callback", "url": awx.url, "job_template": RECONCILE, "host_config_key": "key"}
        pool.set(notify=[launch])
        hosts.update(pool.inventory)
        hosts["all"]["children"]["pool"]["hosts"]["web2"]["hostgrace_notify"] = [callback]
        run_job(awx, "protect", limit="pool")
        yield SimpleNamespace(pool=pool, awx=awx)


def run_job(awx, name, **fields):
    url = f"{awx.url}/api/v2/job_templates/hostgrace {name}++Default/launch/"
    reply = requests.post(url, json=fields, auth=(awx.username, awx.password.encode()), timeout=30).json()
    assert reply["ignored_fields"] == {}
    return succeeds(awx.jobs[reply["job"] - 1])


def succeeds(job):
    wait_until(lambda: job.status not in ACTIVE, f"job {job.id} to end", 180)
    assert job.status == "successful", job.output
    return job


def test_no_request_fails_whether_the_job_is_prompt_late_or_never_starts(site):
    pool, awx = site.pool, site.awx
    launcher, caller, late, forgotten, _ = pool.members
    earlier = len(awx.jobs)

    def notice(host, delay):
        awx.delay, count = delay, len(awx.jobs)
        pool.give_notice(host)
        (job,) = wait_until(lambda: awx.jobs[count:], f"{host.name} to start a job")
        assert job.limit == host.name
        return job

    with Load(pool.balancer.address, rate=15) as load:
        never, tardy = notice(forgotten, None), notice(late, 30)
        for host, launch_type in [(launcher, "manual"), (caller, "callback")]:
            assert succeeds(notice(host, 0)).launch_type == launch_type
            assert pool.haproxy.states()[host.name] in ("DRAIN", "MAINT")
            assert pool.haproxy.states()[forgotten.name] not in ("DRAIN", "MAINT")
        succeeds(tardy)
        for host in (launcher, caller, late, forgotten):
            pool.wait_for_hook(host)
            pool.restart(host)
        served = load.served
        wait_until(lambda: len(load.served - served) == len(pool.members), "all hosts to serve again", 120)
    assert load.failures == []
    assert never.status == "pending"
    jobs = wait_until(lambda: len(awx.jobs) == earlier + 8 and awx.jobs[earlier:], "a second job for each host")
    for job in jobs[1:]:
        succeeds(job)


def test_the_surveys_drain_and_restore_and_the_schedule_finds_nothing_to_do(site):
    pool, awx = site.pool, site.awx
    run_job(awx, "drain", extra_vars={"hostgrace_drain_hosts": "web5"})
    assert pool.haproxy.states()["web5"] == "MAINT"
    run_job(awx, "restore", extra_vars={"hostgrace_drain_hosts": "web5"})
    run_job(awx, "reconcile")
    assert set(pool.haproxy.states().values()) == {"UP"}
