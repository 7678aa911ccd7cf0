# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Check the variables and pack the agent on the controller, then do all the host's work in one module run."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import asdict
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core import schema
from ..module_utils._core.errors import HostgraceError
from ..module_utils._install.request import PARTS
from ..plugin_utils._archive import pack_agent
from ..plugin_utils._request import build_request
from ..plugin_utils._variables import Variables

_ARCHIVE = base64.b64encode(zlib.compress(pack_agent())).decode()  # once, before Ansible forks for each host
_OPTIONS: dict[str, schema.Reader[Any]] = {
    "parts": schema.words(schema.choice(PARTS)),
    "state": schema.choice(("present", "absent")),
}


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        for warning in Variables(self._templar, task_vars).near_misses():
            Display().warning(warning)
        try:
            arguments = self._module_arguments(task_vars)
        except HostgraceError as error:
            return {"failed": True, "msg": str(error)}
        return dict(self._execute_module("hostgrace.cloud.install", module_args=arguments, task_vars=task_vars))

    def _module_arguments(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = {"parts": list(PARTS), "state": "present", **schema.fields(self._task.args, _OPTIONS)}
        if options["state"] == "absent":
            if len(options["parts"]) < len(PARTS):
                raise HostgraceError("state: absent removes every part; leave `parts` out")
            request = build_request(self, task_vars, parts=())
        else:
            request = build_request(self, task_vars, options["parts"])
            request.archive = _ARCHIVE
        return {**options, "payload": json.dumps(asdict(request))}
