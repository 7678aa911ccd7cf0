"""The `hostgrace` program. Each command imports only what it needs."""

from __future__ import annotations

import os
import sys

from .._core.errors import HostgraceError
from .._core.paths import Paths

FAILED = 3  # 1 and 2 are findings: see `hostgrace status --help`


def main() -> int:
    paths, argv = Paths.of_archive(sys.argv[0]), sys.argv[1:]
    os.umask(0o022)  # under a caller's stricter one, a hook's user could not reach the event file or the marker
    try:
        return _run(paths, argv) or 0
    except (HostgraceError, OSError) as error:
        advice = "; run it as root" if "Permission denied" in str(error) else ""
        print(f"hostgrace: {error}{advice}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 130


def _run(paths: Paths, argv: list[str]) -> int | None:
    if argv == ["watch"]:
        from .daemon import watch

        watch(paths)
    elif argv in (["shutdown"], ["recover"]):
        from . import client

        getattr(client, argv[0])(paths)
    elif argv[:1] == ["step"]:
        from .steps.main import main as step

        return step(paths, argv[1:])
    else:
        from .commands import run

        return run(paths, argv)
    return None
