from __future__ import annotations

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.errors import ConfigError
from plugins.module_utils._core.targets import label, read_targets, redacted

URL = "https://example.org"
AWX = {"type": "awx", "url": URL, "job_template": 7, "token": "hush"}
WEBHOOK = {"type": "webhook", "url": URL}


def test_sloppy_input_is_tidied():
    raw = {
        "Type": "Webhook",
        "URL": f" {URL}\r\n",
        "token": "Bearer x\n",
        "stages": "Due, host-failure",
        "timeout": "1m",
    }
    assert read_targets(raw) == [{**WEBHOOK, "token": "x", "stages": ["due", "host_failure"], "timeout": 60}]


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        ({"url": URL}, "'type' is missing"),
        ({"type": "slak", "url": URL}, "did you mean 'slack'"),
        ({"type": "slack", "url": URL, "token": "hush"}, "unknown key 'token'"),
        ({**WEBHOOK, "url": "https://me:hush@example.org"}, "cannot hold a user name"),
        ({**WEBHOOK, "token": "hush\nX-Other: 1"}, "one word"),
        ({**WEBHOOK, "timeout": 0}, "more than 0"),
        ({**WEBHOOK, "ca_cert": "/etc/hush.pem"}, "use 'ca_file'"),
        ({**WEBHOOK, "ca_cert": "BEGIN PRIVATE KEY hush"}, "private key"),
        ({**WEBHOOK, "url": "http://example.org", "ca_file": "/ca.pem"}, "https://"),
        ({**AWX, "token": None}, "either 'token'"),
        ({**AWX, "password": "hush"}, "either 'token'"),
        ({**AWX, "url": f"{URL}/api/v2/"}, "only the address of AWX"),
        ({**AWX, "extra_vars": {"ansible_password": "hush"}}, "not a variable"),
        ({**AWX, "extra_vars": {"when": {"hush"}}}, "JSON"),
        ({"type": "awx_callback", "url": URL, "job_template": 7}, "'host_config_key' is missing"),
    ],
)
def test_an_error_names_the_target_and_the_cause_but_no_secret(target, complaint):
    with pytest.raises(ConfigError, match=f"^target 2: .*{complaint}") as caught:
        read_targets([WEBHOOK, target])
    assert "hush" not in str(caught.value)


def test_what_is_shown_holds_no_secret():
    targets = read_targets(
        [
            {**AWX, "extra_vars": {"key": "hush"}},
            {**AWX, "token": None, "username": "me", "password": "hush"},
            {"type": "awx_callback", "url": URL, "job_template": 7, "host_config_key": "hush"},
            {"type": "slack", "url": f"{URL}/services/hush"},
            {**WEBHOOK, "url": f"{URL}?key=hush"},
        ]
    )
    assert "hush" not in json.dumps([redacted(targets), [label(target) for target in targets]])


KEYS = st.sampled_from([*AWX, "name", "stages", "events", "timeout", "limit", "extra_vars", "api_path", "proxy"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab ", max_size=3), inner),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(KEYS, VALUES)
def test_any_input_is_refused_or_reads_back_the_same(key, value):
    try:
        targets = read_targets({**AWX, key: value})
    except ConfigError:
        return
    assert read_targets(json.loads(json.dumps(targets))) == targets
