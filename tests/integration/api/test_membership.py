from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._api import membership
from plugins.module_utils._core.errors import HostgraceError
from tests.simulator.api.yandex import target


@pytest.fixture
def group(api):
    return api.add_group("web", [api.add_vm(f"web{number}") for number in (1, 2, 3)])


def move(api, group, state, check_mode=False, **options):
    return membership.run({**api.options, "group": group, "state": state, **options}, check_mode)


def test_availability_counts_stopped_and_unhealthy_members(api, group):
    next(iter(api.vms.values()))["status"] = "STOPPED"
    api.unhealthy.add("web2")
    for balancer, expected in ((None, [False, True, True]), (api.balancer, [False, False, True])):
        members = move(api, group, "present", True, balancer=balancer)["members"]
        assert [(member["name"], member["available"]) for member in members] == list(zip(api.members(group), expected))


@pytest.mark.parametrize("api", ["gce"], indirect=True)
@pytest.mark.parametrize("scope", ["global", "Europe-West4"])
def test_a_backend_service_is_global_or_regional(api, group, scope):
    api.unhealthy.add("web2")
    members = move(api, group, "present", True, balancer=f"{scope}/{api.balancer}")["members"]
    assert [member["healthy"] for member in members] == [True, False, True]


def test_a_removal_asks_about_the_vm_and_the_group_alone(api, group):
    """Whatever else it asked for could be slow, refused or down just when a host has to leave."""
    vm = api.add_vm("gpu1", gpus=1)
    move(api, group, "present", instance="gpu1")
    api.calls.clear()
    result = move(api, group, "absent", instance=vm["id"], balancer=api.balancer)
    assert len(result["diff"]["before"]["members"]) == 4 == len(result["diff"]["after"]["members"]) + 1
    assert {call.name.rpartition(".")[2] for call in api.calls} == {
        "gce": {"get", "listInstances", "removeInstances"},
        "yandex": {"Get", "RemoveTargets"},
    }[api.provider]


def test_yandex_lists_its_folder_only_until_each_target_has_a_name(yandex):
    vms = [yandex.add_vm(f"vm{number}") for number in range(2001)]
    group = yandex.add_group("web", [vms[1000], vms[0]])
    assert [member["name"] for member in move(yandex, group, "present", True)["members"]] == ["vm1000", "vm0"]
    assert [call.name for call in yandex.calls].count("InstanceService.List") == 2
    del yandex.vms[vms[0]["id"]]
    members = move(yandex, group, "present", True, project=None)["members"]
    assert [(member["name"], member["available"]) for member in members] == [("vm1000", True), (None, False)]


def test_overlapping_runs_all_succeed(api, group):
    for state, left in (("absent", ["web3"]), ("present", ["web1", "web2", "web3"])):
        with ThreadPoolExecutor(4) as pool:
            runs = [pool.submit(move, api, group, state, instance=name, zone=None) for name in ["web1", "web2"] * 2]
        assert sum(run.result()["changed"] for run in runs) >= 2
        assert sorted(api.members(group)) == left


def test_no_wait_returns_while_the_operation_runs(api, group):
    assert move(api, group, "absent", instance="web1", wait=False)["changed"]
    assert len(api.members(group)) == 3
    api.settle()
    assert api.members(group) == ["web2", "web3"]


def test_only_the_last_member_draws_a_warning(api, group):
    assert [len(move(api, group, "absent", instance=name)["warnings"]) for name in api.members(group)] == [0, 0, 1]


def test_yandex_warns_of_the_last_target_in_a_zone(yandex):
    group = yandex.add_group("web", [yandex.add_vm("web1"), yandex.add_vm("web2", zone="ru-central1-b")])
    assert "last target in its zone" in move(yandex, group, "absent", instance="web1")["warnings"][0]


def test_a_success_that_changed_nothing_is_a_failure(api, group):
    api.hollow = True
    with pytest.raises(HostgraceError, match="reported success, but"):
        move(api, group, "absent", instance="web1")


def test_a_vm_that_is_gone_is_absent_but_cannot_be_added(api, group):
    result = move(api, group, "absent", instance="gone")
    assert not result["changed"] and "no VM 'gone'" in result["warnings"][0]
    with pytest.raises(HostgraceError, match="no VM 'gone'"):
        move(api, group, "present", instance="gone")


def test_yandex_targets_by_interface_and_by_address(yandex):
    vm, group = yandex.add_vm("web1"), yandex.add_group("web", [])
    vm["networkInterfaces"].append({"subnetId": "e9bsecond", "primaryV4Address": {"address": "10.9.0.1"}})
    move(yandex, group, "present", instance="web1", address="10.9.0.1")
    assert not move(yandex, group, "present", instance="web1")["changed"]
    with pytest.raises(HostgraceError, match="no such network interface"):
        move(yandex, group, "absent", instance="web1", address="10.9.0.2")

    move(yandex, group, "present", instance="web1", subnet_id=target(vm)["subnetId"])
    yandex.vms.clear()
    result = move(yandex, group, "absent", instance="web1", address="10.9.0.1", subnet_id="e9bsecond")
    assert yandex.groups[group] == [target(vm)]
    assert not any("nothing was taken out" in warning for warning in result["warnings"])
