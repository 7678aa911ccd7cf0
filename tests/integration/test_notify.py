"""The courier against real sockets: webhooks, Slack, the simulated AWX, and every way to be down."""

from __future__ import annotations

import json
import os
import re
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest
import yaml

from plugins.module_utils._agent.notify.courier import Courier
from plugins.module_utils._agent.notify.outbox import CAPACITY, LIFETIME
from plugins.module_utils._agent.notify.route import pause_after
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._core.targets import read_targets
from tests.simulator.awx import Awx, Template
from tests.simulator.receiver import Receiver
from tests.support.ansible import CHECKOUT
from tests.support.certificates import self_signed
from tests.support.waiting import wait_until

PROMPTS = {"ask_limit_on_launch": True, "ask_variables_on_launch": True}
HINT = {"hostgrace_event_host": "web1"}


def message(stage="due", **changes):
    event = {"event_id": "e1", "kind": "terminate", "drill": False, "seconds_left": 60, "detail": ""}
    sender = {"host": "web1", "provider": "gce", "pool": "web"}
    event["kinds"] = [changes.get("kind", event["kind"])]
    return {"version": 1, "id": f"e1-{stage}", "stage": stage, **sender, **event, **changes}


def survey(variable, required=False):
    return {"survey_enabled": True, "survey_spec": {"spec": [{"variable": variable, "required": required}]}}


class Agent:
    """The part of an agent that notifies."""

    def __init__(self, prefix):
        self.paths = Paths(str(prefix))
        self.outbox = prefix / "var/lib/hostgrace/outbox"
        self.log, self.troubles = [], []
        self.couriers = []

    def say(self, text, trouble=False):
        self.log.append(text)
        self.troubles += [text] * trouble

    def start(self, *targets):
        self.couriers.append(Courier(self.paths, self.say))
        self.couriers[-1].configure(read_targets(targets))
        return self.couriers[-1]

    def tell(self, target, *messages):
        courier = self.start(target)
        for each in messages or [message()]:
            courier.send(each)
        courier.flush(30)
        return courier

    def wait_for(self, text):
        wait_until(lambda: any(text in line for line in self.log), f"{text!r} in the log", 30)


@pytest.fixture
def agent(tmp_path):
    agent = Agent(tmp_path)
    yield agent
    for courier in agent.couriers:
        courier.configure([])
        courier.flush(5)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@contextmanager
