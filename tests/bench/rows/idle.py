"""What a watcher costs while nothing happens."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from pathlib import Path

from tests.simulator.receiver import Receiver

from ..figures import Figure, absolute, relative
from ..stage import Stage
from ..watchers import Ours, Watcher, loop, poller


def idle(stage: Stage) -> Iterator[Figure]:
    webhook = {"type": "webhook", "url": stage.enter_context(Receiver()).url}
    ours = {cloud: Ours(stage, cloud).install() for cloud in ("gce", "aws", "azure")}
    notifying = Ours(stage, "gce").install(notify=[webhook])
    rivals = {"gce": loop(stage), "aws": poller(stage, "aws"), "azure": poller(stage, "azure")}
    time.sleep(1)
    shares = _shares_of_a_core([*ours.values(), *rivals.values()], stage.count(30, 5))
    yield relative("Idle memory", _resident(ours["gce"]), _resident(rivals["gce"]), 0.8, _mebibytes)
    yield relative("- with a webhook to notify", _resident(notifying), _resident(rivals["gce"]), 0.8, _mebibytes)
    for cloud, how, most in (("gce", "long poll", 0.001), ("aws", "polling", 0.003), ("azure", "polling", 0.003)):
        baseline = _percent(shares[rivals[cloud]])
        yield absolute(f"Idle CPU, {how}: {cloud}", shares[ours[cloud]], baseline, most, _percent)


def _shares_of_a_core(watchers: list[Watcher], seconds: float) -> dict[Watcher, float]:
    before = {watcher: _cpu_seconds(watcher) for watcher in watchers}
    time.sleep(seconds)
    return {watcher: (_cpu_seconds(watcher) - before[watcher]) / seconds for watcher in watchers}


def _cpu_seconds(watcher: Watcher) -> float:
    """From the scheduler's own count, in nanoseconds: clock ticks are too coarse for this."""
    threads = Path(f"/proc/{watcher.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def _resident(watcher: Watcher) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+) kB", Path(f"/proc/{watcher.process.pid}/status").read_text())[0]) / 1024


def _mebibytes(size: float) -> str:
    return f"{size:.1f} MiB"


def _percent(share: float) -> str:
    return f"{share:.3%}"
