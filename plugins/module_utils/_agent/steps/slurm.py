"""Drain this Slurm node, warn its jobs and requeue them. The undo resumes it, unless the drain is someone else's."""

from __future__ import annotations

import json
import math
import os
import re
import socket
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..._core.errors import HostgraceError
from ..._core.steps import Options
from .memory import Memory
from .tools import call, say, wait_until

REASON = "hostgrace:"  # Slurm keeps a node's reason, so the reason is the record of whose drain it is
WAIT = 10.0
TIME_TO_REQUEUE = 5.0
TIME_TO_REGISTER = 30.0
BOOT_TIME_ERROR = 2.0  # the controller works the boot time out anew at each registration, from two whole seconds
POLL = 0.5  # each look is a call to the controller

_SCANCEL = {"steps": [], "batch": ["--batch"], "all": ["--full"]}


class Job(NamedTuple):
    id: str
    can_requeue: bool


def run(options: Options, memory: Memory) -> None:
    node = _node(options)
    _drain(node)
    jobs = [job.id for job in _jobs(node, "running,suspended")]
    memory.add("jobs", jobs)
    errors = []
    if "signal" in options:
        scancel = ["scancel", f"--signal={options['signal']}", *_SCANCEL[options.get("signal_to", "steps")]]
        errors += _for_each(jobs, f"sent SIG{options['signal']} to", scancel)
    wait_until(lambda: not _jobs(node, "running,suspended,completing"), _wait(options), POLL)
    if options.get("requeue", True):
        errors += _requeue(node, memory.get("jobs"))
    if errors:
        raise HostgraceError("\n".join(errors))


def undo(options: Options, _: Memory) -> None:
    node = _node(options)
    if _is_ours(node):
        _await_slurmd(node)
    if _is_ours(node):  # an operator may have drained it meanwhile
        call("scontrol", "update", f"NodeName={node}", "State=RESUME")
        say(f"resumed {node}")
    else:
        say(f"{node} is not drained by hostgrace, and stays as it is")


def _node(options: Options) -> str:
    return str(options.get("node") or socket.gethostname().partition(".")[0])


def _drain(node: str) -> None:
    if re.search(r"\b(DRAIN|DOWN|FAIL)\b", _fact(node, "State")):
        say(f"{node} is already out of service: {_fact(node, 'Reason')}")
    else:
        call("scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={REASON} {os.environ['HOSTGRACE_KIND']}")
        say(f"drained {node}")


def _wait(options: Options) -> float:
    """How long jobs may go on. A known deadline cuts that short, and a guessed one does not."""
    event_file = Path(os.environ["HOSTGRACE_EVENT_FILE"])
    is_known = event_file.exists() and json.loads(event_file.read_bytes())["deadline_known"]
    left = float(os.environ["HOSTGRACE_SECONDS_LEFT"]) if is_known else math.inf
    return min(float(options.get("wait", WAIT if "signal" in options else 0)), left - TIME_TO_REQUEUE)


def _requeue(node: str, ours: list[str]) -> list[str]:
    """Requeue the jobs that still run, and those that the signal made fail. One that exited with 0 is done."""
    jobs = [job for job in _jobs(node, "running,suspended,failed") if job.id in ours]
    for job in jobs:
        if not job.can_requeue:
            say(f"job {job.id} does not allow a requeue, and is left alone")
    errors = _for_each([job.id for job in jobs if job.can_requeue], "requeued", ["scontrol", "requeue"])
    wait_until(lambda: not _jobs(node, "completing"), poll=POLL)
    return errors


def _for_each(jobs: Iterable[str], done: str, command: list[str]) -> list[str]:
    """Return the errors, so that one job cannot cost the others their turn."""
    errors = []
    for job in jobs:
        try:
            call(*command, job)
            say(f"{done} job {job}")
        except HostgraceError as error:
            errors.append(str(error))
    return errors


def _jobs(node: str, states: str) -> list[Job]:
    columns = "--Format=JobID:24,Requeue:4,BatchFlag:4"
    rows = call("squeue", "--all", "--noheader", f"--nodelist={node}", f"--states={states}", columns).splitlines()
    return [Job(job, requeue != "0" and batch != "0") for job, requeue, batch in map(str.split, rows)]


def _is_ours(node: str) -> bool:
    return _fact(node, "Reason").startswith(REASON)


def _await_slurmd(node: str) -> None:
    """A node resumed before the boot that its slurmd reports is set down again, as "unexpectedly rebooted"."""
    if not wait_until(lambda: _is_registered(node), TIME_TO_REGISTER, POLL):
        raise HostgraceError(f"the slurmd of {node} has not registered with the controller")
    time.sleep(BOOT_TIME_ERROR)


def _is_registered(node: str) -> bool:
    """Say whether the controller knows the start time of the slurmd that runs here now."""
    started = re.search(r"^Boot time\s*= (\S+)", call("scontrol", "show", "slurmd"), re.MULTILINE)
    return bool(started and _fact(node, "SlurmdStartTime").startswith(started[1]))


def _fact(node: str, key: str) -> str:
    """Return what follows `key=` on its line."""
    found = re.search(rf"\s{key}=(.*)", call("scontrol", "show", "node", node))
    return found[1] if found else ""
