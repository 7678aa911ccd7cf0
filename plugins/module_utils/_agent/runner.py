"""Running hooks as processes. Each has a thread, so not even a slow user look-up holds up another."""

from __future__ import annotations

import os
import pwd
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any

from .._core.effects import Halt, Start
from .._core.paths import SYSTEM_PATH, Paths
from . import processes
from .worker import in_background

MAX_OUTPUT = 4096  # the last bytes of a hook's output that are kept
CANNOT_START = 127
HEAD_START = 0.003  # the caller stands back for this long, so that new hooks have the interpreter and the CPU


class _Child(processes.Family):
    def __init__(self, run_id: str, born: float) -> None:
        super().__init__(run_id, born)
        self.halted = False
        self.output = b""

    def collect(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                self.output = (self.output + chunk)[-MAX_OUTPUT:]


class Runner:
    def __init__(self, paths: Paths, finished: Callable[[str, int, str], None]) -> None:
        self._finished = finished
        self._children: dict[str, _Child] = {}
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        in_background(self._stand_ready)
        inherited = os.environ.get("PATH") if paths.prefix else None
        self._environment = {
            "PATH": f"{os.path.dirname(paths.launcher)}:{inherited or SYSTEM_PATH}",
            "LANG": "C.UTF-8",
            "HOME": os.path.expanduser("~"),
            "HOSTGRACE_EVENT_FILE": paths.event,
        }

    def start(self, starts: list[Start], event_id: str, provider: str, drill: bool) -> None:
        for start in starts:
            self._queue(start, event_id, provider, drill)
        for _ in starts[1:]:
            in_background(self._stand_ready)
        time.sleep(HEAD_START)
        in_background(self._stand_ready)

    def halt(self, halt: Halt, age: float) -> None:
        """The run may be one that an earlier executor started, `age` seconds ago."""
        child = self._children.get(halt.run.id) or _Child(halt.run.id, processes.uptime() - age)
        child.halted = True
        (child.kill if halt.force else child.terminate)()

    def pids(self) -> list[int]:
        """Return the processes of all running hooks."""
        return [pid for child in list(self._children.values()) for pid in child.members()]

    def _queue(self, start: Start, event_id: str, provider: str, drill: bool) -> None:
        environment = {
            **self._environment,
            "HOSTGRACE_KIND": start.kind,
            "HOSTGRACE_PHASE": start.run.phase,
            "HOSTGRACE_PROVIDER": provider,
            "HOSTGRACE_EVENT_ID": event_id,
            "HOSTGRACE_SECONDS_LEFT": str(max(0, round(start.seconds_left))),
            "HOSTGRACE_DRILL": str(int(drill)),
            "HOSTGRACE_HOOK": start.hook.name,
            processes.TAG: start.run.id,
        }
        child = self._children[start.run.id] = _Child(start.run.id, processes.uptime())
        self._jobs.put(partial(self._run, child, start, environment))

    def _stand_ready(self) -> None:
        """A thread always waits for the next hook, as making one then would delay it."""
        self._jobs.get()()

    def _run(self, child: _Child, start: Start, environment: dict[str, str]) -> None:
        try:
            code = self._execute(child, start, environment)
        except (OSError, ValueError, KeyError) as error:
            code, child.output = CANNOT_START, f"cannot start: {error}".encode(errors="replace")
        del self._children[start.run.id]
        self._finished(start.run.id, code, child.output.decode(errors="replace"))

    def _execute(self, child: _Child, start: Start, environment: dict[str, str]) -> int:
        identity = _become(start.hook.user, environment)
        if child.halted:
            return CANNOT_START
        process = subprocess.Popen(
            start.argv,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            env={**environment, **start.hook.env},
            start_new_session=True,
            **identity,
        )
        child.leader = process.pid
        if child.halted:
            child.kill()
        with suppress(OSError), open(f"/proc/{process.pid}/oom_score_adj", "w") as score:
            score.write("0")  # the watcher's shelter from the OOM killer is not for hooks
        reader = in_background(child.collect, process.stdout)
        code = process.wait()
        while child.halted and child.members():
            time.sleep(0.1)  # it isn't over until its children are, and SIGKILL is on its way
        reader.join(0.05)  # what it left running in the background may hold the pipe open
        return code


def _become(user: str | None, environment: dict[str, str]) -> dict[str, Any]:
    if user is None:
        return {}
    entry = pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)
    environment.update(HOME=entry.pw_dir, USER=entry.pw_name, LOGNAME=entry.pw_name)
    if entry.pw_uid == os.geteuid():
        return {}
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": os.getgrouplist(entry.pw_name, entry.pw_gid)}
