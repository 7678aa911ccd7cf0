"""From the cloud's notice to the restored host, through the real ansible-rulebook, with nobody at the keyboard."""

from __future__ import annotations

import select
import socket
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
import requests

from tests.support.load import Load
from tests.support.rulebook import Rulebook
from tests.support.waiting import wait_until
from tests.support.web_pool import WebPool

LEADER = """\
[Unit]
After=network.target
[Service]
ExecStart=/bin/bash -c 'exec sleep infinity <>/dev/tcp/{}/{}'
[Install]
WantedBy=multi-user.target
"""


class Witness:
    """An active holds a connection to this for as long as it runs, so even the briefest overlap shows."""

    def __init__(self, lab):
        self.listener = lab.enter_context(socket.create_server((lab.address, 0)))
        self.actives = []  # addresses, in the order in which they became active
        self.overlaps = []
        self._lines = []
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        with suppress(OSError):
            while True:
                line, (address, _) = self.listener.accept()
                if len(select.select(self._lines, [], [], 0)[0]) < len(self._lines):  # a closed one is readable
                    self.overlaps.append(address)
                self._lines.append(line)
                self.actives.append(address)


@pytest.fixture(scope="module")
def site(module_lab, ansible, tmp_path_factory):
    pool, witness = WebPool(module_lab, ansible, 2), Witness(module_lab)
    for host in pool.members:
        host.write("/etc/systemd/system/leader.service", LEADER.format(*witness.listener.getsockname()))
        host.run("systemctl enable leader")
    with Rulebook(ansible, tmp_path_factory.mktemp("rulebook"), module_lab.address) as rulebook:
        # No health check covers for the rulebook here, so the notice is one that a loaded machine can't overrun.
        pool.set(failover={"unit": "leader"}, grace_period="10m", notify=[rulebook.target])
        assert rulebook.start(pool.inventory)
        pool.play("protect")
        wait_until(lambda: witness.actives, "the hosts' first messages to bring about an active", 180)
        wait_until(lambda: not rulebook.running, "those runs to end", 180)
        yield SimpleNamespace(pool=pool, witness=witness, rulebook=rulebook)


def test_a_notice_leads_to_drain_failover_reboot_and_restore(site):
    pool, witness = site.pool, site.witness
    old, new = sorted(pool.members, key=lambda host: host.address != witness.actives[0])
    with Load(pool.balancer.address) as load:
        pool.give_notice(old)
        pool.wait_for_hook(old)
        assert new.is_active("leader")
        pool.restart(old)
        served = load.served[old.name]
        wait_until(lambda: load.served[old.name] > served + 5, "the host to serve again", 180)
        wait_until(lambda: not site.rulebook.running, "the last runs to end", 180)
    assert load.failures == []
    assert witness.actives == [old.address, new.address]
    assert witness.overlaps == []
    assert pool.haproxy.states() == {"web1": "UP", "web2": "UP"}
    assert "failed=1" not in site.rulebook.output


def test_forged_events_drain_nothing_and_evaluate_nothing(site, tmp_path):
    pool, rulebook = site.pool, site.rulebook
    jinja = f"{{{{ lookup('pipe', 'touch {tmp_path}/evaluated') }}}}"
    lie = {"version": 1, "stage": "due", "host": "web2", "kind": "terminate", "pool": "web", "seconds_left": 1}

    def post(message, token=rulebook.token):
        headers = {"Authorization": f"Bearer {token}", "X-Note": jinja}
        return requests.post(rulebook.url, json=message, headers=headers, timeout=30).status_code

    def facts():
        return [host.json("hostgrace history --json") for host in pool.members], list(site.witness.actives)

    before, runs = facts(), rulebook.output.count("PLAY RECAP")
    assert post(lie, "guessed") == 401
    names = [jinja, "web*", "web1,web2", "all:!lb", "~web.", "@/etc/hosts", ["web1"]]
    for name in names:
        post({**lie, "host": name})
    post({**lie, "stage": jinja})
    wait_until(lambda: rulebook.output.count("Dropped a message") == len(names) + 1)
    assert not rulebook.running

    extras = {"meta": {"hosts": jinja}, "hostgrace_drain_hosts": "web1", "detail": jinja, "kind": jinja, jinja: 1}
    post({**lie, **extras})
    wait_until(lambda: rulebook.output.count("PLAY RECAP") > runs, "the run to end", 180)
    post({**lie, "host": "all"})  # a plain name, but also a pattern
    wait_until(lambda: "not the name of a host" in rulebook.output)

    assert not (tmp_path / "evaluated").exists()
    assert str(tmp_path) not in rulebook.output
    assert pool.haproxy.states() == {"web1": "UP", "web2": "UP"}
    assert facts() == before
    assert not any(host.json("hostgrace status --json")["event"] for host in pool.members)
