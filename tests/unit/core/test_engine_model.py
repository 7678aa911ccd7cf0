"""Random histories of one host, checked against a model that knows only what was shown and what was run."""

import random
from collections import Counter

import pytest

from tests.support.paper_host import ADVICE, MIGRATE, PREEMPT, TERMINATE, PaperHost, config_of, dated, hook

SEQUENCES, BATCHES, LENGTH = 10_000, 4, 25
SOURCES = {"event": [(), (), (TERMINATE,), (MIGRATE,)], "spot": [(), (), (PREEMPT,)], "plans": [(), (ADVICE,)]}
EVENTS = [None, None, ["migrate"], ["terminate"], ["preempt", "shutdown"], ["migrate", "terminate", "preempt"]]
PHASES = [["notice"], ["notice"], ["shutdown"], ["notice", "shutdown"], ["emergency"]]


def random_config(dice):
    hooks = [
        hook(
            f"h{number}",
            order=dice.randrange(3),
            events=dice.choice(EVENTS),
            phase=dice.choice(PHASES),
            undo=dice.choice([None, "undo", "undo"]),
            needs=dice.choice([None, None, 5, 300]),
            timeout=dice.choice([None, 400]),
        )
        for number in range(dice.randint(1, 4))
    ]
    return config_of(hooks, drain_pool=dice.choice([None, None, "web"]), grace_period=dice.choice([None, 60]))


class Model(PaperHost):
    def __init__(self, dice, tally):
        super().__init__(config=random_config(dice), window=dice.choice([30, 60]))
        self.dice, self.tally = dice, tally
        self.shown = {}  # source -> the kinds that its latest good read showed as due
        self.stale = set()  # (source, kind) that was listed before a reboot, and so may count as over
        self.finished = set()  # since the last reboot or the last moment with no cause
        self.owed = set()  # hooks that have started and are not undone
        self.down = self.asked = False

    def causes(self, fresh=False):
        kinds = {kind for source, kind in self.shown.items() if kind and not (fresh and (source, kind) in self.stale)}
        return kinds | ({"terminate"} if self.asked else set())

    def on_start(self, start):
        run = start.run
        assert not any(other.hook.name == run.hook and other.run.phase == run.phase for other in self.alive.values())
        if run.phase == "undo":
            assert run.hook in self.owed, "an undo without its hook"
            assert self.causes(fresh=True) <= {"migrate"} and not self.down, "an undo during an event"
        else:
            assert self.down or self.causes() & set(start.hook.events), "a hook with no cause"
            assert (run.hook, run.phase) not in self.finished, "a finished hook repeated"
            self.owed |= {run.hook} if start.hook.undo else set()
        self.tally[run.phase] += 1
        super().on_start(start)

    def step(self):
        super().step()
        hooks_alive = any(start.run.phase != "undo" for start in self.alive.values())
        if not (self.causes(fresh=True) or self.down or hooks_alive):
            self.finished.clear()

    def finish(self, name, exit_code=0):
        run = self.alive[name].run
        if run.phase != "undo":
            self.finished.add((run.hook, run.phase))
        elif exit_code == 0 and not run.stopped_as:
            self.owed.remove(run.hook)
        super().finish(name, exit_code)

    def show(self, source, notices):
        self.shown[source] = notices[0].kind if notices and source != "plans" else None
        self.stale = {(name, kind) for name, kind in self.stale if self.shown[name] == kind}
        self.read(*notices, source=source)

    def expect_hooks(self, kinds, phases):
        runs = self.state.event.runs
        skips = [run for run in runs if run.status == "skipped" and run.boot == self.state.boot]
        assert self.down or all(run.note.startswith("it needs") for run in skips), "skipped with time to spare"
        for each in self.config.hooks:
            for phase in set(each.phase) & phases if kinds & set(each.events) else ():
                fates = {run.status for run in runs if (run.hook, run.phase) == (each.name, phase)}
                assert fates - {"cut_off", "never_began", "running"}, f"{each.name} missed its {phase}"

    # What can happen

    def do_notice_or_cancel(self):
        source = self.dice.choice(list(SOURCES))
        self.show(source, self.dice.choice(SOURCES[source]))

    def do_schedule_far_ahead(self):
        self.show("plans", (dated(self.elapsed + 30 * 86400),))

    def do_fault(self):
        self.fail_to_read(self.dice.choice(list(SOURCES)))

    def do_finish(self):
        if self.alive:
            self.finish(self.dice.choice(sorted(self.alive)), self.dice.choice([0, 0, 0, 1]))

    def do_wait(self):
        seconds = self.dice.choice([1, 10, 70, 4000])
        self.wait(seconds, tick=seconds / 2)

    def do_kill(self):
        self.restart()

    def do_edit(self):
        self.config = self.engine.config = random_config(self.dice)
        self.step()

    def do_release(self):
        if self.state.event:
            self.dice.choice([self.engine.release, self.engine.keep_waiting])(self.state.event.id)
            self.step()

    def do_operator(self):
        self.asked = not self.asked
        (self.engine.request_drain if self.asked else self.engine.lift_requests)("operator")
        self.step()

    def do_pull_plug(self):
        self.stale = {(source, kind) for source, kind in self.shown.items() if kind}
        self.down = False
        self.finished.clear()
        self.reboot()

    def do_power_off(self):
        kinds, self.down = self.causes(fresh=True) | {"shutdown"}, True
        self.press_button(outside=self.dice.random() < 0.7)
        for _ in range(int(self.budget.kill_at / 2.5)):
            self.dice.choice([self.do_finish, self.do_fault, self.do_fault, self.do_kill])()
            self.wait(2.5, tick=2.5)
        assert not self.alive, "a hook outlived the budget"
        self.expect_hooks(kinds, {"notice", "shutdown"})
        self.tally["power-offs"] += 1
        self.do_pull_plug()

    def do_see_event_through(self):
        if (kinds := self.causes(fresh=True)) and self.engine.is_wanted(max(kinds)):
            self.engine.release(self.state.event.id)
            self.step()
            self.finish_all()
            self.expect_hooks(kinds, {"notice"})
            assert self.state.drained or kinds == {"migrate"}
            self.tally["events"] += 1

    def calm_down(self):
        if self.asked:
            self.do_operator()
        for source in SOURCES:
            self.show(source, ())
        self.finish_all()
        for _ in range(5):
            self.wait(30, tick=30)
            self.finish_all()
        assert not (self.owed or self.state.undos or self.state.drained or self.state.event), "left drained"


ACTIONS = [name for name in vars(Model) if name.startswith("do_")] + ["do_notice_or_cancel", "do_finish"] * 3


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_event_is_missed_no_hook_repeated_no_undo_unowed_and_no_host_left_drained(batch):
    tally = Counter()
    for seed in range(batch, SEQUENCES, BATCHES):
        dice = random.Random(seed)
        model, story = Model(dice, tally), dice.choices(ACTIONS, k=LENGTH)
        try:
            for action in story:
                getattr(model, action)()
            model.calm_down()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}, at {action} of {story}: {error}") from error
    assert min(tally[key] for key in ("notice", "shutdown", "emergency", "undo", "events", "power-offs")) > 100
