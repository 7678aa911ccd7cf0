"""Write cached data to disk: of all file systems, or of those that hold the given paths."""

from __future__ import annotations

from ..._core.steps import Options
from .memory import Memory
from .tools import call


def run(options: Options, _: Memory) -> None:
    call("sync", *(["--file-system", "--", *options["paths"]] if options["paths"] else []))
