"""What each provider makes of its cloud's answers."""

from __future__ import annotations

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._metadata.provider import Scheduling
from plugins.module_utils._metadata.providers import PROVIDERS, connect
from tests.simulator.metadata.clouds import SIMULATORS, Aws, Azure, Gce, Yandex
from tests.simulator.metadata.gce import NOTHING_UPCOMING, UPCOMING_KEY, UPCOMING_SHAPES
from tests.simulator.metadata.tree import EVENT_KEY
from tests.simulator.metadata.wire import FAULTS
from tests.support.ansible import CHECKOUT
from tests.support.commands import run

every_cloud = pytest.mark.parametrize("cloud", PROVIDERS)


def provider(vm):
    return connect(vm.provider, vm.endpoint)


def notices(vm):
    vm.requests.clear()  # which also forgets Azure's rate limit
    readings = provider(vm).look(10)
    assert [reading.error for reading in readings if reading.notices is None] == []
    return [notice for reading in readings for notice in reading.notices]


def errors(vm):
    return {reading.source: reading.error for reading in provider(vm).look(10) if reading.notices is None}


@every_cloud
def test_each_kind_comes_and_goes(cloud, monkeypatch):
    with SIMULATORS[cloud]() as vm, Gce() as proxy:
        monkeypatch.setenv("http_proxy", proxy.endpoint)
        for kind in vm.kinds:
            assert notices(vm) == []
            vm.announce(kind)
            [notice] = notices(vm)
            far_ahead = notice.date is not None and notice.date > time.time() + 86400
            assert ("advisory" if far_ahead else notice.kind) == kind
            assert notice.at_once == (kind == "preempt" or (cloud, kind) == ("gce", "migrate"))
            vm.clear(kind)
        assert proxy.requests == []


@every_cloud
def test_every_fault_is_a_failed_read_within_the_time_limit(cloud):
    def look_through(fault):
        with SIMULATORS[cloud]() as vm:
            vm.announce("terminate")
            vm.stop() if fault == "refused" else vm.fail(fault)
            began = time.monotonic()
            readings = provider(vm).look(0.5)
            assert time.monotonic() - began < 3, fault
            assert all(r.notices is None and r.error.isprintable() and r.error for r in readings), (fault, readings)
            assert provider(vm).identity(0.2) == {}
            assert vm.asked("/redirected") == []

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(look_through, [*FAULTS, "refused"]))


@pytest.mark.parametrize("cloud", ["gce", "aws", "azure"])
def test_a_moved_date_keeps_its_id_and_a_wrong_clock_is_measured(cloud):
    with SIMULATORS[cloud]() as vm:
        vm.announce("terminate", starts_in=7200)
        [before] = notices(vm)
        assert {reading.skew for reading in provider(vm).look(10)} == {0}
        vm.skew = -3000
        vm.announce("terminate", starts_in=60)
        [after] = notices(vm)
        [skew] = [reading.skew for reading in provider(vm).look(10) if reading.notices]
    assert after.id == before.id
    assert before.date - time.time() == pytest.approx(7200, abs=15)
    assert after.date - skew - time.time() == pytest.approx(60, abs=15)


@pytest.mark.parametrize(
    ("cloud", "scheduling", "identity"),
    [
        ("gce", Scheduling(False, True, False), ["demo-project", "europe-west4-a", "vm-1"]),
        ("yandex", Scheduling(), ["b1gfolder00000000000", "ru-central1-a", "fhm0b28lgfp4tkoa3jl6"]),
        ("aws", Scheduling(preemptible=True), [None, "eu-west-1a", "i-0123456789abcdef0"]),
        ("azure", Scheduling(), [None, None, "vm-1"]),
    ],
)
def test_scheduling_and_identity(cloud, scheduling, identity):
    with SIMULATORS[cloud](preemptible=True) as vm:
        assert provider(vm).scheduling(10) == scheduling
        found = provider(vm).identity(10)
    assert [found.get(key) for key in ("project", "zone", "instance")] == identity


@pytest.mark.parametrize("simulator", [Gce, Yandex])
def test_a_new_event_value_is_a_termination_but_noise_is_not(simulator):
    with simulator() as vm:
        vm.set(EVENT_KEY, "EVACUATE_ON_HOST_MAINTENANCE\n")
        [notice] = notices(vm)
        assert (notice.kind, notice.detail) == ("terminate", "unknown value EVACUATE_ON_HOST_MAINTENANCE")
        for noise in ("", "OK", "error", "Bad Gateway", None):
            vm.set(EVENT_KEY, noise)
            assert list(errors(vm)) == ["maintenance-event"]


