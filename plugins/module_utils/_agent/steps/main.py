"""`hostgrace step NAME run|undo`: what a ready-made hook and its undo call."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..._core.errors import HostgraceError
from ..._core.paths import Paths
from ..._core.steps import OPTIONS_VARIABLE, STEPS
from .memory import Memory


def main(paths: Paths, argv: Sequence[str]) -> int:
    """Call `run` or `undo` of the module in this package that has the step's name."""
    known = len(argv) == 2 and argv[0] in STEPS and argv[1] in ("run", "undo")
    if not known or not {OPTIONS_VARIABLE, "HOSTGRACE_HOOK"} <= os.environ.keys():
        raise HostgraceError("only the agent calls `step`; to try a ready-made hook, use `hostgrace drill`")
    name, action = argv
    memory = Memory(paths, os.environ["HOSTGRACE_HOOK"])
    try:
        getattr(import_module(f".{name}", __package__), action)(json.loads(os.environ[OPTIONS_VARIABLE]), memory)
        if action == "undo":
            memory.forget()
    except (HostgraceError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0