def raw_server(serve):
    def accept():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client, suppress(OSError):
                    serve(client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def launcher(awx, **changes):
    return {"type": "awx", "url": awx.url, "job_template": 1, "token": awx.token, **changes}


def test_a_webhook_gets_each_message_once_and_in_order_through_an_outage(agent, receiver):
    receiver.status = 503
    courier = agent.start({"type": "webhook", "url": f"{receiver.url}/hook?key=hush", "token": "hush"})
    for stage in ("due", "due", "failed", "over"):
        courier.send(message(stage))
    wait_until(lambda: len(receiver.requests) > 3)
    receiver.status = 204
    courier.flush(30)
    assert [body["stage"] for body in receiver.accepted] == ["due", "failed", "over"]
    assert receiver.accepted[0]["seconds_left"] == pytest.approx(60 - receiver.accepted[0]["age"], abs=0.2)
    assert {(each.path, each.headers["Authorization"]) for each in receiver.requests} == {
        ("/hook?key=hush", "Bearer hush")
    }
    assert ["HTTP 503" in line for line in agent.troubles] == [True]
    files = list(agent.outbox.iterdir())
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert "hush" not in "".join(agent.log + [path.read_text() for path in files])


def test_the_outbox_outlives_the_process_a_wrong_token_and_damage(agent, receiver):
    target = {"type": "webhook", "url": receiver.url, "token": "old"}
    receiver.status = 401
    agent.tell(target, message("boot"), message("due"), message("over"))
    agent.wait_for("HTTP 401; check 'token'")
    stale = next(path for path in agent.outbox.iterdir() if '"boot"' in path.read_text())
    stale.write_text(json.dumps({**json.loads(stale.read_text()), "posted": time.time() - LIFETIME}))
    for name, content in {"cut": '{"vers', "list": "[]", "newer": '{"version": 2}'}.items():
        (agent.outbox / f"{name}.json").write_text(content)

    receiver.status = 200
    for _ in range(2):
        agent.tell({**target, "token": "new"}, message("due"))
    assert [body["stage"] for body in receiver.accepted] == ["due", "over"]
    assert len(list(agent.outbox.iterdir())) == 2
    agent.wait_for("dropped 1 undelivered")


def test_a_message_is_given_up_after_a_day(agent, receiver, monkeypatch):
    receiver.status = 503
    courier = agent.start({"type": "webhook", "url": receiver.url})
    courier.send(message())
    agent.wait_for("HTTP 503")
    monkeypatch.setattr("plugins.module_utils._agent.notify.route.LIFETIME", 0)
    courier.flush(30)
    assert "given up" in agent.troubles[-1]


def test_the_outbox_keeps_the_newest(agent, receiver):
    receiver.status = 404
    target = {"type": "webhook", "url": receiver.url}
    courier = agent.tell(target, *(message(id=number) for number in range(CAPACITY + 5)))
    assert len(list(agent.outbox.iterdir())) == CAPACITY
    receiver.status = 200
    courier.configure(read_targets(target))
    courier.flush(30)
    assert [body["id"] for body in receiver.accepted] == list(range(5, CAPACITY + 5))


def test_neither_a_hung_target_nor_a_broken_disk_holds_anyone_up(agent, receiver):
    agent.outbox.parent.mkdir(parents=True)
    agent.outbox.write_text("in the way")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung = {"type": "webhook", "url": f"http://127.0.0.1:{silent.getsockname()[1]}", "timeout": "10m"}
        courier = agent.start(hung, {"type": "webhook", "url": receiver.url})
        courier.send(message())
        courier.send(message("over"))
        courier.flush(0.2)
        wait_until(lambda: len(receiver.accepted) == 2, timeout=30)
    agent.wait_for("cannot write the outbox")


def test_a_disk_that_hangs_holds_up_no_message(agent, receiver, monkeypatch):
    stuck, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (stuck.set(), freed.wait()))
    courier = agent.start({"type": "webhook", "url": receiver.url})
    courier.send(message())
    assert stuck.wait(30)
    courier.send(message("failed"))
    try:
        wait_until(lambda: len(receiver.accepted) == 2, timeout=30)
    finally:
        freed.set()


def test_targets_at_one_address_each_get_the_message(agent, receiver):
    courier = agent.start(*({"type": "webhook", "url": receiver.url, "token": token} for token in "ab"))
    courier.send(message())
    courier.flush(30)
    assert sorted(each.headers["Authorization"] for each in receiver.requests) == ["Bearer a", "Bearer b"]


def test_a_message_outlives_the_change_that_the_log_asked_for(agent):
    with Awx(Template("reconcile", **PROMPTS)) as awx:
        courier = agent.tell(launcher(awx), message(host="web*"))
        agent.wait_for("set 'limit'")
        courier.configure(read_targets(launcher(awx, limit="web")))
        courier.flush(30)
    assert [job.limit for job in awx.jobs] == ["web"]


def test_a_token_put_right_during_a_try_is_used_at_once(agent, receiver):
    target = {"type": "webhook", "url": receiver.url, "token": "old"}
    courier = agent.start(target)

    def answer(request):
        if request.headers["Authorization"] == "Bearer new":
            return 200, None
        courier.configure(read_targets({**target, "token": "new"}))
        courier.flush(0.2)
        return 401, None

    receiver.answer = answer
    courier.send(message())
    wait_until(lambda: receiver.accepted, timeout=30)


def test_a_filter_follows_an_event_that_changes_its_kind(agent, receiver):
    over = message("over", kind="preempt", kinds=["terminate", "preempt"])
    agent.tell({"type": "webhook", "url": receiver.url, "events": "terminate"}, message(), over)
    assert [body["stage"] for body in receiver.accepted] == ["due", "over"]


def test_a_target_that_takes_messages_but_never_answers_is_not_flooded():
    waited, tries = 0.0, []
    while waited < LIFETIME:
        tries.append(waited)
        waited += pause_after(waited)
    assert sum(moment < 30 for moment in tries) >= 15
    assert len(tries) < 350


