"""Run a program, and show its output when it fails."""

from __future__ import annotations

import subprocess
from pathlib import Path
from typing import Any


def run(*command: str | Path, check: bool = True, **options: Any) -> subprocess.CompletedProcess[str]:
    options.setdefault("input", "")
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    if check and result.returncode:
        raise AssertionError(f"{result.args} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result
