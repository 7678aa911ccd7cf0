# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Decide the next step of a fleet drain, and share its jobs out among the hosts that carry the play."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import HostgraceError
from ..module_utils._core.text import table
from ..module_utils._fleet.calls import CONTROLLER
from ..module_utils._fleet.run import Row
from ..plugin_utils._fleet_setup import Fleet, Setup
from ..plugin_utils._journal import Job, Journal


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"journal", "lanes"})
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        name = self._task.args.get("journal")
        try:
            journal = Journal(name) if name else Journal.begin(Fleet(self, task_vars).setup())
        except HostgraceError as error:
            return {"failed": True, "msg": str(error)}
        # Under `always`, Ansible no longer lists a host that has failed, although it runs this very task for it.
        alive = list(dict.fromkeys([task_vars["inventory_hostname"], *task_vars["ansible_play_batch"]]))
        # Under `when` or `rescue`, it lists hosts that are not in this role. Their jobs go to the others.
        neglected = [(job, lane) for job, lane in journal.unanswered() if lane in alive[1:]]
        jobs, rows = ([job for job, _ in neglected], []) if neglected else journal.advance()
        chosen = set(self._task.args.get("lanes") or _first_lanes(journal.setup, alive, task_vars["ansible_forks"]))
        chosen -= {lane for _, lane in neglected}
        lanes = [host for host in alive if host in chosen]
        step = {"journal": journal.name, "lanes": lanes, "done": not jobs}
        return {**step, **_share_out(journal, jobs, lanes), **({} if jobs else _report(rows))}


def _first_lanes(setup: Setup, alive: list[str], forks: int) -> list[str]:
    """Every job is delegated, so any host can carry it, and more lanes than forks would only add skipped tasks.

    A task file is the exception: it should see the variables of the host that it is about.
    """
    members = [host for pool in setup.pools for host in pool.members] if setup.has_task_files else []
    return [*alive[:forks], *members]


def _share_out(journal: Journal, jobs: list[Job], lanes: list[str]) -> dict[str, Any]:
    places = journal.setup.places
    shares: dict[str, Any] = {"calls": {}, "tasks": {}}
    for job, lane in journal.assign(jobs, lanes):
        call = job.first
        item = {"job": job.name, "host": call.host, "become": call.host != CONTROLLER and not places[call.host].prefix}
        if job.subject:
            shares["tasks"].setdefault(lane, []).append({**item, **call.args})
        else:
            shares["calls"].setdefault(lane, []).append(item)
    doings = dict.fromkeys(call.op.replace("_", " ") for job in jobs for call in job.calls.values())
    return {**shares, "title": ", ".join(doings)}


def _report(rows: list[Row]) -> dict[str, Any]:
    lines = [(row.host, row.pool, row.outcome + (" (failed)" if row.failed else ""), row.why) for row in rows]
    return {
        "changed": any(row.changed for row in rows),
        "rows": [asdict(row) for row in rows],
        "table": table([("HOST", "POOL", "OUTCOME", "WHY"), *lines]),
        "trouble": "; ".join(f"{row.host}: {row.outcome}: {row.why}" for row in rows if row.failed),
    }
