"""Our watcher and its rivals as real processes, each with a metadata service of its own and the same hook."""

from __future__ import annotations

import os
import select
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.ansible import LOCAL
from tests.support.commands import run
from tests.support.waiting import wait_until

from .stage import Stage

BASELINES = Path(__file__).with_name("baselines")


class Bell:
    """A hook whose first act is to wake the benchmark, through a named pipe."""

    def __init__(self, stage: Stage) -> None:
        path = stage.folder() / "bell"
        os.mkfifo(path)
        self.hook = f"echo > {path}"
        self._pipe = os.open(path, os.O_RDWR)
        stage.callback(os.close, self._pipe)

    def rings_within(self, seconds: float) -> bool:
        return bool(select.select([self._pipe], [], [], seconds)[0] and os.read(self._pipe, 1))

    def seconds_since(self, began: float) -> float:
        if not self.rings_within(60):
            raise TimeoutError("the hook did not start")
        return time.monotonic() - began


class Watcher:
    def __init__(self, stage: Stage, cloud: str, **options: Any) -> None:
        self._stage = stage
        self.bell = Bell(stage)
        self.vm = stage.enter_context(SIMULATORS[cloud](**options))

    def start(self, *command: str | Path) -> Watcher:
        with (self._stage.folder() / "log").open("w") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log)
        self._stage.callback(self.process.wait)
        self._stage.callback(self.process.kill)
        self.vm.wait_for(lambda: self.polls)
        return self

    @property
    def polls(self) -> list[Any]:
        return self.vm.asked(self.vm.notice_path)

    def latency(self, kind: str = "terminate") -> float:
        """Seconds from the notice to the hook."""
        began = time.monotonic()
        self.vm.announce(kind)
        return self.bell.seconds_since(began)

    def recover(self) -> None:
        """End the event, and wait until the watcher is ready for the next."""
        self.vm.clear()

    def wait_for_held_poll(self) -> None:
        self.vm.wait_for(lambda: self.vm.armed and self.polls[-1].status is None)


class Ours(Watcher):
    """Installed by `protect` under a prefix. As on a host, /run is in memory and /var/lib on the disk."""

    def install(self, undo: str | None = None, **variables: Any) -> Watcher:
        self._prefix = self._stage.folder()
        (self._prefix / "run").mkdir()
        run("mount", "-t", "tmpfs", "tmpfs", self._prefix / "run")
        self._stage.callback(run, "umount", "--lazy", self._prefix / "run")
        settings = {
            "prefix": self._prefix,
            "manage_services": False,
            "provider": self.vm.provider,
            "endpoint": self.vm.endpoint,
            "hooks": [{"name": "bell", "run": self.bell.hook, **({"undo": undo} if undo else {})}],
            **variables,
        }
        host = {**LOCAL, **{f"hostgrace_{name}": value for name, value in settings.items()}}
        self._stage.ansible.playbook("hostgrace.cloud.protect", {"all": {"hosts": {"vm": host}}})
        return self.start(self._prefix / "usr/local/bin/hostgrace", "watch")

    def recover(self) -> None:
        marker = self._prefix / "var/lib/hostgrace/drained"
        wait_until(marker.exists, "the marker", interval=0.005)
        super().recover()
        wait_until(lambda: not marker.exists(), "the event to end", interval=0.005)


def loop(stage: Stage) -> Watcher:
    watcher = Watcher(stage, "gce")
    return watcher.start(sys.executable, BASELINES / "loop.py", watcher.vm.endpoint, watcher.bell.hook)


def poller(stage: Stage, cloud: str, **options: Any) -> Watcher:
    watcher = Watcher(stage, cloud, **options)
    return watcher.start(sys.executable, BASELINES / "poller.py", watcher.vm.endpoint, watcher.bell.hook, cloud)
