"""How long `protect` and `audit` take over SSH, by the number of hooks and of hosts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from tests.support.fleet import Pool
from tests.support.lab import Lab, inventory
from tests.support.protected import Protected

from ..baselines import conventional
from ..figures import Figure, duration, growth, relative, timed
from ..stage import Stage

FLAT = 1.25
PING = [{"hosts": "pool", "gather_facts": False, "become": True, "tasks": [{"ping": None}]}]


def protect(stage: Stage) -> Iterator[Figure]:
    trials = [partial(_ours, stage, count) for count in (1, 10, 100)] + [partial(_conventional, stage, 10)]
    rounds = [[trial() for trial in trials] for _ in range(stage.count(2))]
    for index, run in enumerate(("first run", "no change")):
        one, ten, hundred, rival = (median(pair[index] for pair in pairs) for pairs in zip(*rounds))
        yield relative(f"protect, 10 hooks, {run}", ten, rival, 0.5)
        yield growth(f"- from 1 hook ({duration(one)}) to 100 ({duration(hundred)})", {1: one, 100: hundred}, FLAT)


def hosts(stage: Stage) -> Iterator[Figure]:
    """The baseline is the least that a playbook can do: one `ping` task."""
    sizes = {size: _fleet_times(stage, size) for size in (stage.count(5), stage.count(50, 2))}
    for playbook in ("protect", "audit"):
        for size, times in sizes.items():
            yield Figure(f"{playbook}, {size} hosts", duration(times[playbook]), duration(times["ping"]))
        yield growth("- growth", {size: times[playbook] for size, times in sizes.items()})


def _ours(stage: Stage, count: int) -> tuple[float, float]:
    hooks = [{"name": script.name, "script": str(script)} for script in _scripts(stage, count)]
    with Lab() as lab:
        return _twice(partial(Protected(lab, stage.ansible, *lab.boot("vm")).protect, hooks=hooks))


def _conventional(stage: Stage, count: int) -> tuple[float, float]:
    play = conventional.play(_scripts(stage, count))
    with Lab() as lab:
        return _twice(partial(stage.ansible.playbook, play, inventory({"fleet": lab.boot("vm")})))


def _twice(play: Callable) -> tuple[float, float]:
    runs = []
    seconds = timed(play), timed(lambda: runs.append(play()))
    if runs[0].changed:
        raise AssertionError(f"the second run changed something\n{runs[0].output}")
    return seconds


def _scripts(stage: Stage, count: int) -> list[Path]:
    folder = stage.folder()
    for number in range(count):
        (folder / f"hook{number}").write_text(f"#!/bin/sh\necho hook {number}\n")
    return sorted(folder.iterdir())


def _fleet_times(stage: Stage, size: int) -> dict[str, float]:
    with Lab() as lab:
        fleet = Pool(lab, stage.ansible, lab.boot(*(f"vm{number}" for number in range(size))))
        del fleet.variables["hostgrace_drain_pool"]
        fleet.set(hooks=[{"name": script.name, "script": str(script)} for script in _scripts(stage, 10)])
        return {
            "ping": timed(stage.ansible.playbook, PING, fleet.inventory),
            "protect": timed(fleet.play, "protect"),
            "audit": timed(fleet.play, "audit"),
        }
