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


def events_from(*bursts):
    """Post each burst of messages, and return the event that follows it."""

    async def scenario():
        gate, events = notifications.Gate(queue := asyncio.Queue()), []
        for burst in bursts:
            for message in burst:
                await gate.put({"payload": {"version": 1, **message}})
            events.append(await queue.get())
        return events

    return asyncio.run(scenario())


@pytest.mark.parametrize("stage", STAGES)
def test_an_event_keeps_only_the_host(stage, monkeypatch):
    monkeypatch.setattr(notifications, "SHORTEST_PAUSE", 0)
    message = {"stage": stage, "host": "web-1.a", "detail": "{{ 1 }}", "meta": {"hosts": "all"}}
    assert events_from([message]) == [{"hosts": ["web-1.a"]}]


@pytest.mark.parametrize(
    "host", ["{{ 1 }}", "web*", "a,b", "a:b", "!a", "~a", "@f", "-a", "a\n", "", "a" * 254, ["a"], 1]
)
def test_a_host_that_is_not_a_plain_name_makes_no_event(host):
    assert not notifications.is_from_an_agent({"version": 1, "stage": "due", "host": host})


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


def test_the_first_due_event_does_not_wait_and_a_storm_is_passed_in_ever_rarer_batches(monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0.05))
    bursts = ["a", "cbb", "d", "e", "f"]
    events = events_from(*([{"stage": "due", "host": host} for host in burst] for burst in bursts))
    assert ["".join(event["hosts"]) for event in events] == ["a", "bc", "d", "e", "f"]
    assert pauses == [0, 1, 2, 4, 4, 4]


def test_pools_share_no_event():
    burst = [{"stage": "due", "host": host, "pool": pool} for host, pool in ("aw", "bd", "cw")]
    assert events_from(burst, []) == [{"hosts": ["a", "c"]}, {"hosts": ["b"]}]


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
