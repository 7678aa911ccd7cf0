"""Ready-made hooks as users write them."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.errors import ConfigError
from plugins.module_utils._core.hooks import read_hooks
from plugins.module_utils._core.steps import OPTIONS_VARIABLE, STEPS


def read(**keys):
    return read_hooks([{"name": "it", **keys}])[0]


@pytest.mark.parametrize(
    ("keys", "options", "has_undo"),
    [
        ({"Stop_Units": "app, worker@*\r\n"}, {"units": ["app", "worker@*"]}, True),
        ({"signal": {"send": "sigusr1", "pid_file": "/run/a.pid"}}, {"send": "USR1", "pid_file": "/run/a.pid"}, False),
        ({"http": "http://localhost/save"}, {"url": "http://localhost/save"}, False),
        (
            {"http": {"url": "http://localhost/", "body": {"on": True}, "undo_method": "delete"}},
            {
                "url": "http://localhost/",
                "body": '{"on": true}',
                "undo_method": "DELETE",
                "undo_url": "http://localhost/",
            },
            True,
        ),
        ({"sync": "Yes"}, {"paths": []}, False),
        ({"sync": "/data"}, {"paths": ["/data"]}, False),
        ({"slurm": True}, {}, True),
        ({"slurm": {"signal": "USR1", "wait": "2m"}}, {"signal": "USR1", "wait": 120}, True),
        ({"keepalived": "FD00:0::1/64"}, {"address": "fd00::1"}, True),
    ],
)
def test_a_step_becomes_commands_that_read_back_the_same(keys, options, has_undo):
    hook = read(**keys)
    assert json.loads(hook.env[OPTIONS_VARIABLE]) == options
    assert hook.run == ["hostgrace", "step", next(iter(keys)).lower(), "run"]
    assert bool(hook.undo) == has_undo
    assert read_hooks([asdict(hook)]) == [hook]


def test_the_users_own_keys_win_over_a_steps_defaults():
    assert (read(sync=True).order, read(sync=True).phase) == (90, ["notice", "shutdown"])
    hook = read(sync=True, order=1, phase="emergency", env={"A": "b"})
    assert (hook.order, hook.phase, hook.env["A"]) == (1, ["emergency"], "b")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "nothing to do"),
        ({"run": "true", "sync": True}, "`run` and `sync` each need a hook of their own"),
        ({"stop_unit": "app"}, "did you mean 'stop_units'"),
        ({"stop_units": "app", "undo": "true"}, "takes no `undo`"),
        ({"stop_units": "app", "user": "web"}, "takes no `user`"),
        ({"stop_units": "--all"}, "not the name of a systemd unit"),
        ({"stop_units": "*"}, "not the name of a systemd unit"),
        ({"stop_units": []}, "at least one unit"),
        ({"signal": {"send": "USR1"}}, "either 'units' or 'pid_file'"),
        ({"signal": {"send": "USR3", "units": "app"}}, "send: unknown value"),
        ({"http": "http://me:s3cret@localhost/"}, "use an Authorization header"),
        ({"http": {"url": "http://localhost/", "headers": {"X-Key": "s3cret\nHost: b"}}}, "one line of ASCII"),
        ({"sync": False}, "take it off the list"),
        ({"slurm": {"node": "n[1-9]"}}, "not the name of one node"),
        ({"slurm": {"signal_to": "batch"}}, "needs a 'signal'"),
        ({"keepalived": "vip.example.org"}, "not an IP address"),
        ({"keepalived": {"address": "10.0.0.1", "port": 0}}, "not a port"),
    ],
)
def test_a_bad_step_is_refused_by_name_and_shows_no_secret(keys, message):
    with pytest.raises(ConfigError, match=f"^hook 'it': .*{message}") as caught:
        read(**keys)
    assert "s3cret" not in str(caught.value)


KEYS = st.sampled_from(["send", "units", "url", "headers", "body", "address", "port", "signal", "wait", "settle"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=8)
    | st.sampled_from(["USR1", "http://a/", "::1", "/a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(STEPS)), VALUES)
def test_any_value_is_refused_or_reads_back_the_same(step, value):
    hooks = []
    with suppress(ConfigError):
        hooks = [read(**{step: value})]
    assert read_hooks([asdict(hook) for hook in hooks]) == hooks
