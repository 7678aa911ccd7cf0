"""The playbook `drill`, and what an operator and Prometheus then see, with real agents under a prefix."""

from __future__ import annotations

import json
import re
import shutil

import pytest

from plugins.module_utils._agent.metrics import HELP
from tests.support.ansible import CHECKOUT, LOCAL
from tests.support.commands import run
from tests.support.local_agent import fresh_agent, install, mark
from tests.support.waiting import wait_until

FILES = "{{ hostgrace_prefix }}/test"
SLOW = f"[ ! -e {FILES}/slow ] || {{ printf '\\033[2Jstill saving\\n'; sleep 60; }}"
VARIABLES = {
    "hostgrace_shutdown_window": 6,
    "hostgrace_metrics_file": f"{FILES}/hostgrace.prom",
    "hostgrace_hooks": [
        {"name": "stop", "run": mark("stop"), "undo": mark("start"), "order": 1},
        {"name": "save", "run": f"{mark('save')}; {SLOW}", "phase": "shutdown"},
    ],
}

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Debian's prometheus")


@pytest.fixture(scope="module")
def prefixes(ansible, tmp_path_factory):
    return install(ansible, tmp_path_factory.mktemp("drill"), ["gce", "yandex", "aws"], VARIABLES)


@pytest.fixture
def agent(prefixes):
    with fresh_agent(prefixes["gce"], "gce") as fresh:
        fresh.watch()
        yield fresh


def drill(ansible, prefixes, *arguments, fails=False, **variables):
    hosts = {cloud: {"hostgrace_prefix": str(prefix)} for cloud, prefix in prefixes.items()}
    inventory = {"all": {"vars": LOCAL, "hosts": hosts}}
    return ansible.playbook("hostgrace.cloud.drill", inventory, *arguments, variables=variables, fails=fails).output


def test_the_playbook_stops_at_the_first_hook_that_is_too_slow_and_names_it(ansible, prefixes, agent):
    with fresh_agent(prefixes["yandex"], "yandex") as slow, fresh_agent(prefixes["aws"], "aws") as spared:
        (slow.files / "slow").touch()
        assert "Say which hosts" in drill(ansible, prefixes, fails=True)
        assert "run `protect`" in drill(ansible, {"bare": agent.files}, fails=True, hostgrace_target="bare")
        assert "hooks until 4s" in drill(ansible, prefixes, "--check", hostgrace_target="gce")
        assert agent.names() == []

        output = drill(ansible, prefixes, fails=True, hostgrace_target="gce,yandex,aws", hostgrace_drill_notice="5s")

        assert output.count("Verdict: the hooks fit.") == 1
        assert re.search(r"fatal: \[yandex\].*hook save is too slow", output)
        assert re.search(r"save +shutdown +took .*\[#+\|.*OUT OF TIME", output)
        assert agent.names() == slow.names() == ["stop", "save", "start"]
        assert spared.names() == []
        slow.wait_until_back()
        history = slow.command("history")
        assert r"> \x1b[2Jstill saving" in history
        assert "\x1b" not in history


@pytest.mark.parametrize("ending", ["gave way to a real event", "was called off"])
def test_a_drill_that_is_interrupted_does_not_pass(agent, ending):
    (agent.files / "slow").touch()
    agent.command("drill", "--no-wait")
    agent.expect("stop", "save")
    if ending == "was called off":
        agent.command("restore")
        agent.expect("stop", "save", "start")
    else:
        agent.vm.announce("terminate")
        agent.expect("stop", "save", "stop")
        wait_until(lambda: len(agent.history()) == 2, "the drill's record")
    finished = run(agent.launcher, "drill", "--finish", "--json", check=False)
    assert finished.returncode == 1
    assert f"the drill {ending}" in json.loads(finished.stdout)["verdict"]["reasons"]


@needs_promtool
def test_status_and_metrics_follow_an_event(agent):
    metrics = agent.files / "hostgrace.prom"

    def expect(code, headline, *samples):
        wait_until(lambda: metrics.exists() and set(samples) <= set(metrics.read_text().splitlines()), str(samples))
        run("promtool", "check", "metrics", input=metrics.read_text())
        shown = run(agent.launcher, "status", check=False)
        assert (shown.returncode, shown.stdout.splitlines()[0]) == (code, f"gce: {headline}")

    expect(0, "in service", "hostgrace_drained 0", 'hostgrace_events_total{kind="terminate"} 0')
    agent.vm.announce("terminate", starts_in=600)
    expect(1, "OUT OF SERVICE, terminate under way", 'hostgrace_notices{kind="terminate"} 1', "hostgrace_drained 1")
    assert "hostgrace_event_remaining_seconds " in metrics.read_text()
    agent.expect("stop")
    agent.vm.clear()
    undone = 'hostgrace_hook_success{hook="stop",phase="undo"} 1'
    expect(0, "in service", 'hostgrace_events_total{kind="terminate"} 1', undone)
    agent.kill()
    expect(2, "in service, NEEDS ATTENTION")


@needs_promtool
def test_the_alert_rules_pass_their_tests():
    assert "SUCCESS" in run("promtool", "test", "rules", CHECKOUT / "examples/prometheus/alerts_test.yml").stdout


def test_the_rules_and_the_manual_name_the_metrics_that_exist():
    rules = (CHECKOUT / "examples/prometheus/alerts.yml").read_text()
    manual = (CHECKOUT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"hostgrace_(\w+)", rules)) <= HELP.keys()
    assert set(re.findall(r"^\| `hostgrace_(\w+)", manual, re.MULTILINE)) == HELP.keys()
