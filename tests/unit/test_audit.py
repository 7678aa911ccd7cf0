"""The audit's rules and its three views, on evidence made from the agent's own status document."""

from __future__ import annotations

import re
from dataclasses import asdict
from html.parser import HTMLParser
from pathlib import Path

import pytest

from plugins.module_utils._agent.status import status
from plugins.module_utils._api.model import Maintenance
from plugins.module_utils._core.config import read_config
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._core.state import EVENT_WAS_OVER
from plugins.plugin_utils._audit import text
from plugins.plugin_utils._audit.findings import KINDS
from plugins.plugin_utils._audit.page import page
from plugins.plugin_utils._audit.report import fleet_report, host_record, pool_findings
from plugins.plugin_utils._audit.rules import Evidence
from plugins.plugin_utils._audit.timeline import Timeline
from plugins.plugin_utils._vm import api_options, implied_settings

NOW, HOUR, DAY = 1_800_000_000, 3600, 86400  # 2027-01-15 08:00 UTC
QUICK = {"name": "flush", "run": "sync"}
FALLBACK = {**QUICK, "phase": "emergency"}
SLOW = {"name": "checkpoint", "run": "true", "needs": "5m"}
HALF = {"name": "half", "run": "true", "needs": 30}
NO_PROBLEMS = {"problems": [], "problem_codes": []}


def seen(hooks=(QUICK,), provider="gce", grace_period=None, preemptible=False, notices=(), **agent):
    host = {"provider": provider, "grace_period": grace_period, "preemptible": preemptible}
    parts = {"managed": False, "watcher": True, "shutdown": agent.pop("shutdown", {})}
    config = read_config({"version": 1, **parts, "host": host, "hooks": {"all": list(hooks)}})
    document = {**status(Paths("/nonexistent"), config), **NO_PROBLEMS}
    document["watcher"].update(running=True, **agent.pop("watcher", {}))
    return {
        "provider": provider,
        "notices": list(notices),
        "metadata": {"readable": True},
        "scheduling": {"live_migrates": False if provider == "gce" else None, "preemptible": preemptible},
        "identity": {"zone": "zone-a"},
        "shutdown_scripts": [],
        "grace_period": grace_period,
        "agent": {**document, **agent},
        "broken_hooks": {},
    }


def vm(seconds=60, provider="yandex", **fields):
    record = {"provider": provider, "zone": "zone-a", "policy": "terminate", "preemptible": False}
    return {**record, "effective_grace_period": seconds, "gets_notices": bool(seconds), "notice_gap": "gap", **fields}


def yandex_spot(**settings):
    return Evidence(seen(provider="yandex", **settings), vm(0, preemptible=True))


def problem(code):
    return seen(problems=["any wording"], problem_codes=[code])


def notice(time=None, until=None, becomes="terminate", **fields):
    blank = {"kind": "advisory", "due": False, "over": False, "detail": ""}
    return {**blank, "becomes": becomes, "time": time, "until": until, **fields}


def last_run(outcome, note="", kind="terminate", emergency=()):
    runs = [("notice", outcome), *(("emergency", each) for each in emergency)]
    return {
        "kind": kind,
        "runs": [{"hook": "flush", "phase": phase, "status": end, "note": note} for phase, end in runs],
    }


