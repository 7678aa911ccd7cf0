# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put the hosts' records together, and write the report's files on the controller."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core import schema
from ..module_utils._core.errors import HostgraceError
from ..plugin_utils._audit import text, words
from ..plugin_utils._audit.findings import Json, finding
from ..plugin_utils._audit.page import page
from ..plugin_utils._audit.report import fleet_report, host_record, judged, pool_findings
from ..plugin_utils._audit.rules import Evidence
from ..plugin_utils._variables import Variables

_FAILING_VERDICTS = {"never": (), "problem": ("unprotected",), "warning": ("unprotected", "at_risk")}
_read_fail_on = schema.choice(_FAILING_VERDICTS, {"problems": "problem", "warnings": "warning"})
_FILES: dict[str, Callable[[Json], str]] = {"json": lambda report: json.dumps(report, indent=1) + "\n", "html": page}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> Json:
        super().run(tmp, task_vars)
        try:
            return self._report(task_vars)
        except HostgraceError as error:
            return {"failed": True, "msg": str(error)}

    def _report(self, task_vars: Json) -> Json:
        variables = Variables(self._templar, task_vars)
        fail_on = variables.read("audit_fail_on", _read_fail_on) or "never"
        folder = variables.read("audit_folder", schema.text) or "."
        report = fleet_report(_records(task_vars), time.time())
        files = [] if self._task.check_mode else _write(report, Path(folder).expanduser().absolute())
        failing = [record["host"] for record in report["hosts"] if record["verdict"] in _FAILING_VERDICTS[fail_on]]
        failure = f"{words.count(len(failing), 'host')} not protected: {words.some(failing, 10)}"
        return {
            "changed": False,
            "table": text.lines(report) + [f"Wrote {file}" for file in files],
            "files": files,
            "failure": failure if failing else "",
            "ansible_stats": {"data": {"hostgrace_audit": report}, "per_host": False, "aggregate": False},
        }


def _records(task_vars: Json) -> Iterator[Json]:
    """List every host, even if its task gave no record. What was found about a pool goes for all its members."""
    hosts = {str(name): _results(task_vars["hostvars"][name]) for name in task_vars["ansible_play_hosts_all"]}
    about_pools = {own.get("pool"): found for own, found in hosts.values() if found}
    for pool in {own["pool"] for own, _ in hosts.values() if own.get("pool")}:
        members = [hosts[name][0].get("record") if name in hosts else None for name in task_vars["groups"][pool]]
        about_pools[pool] = [*about_pools.get(pool, []), *pool_findings(pool, members)]
    for name, (own, found) in hosts.items():
        record = own.get("record") or host_record(name, Evidence(error=own.get("msg", "it was not asked")))
        yield judged(record, about_pools.get(own["pool"], []) if own.get("pool") else found)


def _results(variables: Mapping[str, Any]) -> tuple[Json, list[Json]]:
    """Return what `audit_host` said on a host, and the findings about its pool that were made there."""
    own, probe = variables.get("__hostgrace_audit", {}), variables.get("__hostgrace_coordinator", {})
    if error := probe.get("error") or (probe.get("failed") and probe["msg"]):
        return own, [finding("no_coordinator", f"{own['coordinator']['host']}: {error}")]
    return own, [own["pool_finding"]] if "pool_finding" in own else []


def _write(report: Json, folder: Path) -> list[str]:
    """Replace each file at once, as a web server may be serving it."""
    files = {folder / f"hostgrace-audit.{suffix}": render(report) for suffix, render in _FILES.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            draft = path.with_name(f".{path.name}.{os.getpid()}")
            with draft.open("x", encoding="utf-8", errors="backslashreplace") as file:
                file.write(content)
            draft.replace(path)
    except OSError as error:
        raise HostgraceError(f"hostgrace_audit_folder: cannot write to {folder}: {error.strerror}") from None
    return [str(path) for path in files]
