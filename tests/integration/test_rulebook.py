"""The rulebook's front door. What it does to a fleet is in tests/system/test_rulebook_fleet.py."""

from __future__ import annotations

import asyncio

import pytest
import requests

from extensions.eda.plugins.event_source import notifications
from plugins.module_utils._core.targets import STAGES
from tests.support.ansible import LOCALHOST
from tests.support.certificates import self_signed
from tests.support.rulebook import Rulebook
from tests.support.waiting import wait_until

TOKEN = {"token": "x" * 16}


@pytest.mark.parametrize("stage", STAGES)
def test_an_event_keeps_only_the_host_and_the_stage(stage):
    message = {"version": 1, "stage": stage, "host": "web-1.a", "detail": "{{ 1 }}", "meta": {"hosts": "all"}}
    assert notifications.checked(message) == {"host": "web-1.a", "stage": stage}


@pytest.mark.parametrize(
    "host", ["{{ 1 }}", "web*", "a,b", "a:b", "!a", "~a", "@f", "-a", "a\n", "", "a" * 254, ["a"], 1]
)
def test_a_host_that_is_not_a_plain_name_makes_no_event(host):
    assert notifications.checked({"version": 1, "stage": "due", "host": host}) is None


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"token": None}, "HOSTGRACE_TOKEN"),
        ({"token": "short"}, "16 or more"),
        ({**TOKEN, "port": "http"}, "port"),
        ({**TOKEN, "keyfile": "key.pem"}, "certificate"),
    ],
)
def test_bad_settings_are_refused(settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        notifications.listener_settings(settings)


def test_a_due_event_goes_first_and_a_burst_from_one_host_becomes_one_event():
    async def scenario():
        queue = asyncio.Queue()
        gate = notifications.Gate(queue)
        for host, stage in [("a", "boot"), ("a", "over"), ("b", "over"), ("a", "due")]:
            await gate.put({"payload": {"version": 1, "host": host, "stage": stage}})
        events = [await queue.get() for _ in range(3)]
        await gate.put({"payload": {"version": 1, "host": "a", "stage": "failed"}})
        return [tuple(event.values()) for event in [*events, await queue.get()]]

    assert asyncio.run(scenario()) == [("a", "due"), ("a", "boot"), ("b", "over"), ("a", "failed")]


def test_it_does_not_listen_without_a_token(ansible, tmp_path):
    with Rulebook(ansible, tmp_path) as rulebook:
        assert not rulebook.start(LOCALHOST, HOSTGRACE_TOKEN="")
    assert "set HOSTGRACE_TOKEN" in rulebook.output


def test_it_serves_tls_and_requires_the_token(ansible, tmp_path):
    public, private = self_signed(tmp_path)
    with Rulebook(ansible, tmp_path) as rulebook:
        assert rulebook.start(LOCALHOST, HOSTGRACE_CERTFILE=str(private))
        url = rulebook.url.replace("http:", "https:")
        for token, status in [(None, 401), ("Bearer wrong", 401), (f"Bearer {rulebook.token}", 200)]:
            reply = requests.post(url, json=[], headers={"Authorization": token}, verify=public, timeout=30)
            assert reply.status_code == status
        wait_until(lambda: "Dropped a message" in rulebook.output)
    assert rulebook.token not in rulebook.output
