"""The operations that need a cloud's API. They run on the controller, which has the credentials."""

from __future__ import annotations

from typing import Any

from .._api import info, membership
from .operations import Operations


class ControllerOperations(Operations):
    def list_members(self, options: dict[str, Any]) -> Any:
        return membership.run(options, check_mode=True)["members"]

    def remove_member(self, options: dict[str, Any]) -> None:
        membership.run({**options, "state": "absent"}, check_mode=False)

    def is_removed(self, options: dict[str, Any]) -> bool:
        return not membership.run({**options, "state": "absent"}, check_mode=True)["was_member"]

    def require_vm(self, options: dict[str, Any]) -> None:
        membership.run({**options, "state": "present"}, check_mode=True)

    def add_member(self, options: dict[str, Any]) -> None:
        membership.run({**options, "state": "present"}, check_mode=False)

    def is_stopped(self, options: dict[str, Any]) -> bool:
        """A VM that can't be found is no proof: the project or the name may be wrong."""
        vm = info.run(options, check_mode=True)["instance"]
        return vm is not None and vm["status"] == "stopped"
