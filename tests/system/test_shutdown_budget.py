"""A hook that will not stop cannot make a real power-off overrun its window."""

from __future__ import annotations

import time

import pytest

from tests.support.protected import Protected, hook, mark

WINDOW, HOOKS_UNTIL, KILL_AT = 15, 6, 9
SLACK = 1.5  # for systemd and Python to get going on a busy machine
STUBBORN = """\
#!/bin/sh
trap '' TERM HUP INT
beat() { while :; do date +%s.%N >> /var/log/heartbeat; sleep 0.1; done; }
[ "$1" = child ] || setsid --fork "$0" child
beat
"""


def with_workload(lab, ansible):
    """A host with a stubborn program, and a workload that needs two seconds to stop cleanly."""
    (host,) = lab.boot("vm")
    host.write("/opt/stubborn", STUBBORN, 0o755)
    host.write("/opt/save", f"#!/bin/sh\nsleep 2\n{mark('saved')}\n", 0o755)
    host.add_service("app", "ExecStart=/bin/sleep infinity", "ExecStop=/opt/save")
    host.run("systemctl start app")
    return Protected(lab, ansible, host)


@pytest.mark.parametrize("started_by", ["the power-off", "the notice"])
def test_a_hook_that_ignores_sigterm_and_forks_is_gone_in_time(lab, ansible, started_by):
    vm = with_workload(lab, ansible)
    hooks = [hook("stubborn", "exec /opt/stubborn"), hook("last-resort", phase="emergency")]
    vm.protect(hooks=hooks, shutdown_window=WINDOW, shutdown_emergency=3, shutdown_reserve=6, shutdown_when="always")
    assert vm.host.run("systemctl show --value -p TimeoutStopUSec hostgrace-shutdown") == f"{KILL_AT}s"
    if started_by == "the notice":
        vm.cloud.announce("terminate")
        vm.wait_for("stubborn")

    button = time.time()
    took = vm.host.power_off()

    assert vm.names() == ["stubborn", "last-resort", "saved"]
    assert HOOKS_UNTIL - SLACK < vm.wait_for("last-resort").time - button < HOOKS_UNTIL + SLACK
    assert HOOKS_UNTIL < float(vm.host.lines("/var/log/heartbeat")[-1]) - button < KILL_AT + SLACK
    assert took < WINDOW


def test_control_the_usual_recipe_overruns(lab, ansible):
    vm = with_workload(lab, ansible)
    recipe = ["Type=oneshot", "RemainAfterExit=true", "ExecStop=/opt/stubborn", f"TimeoutStopSec={KILL_AT}"]
    vm.host.add_service("recipe", *recipe, "[Unit]", "After=app.service")
    vm.host.run("systemctl start recipe")

    vm.host.power_off(wait=False)
    time.sleep(WINDOW)
    vm.host.pull_plug()  # fails if the host is off by now

    assert vm.names() == []
