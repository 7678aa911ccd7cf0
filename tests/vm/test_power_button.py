"""A Yandex Cloud preemptible VM gets no notice: only the power button tells a preemption from its owner's poweroff."""

from __future__ import annotations

import time

import pytest

from tests.support.guest import Guest
from tests.support.protected import Protected, hook

WINDOW = 30
CHECKPOINT = "seq 200000"
# This keeps the OS from unmounting its disk. What it writes after our sync shows that the cut does lose data.
STUCK = """\
[Service]
ExecStart=/bin/sleep infinity
ExecStop=/bin/sh -c 'while pgrep -x sync; do sleep 0.2; done; echo late > /srv/unsynced; sleep 600'
TimeoutStopSec=600
"""


@pytest.mark.timeout(1500)
def test_the_button_runs_hooks_and_their_work_survives_the_cut_but_poweroff_runs_none(lab, ansible):
    guest = Guest(lab, "vm", vendor="Yandex")
    guest.boot()
    vm = Protected(lab, ansible, guest, "yandex", preemptible=True)
    vm.protect(provider="auto", hooks=[hook("checkpoint", f"{CHECKPOINT} > /srv/checkpoint")])

    guest.attempt("poweroff")
    guest.wait_off()
    vm.boot()
    assert vm.names() == []

    guest.run("cat > /etc/systemd/system/stuck.service && systemctl start stuck", stdin=STUCK)
    guest.run("sync && sysctl vm.dirty_writeback_centisecs=0")
    guest.press_power_button()
    time.sleep(WINDOW)
    assert guest.is_on
    guest.pull_plug()

    vm.boot()
    journal = guest.run("journalctl --boot=-1 --lines=40 --output=short-monotonic")
    assert [(found.name, found.kind) for found in vm.marks()] == [("checkpoint", "shutdown")], journal
    assert guest.attempt(f"{CHECKPOINT} | cmp - /srv/checkpoint").returncode == 0
    assert guest.lines("/srv/unsynced") == []
    assert [run["status"] for run in vm.history()[-1]["runs"]] == ["ok"]
