"""The installer's rules that need no host."""

from __future__ import annotations

import io
import re
import zipfile

import pytest
import yaml

from plugins.module_utils._core.errors import ConfigError
from plugins.module_utils._core.hooks import read_hooks
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._info.obstacles import obstacles
from plugins.module_utils._install import python
from plugins.module_utils._install.units import guard_file
from plugins.plugin_utils._archive import pack_agent
from plugins.plugin_utils._scripts import runnable
from plugins.plugin_utils._variables import KNOWN, Variables
from tests.support.ansible import CHECKOUT


@pytest.mark.parametrize(
    ("content", "suffix", "expected"),
    [
        (b"#!/bin/bash\necho hi\n", ".sh", b"#!/bin/bash\necho hi\n"),
        (b"\xef\xbb\xbf\r\n#!/bin/bash\r\necho hi\r\n", "", b"#!/bin/bash\necho hi\n"),
        (b"echo h\xe9\r\n", ".sh", b"#!/bin/sh\necho h\xe9\n"),
        (b"#!/bin/sh\nexit\n\0\r\n", "", b"#!/bin/sh\nexit\n\0\r\n"),
        (b"print(1)\n", ".PY", b"#!/usr/bin/env python3\nprint(1)\n"),
        (b"\x7fELF\0\r\n", "", b"\x7fELF\0\r\n"),
    ],
)
def test_scripts_are_made_runnable(content, suffix, expected):
    assert runnable(content, suffix) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#!/bin/sh\nsync".encode("utf-16"), "save a script as UTF-8"),
        ("#!/bin/sh\nsync".encode("utf-16-le"), "save a script as UTF-8"),
        (b"\xcf\xfa\xed\xfe\x0c\0", "neither a Linux program"),  # built for macOS
        (b"#!/bin/sh\rsync\r", "lone CR"),
        (b"\xef\xbb\xbf\r\n", "empty"),
    ],
)
def test_scripts_that_could_not_run_are_refused(content, message):
    with pytest.raises(ConfigError, match=message):
        runnable(content, ".sh")


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"run": "/bin/sh -c true", "undo": ["sh"], "user": "0"}, ""),
        ({"run": "cd /gone && ./save"}, ""),
        ({"run": "/gone/save || true"}, ""),
        ({"run": "/gone/$HOSTGRACE_KIND"}, ""),
        ({"run": "/gone/save --now"}, "'/gone/save' is missing or not executable"),
        ({"run": "true", "undo": ["gone"]}, "'gone' is missing or not executable"),
        ({"run": ["/etc/passwd"]}, "'/etc/passwd' is missing or not executable"),
        ({"run": "true", "user": "gone"}, "there is no user 'gone'"),
    ],
)
def test_what_keeps_a_hook_from_starting(keys, why):
    assert obstacles(read_hooks({"name": "a", **keys}), Paths()) == ({"a": why} if why else {})


@pytest.mark.parametrize(
    ("line", "missing"), [("/usr/bin/env sh", ""), ("/usr/bin/env gone", "gone"), (" /bin/sh\r", "/bin/sh\r")]
)
def test_a_script_needs_its_interpreter(tmp_path, line, missing):
    script = tmp_path / "script"
    script.write_bytes(f"#!{line}\nsync\n".encode())
    script.chmod(0o700)
    found = obstacles(read_hooks({"name": "a", "run": [str(script)]}), Paths())
    assert found == ({"a": f"{script} needs {missing!r}, which is missing"} if missing else {})


def test_the_launcher_names_a_python_that_lasts(tmp_path, monkeypatch):
    system, versioned, other, in_venv = (tmp_path / name for name in ("python3", "python3.11", "other", "in-venv"))
    system.symlink_to(versioned)
    in_venv.symlink_to(other)
    monkeypatch.setattr(python, "SYSTEM", str(system))
    assert [python.lasting_path(str(path)) for path in (versioned, in_venv)] == [str(system), str(other)]


def test_the_archive_holds_only_the_agent_and_nothing_that_varies():
    members = zipfile.ZipFile(io.BytesIO(pack_agent())).infolist()
    names = [member.filename for member in members]
    assert names == sorted(names)
    assert {member.date_time for member in members} == {(1980, 1, 1, 0, 0, 0)}
    assert all(re.fullmatch(r"__main__\.py|hostgrace/(__init__|(_core|_metadata|_agent)/.*)\.py", n) for n in names)


def test_a_path_in_a_unit_stays_text():
    assert b"ConditionPathExists=|/srv/100%% full\n" in guard_file("db.service", "/srv/100% full", Paths()).content


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("hostgrace_hook", "hostgrace_hooks"),
        ("hostgrace_shutdown_windw", "hostgrace_shutdown_window"),
        ("HOSTGRACE_PROVIDER", "hostgrace_provider"),
        ("host_grace_notify", "hostgrace_notify"),
        ("hostgarce_hooks", "hostgrace_hooks"),
        ("hostgrace_hooks_for_databases", None),
        ("hooks", None),
        ("hostvars", None),
    ],
)
def test_near_misses(name, meant):
    expected = [f"{name} is set, but nothing reads it; did you mean {meant}?"] if meant else []
    assert Variables(None, {name: 1}).near_misses() == expected


def test_the_code_the_roles_and_the_manual_know_the_same_variables():
    known = {f"hostgrace_{key}" for key in KNOWN}
    assert set(re.findall(r"^\| `(hostgrace_\w+)`", (CHECKOUT / "docs/variables.md").read_text(), re.M)) == known
    for spec in CHECKOUT.glob("roles/*/meta/argument_specs.yml"):
        assert yaml.safe_load(spec.read_text())["argument_specs"]["main"]["options"].keys() <= known, spec
