"""The real watcher against damage to its files, jumps of the clock, and hooks that misbehave."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from plugins.module_utils._agent import history
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._core.state import Event
from tests.simulator.receiver import Receiver
from tests.support.commands import run
from tests.support.local_agent import fresh_agent, install, mark
from tests.support.waiting import wait_until

FILES = "{{ hostgrace_prefix }}/test"
HOOKS = [{"name": "save", "run": f"{mark('save')}; test ! -e {FILES}/more || . {FILES}/more", "undo": mark("resume")}]

WITH_A_SETTABLE_CLOCK = """
import pathlib, runpy, sys, time
real, offset = time.time, pathlib.Path(sys.argv.pop(1))
time.time = lambda: real() + float(offset.read_text() or 0)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture(scope="module")
def prefix(ansible, tmp_path_factory):
    return install(ansible, tmp_path_factory.mktemp("faults"), ["gce"], {"hostgrace_hooks": HOOKS})["gce"]


@pytest.fixture
def agent(prefix):
    with fresh_agent(prefix, "gce") as fresh:
        yield fresh


def meet_event(agent):
    agent.watch()
    agent.vm.announce("terminate")
    return wait_until(lambda: (event := agent.status()["event"]) and event["hooks_done"] and event, "the hooks")


def test_an_undo_survives_the_loss_of_all_but_one_copy_of_the_state(agent):
    meet_event(agent)
    agent.power_off()
    (agent.prefix / "run/hostgrace/state.json").unlink()
    (agent.prefix / "var/lib/hostgrace/state.json").write_bytes(b"\0" * 300)
    assert any("is damaged" in problem for problem in agent.status()["problems"])
    agent.watch()
    agent.expect("save", "resume")
    agent.wait_until_back()
    wait_until(lambda: not agent.status()["problems"], "the state to be whole again")


def test_with_every_file_damaged_the_next_event_is_met_and_recorded(agent):
    for name in ("state.json", "state.spare.json", "history.jsonl"):
        (agent.prefix / "var/lib/hostgrace" / name).write_text('{"version": 1, "event": {"id": 5')
    meet_event(agent)
    agent.vm.clear()
    agent.expect("save", "resume")
    agent.wait_until_back()
    assert [event["kind"] for event in agent.history()] == ["terminate"]


def test_the_last_good_configuration_outlives_a_reload_and_a_restart(agent):
    agent.watch()
    wait_until((agent.prefix / "var/lib/hostgrace/config.good.json").exists, "the copy")
    agent.configure(lead_time="soon")
    agent.watcher.send_signal(signal.SIGHUP)
    agent.let_it_read()
    assert agent.watcher.poll() is None
    check = run(agent.launcher, "check", check=False)
    assert check.returncode == 3 and "lead_time: 'soon' is not a duration" in check.stderr
    agent.kill()
    meet_event(agent)
    agent.expect("save")
    assert "the last good configuration is in use" in agent.status()["problems"][0]


def test_a_second_watcher_is_refused(agent):
    agent.watch()
    second = run(agent.launcher, "watch", check=False)
    assert (second.returncode, second.stderr) == (3, "hostgrace: a watcher is already running\n")


def test_status_shows_for_how_long_the_watcher_has_been_blind(agent):
    agent.watch()
    agent.vm.fail("error")
    watcher = wait_until(lambda: (seen := agent.status()["watcher"])["blind_for"] > 2 and seen, "blindness")
    assert "500" in watcher["error"]
    agent.vm.heal()
    wait_until(lambda: agent.status()["watcher"]["blind_for"] == 0, "sight")


def test_status_shows_a_notification_that_is_refused_until_it_gets_through(agent):
    with Receiver() as webhook:
        webhook.status = 401
        agent.configure(notify=[{"type": "webhook", "name": "rulebook", "url": webhook.url}])
        meet_event(agent)
        (problem,) = wait_until(lambda: agent.status()["problems"], "the problem")
        assert problem.startswith("cannot notify rulebook: HTTP 401")
        webhook.status = 200
        agent.watcher.send_signal(signal.SIGHUP)
        wait_until(lambda: not agent.status()["problems"], "the delivery")


