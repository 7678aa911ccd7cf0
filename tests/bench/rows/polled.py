"""From the notice to the hook where the server holds no poll."""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from ..figures import Figure, absolute, relative
from ..stage import Stage
from ..watchers import Ours, Watcher, poller

CLOUDS = {  # the kind of notice, and the simulator's options
    "aws": ("preempt", {}),
    "azure": ("preempt", {}),
    "yandex": ("terminate", {"holds_polls": False}),
}
AZURE_LIMIT = 5  # requests a second; the other clouds state no lower one


def polled(stage: Stage) -> Iterator[Figure]:
    """All six watchers run at once, as they mostly sleep."""
    pairs = {
        cloud: (Ours(stage, cloud, **options).install(), poller(stage, cloud, **options))
        for cloud, (_, options) in CLOUDS.items()
    }
    with ThreadPoolExecutor(2 * len(pairs)) as pool:
        medians = {
            cloud: [pool.submit(_median_latency, watcher, CLOUDS[cloud][0], stage.count(7)) for watcher in pair]
            for cloud, pair in pairs.items()
        }
    for cloud, (ours, rival) in medians.items():
        yield relative(f"Notice to hook, polled: {cloud}", ours.result(), rival.result(), 0.25)
    yield absolute("- most requests in a second: azure", _peak_rate(pairs["azure"][0]), "", AZURE_LIMIT, str)
    for cloud in ("aws", "yandex"):
        yield Figure(f"- most requests in a second: {cloud}", str(_peak_rate(pairs[cloud][0])))


def _median_latency(watcher: Watcher, kind: str, events: int) -> float:
    """Notices come at evenly spread moments between two polls, which a few random ones would not."""
    first, second = _next_poll(watcher), _next_poll(watcher)
    interval, samples = second - first, []
    for number in range(events):
        while (moment := watcher.polls[-1].at + interval * (number + 0.5) / events) < time.monotonic():
            _next_poll(watcher)
        time.sleep(max(0, moment - time.monotonic()))
        samples.append(watcher.latency(kind))
        watcher.recover()
    return median(samples)


def _next_poll(watcher: Watcher) -> float:
    before = len(watcher.polls)
    watcher.vm.wait_for(lambda: len(watcher.polls) > before)
    return watcher.polls[-1].at


def _peak_rate(watcher: Watcher) -> int:
    moments = [request.at for request in watcher.vm.requests if request.at >= watcher.polls[0].at]
    return max(sum(start <= moment < start + 1 for moment in moments) for start in moments)
