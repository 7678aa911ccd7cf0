"""The module on a host with no agent. test_single_host.py asks it about one."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import yaml

from plugins.modules.maintenance_info import EXAMPLES, RETURN
from tests.simulator.metadata.clouds import SIMULATORS, Gce
from tests.support.ansible import LOCAL

MODULE = "hostgrace.cloud.maintenance_info"


@pytest.fixture
def vm():
    with Gce() as service:
        yield service


@pytest.fixture
def info(ansible, vm, tmp_path):
    defaults = {"provider": "GCP", "endpoint": vm.endpoint, "prefix": str(tmp_path)}
    return lambda **options: ansible.module(MODULE, {**defaults, **options}, "--check")


def test_it_reports_what_it_documents_despite_passing_errors(info, vm):
    vm.announce("terminate", starts_in=7200)
    vm.announce("preempt")
    vm.fail("error", times=2, path="preempted")
    result = info(grace_period="1h", history=True)
    documented = yaml.safe_load(RETURN)
    assert result.keys() - {"changed", "failed"} == documented.keys()
    preempt, upcoming = result["notices"]
    assert preempt.keys() == documented["notices"]["contains"].keys()
    assert (preempt["kind"], preempt["due"], preempt["seconds_left"]) == ("preempt", True, None)
    assert (upcoming["kind"], upcoming["becomes"], upcoming["due"]) == ("advisory", "terminate", False)
    assert upcoming["seconds_left"] == pytest.approx(7200, abs=60)
    assert result["scheduling"] == {"live_migrates": False, "preemptible": False, "automatic_restart": True}
    assert result["identity"] == {"project": "demo-project", "zone": "europe-west4-a", "instance": "vm-1"}
    assert result["budget"] == {"window": 60, "hooks_until": 40, "kill_at": 50}
    assert (result["provider"], result["grace_period"], result["agent"]) == ("gce", 3600, None)
    assert not result["changed"]


def test_a_wait_ends_with_the_right_notice_or_at_its_limit(info, vm):
    vm.announce("advisory")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(info, wait="2m", wait_for="Terminate")
        vm.wait_until_watched(60)
        assert info(wait=1)["timed_out"]
        assert not waiting.done()
        vm.announce("terminate")
        result = waiting.result()
    assert ([notice["kind"] for notice in result["notices"]], result["timed_out"]) == (["terminate", "advisory"], False)


def test_unreadable_metadata_is_never_reported_as_no_notice(info, vm):
    vm.fail("unavailable", path="upcoming-maintenance")
    result = info(timeout=2)
    assert (result["failed"], result["metadata"]["errors"]) == (False, {"upcoming-maintenance": "HTTP 503"})
    vm.stop()
    result = info(timeout=1)
    assert result["failed"]
    assert f"cannot read gce metadata at {vm.endpoint} (maintenance-event: Connection refused" in result["msg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"provider": "asure"}, "did you mean 'azure'?"), ({"wait": "soon"}, "wait: 'soon' is not a duration")],
)
def test_bad_input_is_named_before_anything_is_read(info, vm, options, message):
    assert message in info(**options)["msg"]
    assert vm.requests == []


def test_the_examples_stop_a_deployment_on_every_cloud(ansible, tmp_path):
    with ExitStack() as stack:
        vms = {name: stack.enter_context(simulator()) for name, simulator in SIMULATORS.items()}
        for vm in vms.values():
            vm.announce("terminate")
        hosts = {name: {**LOCAL, "endpoint": vm.endpoint} for name, vm in vms.items()}
        defaults = {"provider": "{{ inventory_hostname }}", "endpoint": "{{ endpoint }}", "prefix": str(tmp_path)}
        play = {"hosts": "all", "gather_facts": False, "module_defaults": {MODULE: defaults}}
        run = ansible.playbook([{**play, "tasks": yaml.safe_load(EXAMPLES)}], {"all": {"hosts": hosts}}, fails=True)
    assert {name: (row["ok"], row["failed"]) for name, row in run.recap.items()} == dict.fromkeys(vms, (1, 1))
