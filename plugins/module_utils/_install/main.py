"""The `install` module's entry: hand a request to the right job, and report."""

from __future__ import annotations

import json
from typing import Any

from .._core.errors import HostgraceError
from .files import Changes
from .install import install
from .remove import remove
from .request import Request


def run(module: Any) -> None:
    request = Request(**json.loads(module.params["payload"]))
    changes = Changes(module.check_mode)
    job = install if module.params["state"] == "present" else remove
    try:
        result = job(request, changes, module)
    except (HostgraceError, OSError) as error:
        module.fail_json(msg=str(error), changed=bool(changes.diff))
    module.exit_json(changed=bool(changes.diff), **result, **({"diff": changes.diff} if module._diff else {}))
