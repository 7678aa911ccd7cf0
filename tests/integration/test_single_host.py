"""One host's scenarios, the same on every cloud; then the trouble that each cloud's users have reported."""

from __future__ import annotations

import json
import random
import subprocess
import time

import pytest

from tests.simulator.metadata.clouds import SIMULATORS
from tests.simulator.receiver import Receiver
from tests.support.local_agent import fresh_agent, install, mark
from tests.support.waiting import wait_until

FILES = "{{ hostgrace_prefix }}/test"
HOOKS = [
    {
        "name": "save",
        "run": f"{mark('save')}; while [ -e {FILES}/slow ]; do sleep 0.05; done; [ ! -e {FILES}/save-fails ]",
        "undo": f"[ ! -e {FILES}/undo-fails ] && {mark('resume')}",
    },
    {"name": "flush", "run": mark("flush"), "phase": "shutdown", "order": 90},
    {"name": "pause", "run": mark("pause"), "undo": mark("unpause"), "events": "migrate"},
]
STOP = {"gce": "terminate", "yandex": "terminate", "aws": "preempt", "azure": "terminate"}


def on(*clouds):
    return pytest.mark.parametrize("agent", clouds, indirect=True)


on_every_cloud = on(*SIMULATORS)


@pytest.fixture(scope="module")
def prefixes(ansible, tmp_path_factory):
    return install(ansible, tmp_path_factory.mktemp("hosts"), list(SIMULATORS), {"hostgrace_hooks": HOOKS})


@pytest.fixture
def agent(prefixes, request):
    with fresh_agent(prefixes[request.param], request.param) as fresh:
        yield fresh


def announce_stop(agent):
    agent.vm.announce(STOP[agent.vm.provider])


def wait_for_hooks(agent):
    wait_until(lambda: (agent.status()["event"] or {}).get("hooks_done"), "the hooks' end")


def notices(agent):
    return [(notice["kind"], notice["due"]) for notice in agent.status()["notices"]]


@on_every_cloud
def test_a_notice_a_restart_and_the_power_off_are_one_event(agent):
    with Receiver() as webhook:
        agent.configure(notify=[{"type": "webhook", "url": webhook.url}])
        agent.watch()
        announce_stop(agent)
        agent.expect("save")
        wait_for_hooks(agent)
        wait_until(lambda: webhook.accepted, "the notification")
        agent.let_it_read(1)
        agent.kill()
        agent.watch()
        agent.power_off()
        agent.expect("save", "flush")
        assert agent.drained

        agent.watch()  # the cloud still lists the notice
        agent.expect("save", "flush", "resume")
        agent.wait_until_back()
        wait_until(lambda: len(webhook.accepted) > 1, "the second notification")
    assert [message["stage"] for message in webhook.accepted] == ["due", "over"]
    assert len({event_id for *_, event_id in agent.marks()}) == len(agent.history()) == 1
    agent.power_off()
    agent.expect("save", "flush", "resume", "save", "flush")


@on_every_cloud
def test_faults_neither_start_nor_end_an_event(agent):
    def go_through(fault):
        agent.vm.fail(fault)
        wait_until(lambda: agent.status()["watcher"]["blind_for"], "the watcher to go blind")

    agent.watch()
    go_through("garbage")
    assert (agent.names(), agent.drained) == ([], False)
    announce_stop(agent)
    agent.vm.heal()
    agent.expect("save")
    agent.vm.stop()
    wait_until(lambda: "refused" in agent.status()["watcher"]["error"], "a refused connection")
    agent.vm.clear()
    assert (agent.names(), agent.drained) == (["save"], True)
    agent.vm.start()
    agent.expect("save", "resume")
    agent.wait_until_back()


@on_every_cloud
def test_the_power_button_alone_is_enough_even_with_metadata_silent(agent):
    agent.power_off()
    agent.expect("save", "flush")
    agent.watch()
    agent.expect("save", "flush", "resume")
    agent.wait_until_back()
    agent.vm.fail("silence")
    agent.power_off()
    agent.expect("save", "flush", "resume", "save", "flush")
    assert [event["kind"] for event in agent.history()] == ["shutdown", "shutdown"]


