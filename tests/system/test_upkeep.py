"""Restarting, upgrading and removing our units on a running host."""

from __future__ import annotations

import shutil
from dataclasses import replace

import pytest

from tests.support.protected import UNITS, Protected, hook, mark, until_exists
from tests.support.waiting import wait_until

WATCHER_COMMAND = "ps -o args= -p $(systemctl show --value -p MainPID hostgrace-watcher)"


@pytest.fixture(scope="module")
def next_release(ansible, tmp_path_factory):
    """Ansible with a collection whose agent differs."""
    collections = shutil.copytree(ansible.collections, tmp_path_factory.mktemp("next") / "collections")
    with (collections / "ansible_collections/hostgrace/cloud/plugins/module_utils/_agent/cli.py").open("a") as source:
        source.write("RELEASE = 'next'\n")
    return replace(ansible, collections=collections)


def test_upkeep_runs_no_hook(lab, ansible, next_release):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.protect(hooks=[hook("any", phase=["notice", "shutdown", "emergency"])], shutdown_when="always")
    for action in ("restart", "stop", "start"):
        vm.host.run(f"systemctl {action} {UNITS}")
    vm.host.run("systemctl daemon-reexec")

    before = vm.host.run(WATCHER_COMMAND)
    vm.ansible = next_release
    vm.protect(shutdown_window=45)
    wait_until(lambda: vm.host.attempt(WATCHER_COMMAND).stdout.strip() not in ("", before), "the new watcher")
    assert vm.names() == []

    vm.host.power_off()
    assert vm.names() == ["any", "any"], "the units still work after all that"

    vm.boot()
    vm.forget_marks()
    vm.play("hostgrace.cloud.unprotect")
    assert vm.host.attempt("pgrep --list-full --full '[h]ostgrace'").stdout == ""
    vm.host.power_off()
    assert vm.names() == []


def test_an_upgrade_during_an_event_loses_and_repeats_nothing(lab, ansible, next_release):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    slow = hook("slow", f"{until_exists('/go')}; {mark('slow-done')}", order=2)
    vm.protect(hooks=[hook("first", order=1, undo=mark("undo")), slow, hook("last", order=3)])
    vm.cloud.announce("terminate")
    vm.wait_for("slow")

    before = vm.host.run(WATCHER_COMMAND)
    stopping = "[ $(systemctl is-active hostgrace-watcher) = deactivating ]"
    vm.host.run(f"systemd-run sh -c 'until {stopping.replace('$', '$$')}; do sleep 0.2; done; sleep 1; touch /go'")
    vm.ansible = next_release
    vm.protect()
    vm.wait_for("last")
    wait_until(lambda: vm.host.attempt(WATCHER_COMMAND).stdout.strip() not in ("", before), "the new watcher")

    vm.cloud.clear()
    vm.wait_for("undo")
    assert vm.names() == ["first", "slow", "slow-done", "last", "undo"]


def test_unprotect_does_not_drop_a_pending_undo(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.protect(hooks=[hook("pause", undo=f"{mark('tried')}; test -e /mended && {mark('resumed')}")])
    vm.cloud.announce("terminate")
    vm.wait_for("pause")
    vm.cloud.clear()
    vm.wait_for("tried")

    assert "pause" in vm.play("hostgrace.cloud.unprotect", fails=True).output

    vm.host.write("/mended", "")
    vm.wait_for("resumed")
    vm.play("hostgrace.cloud.unprotect")
    assert not vm.host.path("/usr/local/bin/hostgrace").exists()
