"""The ready-made hooks that act on systemd units, through a real power-off and the boot after it."""

from __future__ import annotations

from tests.support.protected import Protected, hook
from tests.support.waiting import wait_until

IDLE = "ExecStart=/bin/sleep infinity"
TRAINER = """\
#!/bin/bash
trap 'sleep 0.5; echo weights > /srv/step-2.pt; exit 0' USR1
while true; do sleep 0.1; done
"""


def test_units_are_stopped_in_turn_and_only_those_that_ran_come_back(lab, ansible):
    (host,) = lab.boot("vm")
    host.write("/srv/train", TRAINER, 0o755)
    host.write("/srv/step-1.pt", "old")
    units = {
        "app": f"[Service]\n{IDLE}\n[Install]\nWantedBy=multi-user.target\n",
        "sidecar": f"[Unit]\nRequires=app.service\n[Service]\n{IDLE}\n",
        "worker@": f"[Service]\n{IDLE}\n",
        "job": f"[Service]\nType=oneshot\n{IDLE}\n",
        "spare": f"[Service]\n{IDLE}\n",
        "trainer": "[Service]\nExecStart=/srv/train\n",
        "stubborn": f"[Service]\n{IDLE}\nKillSignal=SIGCONT\nTimeoutStopSec=0.5\n",
    }
    for name, text in units.items():
        host.write(f"/etc/systemd/system/{name}.service", text)
    running = ["app", "sidecar", "worker@1", "worker@2", "trainer", "stubborn"]
    host.run(f"systemctl daemon-reload && systemctl enable app && systemctl start {' '.join(running)}")
    host.run("systemctl start --no-block job")
    vm = Protected(lab, ansible, host)
    save = {"send": "usr1", "units": "trainer", "wait_for_file": "/srv/step-*.pt", "wait_for_exit": True}
    hooks = [
        {"name": "save", "signal": save},
        {"name": "stop", "stop_units": "app, job, spare, worker@*", "phase": ["notice", "shutdown"]},
        {"name": "slow", "stop_units": "stubborn"},
        {"name": "typo", "stop_units": "ap"},
        hook("look", "systemctl is-active app worker@1 > /var/log/seen || true", order=80),
        {"name": "sync", "sync": True},
    ]
    vm.protect(hooks=hooks, shutdown_when="always", shutdown_protect=["trainer", "stubborn", "sidecar"])

    def results():
        return {(run["hook"], run["phase"]): run["note"] or run["status"] for run in vm.history()[-1]["runs"]}

    def restored():
        return sum(event["outcome"] == "restored" for event in vm.history())

    def up():
        return [name for name in [*running, "spare"] if host.is_active(name)]

    vm.cloud.announce("terminate")
    wait_until(lambda: host.lines("/var/log/seen"), "the hooks")
    assert host.lines("/srv/step-2.pt") == ["weights"]
    assert up() == []
    host.power_off()  # `stop` runs again, and finds nothing running
    vm.cloud.clear()
    vm.boot()
    wait_until(restored, "the undos")
    assert up() == running
    assert host.run("systemctl show --value --property ActiveState job") == "activating"
    troubles = {name: note for (name, _), note in results().items() if note != "ok"}
    assert troubles.keys() == {"slow", "typo"}
    assert "killed stubborn.service" in troubles["slow"]
    assert "there is no unit ap.service" in troubles["typo"]
    assert ("sync", "shutdown") in results()

    # With no notice. What the last event remembered is forgotten, so the worker that an operator stopped stays so.
    host.run("systemctl stop worker@2; rm /var/log/seen")
    host.power_off()
    assert host.lines("/var/log/seen") == ["inactive", "inactive"]
    vm.boot()
    wait_until(lambda: restored() == 2, "the undos")
    assert results()["save", "notice"] == results()["stop", "notice"] == "ok"
    assert up() == [name for name in running if name != "worker@2"]


def test_a_unit_that_was_about_to_start_comes_back_and_one_with_no_process_is_not_taken_for_saved(lab, ansible):
    (host,) = lab.boot("vm")
    units = {
        "setup": f"[Service]\nType=oneshot\n{IDLE}\n",
        "app": f"[Unit]\nAfter=setup.service\n[Service]\n{IDLE}\n",
        "compose": "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n",
    }
    for name, text in units.items():
        host.write(f"/etc/systemd/system/{name}.service", text)
    vm = Protected(lab, ansible, host)
    vm.protect(
        hooks=[{"name": "save", "signal": {"send": "usr1", "units": "compose"}}, {"name": "stop", "stop_units": "app"}]
    )
    host.run("systemctl start compose && systemctl start --no-block setup && systemctl start --no-block app")  # a boot

    host.run("hostgrace drain; systemctl stop setup")
    assert not host.is_active("app")
    host.run("hostgrace restore")
    assert host.is_active("app")
    (save,) = (run for run in vm.history()[-1]["runs"] if run["hook"] == "save")
    assert "compose.service has no main process" in save["note"]
