# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a pool's record as a drain would, on the coordinator that the task is delegated to."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._fleet.calls import CONTROLLER, Call
from ..module_utils._fleet.operations import Operations


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return {"changed": False, "error": self._read_record(task_vars)}
        except AnsibleError as error:
            return {"changed": False, "error": str(error)}

    def _read_record(self, task_vars: dict[str, Any]) -> str:
        """Return why that failed, if it did."""
        audit = task_vars["__hostgrace_audit"]
        host, prefix, folder = (audit["coordinator"][key] for key in ("host", "prefix", "folder"))
        call = Call(host, "read_record", {"pool": audit["pool"]})
        if host == CONTROLLER:
            return Operations(prefix, folder).perform([call])[0].error
        payload = json.dumps({"prefix": prefix, "folder": folder, "calls": [asdict(call)]})
        result = self._execute_module("hostgrace.cloud.drain_step", {"payload": payload}, task_vars=task_vars)
        if "replies" not in result:
            return str(result.get("module_stderr") or result.get("msg"))
        return str(json.loads(result["replies"])[0]["error"])