def test_a_jump_of_the_clock_neither_brings_on_a_dated_event_nor_kills_a_hook(agent):
    clock = agent.files / "clock"
    clock.write_text("0")
    config = json.loads(agent.config.read_text())
    config["hooks"]["default"][0]["timeout"] = 600
    agent.config.write_text(json.dumps(config))
    (agent.files / "more").write_text(f"until [ -e {agent.files}/go ]; do sleep 0.1; done")
    archive = next((agent.prefix / "usr/local/lib/hostgrace").glob("*.pyz"))
    agent.watcher = subprocess.Popen([sys.executable, "-c", WITH_A_SETTABLE_CLOCK, clock, archive, "watch"])
    agent.vm.announce("terminate", starts_in=7200)
    wait_until(lambda: agent.status()["notices"], "the advisory")

    clock.write_text("86400")
    wait_until(lambda: agent.status()["notices"][0]["time"] > time.time() + 86400, "the watcher to see the jump")
    asked = len(agent.vm.asked("upcoming-maintenance"))
    agent.vm.wait_for(lambda: len(agent.vm.asked("upcoming-maintenance")) > asked)
    agent.let_it_read()
    assert agent.names() == [] and 7000 < agent.status()["notices"][0]["seconds_left"] < 7205

    agent.vm.announce("terminate")
    agent.expect("save")
    for jump in ("200000", "-200000"):
        clock.write_text(jump)
        agent.let_it_read()
    (agent.files / "go").touch()
    wait_until(lambda: agent.status()["event"]["hooks_done"], "the hook")
    assert [each["status"] for each in agent.status()["event"]["runs"]] == ["ok"]


def test_output_is_bounded_and_a_background_job_neither_holds_the_hook_nor_dies_with_it(agent):
    script = f"sleep 60 & echo $! > {agent.files}/pid; head -c 50000000 /dev/zero; echo last words; exit 7"
    (agent.files / "more").write_text(script)
    (ran,) = meet_event(agent)["runs"]
    os.kill(int((agent.files / "pid").read_text()), signal.SIGTERM)
    assert (ran["status"], ran["exit_code"], len(ran["output"])) == ("failed", 7, 4096)
    assert ran["output"].endswith("last words\n")
    assert run(agent.launcher, "status", check=False).returncode == 2


def test_the_event_reaches_a_hook_as_data(agent):
    (agent.files / "more").write_text(f'env > {agent.files}/env; cp "$HOSTGRACE_EVENT_FILE" {agent.files}/event')
    agent.configure(grace_period=300)
    agent.watch()
    agent.let_it_read()
    agent.vm.set("instance/maintenance-event", "A_NEW_VALUE")
    wait_until(lambda: (event := agent.status()["event"]) and event["hooks_done"], "the hook")
    environment = dict(line.split("=", 1) for line in (agent.files / "env").read_text().splitlines())
    event = json.loads((agent.files / "event").read_text())
    told = [environment[f"HOSTGRACE_{name}"] for name in ("KIND", "PHASE", "PROVIDER", "DRILL", "SECONDS_LEFT")]
    assert told == ["terminate", "notice", "gce", "0", "300"]
    assert event["id"] == environment["HOSTGRACE_EVENT_ID"] and event["deadline_known"]
    assert event["detail"] == "unknown value A_NEW_VALUE"


def test_history_is_bounded_and_keeps_the_newest(tmp_path):
    paths = Paths(str(tmp_path))
    os.makedirs(paths.state)
    for number in range(1000):
        history.append(paths, history.line_for(Event(str(number), 0.0, ["migrate"], detail="x" * 5000)))
    kept = [int(event.id) for event in history.newest_first(paths)]
    assert len(kept) > 190 and kept == list(range(999, 999 - len(kept), -1))
    assert sum(file.stat().st_size for file in Path(paths.state).iterdir()) < 2.1 * history.MAX_FILE


def test_a_new_configuration_is_taken_up_although_nobody_says_so(agent):
    agent.vm.announce("terminate", starts_in=7200)
    agent.watch()
    agent.configure(lead_time="3h")
    agent.expect("save")
