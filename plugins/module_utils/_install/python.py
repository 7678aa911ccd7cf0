"""The Python of a host. This file must load on any Python 3, so that a host with an old one is told what it lacks."""

import os
import sys
from typing import Any

OLDEST = (3, 9)
SYSTEM = "/usr/bin/python3"


def require_python(module: Any) -> None:
    if sys.version_info < OLDEST:
        module.fail_json(
            msg=f"hostgrace needs Python 3.9 or later, and {sys.executable} is {sys.version.split()[0]};"
            " install a newer one and set ansible_python_interpreter"
        )


def lasting_path(executable: str) -> str:
    """Name a Python so that it outlasts a virtual environment and, if it is the system's, an upgrade of the system."""
    real = os.path.realpath(executable)
    return SYSTEM if real == os.path.realpath(SYSTEM) else real
