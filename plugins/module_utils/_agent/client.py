"""Getting a request carried out, by the watcher or else by this process. Few imports: this is on the power-off path."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import suppress
from typing import Any

from .._core.paths import Paths
from . import control, processes, systemd


def request(paths: Paths, do: str, **options: Any) -> Any:
    while True:
        with suppress(control.Gone):
            return control.ask(paths, {"do": do, **options})
        from .daemon import stand_in

        with stand_in(paths), suppress(control.Gone):
            return control.ask(paths, {"do": do, **options})


def shutdown(paths: Paths) -> None:
    """Run the hooks if the system is going down. Under a prefix there is no systemd to ask, so trust the caller."""
    began = time.monotonic() - processes.age(os.getpid())  # systemd's timeout counts the interpreter's start too
    ending = "poweroff" if paths.prefix else systemd.ending()
    if ending is None:
        print("the system is not going down, so no hook runs; to rehearse, use `hostgrace drill`")
        return
    while True:
        try:
            request(paths, "shutdown", began=began, reboot=ending == "reboot")
            return
        except control.Stuck as stuck:
            if stuck.pid == os.getpid():
                raise
            print(f"{stuck}; taking over", flush=True)
            with suppress(ProcessLookupError):
                os.kill(stuck.pid, signal.SIGKILL)


def recover(paths: Paths) -> None:
    """After a boot, run the pending undos on a host that has no watcher to do it."""
    with suppress(OSError, ValueError, AttributeError), open(paths.config, "rb") as config:
        if json.load(config).get("watcher"):
            return
    request(paths, "recover")