@on_every_cloud
def test_a_hook_that_was_cut_off_runs_again_and_an_undo_is_retried_after_the_boot(agent):
    (agent.files / "slow").touch()
    (agent.files / "undo-fails").touch()
    announce_stop(agent)
    agent.start()
    agent.expect("save")
    agent.kill()
    agent.start()
    agent.expect("save", "save")
    (agent.files / "slow").unlink()
    agent.power_off()
    agent.vm.clear()
    agent.start()
    wait_until(lambda: any(undo["attempts"] for undo in agent.status()["undos"]), "the undo to fail")
    assert agent.drained
    (agent.files / "undo-fails").unlink()
    agent.expect("save", "save", "flush", "resume")
    agent.wait_until_back()


@on_every_cloud
def test_a_host_that_an_operator_drained_stays_drained(agent):
    announce_stop(agent)
    agent.watch()
    agent.expect("save")
    agent.command("drain")
    agent.vm.clear()
    wait_until(lambda: [notice["source"] for notice in agent.status()["notices"]] == ["request"], "the notice's end")
    assert (agent.names(), agent.drained) == (["save"], True)
    agent.command("restore")
    assert (agent.names(), agent.drained) == (["save", "resume"], False)


@on("gce", "yandex", "azure")
def test_a_pause_runs_only_its_own_hooks_and_the_next_event_is_still_met(agent):
    agent.watch()
    agent.let_it_read(1)
    agent.vm.announce("migrate")
    agent.expect("pause")
    assert not agent.drained
    agent.vm.clear()
    agent.expect("pause", "unpause")
    agent.wait_until_back()
    announce_stop(agent)
    agent.expect("pause", "unpause", "save")


@on("gce", "aws", "azure")
def test_a_dated_stop_waits_for_its_lead_time_and_follows_a_new_date(agent):
    agent.vm.skew = 3 * 3600
    agent.vm.announce("terminate", starts_in=14 * 86400)
    agent.watch()
    wait_until(lambda: notices(agent) == [("advisory", False)], "the advisory")
    assert (agent.names(), agent.drained) == ([], False)
    agent.vm.announce("terminate", starts_in=600)
    agent.expect("save")
    assert agent.status()["event"]["seconds_left"] == pytest.approx(600, abs=30)


@on("gce")
def test_gce_preemption_starts_a_hook_at_any_moment_even_with_the_button(agent):
    moments, delays = random.Random(10), []
    agent.watch()
    for count in range(100):
        time.sleep(moments.uniform(0, 0.02))
        began = time.monotonic()
        agent.vm.announce("preempt")
        agent.expect(*["save", "resume"] * count, "save")
        delays.append(time.monotonic() - began)
        agent.vm.clear()
        agent.expect(*["save", "resume"] * (count + 1))
    assert sorted(delays)[94] < 1  # the rest is left to a loaded machine
    agent.wait_until_back()
    with subprocess.Popen([agent.launcher, "shutdown"]):
        agent.vm.announce("preempt")
        agent.watcher.terminate()
    agent.expect(*["save", "resume"] * 100, "save", "flush")


@on("gce")
def test_gce_a_migration_is_on_record_and_the_module_returns_it_with_metadata_down(agent, ansible):
    metrics = agent.files / "hostgrace.prom"
    agent.configure(metrics_file=str(metrics), grace_period=600)
    agent.watch()
    agent.vm.wait_for(lambda: agent.vm.armed)
    agent.vm.announce("migrate")
    agent.expect("pause")
    agent.vm.clear()
    wait_until(lambda: metrics.exists() and 'total{kind="migrate"} 1' in metrics.read_text(), "the metric")
    agent.vm.announce("terminate")
    agent.expect("pause", "unpause", "save")

    options = {"prefix": str(agent.prefix), "provider": "gce", "endpoint": agent.vm.endpoint}
    [notice] = ansible.module("hostgrace.cloud.maintenance_info", options)["notices"]
    assert notice["seconds_left"] == pytest.approx(600, abs=60)  # only the agent saw it begin
    agent.vm.stop()
    info = ansible.module("hostgrace.cloud.maintenance_info", {**options, "history": True, "timeout": 1})
    assert (info["failed"], info["metadata"]["readable"], info["agent"]["drained"]) == (False, False, True)
    assert (info["grace_period"], [notice["kind"] for notice in info["notices"]]) == (600, ["terminate"])
    assert [(event["kind"], bool(event["ended"])) for event in info["history"]] == [
        ("migrate", True),
        ("terminate", False),
    ]


