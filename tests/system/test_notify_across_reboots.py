"""What a real agent tells a target that was down at the time."""

from __future__ import annotations

from tests.simulator.receiver import Receiver
from tests.support.certificates import self_signed
from tests.support.protected import Protected, hook
from tests.support.waiting import wait_until


def test_every_stage_arrives_in_order(lab, ansible, tmp_path):
    (host,) = lab.boot("solo")
    public, private = self_signed(tmp_path, lab.address)
    receiver = lab.enter_context(Receiver(lab.address, private))
    receiver.status = 503
    target = {"type": "webhook", "url": f"{receiver.url}/hush", "token": "hush", "ca_cert": public.read_text()}
    vm = Protected(lab, ansible, host)
    vm.protect(notify=[{**target, "events": "terminate"}], hooks=[hook("save", "false", undo="true")])

    vm.cloud.announce("terminate")
    wait_until(lambda: vm.marks() and receiver.requests, "the hook, and a first try")
    host.power_off()
    vm.cloud.clear()
    vm.boot()
    receiver.status = 200
    wait_until(lambda: len(receiver.accepted) == 3 and "over: sent" in host.journal(), "the messages that waited")
    host.pull_plug()
    vm.boot()
    wait_until(lambda: receiver.accepted[-1]["stage"] == "host_failure", "news of the failure")

    messages = {message["id"]: message for message in receiver.accepted}.values()  # the cut may repeat the last
    assert [(each["host"], each["stage"]) for each in messages] == [
        ("solo", stage) for stage in ("due", "failed", "over", "host_failure")
    ]
    assert "hush" not in host.journal("-u", "hostgrace-*")
