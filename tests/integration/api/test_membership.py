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


def test_overlapping_runs_all_succeed(api, group):
    for state, left in (("absent", ["web3"]), ("present", ["web1", "web2", "web3"])):
        with ThreadPoolExecutor(4) as pool:
            runs = [pool.submit(move, api, group, state, instance=name, zone=None) for name in ["web1", "web2"] * 2]
        assert sum(run.result()["changed"] for run in runs) >= 2
        assert sorted(api.members(group)) == left


def test_no_wait_returns_while_the_operation_runs(api, group):
    assert len(move(api, group, "absent", instance="web1", wait=False)["members"]) == 2
    assert len(api.members(group)) == 3
    api.settle()
    assert api.members(group) == ["web2", "web3"]


def test_only_the_last_member_draws_a_warning(api, group):
    assert [len(move(api, group, "absent", instance=name)["warnings"]) for name in api.members(group)] == [0, 0, 1]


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