@on("yandex")
def test_yandex_a_long_grace_period_is_used_even_if_no_poll_is_held(agent):
    agent.vm.holds_polls = False
    agent.configure(grace_period=3600, lead_time=3598)
    agent.watch()
    began = time.monotonic()
    agent.vm.announce("terminate")
    agent.expect("save")
    assert time.monotonic() - began >= 2
    assert agent.status()["event"]["deadline_known"]


@on("aws")
def test_aws_rebalance_advice_drains_only_if_asked_to_and_then_expires(agent):
    agent.vm.announce("advisory")
    agent.watch()
    wait_until(lambda: notices(agent) == [("advisory", False)], "the advice")
    assert (agent.names(), agent.drained) == ([], False)
    agent.kill()
    for state in agent.prefix.glob("**/state*.json"):
        state.unlink()
    agent.configure(drain_events=["terminate", "advisory"], advice_lifetime=2)
    agent.start()
    wait_until(lambda: agent.drained, "the drain")
    agent.wait_until_back()
    assert notices(agent) == [("advisory", False)]


@on("aws")
def test_aws_a_scale_in_is_met_and_expired_tokens_go_unnoticed(agent):
    agent.vm.lifecycle_state = "Terminated"
    agent.watch()
    agent.expect("save")
    agent.vm.tokens.clear()
    agent.let_it_read()
    assert (agent.status()["watcher"]["error"], agent.drained) == ("", True)


@on("azure")
def test_azure_a_freeze_first_seen_as_started_is_recorded_once(agent):
    agent.vm.announce("migrate")
    agent.vm.begin("migrate")
    agent.vm.announce("terminate")
    agent.vm.amend("terminate", Resources=["vm-10"])
    agent.watch()
    agent.let_it_read()
    agent.vm.clear("migrate")
    agent.expect("pause", "unpause")
    agent.wait_until_back()
    assert [event["kind"] for event in agent.history()] == ["migrate"]


@on("azure")
def test_azure_a_first_answer_that_outlasts_every_poll_is_waited_for(agent):
    agent.vm.first_answer_takes = 8
    announce_stop(agent)
    agent.start()
    agent.expect("save")


@on("azure")
@pytest.mark.parametrize("case", ["approved", "not asked to", "hook fails", "shared"])
def test_azure_approval_is_opt_in_and_needs_success_and_no_other_vm(agent, case):
    agent.configure(approve=case != "not asked to")
    (agent.files / ("save-fails" if case == "hook fails" else "nothing")).touch()
    (agent.files / "slow").touch()
    announce_stop(agent)
    agent.vm.amend("terminate", Resources=["vm-1", "vm-2"] if case == "shared" else ["vm-1"])
    agent.start()
    agent.expect("save")
    assert agent.vm.approved == []
    (agent.files / "slow").unlink()
    wait_for_hooks(agent)
    if case == "approved":
        wait_until(lambda: agent.status()["notices"][0]["seconds_left"] == 0, "the event's early start")
    agent.let_it_read()
    posted = [json.loads(request.body) for request in agent.vm.requests if request.body and request.status == 200]
    assert posted == [{"StartRequests": [{"EventId": agent.vm.events["terminate"]["EventId"]}]}] * (case == "approved")
    assert agent.names() == ["save"]
