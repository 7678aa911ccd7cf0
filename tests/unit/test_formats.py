"""What each release stored opens whole. A folder in formats/ is a host's root, and is never edited."""

from __future__ import annotations

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from plugins.module_utils._agent import history, settings
from plugins.module_utils._agent.notify.outbox import Outbox
from plugins.module_utils._agent.steps.memory import Memory
from plugins.module_utils._agent.store import load_state
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._fleet.calls import Call, Guard
from plugins.module_utils._fleet.operations import Operations
from plugins.module_utils._fleet.record import Record


@pytest.fixture(params=sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda root: root.name)
def paths(request, tmp_path):
    return Paths(str(shutil.copytree(request.param, tmp_path / "root")))


def stored(path):
    return {key: value for key, value in json.loads(Path(path).read_text()).items() if key != "version"}


def holds(whole, part):
    """Whether `whole` has all of `part`. A later release may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_the_configuration(paths):
    config, file = asdict(settings.read_file(paths.config)[0]), stored(paths.config)
    hooks = sorted(file["hooks"]["default"], key=lambda hook: hook["order"])
    assert holds(config, {"host": file["host"], "shutdown": file["shutdown"], "hooks": hooks})


def test_the_state_and_the_history(paths):
    assert holds(asdict(load_state(paths)[0]), stored(f"{paths.state}/state.json"))
    assert holds([asdict(event) for event in history.newest_first(paths)], [stored(paths.history)["event"]])


def test_a_waiting_message(paths):
    (file,) = map(stored, Path(paths.state).glob("outbox/*"))
    outbox = Outbox(f"{paths.state}/outbox", print)
    outbox.load()
    assert holds([asdict(letter) for letter in outbox.letters(file["route"])], [file])


def test_what_a_ready_made_hook_has_changed(paths):
    assert Memory(paths, "stop").get("units") == ["app.service"]


def test_a_pools_record_and_a_hosts_token(paths):
    operations = Operations(paths.prefix, f"{paths.state}/fleet")
    record = Record.load(operations.read_record("web"))
    assert holds(record.dump(), stored(f"{paths.state}/fleet/pool-web.json"))
    token = record.entry("web1").token
    calls = [Call("web1", "check_guard", guard=Guard("web-host-web1", shown)) for shown in (token - 1, token)]
    assert [reply.status for reply in operations.perform(calls)] == ["stale", "ok"]
