# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make one job's calls on its host, and write the replies to the journal. A dead host is a reply like any other."""

from __future__ import annotations

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._core.durations import format_duration
from ..module_utils._fleet.calls import CONTROLLER, Call, Reply
from ..module_utils._fleet.cloud import ControllerOperations
from ..plugin_utils._fleet_setup import Place
from ..plugin_utils._journal import Journal


class _Overdue(BaseException):
    """Not an Exception, which Ansible's connection code would catch and retry."""


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"journal", "job", "error"})

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        journal = Journal(self._task.args["journal"])
        setup, job = journal.setup, journal.job(self._task.args["job"])
        calls, place = list(job.calls.values()), setup.places[job.first.host]
        result: dict[str, Any] = {}
        if job.first.op == "run_tasks":  # the role has run them, and tells us how that went
            error = self._task.args.get("error")
            replies = [Reply("failed", error=_one_line(error)) if error else Reply("ok")]
        elif job.first.host == CONTROLLER:
            replies = ControllerOperations(place.prefix, place.folder).perform(calls)
        else:
            result = self._send(calls, place, setup.answer_timeout, task_vars)
            replies = _replies(result, len(calls))
        journal.answer(job, replies)
        # The facts hold the interpreter that Ansible has discovered, which saves looking for it at every step.
        return {"statuses": [reply.status for reply in replies], "ansible_facts": result.get("ansible_facts", {})}

    def _send(self, calls: list[Call], place: Place, patience: float, task_vars: dict[str, Any]) -> dict[str, Any]:
        limit = patience + max(call.wait or 0 for call in calls) + sum(call.args.get("timeout", 0) for call in calls)
        payload = json.dumps({**asdict(place), "calls": [asdict(call) for call in calls]})
        try:
            with _time_limit(limit):
                return dict(
                    self._execute_module("hostgrace.cloud.drain_step", {"payload": payload}, task_vars=task_vars)
                )
        except _Overdue:
            failure = {"unreachable": True, "msg": f"no answer within {format_duration(limit)}"}
        except AnsibleError as error:
            failure = {"unreachable": isinstance(error, AnsibleConnectionFailure), "msg": str(error)}
        self._connection._shell.tmpdir = None  # or Ansible would go back to the host to remove it
        return failure


def _replies(result: dict[str, Any], count: int) -> list[Reply]:
    """A module that was killed counts as silence, as its host is likely going down. One that failed does not."""
    if "replies" in result:
        return [Reply(**reply) for reply in json.loads(result["replies"])]
    gone = result.get("unreachable") or not 0 <= result.get("rc", 0) <= 128
    error = _one_line(result.get("module_stderr") or result.get("module_stdout") or result.get("msg"))
    return [Reply("silent" if gone else "failed", error=error or "it gave no result")] * count


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise _Overdue

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _one_line(message: object) -> str:
    return " ".join(str(message).split())[-300:]