@pytest.mark.parametrize(
    ("evidence", "verdict", "codes"),
    [
        (Evidence(seen()), "protected", ""),
        (Evidence(seen(hooks=[])), "at_risk", "no_hooks"),
        (Evidence(seen(hooks=[], pool="web")), "protected", ""),
        (Evidence(seen([FALLBACK])), "at_risk", "no_hooks"),
        (Evidence(seen([{**QUICK, "events": "migrate"}])), "at_risk", "no_hooks"),
        (Evidence(seen([{**QUICK, "events": "migrate"}]), vm(60, "gce", policy="migrate")), "protected", ""),
        (Evidence(seen([{**QUICK, "events": "terminate"}], preemptible=True)), "at_risk", "no_hooks"),
        (yandex_spot(hooks=[{**QUICK, "events": "preempt"}]), "at_risk", "no_hooks button_only"),
        (yandex_spot(shutdown={"when": "announced"}), "unprotected", "hooks_never_run button_only"),
        (yandex_spot(shutdown_unit=False), "unprotected", "hooks_never_run button_only"),
        (Evidence(seen(shutdown_unit=False, watcher={"installed": False})), "unprotected", "hooks_never_run"),
        (Evidence(seen(shutdown_unit=False)), "at_risk", "no_shutdown_unit"),
        (Evidence(seen(watcher={"installed": False})), "at_risk", "no_watcher"),
        (Evidence({**seen(), "broken_hooks": {"flush": "why"}}), "unprotected", "hook_broken"),
        (Evidence(seen(shutdown={"window": "2m"})), "at_risk", "window_too_long"),
        (Evidence(seen(), vm(0, "gce", preemptible=True, gets_notices=True)), "at_risk", "window_too_long"),
        (Evidence(seen(watcher={"blind_for": 1})), "protected", ""),
        (Evidence({**seen(watcher={"blind_for": 1}), "metadata": {"readable": False}}), "unprotected", "watcher_blind"),
        (Evidence(problem("watcher_blind")), "unprotected", "watcher_blind"),
        (Evidence(problem("bad_store")), "unprotected", "agent_problem"),
        (Evidence(seen(last_event=last_run("cut_off"))), "at_risk", "hooks_failed"),
        (Evidence(seen(last_event=last_run("never_began", "the power was cut"))), "at_risk", "hooks_failed"),
        (Evidence(seen(last_event=last_run("never_began", EVENT_WAS_OVER))), "protected", ""),
        (Evidence(seen(last_event=last_run("skipped", emergency=["ok"]))), "at_risk", "hooks_failed"),
        (Evidence(seen(last_event=last_run("skipped", kind="preempt", emergency=["ok"]))), "protected", ""),
        (
            Evidence(seen(last_event=last_run("skipped", kind="preempt", emergency=["failed"]))),
            "at_risk",
            "hooks_failed",
        ),
        (Evidence(problem("undelivered")), "unprotected", "undelivered"),
        (Evidence(seen([SLOW, FALLBACK], grace_period="1h", preemptible=True)), "protected", "emergency_only"),
        (Evidence(seen([SLOW, FALLBACK], grace_period=60)), "unprotected", "hooks_do_not_fit"),
        (Evidence(seen(last_event=last_run("ok"), drained=True)), "protected", "out_of_service"),
        (Evidence(seen([SLOW], grace_period="1h")), "protected", "sudden_stop"),
        (Evidence(seen([SLOW, FALLBACK], grace_period="1h")), "protected", ""),
        (Evidence(seen([SLOW])), "at_risk", "hooks_may_not_fit sudden_stop"),
        (Evidence(seen([SLOW], grace_period=60)), "unprotected", "hooks_do_not_fit sudden_stop"),
        (Evidence(seen([{**SLOW, "events": "preempt"}], preemptible=True)), "unprotected", "hooks_do_not_fit"),
        (Evidence(seen([{**SLOW, "events": "preempt"}, QUICK])), "protected", ""),
        (Evidence(seen([{**HALF, "phase": "notice, shutdown"}])), "protected", "sudden_stop"),
        (Evidence(seen([HALF], "aws", preemptible=True)), "protected", "sudden_stop"),
        (Evidence(seen(provider="yandex", grace_period=60)), "at_risk", "policy_unknown"),
        (Evidence(seen(provider="yandex"), api_error="401"), "at_risk", "policy_unknown api_failed"),
        (Evidence(seen(provider="yandex", grace_period=600), vm(60)), "unprotected", "grace_period_too_long"),
        (yandex_spot(), "protected", "button_only"),
        (Evidence(seen([SLOW], grace_period="1h"), vm(0, "gce")), "unprotected", "hooks_do_not_fit button_only"),
    ],
)
def test_findings(evidence, verdict, codes):
    record = host_record("host", evidence)
    assert (record["verdict"], [finding["code"] for finding in record["findings"]]) == (verdict, codes.split())


