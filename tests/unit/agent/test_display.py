"""What people and Prometheus are shown, from the documents of a real engine."""

from __future__ import annotations

import re
import time
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._agent import display
from plugins.module_utils._agent.drill import judge_drill
from plugins.module_utils._agent.metrics import metrics_text
from plugins.module_utils._agent.status import closed_event, open_event, status
from plugins.module_utils._core import tracking
from plugins.module_utils._core.budget import plan_budget
from plugins.module_utils._core.config import read_config
from plugins.module_utils._core.engine import Engine
from plugins.module_utils._core.hooks import read_hooks
from plugins.module_utils._core.notices import Notice, Reading
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._core.state import VERSION, State

DOCS = Path(__file__).parents[3] / "docs"
NOON = 1_800_014_400.0
HOOKS = [
    {"name": "stop", "run": "true", "undo": "true", "order": 1},
    {"name": "upload", "run": "true", "phase": "shutdown"},
]


def new_engine(now, **host):
    host = {"name": "web1", "provider": "gce", **host}
    return Engine(
        State(VERSION), read_config({"version": 1, "host": host, "hooks": {"a": HOOKS}}), plan_budget(60), now
    )


def finish(engine, after, exit_code=0, output=""):
    engine.now += after
    engine.step()
    engine.finish(engine.state.event.running[0].id, exit_code, output)
    engine.step()
    engine.step()


def status_of(engine, folder):
    notices = [tracking.summarise(item, engine.config.host, engine.now) for item in engine.state.tracked]
    event = open_event(engine.state.event, engine)
    return {**status(Paths(str(folder)), engine.config), "notices": notices, "event": event}


def test_the_manual_shows_a_real_timeline():
    engine = new_engine(NOON)
    engine.start_drill("terminate", 60)
    engine.step()
    event = engine.state.event
    finish(engine, 2.5)
    finish(engine, 40, -15, "sent 71%\n")
    finish(engine, 1.2)
    document = closed_event(event)
    text = display.drill_text(document, vars(engine.budget), judge_drill(document))
    assert f"```text\n{text}\n```" in (DOCS / "drills.md").read_text(), text


@pytest.mark.parametrize(
    ("kind", "runs", "fits", "summary"),
    [
        ("preempt", "", True, "no hook is for"),
        ("preempt", "notice:failed", False, "FAILED"),
        ("preempt", "notice:skipped", False, "DO NOT FIT"),
        ("preempt", "notice:skipped emergency:ok", True, "emergency hooks standing in"),
        ("preempt", "notice:skipped emergency:failed", False, "DO NOT FIT"),
        ("preempt", "notice:out_of_time emergency:ok", False, "DO NOT FIT"),
        ("preempt", "notice:skipped emergency:ok shutdown:skipped", False, "DO NOT FIT"),
        ("terminate", "notice:skipped emergency:ok", False, "DO NOT FIT"),
    ],
)
def test_the_verdict_on_a_drill(kind, runs, fits, summary):
    runs = [dict(zip(("phase", "status"), run.split(":")), hook=run, note="") for run in runs.split()]
    verdict = judge_drill({"kind": kind, "runs": runs, "outcome": "restored"})
    assert verdict["fits"] == fits and summary in verdict["summary"]


def test_a_held_host_says_what_it_waits_for_and_a_clouds_words_stay_on_their_line(tmp_path):
    engine = new_engine(time.time(), drain_pool='a "b"\\\nc')
    engine.observe(Reading("cloud", (Notice("1", "terminate", "x\n  ! fake\x1b[2J\u202e", date=engine.now + 600),)))
    engine.step()
    document = status_of(engine, tmp_path)

    text = display.status_text(document)
    assert re.search(r"terminate +DUE .* in 10m +from cloud +x\\n  ! fake\\x1b\[2J\\u202e\n", text)
    assert "The hooks are held for the drain playbook. Without it, they start in 9m" in text
    assert r'hostgrace_info{provider="gce",pool="a \"b\"\\\nc"} 1' in metrics_text(document).splitlines()


def test_a_hook_that_ran_twice_is_one_series_with_its_latest_result(tmp_path):
    engine = new_engine(NOON)
    engine.request_drain("operator")
    engine.step()
    engine.take_over()
    finish(engine, 3)
    document = status_of(engine, tmp_path)

    assert [run["status"] for run in document["event"]["runs"]] == ["cut_off", "ok"]
    lines = metrics_text(document).splitlines()
    assert [line for line in lines if line.startswith("hostgrace_hook_success")] == [
        'hostgrace_hook_success{hook="stop",phase="notice"} 1'
    ]
    assert 'hostgrace_notices{kind="terminate"} 0' in lines  # an operator's drain pages nobody
    assert display.status_text(document).startswith("web1: in service, drain on request under way")
    assert "CUT OFF: the agent was interrupted" in display.history_text({"events": [document["event"]]})


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", (DOCS / "ready-made-hooks.md").read_text(), re.S))
def test_the_examples_of_ready_made_hooks_are_valid(example):
    assert {hook.run[1] for hook in read_hooks(yaml.safe_load(example)["hostgrace_hooks"])} == {"step"}
