"""Following a metadata service through its faults."""

from __future__ import annotations

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from plugins.module_utils._metadata.providers import connect
from tests.simulator.metadata.clouds import Aws, Azure, Gce, Yandex
from tests.simulator.metadata.wire import FAULTS, Reply
from tests.support.waiting import wait_until

SLACK = 2  # for a loaded machine
SERVICES = (Gce, Yandex, partial(Yandex, holds_polls=False), Aws, Azure)


@contextmanager
def watching(vm):
    readings = []
    stop = connect(vm.provider, vm.endpoint).watch(readings.append)
    try:
        yield readings
    finally:
        stop.set()


def seconds_to_see(vm, readings):
    kind = "preempt" if vm.provider == "aws" else "terminate"
    began = time.monotonic()
    vm.announce(kind)
    wait_until(lambda: any(reading.notices for reading in readings), f"a notice from {vm.provider}")
    assert {notice.kind for reading in readings for notice in reading.notices or ()} == {kind}
    return time.monotonic() - began


def side_by_side(scenario, cases):
    cases = list(cases)
    with ThreadPoolExecutor(min(len(cases), 15)) as pool:
        list(pool.map(lambda case: scenario(*case), cases))


def test_a_notice_is_seen_after_every_fault_and_never_made_up():
    def scenario(fault, service):
        with service() as vm, watching(vm) as readings:
            wait_until(lambda: vm.asked(vm.notice_path) and readings, "the first reading")
            vm.fail(fault, times=2 if fault not in ("silence", "trickle") else 1, path=vm.notice_path)
            vm.wait_for(lambda: any(request.fault for request in vm.requests))
            assert not any(reading.notices for reading in readings)
            assert seconds_to_see(vm, readings) < 8 + SLACK, (fault, vm.provider)
            assert any(reading.notices is None for reading in readings), (fault, vm.provider)

    slow_first = sorted(FAULTS, key=lambda fault: fault not in ("silence", "trickle"))
    side_by_side(scenario, itertools.product(slow_first, SERVICES))


def test_reads_stay_few_on_one_connection_and_resume_after_an_outage():
    def scenario(service):
        with service() as vm, watching(vm) as readings:
            began = time.monotonic()
            vm.wait_for(lambda: len(vm.asked(vm.notice_path)) >= 3)
            assert len({request.connection for request in vm.asked(vm.notice_path)}) == 1
            assert all(reading.notices == () for reading in readings)
            vm.fail("error")
            wait_until(lambda: sum(bool(request.fault) for request in vm.asked(vm.notice_path)) >= 5, "five errors")
            assert len(vm.asked(vm.notice_path)) < 5 + 2 * (time.monotonic() - began)
            vm.stop()
            wait_until(lambda: any("refused" in reading.error for reading in readings), "a refusal")
            vm.heal()
            vm.start()
            assert seconds_to_see(vm, readings) < 2 + SLACK
            assert not any(request.status == 429 for request in vm.requests)

    side_by_side(scenario, zip(SERVICES))


def test_gce_is_long_polled_and_armed_anew_after_each_event():
    with Gce(live_migrates=True) as vm, watching(vm) as readings:
        for count in (1, 2, 3):
            vm.wait_for(lambda: vm.armed and vm.asked(vm.notice_path)[-1].status is None)
            assert set(vm.asked(vm.notice_path)[-1].query) == {"wait_for_change", "last_etag", "timeout_sec"}
            vm.announce("migrate")
            wait_until(lambda count=count: sum(bool(reading.notices) for reading in readings) == count, "a migration")
            vm.clear()
            vm.wait_for(lambda: vm.armed)
            vm.change_etag()
        assert vm.unannounced_migrations == 0


class NeverHolds(Yandex):
    def _hold(self, request, until, seconds):
        """Send an ETag, but answer at once."""


class RefusesToHold(Yandex):
    def _answer(self, request):
        return Reply(400) if request.query else super()._answer(request)


def test_a_server_that_sends_etags_but_holds_no_poll_is_polled_calmly():
    def scenario(service):
        with service() as vm, watching(vm) as readings:
            began = time.monotonic()
            wait_until(lambda: len(readings) >= 8, "eight readings")
            assert time.monotonic() - began > 2
            assert seconds_to_see(vm, readings) < 1 + SLACK
            assert not any(reading.error for reading in readings)

    side_by_side(scenario, [(NeverHolds,), (RefusesToHold,)])


def test_a_listener_that_fails_does_not_end_the_watch(capsys):
    with Yandex(holds_polls=False) as vm:
        stop = connect("yandex", vm.endpoint).watch(lambda reading: 1 / 0)
        vm.wait_until_watched()
        stop.set()
    assert "ZeroDivisionError" in capsys.readouterr().err
