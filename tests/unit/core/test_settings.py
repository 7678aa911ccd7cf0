"""Durations, hooks, the budget and the shutdown verdict, as users give them."""

import json
import random
from dataclasses import asdict

import pytest

from plugins.module_utils._agent.settings import preempt_warning
from plugins.module_utils._core import records
from plugins.module_utils._core.budget import Budget, plan_budget
from plugins.module_utils._core.config import read_config
from plugins.module_utils._core.durations import format_duration, parse_duration
from plugins.module_utils._core.errors import ConfigError
from plugins.module_utils._core.fit import fit
from plugins.module_utils._core.hooks import read_hooks
from plugins.module_utils._core.state import State
from plugins.module_utils._core.verdict import judge
from tests.support.paper_host import TERMINATE, PaperHost, config_of, hook

JUNK = [None, True, -1, 1e400, float("nan"), "", " ", "\0", "é", "2m", [], [[]], {}, {"a": {}}, {1: 2}, "x" * 70000]


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [(45, 45), ("45", 45), ("45s", 45), (" 2M\r\n", 120), ("1h30m", 5400), ("1 hour 30 min", 5400), (0.5, 0.5)],
)
def test_durations(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "m", "1h30", "1:30", "1,5m", "-5", "5ms", True, None, "nan", "400d", [5]])
def test_what_is_not_clearly_a_duration_is_refused(typed):
    with pytest.raises(ConfigError):
        parse_duration(typed)


def test_a_printed_duration_reads_back():
    dice = random.Random(1)
    for seconds in (round(10 ** dice.uniform(0, 7)) for _ in range(2000)):
        assert parse_duration(format_duration(seconds)) == seconds


def test_sloppy_hooks_read_like_clean_ones_and_read_back_the_same():
    clean = read_hooks([{"name": "a", "run": "x\ny", "events": ["terminate", "preempt"], "needs": 120, "order": 5}])
    sloppy = {"Name": " a", "RUN": "\ufeffx\r\ny\r\n", "events": "TERMINATE_ON_HOST_MAINTENANCE, Preempt"}
    assert read_hooks({**sloppy, "needs": "2m", "order": "5", "undo": None}) == clean
    assert read_hooks([asdict(each) for each in clean]) == clean


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ([hook("a", timout=5)], "hook 'a': unknown key 'timout'; did you mean 'timeout'?"),
        ([hook("a", events=["termnate"])], "hook 'a': events: unknown value 'termnate'; did you mean 'terminate'?"),
        ([hook("a", needs="5m", timeout=60)], "it needs 5m but times out at 1m"),
        ([hook("a", run=["systemctl stop a", "sync"])], "hook 'a': run: a list is one program and its arguments"),
        ([hook("a", env={"TOKEN": None})], "hook 'a': env: TOKEN: expected text, got nothing"),
        ([hook("a", env={"TOKEN=secret": None})], "hook 'a': env: write each variable as `NAME: value`"),
        ([hook("a"), hook("A")], "two hooks are named 'A'"),
        ([{"run": "x"}], "hook 1: 'name' is missing"),
        ([hook(f"h{number}") for number in range(1001)], "more than the limit of 1000"),
    ],
)
def test_a_bad_hook_is_named_with_its_fault(hooks, message):
    with pytest.raises(ConfigError) as error:
        read_hooks(hooks)
    assert message in str(error.value)


def mutations(document, count):
    """Yield copies of `document`, each with junk in one random place."""
    dice = random.Random(2)
    for _ in range(count):
        node = copy = json.loads(json.dumps(document))
        while True:
            key = dice.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not node[key] or not isinstance(node[key], (dict, list)) or dice.random() < 0.2:
                break
            node = node[key]
        node[key] = dice.choice(JUNK)
        yield copy


def test_junk_anywhere_in_a_configuration_is_read_or_refused_but_never_crashes():
    config = config_of([hook("a", undo=["x"], env={"A": "b"})], failover={"unit": "db"})
    document = {"version": 1, "host": asdict(config.host), "shutdown": asdict(config.shutdown)}
    refused = 0
    for damaged in mutations({**document, "hooks": {"default": [asdict(config.hooks[0])]}}, 3000):
        try:
            read_config(damaged)
        except ConfigError:
            refused += 1
    assert refused > 1500


