from __future__ import annotations

import pytest

from plugins.module_utils._api import info
from plugins.module_utils._core.errors import HostgraceError
from tests.simulator.api.service import Refusal


def read(api, **options):
    return info.run({**api.options, "zone": None, **options}, False)


def test_upcoming_maintenance_and_status_read_alike_on_both_clouds(api):
    api.add_vm("web1")["status"] = {"gce": "TERMINATED", "yandex": "STOPPED"}[api.provider]
    api.add_vm("web2")["status"] = "STOPPING"
    api.schedule(api.add_vm("gpu1", gpus=2), start="2027-03-01T03:00:00.25-07:00")
    query = "[].[name, status, gpus, upcoming_maintenance[].[status, start, end, can_start_now]]"
    assert read(api, query=query)["instances"] == [
        ["gpu1", "running", 2, [["pending", "2027-03-01T10:00:00Z", "2027-03-01T14:00:00Z", True]]],
        ["web1", "stopped", 0, []],
        ["web2", "stopping", 0, []],
    ]
    assert read(api, instance="gpu1")["instance"] == read(api)["instances"][0]


@pytest.mark.parametrize("zoned", [False, True])
def test_one_vm_by_name_or_id_or_missing(api, zoned):
    vm, zone = api.add_vm("web1"), api.zone if zoned else None
    assert read(api, instance=vm["id"], zone=zone) == read(api, instance="WEB1", zone=zone)
    for name in ("web2", "a" * 20):
        assert read(api, instance=name, zone=zone) == {
            "changed": False,
            "exists": False,
            "instance": None,
            "instances": [],
        }
    with pytest.raises(HostgraceError, match=r"answered 40[34]"):
        read(api, instance="web1", zone=zone, project="elsewhere")


def test_zone_limits_a_listing(api):
    api.add_vm("here")
    api.add_vm("there", zone="other-b")
    assert read(api, zone="projects/1/zones/other-b", query="[].name")["instances"] == ["there"]


def test_a_name_in_two_zones_is_not_guessed(gce):
    gce.add_vm("web1")
    gce.add_vm("web1", zone="other-b")
    with pytest.raises(HostgraceError, match="europe-west4-a, other-b; give zone"):
        read(gce, instance="web1")


@pytest.mark.parametrize(
    ("vm", "seconds", "gets_notices"),
    [
        ({}, 60, True),
        ({"gpus": 1}, 3600, True),
        ({"gpus": 8, "machine_type": "a3-ultragpu-8g"}, 600, True),
        ({"machine_type": "c3-standard-192-metal", "onHostMaintenance": "TERMINATE"}, 3600, True),
        ({"onHostMaintenance": "TERMINATE"}, 0, False),
        ({"confidential": "SEV_SNP", "machine_type": "n2d-standard-2"}, 3600, True),
        ({"confidential": "TDX", "machine_type": "c3-standard-4"}, 0, True),
        ({"confidential": "SEV", "machine_type": "c3d-standard-4"}, 0, True),
        ({"confidential": "SEV", "machine_type": "c2d-standard-2"}, 0, False),
        ({"nodeAffinities": [{"key": "group", "operator": "IN", "values": ["a"]}]}, 0, False),
        ({"gpus": 1, "preemptible": True}, 0, True),
        ({"preemptible": True, "preemptionNoticeDuration": {"seconds": "120"}}, 120, True),
    ],
)
def test_effective_grace_period_on_gce(gce, vm, seconds, gets_notices):
    gce.add_vm("vm", **vm)
    assert read(gce, query="[0].[effective_grace_period, gets_notices]")["instances"] == [seconds, gets_notices]


def test_yandex_tasks_are_sorted_and_unknown_without_the_preview(yandex):
    gpu = yandex.add_vm("gpu1", gpus=1)
    yandex.add_vm("web1")
    late, soon, cancelled = (yandex.schedule(gpu, start=f"2027-03-0{day}T00:00:00Z") for day in (3, 2, 1))
    cancelled["status"] = "CANCELLED"
    assert read(yandex, query="[0].upcoming_maintenance[].id")["instances"] == [soon["id"], late["id"]]
    yandex.has_preview = False
    assert [vm["upcoming_maintenance"] for vm in read(yandex)["instances"]] == [None, []]


def test_ten_thousand_vms_cost_one_call_a_page(api):
    for number in range(10_000):
        api.add_vm(f"vm{number}")
    assert len({vm["id"] for vm in read(api)["instances"]}) == 10_000
    assert len(api.calls) == {"gce": 20, "yandex": 10}[api.provider]


def test_a_page_that_cannot_be_read_fails_the_listing(api):
    for number in range(1001):
        api.add_vm(f"vm{number}")
    api.fail("unavailable", float("inf"), lambda call: "pageToken" in call.query)
    with pytest.raises(HostgraceError, match="503"):
        read(api)


def test_an_unreachable_zone_is_neither_empty_nor_proof_of_absence(gce):
    gce.add_vm("web1")
    gce.add_vm("web2", zone="other-b")
    gce.unreachable.append("other-b")
    for options in ({}, {"instance": "web2"}):
        with pytest.raises(HostgraceError, match="unreachable: zones/other-b"):
            read(gce, **options)


@pytest.mark.parametrize("code", ["UNREACHABLE", "PARTIAL_SUCCESS"])
def test_a_zone_that_warns_of_gaps_fails_the_listing(gce, code):
    gce.fail(Refusal(200, {"items": {"zones/other-b": {"warning": {"code": code, "message": "other-b is down"}}}}))
    with pytest.raises(HostgraceError, match="only some VMs"):
        read(gce)


def test_pages_that_go_round_fail_the_listing(api):
    api.fail(Refusal(200, {"nextPageToken": "page/0"}), 2)
    with pytest.raises(HostgraceError, match="repeats a page"):
        read(api)


@pytest.mark.parametrize("query", ["[?name ==", "nothing(@)", "abs(@)", "[::0]", "[?name > `1`]"])
def test_a_bad_query_is_named(yandex, query):
    yandex.add_vm("web1")
    with pytest.raises(HostgraceError, match=r"^query: "):
        read(yandex, query=query)
