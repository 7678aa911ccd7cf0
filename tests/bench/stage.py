"""What each benchmark is given to work with."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.ansible import Ansible


class Stage(ExitStack):
    """Closing it ends all that the benchmark has started."""

    def __init__(self, ansible: Ansible, quick: bool) -> None:
        super().__init__()
        self.ansible = ansible
        self._quick = quick

    def count(self, full: int, quick: int = 1) -> int:
        return quick if self._quick else full

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.ansible.directory))