def test_a_success_whose_body_breaks_off_is_not_repeated(agent):
    def break_off(client):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nok")
        client.shutdown(socket.SHUT_WR)
        while client.recv(65536):
            pass

    with raw_server(break_off) as url:
        agent.start({"type": "webhook", "url": url, "name": "it"}).send(message())
        assert wait_until(lambda: agent.log)[0] == "notify it: due: sent"


def test_a_trickling_answer_is_cut_off(agent):
    def trickle(client):
        while True:
            client.send(b"H")
            time.sleep(0.05)

    with raw_server(trickle) as url:
        agent.start({"type": "webhook", "url": url, "timeout": 0.5}).send(message())
        agent.wait_for("will try again")


def test_a_redirect_is_not_followed(agent, receiver):
    receiver.status = 307
    agent.tell({"type": "webhook", "url": receiver.url, "token": "hush"})
    agent.wait_for("redirects are not followed")
    assert len(receiver.requests) == 1


def test_tls_is_verified_and_a_ca_can_be_given(agent, tmp_path):
    public, private = self_signed(tmp_path)
    other_public, other_private = self_signed(tmp_path, "127.0.0.2")
    with Receiver(certificate=private) as server, Receiver(certificate=other_private) as misnamed:
        target = {"type": "webhook", "url": server.url}
        courier = agent.start(target, {"type": "webhook", "url": misnamed.url, "ca_file": str(other_public)})
        courier.send(message())
        agent.wait_for("not trusted (self")
        agent.wait_for("mismatch")
        assert not server.requests + misnamed.requests
        for count, trust in enumerate([{"ca_file": str(public)}, {"ca_cert": public.read_text()}], 2):
            courier.configure(read_targets({**target, **trust}))
            courier.send(message(id=count))
            courier.flush(30)
            assert len(server.accepted) == count


def test_a_proxy_carries_tls_to_the_target(agent, tmp_path):
    public, private = self_signed(tmp_path)
    asked = []

    def tunnel(client):
        asked.append(client.recv(4096).decode().split()[:2])
        with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as far:
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            while data := (source := select.select([client, far], [], [])[0][0]).recv(65536):
                (far if source is client else client).sendall(data)

    with Receiver(certificate=private) as server, raw_server(tunnel) as proxy:
        agent.tell({"type": "webhook", "url": server.url, "ca_file": str(public), "proxy": proxy})
    assert asked == [["CONNECT", server.url.removeprefix("https://")]]
    assert len(server.accepted) == 1


def test_slack_gets_sentences_that_mention_nobody(agent, receiver):
    agent.tell(
        {"type": "slack", "url": receiver.url, "events": "terminate"},
        message(seconds_left=900, drill=True, detail="<!channel> @all\n& [see](http://a.test)"),
        message("over", id="other", kind="migrate"),
        message("boot"),
        message("host_failure", kind="host_failure"),
    )
    due, failure = (body["text"] for body in receiver.accepted)
    assert due.startswith("[drill] web1: terminate is due, 1")
    assert due.endswith(" left (&lt;!channel&gt; @\u200ball &amp; [see]\u200b(http:\u200b//a.test))")
    assert failure == "web1: back after a host failure"


@pytest.mark.parametrize(
    "settings",
    [PROMPTS, {"ask_limit_on_launch": True, **survey(*HINT)}, {"limit": "web1", "ask_variables_on_launch": True}],
)
def test_awx_launches_a_job_limited_to_the_host(agent, settings):
    with Awx(Template("reconcile", **settings)) as awx:
        agent.tell(launcher(awx))
    assert [(job.limit, job.extra_vars, job.status) for job in awx.jobs] == [("web1", HINT, "pending")]


def test_awx_by_name_and_password_behind_a_gateway(agent):
    with Awx(Template("drain / restore", **PROMPTS), prefix="/api/controller/v2") as awx:
        login = {"token": None, "username": awx.username, "password": awx.password}
        place = {"url": f"{awx.url}/", "api_path": "/api/controller/v2/", "job_template": "drain / restore++Default"}
        agent.tell(launcher(awx, **login, **place, limit="web", extra_vars={"site": 2}))
    assert [(job.limit, job.extra_vars) for job in awx.jobs] == [("web", {"site": 2, **HINT})]


