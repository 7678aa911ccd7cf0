"""Hooks run as root: other users of the host can neither steer nor read them, and hooks are not hemmed in."""

from __future__ import annotations

import pytest

from tests.support.protected import MARKER, Protected, hook
from tests.support.waiting import wait_until

SECRET = "s3cret-4f9a"
OURS = "/etc/hostgrace /var/lib/hostgrace /run/hostgrace /usr/local/lib/hostgrace /usr/local/bin/hostgrace"
ORDINARY = "touch /home/alice/$1 /tmp/$1 /etc/$1 && systemctl show cron >/dev/null && sudo -u alice touch /tmp/$1-sudo"


@pytest.fixture(scope="module")
def vm(module_lab, ansible, tmp_path_factory):
    """A hardened host, protected through sudo, in the middle of an event with all its hooks run."""
    protected = Protected(module_lab, ansible, *module_lab.boot("vm"))
    protected.host.run("useradd --create-home alice && useradd --create-home bob")
    protected.host.run("useradd -m -p '*' deploy && cp -r ~/.ssh ~deploy && chown -R deploy ~deploy")
    protected.host.write("/etc/sudoers.d/deploy", "Defaults umask=0077\ndeploy ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    protected.host.run("rm -r /usr/local/lib && mount -t tmpfs -o noexec tmpfs /tmp")
    protected.variables["ansible_user"] = "deploy"
    scripts = tmp_path_factory.mktemp("scripts")
    (scripts / "root.sh").write_text(f"#!/bin/sh\necho {SECRET} >/dev/null\n")
    (scripts / "alice.sh").write_text(f'#!/bin/sh\n# {SECRET}\ncat "$HOSTGRACE_EVENT_FILE" > "$HOME/event"\n')
    hooks = [
        {"name": "root-script", "script": scripts / "root.sh"},
        {"name": "alice-script", "script": scripts / "alice.sh", "user": "alice"},
        {"name": "ordinary", "run": f"set -- $HOSTGRACE_PHASE; {ORDINARY}", "phase": ["notice", "shutdown"]},
        hook("last", f": {SECRET}", order=99),
    ]
    protected.protect(hooks=hooks, notify=[{"type": "webhook", "url": f"http://{module_lab.address}:9/{SECRET}"}])
    protected.cloud.announce("terminate")
    protected.wait_for("last")
    return protected


def as_bob(vm, command):
    return vm.host.attempt(f"runuser -u bob -- {command}")


def test_other_users_can_change_nothing_and_read_no_secret(vm, module_lab):
    paths = vm.host.run(f"find {OURS} /etc/systemd/system/hostgrace* ! -type l").split()
    assert as_bob(vm, f"find {' '.join(paths)} -maxdepth 0 -writable").stdout == ""
    assert vm.host.run(f"grep -rlsD skip {SECRET} {OURS}")
    assert as_bob(vm, f"grep -lsD skip {SECRET} {' '.join(paths)}").stdout == ""
    assert SECRET not in vm.host.journal()

    for command in ("restore", "drain", "drill"):
        refusal = as_bob(vm, f"/usr/local/bin/hostgrace {command}")
        assert refusal.returncode >= 3
        assert "Traceback" not in refusal.stderr
    assert as_bob(vm, f"test -e {MARKER}").returncode == 0, "a health check needs no privilege"


def test_hooks_can_do_ordinary_things(vm, module_lab):
    assert vm.host.json("cat /home/alice/event")["kind"] == "terminate"
    assert vm.host.run("stat --format %U /home/alice/event /tmp/notice-sudo /tmp/notice").split() == [
        "alice",
        "alice",
        "root",
    ]

    vm.host.power_off()
    vm.cloud.clear()
    vm.boot()
    runs = [run for event in wait_until(vm.history) for run in event["runs"] if run["hook"] == "ordinary"]
    assert [(run["phase"], run["status"]) for run in runs] == [("notice", "ok"), ("shutdown", "ok")]