def test_gce_upcoming_maintenance_in_every_shape():
    with Gce() as vm:
        for vm.nothing_upcoming in NOTHING_UPCOMING:
            assert notices(vm) == []
        vm.announce("terminate", starts_in=86400)
        for vm.upcoming_shape in UPCOMING_SHAPES:
            [notice] = notices(vm)
            assert (notice.kind, notice.at_once) == ("terminate", False)
            assert notice.date - time.time() == pytest.approx(86400, abs=30)
            assert notice.until - notice.date == pytest.approx(4 * 3600, abs=5)
        vm.upcoming_shape, vm.upcoming_status = "snake", "ONGOING"
        assert [(notice.kind, notice.at_once, notice.date) for notice in notices(vm)] == [("terminate", True, None)]
        vm.live_migrates = True
        assert [(notice.kind, notice.at_once) for notice in notices(vm)] == [("advisory", False)]
        vm.upcoming_status = "COMPLETE"
        assert notices(vm) == []


def test_gce_upcoming_maintenance_that_fails_is_unknown_and_not_urgent():
    with Gce() as vm:
        vm.fail("unavailable", path=UPCOMING_KEY)
        assert errors(vm) == {"upcoming-maintenance": "HTTP 503"}
        assert [reading.notices for reading in provider(vm).look(10, urgent_only=True)] == [(), ()]
        vm.fail("error")
        assert provider(vm).scheduling(10) is None


def test_gce_shutdown_scripts_are_named_unless_they_only_call_us():
    with Gce() as vm:
        assert provider(vm).shutdown_scripts(10) == []
        vm.set("project/attributes/shutdown-script-url", "gs://bucket/script")
        assert provider(vm).shutdown_scripts(10) == ["shutdown-script-url"]
        vm.set("instance/attributes/shutdown-script", "#!/bin/sh\r\n\r\nexec /usr/local/bin/hostgrace shutdown\r\n")
        assert provider(vm).shutdown_scripts(10) == []
        vm.set("instance/attributes/shutdown-script", "hostgrace shutdown; sync")
        assert provider(vm).shutdown_scripts(10) == ["shutdown-script"]


def test_yandex_has_its_folder_under_either_key():
    with Yandex() as vm:
        vm.set("instance/vendor/folder-id", None)
        assert provider(vm).identity(10)["project"] == "b1gfolder00000000000"


def test_aws_keeps_its_token_until_it_expires():
    with Aws() as vm:
        cloud = provider(vm)
        answers = [cloud.scheduling(10), cloud.scheduling(10)]
        assert len(vm.asked("/token")) == 1
        vm.tokens.clear()
        assert [*answers, cloud.scheduling(10)] == [Scheduling(preemptible=False)] * 3


def test_aws_scheduled_events_and_lifecycle_states():
    with Aws() as vm:
        vm.idle_events_are_404 = True
        for vm.lifecycle_state, kinds in {
            "InService": [],
            "Standby": ["advisory"],
            "Terminated": ["terminate"],
            "Warmed:Stopped": ["terminate"],
            None: [],
        }.items():
            assert [notice.kind for notice in notices(vm)] == kinds
        vm.announce("terminate")
        del vm.events[0]["NotAfter"]
        assert [(notice.id, notice.until) for notice in notices(vm)] == [(vm.events[0]["EventId"], None)]
        vm.events[0]["State"] = "completed"
        assert notices(vm) == []


def test_azure_heeds_only_events_that_name_this_vm():
    with Azure(name="web_1") as vm:
        vm.announce("migrate")
        vm.amend("migrate", Resources=["web_10", "web"])
        assert notices(vm) == []
        vm.amend("migrate", Resources=["web_0", "WEB_1"], Description="line\none\x1b[0m")
        vm.begin("migrate")
        [notice] = notices(vm)
    assert (notice.kind, notice.date, notice.at_once, notice.detail) == ("migrate", None, True, "Freeze: line one [0m")


@pytest.mark.parametrize(("resources", "approved"), [(["vm-1"], True), (["vm-1", "vm-2"], False), (["vm-2"], False)])
def test_azure_approves_only_what_names_no_other_vm(resources, approved):
    with Azure() as vm:
        vm.announce("terminate")
        vm.amend("terminate", Resources=resources)
        event_id = vm.events["terminate"]["EventId"]
        assert provider(vm).approve(event_id) is approved
        assert vm.approved == [event_id] * approved


def test_reading_metadata_loads_no_tls_and_leaves_it_working_for_others():
    program = """
import sys
from plugins.module_utils._metadata.providers import connect
print([reading.notices for reading in connect("yandex", sys.argv[1]).look(10)], "ssl" in sys.modules)
import http.client
print(http.client.HTTPSConnection.default_port)
"""
    with Yandex() as vm:
        assert run(sys.executable, "-S", "-c", program, vm.endpoint, cwd=CHECKOUT).stdout == "[()] False\n443\n"