@pytest.mark.parametrize(
    ("settings", "target", "host", "advice"),
    [
        ({"ask_variables_on_launch": True}, {}, "web1", "ask_limit_on_launch"),
        ({"ask_limit_on_launch": True}, {}, "web1", "ignore hostgrace_event_host: add to its survey"),
        ({"ask_limit_on_launch": True, **survey(*HINT)}, {"extra_vars": {"site": 2}}, "web1", "ignore site:"),
        ({**PROMPTS, **survey("reason", required=True)}, {}, "web1", "'reason' value missing"),
        (PROMPTS, {"token": "wrong"}, "web1", "check 'token'"),
        (PROMPTS, {"token": Awx.read_token}, "web1", "write scope"),
        (PROMPTS, {"job_template": 9}, "web1", "check 'job_template'"),
        (PROMPTS, {}, "web*", "set 'limit'"),
        (PROMPTS, {}, "", "set 'limit'"),
    ],
)
def test_awx_is_not_launched_wrongly_and_the_log_says_what_to_change(agent, settings, target, host, advice):
    with Awx(Template("reconcile", **settings)) as awx:
        agent.tell(launcher(awx, **target), message(host=host))
    assert not awx.jobs
    assert advice in agent.log[-1]


def test_an_answer_that_is_not_a_template_is_asked_for_again_soon(agent):
    with Awx(Template("reconcile", **PROMPTS)) as awx:
        awx.answer = lambda _: (200, None)
        courier = agent.start(launcher(awx))
        courier.send(message())
        agent.wait_for("check 'url' and 'api_path'")
        assert {each.method for each in awx.requests} == {"GET"}
        del awx.answer
        courier.flush(30)
    assert len(awx.jobs) == 1


def test_a_job_whose_limit_was_ignored_after_all_is_cancelled(agent):
    with Awx(template := Template("reconcile", **PROMPTS)) as awx:
        awx.after_look = lambda: setattr(template, "ask_limit_on_launch", False)
        agent.tell(launcher(awx))
    assert [job.status for job in awx.jobs] == ["canceled"]
    assert "ignored limit in job 1" in agent.troubles[-1]


def test_a_callback_needs_no_token_and_waits_out_an_earlier_job(agent):
    with Awx(Template("reconcile", host_config_key="hush", **PROMPTS)) as awx:
        target = {"type": "awx_callback", "url": awx.url, "job_template": 1, "host_config_key": "hush"}
        courier = agent.tell({**target, "host_config_key": "wrong"})
        assert "check 'host_config_key'" in agent.log[-1]
        courier.configure(read_targets(target))
        agent.wait_for("No matching host")
        awx.addresses["web1"] = "127.0.0.1"
        courier.configure(read_targets(target))
        courier.send(message("over"))
        agent.wait_for("over: an earlier job")
        awx.jobs[0].status = "successful"
        courier.flush(30)
    assert [(job.launch_type, job.limit, job.extra_vars) for job in awx.jobs] == [("callback", "web1", HINT)] * 2
    assert not any("Authorization" in each.headers for each in awx.requests)


def test_no_example_template_lets_a_host_pass_variables_of_its_choice():
    objects = yaml.safe_load((CHECKOUT / "examples/awx/setup/objects.yml").read_text().replace("!unsafe ", ""))
    templates = [Template(**each) for each in objects["job_templates"]]
    assert not any(each.ask_variables_on_launch for each in templates)
    assert [list(each.questions) for each in templates if each.host_config_key] == [list(HINT)]


def test_the_examples_in_the_manual_deliver(agent, receiver):
    manual = (CHECKOUT / "docs/notify.md").read_text() + (CHECKOUT / "docs/awx.md").read_text()
    examples = [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)]
    targets = [target for example in examples for target in example["hostgrace_notify"]]
    templates = [Template("hostgrace reconcile", host_config_key="the-callback-key", **PROMPTS)] * 42
    with Awx(*templates) as awx, Awx(*templates, prefix="/api/controller/v2") as aap:
        awx.addresses["web1"], aap.token = "127.0.0.1", "a-token-with-write-scope"
        servers = {"webhook": receiver, "slack": receiver, "awx_callback": awx, "awx": aap}
        courier = agent.start(*({**target, "url": servers[target["type"]].url} for target in targets))
        courier.send(message("failed"))
        courier.flush(30)
    assert (len(receiver.accepted), len(awx.jobs), len(aap.jobs)) == (2, 1, 1)
