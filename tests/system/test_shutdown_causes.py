"""Which notices and which shutdowns run hooks, on a host that is in no pool and has no controller."""

from __future__ import annotations

import time

import pytest

from tests.support.protected import MARKER, Protected, hook, mark
from tests.support.waiting import wait_until

SAVE = hook("save", undo=mark("resume"))
FLUSH = hook("flush", phase="shutdown", order=60)


@pytest.mark.parametrize("provider", ["gce", "yandex"])
def test_a_lone_host_meets_a_migration_then_a_stop(lab, ansible, provider):
    vm = Protected(lab, ansible, *lab.boot("vm"), provider)
    vm.protect(hooks=[SAVE, FLUSH, hook("pause", events="migrate", undo=mark("unpause"))])

    vm.cloud.wait_until_watched()
    vm.cloud.announce("migrate")
    assert vm.wait_for("pause").kind == "migrate"
    assert not vm.host.path(MARKER).exists()
    vm.cloud.clear()
    vm.wait_for("unpause")
    assert vm.names() == ["pause", "unpause"]

    vm.forget_marks()
    vm.cloud.announce("terminate")
    assert vm.wait_for("save").kind == "terminate"
    assert vm.host.path(MARKER).exists()
    vm.host.power_off()
    assert vm.names() == ["save", "flush"]

    vm.cloud.clear()
    vm.boot()
    wait_until(lambda: not vm.host.path(MARKER).exists(), "the host to be back in service")
    vm.wait_for("resume")
    assert vm.names() == ["save", "flush", "resume"]


def test_announced_takes_a_notice_that_lags_the_button_and_nothing_else(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.protect(hooks=[SAVE, FLUSH], shutdown_when="announced")
    vm.host.power_off()
    assert vm.names() == []

    vm.boot()
    vm.host.power_off(wait=False)
    time.sleep(0.3)
    vm.cloud.announce("terminate")
    vm.host.wait_off()
    assert [(found.name, found.kind) for found in vm.marks()] == [("save", "terminate"), ("flush", "terminate")]


def test_by_default_only_evidence_of_the_owner_skips_hooks(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.protect(hooks=[hook("save")])
    vm.host.reboot()
    assert vm.names() == []

    vm.wait_ready()
    vm.host.power_off()
    assert [(found.name, found.kind) for found in vm.marks()] == [("save", "shutdown")]

    vm.cloud.live_migrates = True  # the cloud never stops such a VM
    vm.boot()
    vm.host.power_off()
    assert vm.names() == ["save"]


def test_as_a_shutdown_script_hooks_run_once_with_or_without_our_unit(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    script = ["Type=oneshot", "RemainAfterExit=true", "ExecStop=/usr/local/bin/hostgrace shutdown", "TimeoutStopSec=0"]
    vm.host.add_service("google-shutdown-scripts", *script)
    vm.host.run("systemctl start google-shutdown-scripts")
    vm.variables["hostgrace_hooks"] = [hook("save", "sleep 0.5"), FLUSH]
    vm.play([{"hosts": "all", "gather_facts": False, "roles": ["hostgrace.cloud.watcher", "hostgrace.cloud.hooks"]}])
    vm.host.power_off()
    assert vm.names() == ["save", "flush"]

    vm.host.boot()
    vm.forget_marks()
    vm.protect()
    vm.host.power_off()
    assert vm.names() == ["save", "flush"]


@pytest.mark.parametrize("fault", ["refused", "silence"])
def test_with_metadata_down_hooks_start_within_a_second(lab, ansible, fault):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.protect(hooks=[hook("save")])
    if fault == "refused":
        vm.cloud.stop()
    else:
        vm.cloud.fail(fault)

    def delay():
        if not vm.host.is_on:
            vm.boot()
        vm.forget_marks()
        button = time.time()
        vm.host.power_off()
        assert vm.names() == ["save"]
        return vm.marks()[0].time - button

    # Other tests can take the processor, but a wait for metadata would show in every try.
    assert any(delay() < 1 for _ in range(4))
