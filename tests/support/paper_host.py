"""A host on paper: the real engine, with a made-up clock, processes and disk."""

from __future__ import annotations

from plugins.module_utils._core import records
from plugins.module_utils._core.config import read_config
from plugins.module_utils._core.effects import Archive, Halt, Notify, Start
from plugins.module_utils._core.engine import Engine
from plugins.module_utils._core.notices import Notice, Reading
from plugins.module_utils._core.state import VERSION, State

START = 1_800_000_000.0

TERMINATE = Notice("terminate", "terminate", longest=3600.0)
MIGRATE = Notice("migrate", "migrate", longest=60.0, at_once=True)
PREEMPT = Notice("preempt", "preempt", longest=120.0, at_once=True)
ADVICE = Notice("advice", "advisory")


def dated(seconds, window=14400.0):
    return Notice("upcoming", "terminate", date=START + seconds, until=START + seconds + window)


def hook(name, **settings):
    return {"name": name, "run": name, **settings}


def config_of(hooks, **host):
    return read_config({"version": 1, "host": host, "hooks": {"default": list(hooks)}})


class PaperHost:
    """`started` lists each process as "hook", "hook:shutdown" or "hook:undo"; `alive` maps those names to them."""

    def __init__(self, *hooks, window=60.0, config=None, **host):
        self.config = config or config_of(hooks, **host)
        self.budget = self.config.shutdown.budget(window)
        self.engine = Engine(State(VERSION, guarded=True), self.config, self.budget, START)
        self.alive, self.started, self.signals, self.messages, self.history = {}, [], [], [], []

    @property
    def state(self):
        return self.engine.state

    @property
    def elapsed(self):
        return self.engine.now - START

    def read(self, *notices, source="main"):
        self.engine.observe(Reading(source, notices))
        self.step()

    def fail_to_read(self, source="main"):
        self.engine.observe(Reading(source, None, "HTTP 500"))
        self.step()

    def wait(self, seconds, tick=0.25):
        end = self.engine.now + seconds
        while self.engine.now < end:
            self.engine.now = min(end, self.engine.now + tick)
            self.step()

    def finish(self, name, exit_code=0):
        self.engine.finish(self.alive.pop(name).run.id, exit_code, "")
        self.step()

    def finish_all(self):
        while self.alive:
            self.finish(next(iter(self.alive)))

    def press_button(self, outside=True, runs_hooks=True):
        self.engine.begin_stop(self.engine.now, outside).runs_hooks |= runs_hooks
        self.step()

    def restart(self):
        self._reload()
        self.engine.take_over()
        self.step()

    def reboot(self, off_for=30.0):
        self.alive.clear()
        self.engine.now += off_for
        self._reload()
        self.engine.reboot()
        self.step()

    def statuses(self, event=None):
        return [(run.hook, run.status) for run in (event or self.state.event).runs]

    def step(self):
        killed = []
        for effect in self.engine.step():
            if isinstance(effect, Start):
                self.on_start(effect)
            elif isinstance(effect, Halt):
                self.signals.append((effect.run.hook, "KILL" if effect.force else "TERM", self.elapsed))
                if effect.force and self.alive.pop(name_of(effect.run), None):
                    killed.append(effect.run.id)
            elif isinstance(effect, Notify):
                self.messages.append(effect)
            elif isinstance(effect, Archive):
                self.history.append(effect.event)
        for run_id in killed:
            self.engine.finish(run_id, -9, "")
        if killed:
            self.step()

    def on_start(self, start):
        self.alive[name_of(start.run)] = start
        self.started.append(name_of(start.run))

    def _reload(self):
        self.engine = Engine(records.load(State, records.dump(self.state)), self.config, self.budget, self.engine.now)


def name_of(run):
    return run.hook if run.phase == "notice" else f"{run.hook}:{run.phase}"
