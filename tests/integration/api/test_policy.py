from __future__ import annotations

import copy

import pytest

from plugins.module_utils._api import policy
from plugins.module_utils._core.errors import HostgraceError


def set_policy(api, check_mode=False, **options):
    return policy.run({**api.options, "instance": "vm", **options}, check_mode)


def test_yandex_changes_only_what_was_asked_and_can_clear_it(yandex):
    vm = yandex.add_vm("vm", labels={"role": "web"}, serviceAccountId="ajeaccount")
    original, seen = copy.deepcopy(vm), []
    yandex.on_policy_change = lambda *change: seen.append(change)

    assert "no grace period" in set_policy(yandex, policy=" Restart\r\n")["warnings"][0]
    forecast = set_policy(yandex, True, grace_period="1 min")
    result = set_policy(yandex, grace_period=60, instance=vm["id"].upper(), project=None)
    assert result == forecast
    assert (result["instance"]["effective_grace_period"], result["warnings"]) == (60, [])
    assert vm == {**original, "maintenancePolicy": "RESTART", "maintenanceGracePeriod": "60s"}
    assert not set_policy(yandex, policy="TERMINATE_ON_HOST_MAINTENANCE", grace_period="60s")["changed"]

    assert "gets no notice" in set_policy(yandex, policy="unspecified", grace_period=0)["warnings"][0]
    assert vm == original
    assert seen == [("vm", "RESTART", 0), ("vm", "RESTART", 60), ("vm", None, 0)]


@pytest.mark.parametrize("merges", [False, True])
def test_gce_keeps_the_rest_of_scheduling(gce, merges):
    gce.merges = merges
    vm = gce.add_vm("vm", localSsdRecoveryTimeout={"seconds": "7200"}, gracefulShutdown={"enabled": True})
    original = copy.deepcopy(vm["scheduling"])
    assert not set_policy(gce, host_error_timeout=330, grace_period=0)["changed"]

    wanted = {"policy": "restart", "automatic_restart": "no", "host_error_timeout": "2m", "zone": None}
    forecast = set_policy(gce, True, **wanted)
    assert set_policy(gce, **wanted) == forecast
    changes = {"onHostMaintenance": "TERMINATE", "automaticRestart": False, "hostErrorTimeoutSeconds": 120}
    assert vm["scheduling"] == {**original, **changes}
    for words in ("no notice", "live migration is switched off", "stays down"):
        assert words in " ".join(forecast["warnings"])


def test_gce_keeps_a_change_that_it_had_to_wait_for(gce):
    vm = gce.add_vm("vm")

    def another_run_ends(call):
        if writing := call.method == "POST":
            vm["scheduling"] = {**vm["scheduling"], "automaticRestart": False}
        return writing

    gce.fail("busy", when=another_run_ends)
    set_policy(gce, host_error_timeout=90)
    assert (vm["scheduling"]["automaticRestart"], vm["scheduling"]["hostErrorTimeoutSeconds"]) == (False, 90)


def test_a_lost_answer_does_not_start_a_second_operation(api):
    api.add_vm("vm")
    api.fail("lost", when=lambda call: call.method != "GET")
    assert set_policy(api, policy="restart")["instance"]["policy"] == "terminate"
    assert len(api.operations) == 1


def test_a_confidential_vm_with_sev_may_migrate(gce):
    gce.add_vm("vm", confidential="SEV", machine_type="n2d-standard-2")
    assert set_policy(gce, policy="migrate")["instance"]["effective_grace_period"] == 60


@pytest.mark.parametrize(
    ("api", "vm", "options", "reason"),
    [
        ("yandex", {"gpus": 1}, {"policy": "migrate"}, "GPU cannot live-migrate"),
        ("yandex", {}, {"grace_period": 61}, "at most 1 minute"),
        ("yandex", {"gpus": 1}, {"grace_period": "24h1s"}, "at most 24 hours"),
        ("yandex", {}, {"grace_period": "0.5s"}, "whole number"),
        ("yandex", {}, {"automatic_restart": False}, "only on Compute Engine"),
        ("yandex", {}, {"policy": "migrat"}, "did you mean 'migrate'"),
        ("yandex", {}, {}, "nothing to set"),
        ("yandex", {}, {"policy": "restart", "instance": 'x" OR name="vm'}, "not a name or id"),
        ("yandex", {}, {"policy": "restart", "project": ""}, "'folder_id' is missing"),
        ("gce", {"gpus": 1}, {"policy": "migrate"}, "GPU cannot live-migrate"),
        ("gce", {"confidential": "TDX"}, {"policy": "migrate"}, "VM with TDX cannot live-migrate"),
        ("gce", {"confidential": "SEV_SNP"}, {"policy": "migrate"}, "VM with SEV_SNP cannot live-migrate"),
        ("gce", {"preemptible": True}, {"policy": "migrate"}, "Spot or preemptible VM cannot live"),
        ("gce", {"preemptible": True}, {"automatic_restart": True}, "cannot restart automatically"),
        ("gce", {"machine_type": "e2-medium"}, {"policy": "terminate"}, "E2 VM always"),
        ("gce", {}, {"policy": "unspecified"}, "always has a policy"),
        ("gce", {}, {"grace_period": 60}, "no grace_period to set"),
        ("gce", {}, {"host_error_timeout": 100}, "steps of 30s"),
        ("gce", {}, {"host_error_timeout": 0}, "steps of 30s"),
        ("gce", {}, {"policy": "terminate", "instance": "../vm"}, "not a name or id"),
        ("gce", {}, {"policy": "terminate", "instance": "other"}, "there is no VM 'other'"),
        ("gce", {}, {"policy": "terminate", "timeout": 0}, "timeout: must be at least"),
    ],
    indirect=["api"],
)
def test_refusals_come_before_any_write(api, vm, options, reason):
    api.add_vm("vm", **vm)
    with pytest.raises(HostgraceError, match=reason):
        set_policy(api, **options)
    assert {call.method for call in api.calls} <= {"GET"}


def test_the_server_decides_a_disputed_grace_period(yandex):
    yandex.add_vm("vm", gpus=8)
    emails, limit = set_policy(yandex, policy="restart", grace_period="24h")["warnings"]
    assert "e-mails" in emails and "both 1h and 24h" in limit

    yandex.gpu_grace_limit = 3600
    with pytest.raises(HostgraceError, match="must be from 1s to 3600s"):
        set_policy(yandex, grace_period="2h")
    yandex.caps_silently = True
    with pytest.raises(HostgraceError, match="accepted grace_period 7200, but now reports 3600"):
        set_policy(yandex, grace_period="2h")


def test_a_preemptible_yandex_vm_is_told_that_a_policy_does_not_help(yandex):
    yandex.add_vm("vm", preemptible=True)
    result = set_policy(yandex, policy="restart", grace_period=60)
    assert "whatever its policy" in result["warnings"][0]
    assert result["instance"]["effective_grace_period"] == 0
