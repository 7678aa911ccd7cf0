"""Run a command to its end, or kill it and its children when its time is up."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from contextlib import suppress

from .._core.durations import format_duration
from .._core.errors import HostgraceError


def execute(command: list[str], timeout: float, env: dict[str, str] | None = None, fine: tuple[int, ...] = (0,)) -> str:
    """Return a command's output. It goes to files, as a daemon that the command starts would hold a pipe open."""
    name = os.path.basename(command[0])
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd="/",
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
        try:
            code = process.wait(timeout)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise HostgraceError(f"{name} did not end within {format_duration(timeout)}") from None
        output.seek(0)
        errors.seek(0)
        said, complained = (file.read().decode(errors="replace").strip() for file in (output, errors))
    if code not in fine:
        raise HostgraceError(f"{name} exited with {code}: {(complained or said)[-300:]}".rstrip(": "))
    return said
