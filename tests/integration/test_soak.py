"""A thousand events against the real watcher, with metadata faults and SIGKILL."""

from __future__ import annotations

import os
import random
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.simulator.metadata.wire import FAULTS
from tests.support.local_agent import fresh_agent, install, mark
from tests.support.waiting import wait_until

EVENTS = 1000
LAST_KILL, WARM = 300, 400  # one process then meets the remaining events, so that a leak would show
SLOW_FAULTS = {450: "silence", 460: "trickle"}  # each costs seconds, so they strike the source that is not in use
QUICK_FAULTS = [fault for fault in FAULTS if fault not in SLOW_FAULTS.values()]
KEYS = {"terminate": "maintenance-event", "preempt": "preempted"}
MEMORY_SLACK = 600  # KiB: one for each of the events that are measured


def usage(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    memory, threads = (int(re.search(rf"{field}:\s+(\d+)", status)[1]) for field in ("VmRSS", "Threads"))
    return memory, threads, len(os.listdir(f"/proc/{pid}/fd"))


class Soak:
    def __init__(self, agent):
        self.agent, self.random = agent, random.Random(3)
        self.kills = Counter()
        self.log, self.unread = (agent.files / "marks").open(), ""

    def event(self, number):
        """Return the event's id, once its hook and its undo have both run."""
        kind = self.random.choice(list(KEYS)) if number < WARM else "terminate"
        if number in SLOW_FAULTS:
            self.agent.vm.fail(SLOW_FAULTS[number], times=1, path=KEYS["preempt"])
        self.upset(number, kind, lambda: self.agent.vm.announce(kind))
        event_id = self.wait_for("save", kind, number)
        self.upset(number, kind, self.agent.vm.clear)
        assert self.wait_for("resume", kind, number) == event_id
        return event_id

    def upset(self, number, kind, change):
        if self.random.random() < 0.1:
            self.agent.vm.fail(self.random.choice(QUICK_FAULTS), times=1, path=KEYS[kind])
        elif self.random.random() < 0.05:
            self.agent.vm.change_etag(f"instance/{KEYS[kind]}")
        change()
        if number < LAST_KILL and self.random.random() < 0.05:
            time.sleep(self.random.uniform(0, 0.01))
            self.agent.kill()
            self.agent.start()
            self.kills[number] += 1

    def wait_for(self, name, kind, number):
        def next_mark():
            *lines, self.unread = (self.unread + self.log.read()).split("\n")  # the last may be half written
            return next((mark for mark in map(str.split, lines) if mark[0] == name), None)

        _, seen_kind, event_id = wait_until(next_mark, f"{name} for event {number}", interval=0.002)
        assert seen_kind == kind
        return event_id


@pytest.mark.timeout(600)
def test_no_event_is_missed_and_the_watcher_does_not_grow(ansible, tmp_path):
    hooks = [{"name": "save", "run": mark("save"), "undo": mark("resume")}]
    prefix = install(ansible, tmp_path, ["gce"], {"hostgrace_hooks": hooks})["gce"]
    with fresh_agent(prefix, "gce") as agent:
        agent.watch()
        soak = Soak(agent)
        with soak.log:
            ids = [soak.event(number) for number in range(WARM)]
            agent.wait_until_back()
            before = usage(agent.watcher.pid)
            ids += [soak.event(number) for number in range(WARM, EVENTS)]
        agent.wait_until_back()
        wait_until(lambda: not agent.status()["watcher"]["error"], "all sources to be readable")
        after, marks = usage(agent.watcher.pid), agent.marks()

    faults = sum(bool(request.fault) for request in agent.vm.requests)
    print(f"{sum(soak.kills.values())} kills, {faults} faults; KiB, threads, files: {before} to {after}")
    assert len(set(ids)) == EVENTS
    saves = Counter(event_id for name, _, event_id in marks if name == "save")
    assert saves.keys() == set(ids)
    assert all(saves[event_id] <= 1 + soak.kills[number] for number, event_id in enumerate(ids))
    assert after[0] <= before[0] + MEMORY_SLACK
    assert after[1] <= before[1] + 1 and after[2] <= before[2] + 1  # a write or a new connection may be under way
