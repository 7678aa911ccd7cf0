"""The installer's rules that need no host."""

from __future__ import annotations

import io
import re
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.errors import ConfigError
from plugins.module_utils._core.paths import Paths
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
        ("echo hé\r\n".encode("utf-16"), ".sh", "#!/bin/sh\necho hé\n".encode()),
        (b"print(1)\n", ".PY", b"#!/usr/bin/env python3\nprint(1)\n"),
        (b"\x7fELF\0\r\n", "", b"\x7fELF\0\r\n"),
    ],
)
def test_scripts_are_made_runnable(content, suffix, expected):
    assert runnable(content, suffix) == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([b"#!", b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\0", b" ", b"x"])).map(b"".join))
def test_any_script_is_refused_or_is_a_binary_or_names_its_interpreter(content):
    try:
        mended = runnable(content, "")
    except ConfigError as error:
        assert "empty" in str(error)
    else:
        assert b"\0" in mended or (mended.startswith(b"#!") and b"\r\n" not in mended)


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
