"""Hosts and watchers that die with no warning."""

from __future__ import annotations

import pytest

from tests.support.protected import MARKER, Protected, hook, mark, until_exists
from tests.support.waiting import wait_until


def test_history_tells_what_a_pulled_plug_cut_off_and_records_a_host_failure(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"), preemptible=True)
    steps = {"done": "true", "busy": "sleep 600", "late": "true"}
    vm.protect(hooks=[hook(name, steps[name], order=at, undo=mark(f"undo-{name}")) for at, name in enumerate(steps)])
    vm.host.reboot()  # a clean one, which is no failure
    vm.wait_ready()

    vm.cloud.announce("preempt")
    vm.wait_for("busy")
    vm.host.pull_plug()
    vm.cloud.clear()
    vm.boot()

    (event,) = wait_until(lambda: [event for event in vm.history() if event["kind"] == "preempt" and event["ended"]])
    statuses = {run["hook"]: run["status"] for run in event["runs"] if run["phase"] == "notice"}
    assert statuses == {"done": "ok", "busy": "cut_off", "late": "never_began"}
    vm.wait_for("undo-done")
    assert vm.names() == ["done", "busy", "undo-busy", "undo-done"]
    wait_until(lambda: not vm.host.path(MARKER).exists(), "the host to be back in service")
    assert "host_failure" not in [event["kind"] for event in vm.history()]

    vm.host.pull_plug()
    vm.boot()
    wait_until(lambda: vm.history()[-1]["kind"] == "host_failure", "a record of the failure")
    assert vm.names() == ["done", "busy", "undo-busy", "undo-done"]


def test_a_killed_watcher_comes_back_and_repeats_only_the_hook_that_was_cut_off(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    busy = hook("busy", f"{until_exists('/go')}; {mark('busy-done')}", order=2)
    vm.protect(hooks=[hook("done", order=1), busy, hook("late", order=3)])
    vm.cloud.announce("terminate")
    vm.wait_for("busy")

    vm.host.run("systemctl kill --kill-who=main --signal=KILL hostgrace-watcher")
    wait_until(lambda: vm.names().count("busy") == 2, "the hook to run again")
    vm.host.write("/go", "")
    vm.wait_for("late")
    vm.host.power_off()

    assert vm.names() == ["done", "busy", "busy", "busy-done", "late"]


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_the_shutdown_unit_takes_over_from_a_watcher_that_dies_or_hangs(lab, ansible, signal):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    fell = (
        f"[ -e /fell ] || {{ touch /fell; systemctl kill --kill-who=main -s {signal} hostgrace-watcher; sleep 600; }}"
    )
    hooks = [hook("done", order=1), hook("busy", fell, order=2), hook("late", order=3)]
    vm.protect(hooks=hooks, shutdown_when="always", shutdown_window=30)

    assert vm.host.power_off() < 30
    assert vm.names() == ["done", "busy", "busy", "late"]


def test_hooks_run_once_with_a_full_or_read_only_disk(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.protect(hooks=[hook("save"), hook("flush", phase="shutdown", order=60)])
    state = "/var/lib/hostgrace"
    for damage in (
        f"mount -t tmpfs -o size=4k,mode=711 full {state} && head -c 4096 /dev/zero > {state}/filler",
        f"mount --bind -o ro {state} {state}",
    ):
        vm.host.run(damage)
        vm.cloud.announce("terminate")
        vm.wait_for("save")
        vm.host.run("systemctl restart hostgrace-watcher")
        vm.host.power_off()
        assert vm.names() == ["save", "flush"], damage
        vm.cloud.clear()
        vm.boot()
        vm.forget_marks()
