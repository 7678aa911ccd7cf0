"""From the notice to the hook on a long poll: when all is well, just after an error, and on a silent connection."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from statistics import median, quantiles

from plugins.module_utils._core.files import write_file

from ..figures import Figure, absolute, duration, relative, timed
from ..stage import Stage
from ..watchers import Bell, Ours, Watcher, loop

QUIET = 0.03  # for the writes of the event before to end
PATIENCE = 10


def notice(stage: Stage) -> Iterator[Figure]:
    trials = [
        partial(_event, Ours(stage, "gce").install()),
        partial(_event, Ours(stage, "gce").install(undo="true")),
        partial(_event, loop(stage)),
        partial(_hook_alone, Bell(stage)),
        partial(_durable_write, str(stage.folder() / "record")),
    ]
    plain, with_undo, rival, spawn, write = zip(*([trial() for trial in trials] for _ in range(stage.count(200, 20))))
    yield relative("Notice to hook, long poll", median(plain), median(rival), 1.25)
    yield Figure("- 95th percentile", duration(quantiles(plain, n=20)[-1]), duration(quantiles(rival, n=20)[-1]))
    yield relative("- a hook with an undo", median(with_undo), median(rival), 1.25)
    yield Figure("- floor: starting the hook alone", "", duration(median(spawn)))
    yield Figure("- floor of an undo: one durable write", "", duration(median(write)))


def error(stage: Stage) -> Iterator[Figure]:
    watchers = Ours(stage, "gce").install(), loop(stage)
    for fault, words in {"unavailable": "a 503", "reset": "a reset"}.items():
        ours, rival = zip(*([_event(watcher, fault) for watcher in watchers] for _ in range(stage.count(5))))
        yield relative(f"Notice to hook, just after {words}", median(ours), median(rival), 0.25)


def silence(stage: Stage) -> Iterator[Figure]:
    """The poll has only just begun when it goes silent, which is the worst moment."""
    ours, rival = Ours(stage, "gce").install(), loop(stage)
    _spoil(rival, "silence")
    began = time.monotonic()
    rival.vm.announce("terminate")
    worst = max(_event(ours, "silence") for _ in range(stage.count(2)))
    noticed = rival.bell.rings_within(max(0, began + PATIENCE - time.monotonic()))
    baseline = f"{'within' if noticed else 'nothing in'} {time.monotonic() - began:.0f} s"
    yield absolute("Notice to hook, connection gone silent", worst, baseline, 8)


def _event(watcher: Watcher, fault: str | None = None) -> float:
    watcher.wait_for_held_poll()
    time.sleep(QUIET)
    if fault:
        _spoil(watcher, fault)
    seconds = watcher.latency()
    time.sleep(QUIET)
    watcher.recover()
    return seconds


def _spoil(watcher: Watcher, fault: str) -> None:
    watcher.wait_for_held_poll()
    held = watcher.polls[-1]
    watcher.vm.fail(fault, times=1, path=watcher.vm.notice_path)
    watcher.vm.wait_for(lambda: held.fault or watcher.polls[-1].fault)


def _hook_alone(bell: Bell) -> float:
    time.sleep(QUIET)
    began = time.monotonic()
    with subprocess.Popen(bell.hook, shell=True):
        return bell.seconds_since(began)


def _durable_write(path: str) -> float:
    return timed(write_file, path, bytes(1000), durable=True)