@pytest.mark.parametrize(("peer", "codes"), [(False, ["no_active"]), (True, []), (None, [])])
def test_a_pool_has_no_active_only_if_every_member_says_so(peer, codes):
    members = [
        active is not None and host_record("host", Evidence(seen(failover=True, active=active)))
        for active in (False, peer)
    ]
    assert [finding["code"] for finding in pool_findings("db", members)] == codes


def test_the_manual_lists_every_finding():
    manual = (Path(__file__).parents[2] / "docs/audit.md").read_text()
    listed = re.findall(r"^\| `(\w+)` \| (problem|warning|note) \|", manual, re.MULTILINE)
    assert listed == [(code, kind.severity) for code, kind in KINDS.items()]


def test_a_window_is_listed_once_and_what_is_due_comes_first():
    notices = [notice(), notice(NOW + DAY), notice(becomes="preempt", due=True), notice(NOW - DAY, over=True)]
    starts = ("2027-01-16T08:00:00Z", "2027-01-20T08:00:00Z")
    work = [asdict(Maintenance(None, "pending", start, None, None, False, "")) for start in starts]
    upcoming = host_record("host", Evidence(seen(notices=notices), vm(upcoming_maintenance=work)))["upcoming"]
    assert [(window["start"], window["source"]) for window in upcoming] == [
        (None, "metadata"),
        (starts[0], "metadata"),
        (starts[1], "api"),
        (None, "metadata"),
    ]
    assert upcoming[0]["kind"] == "preempt"


@pytest.mark.parametrize("ahead", [-DAY, 0, 60, 5 * HOUR, 7 * DAY, 4000 * DAY])
def test_the_timeline_groups_hosts_and_keeps_every_date_on_its_axis(ahead):
    shared = Evidence(seen(notices=[notice(NOW + ahead, NOW + ahead + HOUR)]))
    timeline = Timeline(fleet_report([host_record(name, shared) for name in "ba"], NOW))
    (row,) = timeline.rows
    assert (row.hosts, row.length) == (["a", "b"], "1h")
    assert 0 <= timeline.position(row.start) <= timeline.position(row.end) <= 100
    assert 3 <= len(timeline.ticks()) <= 9


def test_credentials_in_the_environment_are_used_only_for_their_own_cloud(monkeypatch):
    assert implied_settings() is None
    monkeypatch.setenv("YC_TOKEN", "t1.a.b")
    assert api_options(implied_settings(), seen(provider="yandex")) == {"provider": "yandex", "zone": "zone-a"}
    assert api_options(implied_settings(), seen(provider="gce")) is None
    assert api_options({}, seen(provider="aws")) is None


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_text_from_hosts_stays_text_and_the_page_loads_nothing():
    odd = '"><img src=x></script>{{ 6*7 }}\x1b[2J'
    evidence = Evidence(seen(notices=[notice(NOW, becomes=odd, detail=odd)], pool=odd), error=odd + "\nforged")
    report = fleet_report([host_record(odd, evidence)], NOW)
    html = page(report)
    elements = Elements(html)
    assert odd in elements.text
    assert ("img" in elements.tags, elements.tags.count("script")) == (False, 1)
    assert all(link.startswith(("#", "data:")) for link in elements.links)
    assert not re.search(r"url\(|@import|https?:", html)
    assert all(line.isprintable() for line in text.lines(report))


def test_a_large_fleet_is_listed_in_full_and_explained_briefly():
    records = [host_record(f"web-{number}", Evidence(unreachable=f"no route {number}")) for number in range(500)]
    report = fleet_report([host_record("a", Evidence(seen())), *records], NOW)
    assert report["summary"] == {"unprotected": 500, "at_risk": 0, "protected": 1, "hosts": 501, "with_maintenance": 0}
    assert [record["host"] for record in report["hosts"]] == [*(record["host"] for record in records), "a"]
    assert 501 < len(text.lines(report)) < 525
    assert Elements(page(report)).tags.count("tr") == 502