def test_junk_anywhere_in_the_state_is_refused_or_harmless():
    vm = PaperHost(hook("a", undo="x"))
    vm.read(TERMINATE)
    refused = 0
    for damaged in mutations(json.loads(records.dump(vm.state)), 3000):
        try:
            state = records.load(State, json.dumps(damaged).encode())
        except ValueError:
            refused += 1
            continue
        survivor = PaperHost(hook("a", undo="x"))
        survivor.engine.state = state
        survivor.restart()
        survivor.reboot()
    assert refused > 1500


def test_the_budget():
    assert plan_budget(60) == Budget(60, 40, 50)
    assert plan_budget(30) == Budget(30, 20, 25)
    with pytest.raises(ConfigError, match="window 30s - reserve 20s - emergency 15s = -5s for hooks"):
        plan_budget(30, emergency=15, reserve=20)


@pytest.mark.parametrize(
    ("hooks", "host", "too_slow"),
    [
        ([hook("big", needs="5m"), hook("a", needs=25), hook("b", needs=25, order=60)], {}, ("", "big b", "big b")),
        ([hook("a", needs=25), hook("b", needs=25, order=60, phase="shutdown")], {}, ("", "b", "b")),
        ([hook("twice", needs=25, phase="notice, shutdown")], {}, ("", "twice", "twice")),
        ([hook("late", needs=50, events="shutdown")], {}, ("late", "late", "late")),
        ([hook("last", needs=15, phase="emergency")], {}, ("last", "last", "last")),
        ([hook("a", needs=90)], {"provider": "aws"}, ("", "", "a")),
        (
            [hook("a", needs="5m"), hook("b", needs=38, order=60), hook("c", needs=5, phase="emergency")],
            {},
            ("", "a b", "a b"),
        ),
        ([hook("a", needs="20m")], {}, ("a", "a", "a")),  # the lead time is 15m
    ],
)
def test_which_hooks_fit_which_event(hooks, host, too_slow):
    config = config_of(hooks, grace_period="1h", **host)
    rows = fit(config, plan_budget(60), preempt_warning(config))
    expected = list(zip(("terminate", "preempt", "shutdown"), too_slow))
    assert [(row["kind"], " ".join(row["too_slow"])) for row in rows] == expected


@pytest.mark.parametrize("seed", range(20))
def test_what_is_said_to_fit_a_power_off_finishes_in_the_engine(seed):
    dice = random.Random(seed)
    phases = ["notice", "shutdown", "notice, shutdown"]
    hooks = [
        hook(name, needs=dice.choice([5, 11, 17]), order=dice.randrange(3), phase=dice.choice(phases)) for name in "abc"
    ]
    vm = PaperHost(*hooks)
    vm.press_button()
    while vm.alive:
        vm.wait(0.25)
        for name, start in list(vm.alive.items()):
            if name in vm.alive and vm.engine.now >= start.run.began + start.hook.needs:
                vm.finish(name)
    all_finished = {status for _, status in vm.statuses()} == {"ok"}
    assert all_finished or fit(vm.config, vm.budget, 0)[-1]["too_slow"]


class Evidence:
    def __init__(self, notice, proof):
        self.reboot = proof == "reboot"
        self.shows_notice = lambda linger: linger if notice == "late" else notice
        self.began_inside = lambda: proof == "inside"
        self.live_migrates = lambda: proof == "migrates"


@pytest.mark.parametrize("proof", [None, "reboot", "inside", "migrates"])
def test_hooks_are_skipped_only_on_evidence(proof):
    def runs(when, notice):
        return judge(when, Evidence(notice, proof)).runs_hooks

    assert runs("always", False)
    assert all(runs(when, notice) for when in ("announced", "unless_voluntary") for notice in (True, None))
    assert runs("announced", "late") and not runs("announced", False)
    assert runs("unless_voluntary", False) == (proof is None)
