"""What one run of the drain role has been asked and told so far.

Ansible runs each task in a process of its own, so the procedure is replayed from here at every step. The folder is
private, and Ansible removes it when it exits. No call and no reply passes through a variable, a template or a log.
"""

from __future__ import annotations

import pickle
import tempfile
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils._fleet.calls import Call, Clock, Reply
from ..module_utils._fleet.procedure import carry_out
from ..module_utils._fleet.run import Row
from ._fleet_setup import Setup


@dataclass(frozen=True)
class Job:
    """The calls of one batch that one task makes."""

    name: str
    calls: dict[int, Call]  # by place in the batch

    @property
    def first(self) -> Call:
        return next(iter(self.calls.values()))

    @property
    def subject(self) -> str:
        """The host that a file of tasks is about."""
        return str(self.first.args["about"]["host"]) if self.first.op == "run_tasks" else ""


class Journal:
    def __init__(self, name: str) -> None:
        self.name = Path(name).name
        self._folder = Path(constants.DEFAULT_LOCAL_TMP) / self.name  # type: ignore[attr-defined]

    @classmethod
    def begin(cls, setup: Setup) -> Journal:
        journal = cls(tempfile.mkdtemp(prefix="hostgrace-", dir=constants.DEFAULT_LOCAL_TMP))  # type: ignore[attr-defined]
        journal._save("setup", setup)
        journal._save("past", [(time.time(), None)])
        journal._save("jobs", [])
        journal._save("carried", [])
        return journal

    @property
    def setup(self) -> Setup:
        setup: Setup = self._load("setup")
        return setup

    def job(self, name: str) -> Job:
        job: Job = next(job for job in self._load("jobs") if job.name == name)
        return job

    def answer(self, job: Job, replies: list[Reply]) -> None:
        self._save(f"replies-{job.name}", dict(zip(job.calls, replies)))

    def assign(self, jobs: list[Job], lanes: list[str]) -> list[tuple[Job, str]]:
        """Give each job a host of the play to carry it. A task file should see the variables of its own host."""
        carried = [(job, job.subject if job.subject in lanes else lane) for job, lane in zip(jobs, cycle(lanes))]
        self._save("carried", carried)
        return carried

    def unanswered(self) -> list[tuple[Job, str]]:
        carried = self._load("carried")
        return [(job, lane) for job, lane in carried if not (self._folder / f"replies-{job.name}").exists()]

    def advance(self) -> tuple[list[Job], list[Row]]:
        """Take in the replies to the last jobs. Return the next jobs, or else the report."""
        past, setup = self._load("past"), self.setup
        if jobs := self._load("jobs"):
            replies = {place: reply for job in jobs for place, reply in self._replies(job).items()}
            past.append((time.time(), [replies[place] for place in sorted(replies)]))
            self._save("past", past)
        clock = Clock(0)
        flow = carry_out(setup.order, setup.pools, clock)
        try:
            for clock.now, answers in past:
                batch = flow.send(answers)
        except StopIteration as stop:
            return [], stop.value
        jobs = _split(batch, len(past))
        self._save("jobs", jobs)
        return jobs, []

    def _replies(self, job: Job) -> dict[int, Reply]:
        try:
            return dict(self._load(f"replies-{job.name}"))
        except FileNotFoundError:
            # Only in a task file does a dead host take its carrier along.
            status = "silent" if job.subject else "failed"
            return dict.fromkeys(job.calls, Reply(status, error="its tasks did not come to an end"))

    def _load(self, name: str) -> Any:
        return pickle.loads((self._folder / name).read_bytes())

    def _save(self, name: str, value: Any) -> None:
        (self._folder / name).write_bytes(pickle.dumps(value))


def _split(batch: list[Call], step: int) -> list[Job]:
    """A host's calls share one module run, but a file of tasks is a job of its own."""
    groups: dict[object, dict[int, Call]] = {}
    for place, call in enumerate(batch):
        groups.setdefault(place if call.op == "run_tasks" else call.host, {})[place] = call
    return [Job(f"{step}-{number}", calls) for number, calls in enumerate(groups.values())]
