"""`audit` and the policy step of `protect`, with real agents beside simulated clouds."""

from __future__ import annotations

import json
import re
from contextlib import ExitStack

import pytest
import yaml

from tests.simulator.api.gce import GceApi
from tests.simulator.api.yandex import YandexApi
from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.ansible import CHECKOUT, LOCAL
from tests.support.local_agent import LocalAgent
from tests.support.waiting import wait_until

PROTECT, AUDIT = "hostgrace.cloud.protect", "hostgrace.cloud.audit"
CANNOT_TELL = "cannot tell whether this VM gets notices"
NOBODY_LISTENS = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": 1}
HOOK = {"name": "save", "run": 'echo "$HOSTGRACE_SECONDS_LEFT" > {{ hostgrace_prefix }}/saved'}


class Site:
    """An inventory of hosts under prefixes, each with a metadata service of its own."""

    def __init__(self, ansible, folder, stack):
        self.ansible, self.folder, self.stack = ansible, folder, stack
        self.hosts, self.groups = {}, {}

    def add(self, name, cloud, **variables):
        vm = self.stack.enter_context(SIMULATORS[cloud](name=name))
        place = {"hostgrace_provider": cloud, "hostgrace_endpoint": vm.endpoint, "hostgrace_prefix": self.folder / name}
        self.hosts[name] = {**LOCAL, **place, "hostgrace_hooks": [HOOK], **variables}
        agent = LocalAgent(self.folder / name, vm)
        self.stack.callback(agent.kill)
        return agent

    def play(self, playbook, *arguments, **options):
        children = {group: {"hosts": dict.fromkeys(hosts)} for group, hosts in self.groups.items()}
        common = {"hostgrace_audit_folder": self.folder / "report"}
        inventory = {"all": {"hosts": self.hosts, "children": children, "vars": common}}
        return self.ansible.playbook(playbook, inventory, *arguments, **options)

    def records(self):
        report = json.loads((self.folder / "report/hostgrace-audit.json").read_text())
        return {record["host"]: record for record in report["hosts"]}

    def codes(self):
        return {name: [finding["code"] for finding in record["findings"]] for name, record in self.records().items()}


@pytest.fixture
def site(ansible, tmp_path):
    with ExitStack() as stack:
        yield Site(ansible, tmp_path, stack)


def access(api):
    return {"api_endpoint": api.url, "access_token": api.token}


def add_yandex_vm(api, agent, **fields):
    """Give the API the VM that the agent's metadata describes."""
    vm = api.add_vm(agent.vm.name, **fields)
    agent.vm.set("instance/id", vm["id"])
    agent.vm.set("instance/vendor/folder-id", api.project)
    return vm


def writes(api):
    return [call for call in api.calls if call.method != "GET"]


def test_a_policy_makes_a_yandex_watcher_see_events_and_clears_the_audit(site):
    api = site.stack.enter_context(YandexApi())
    agent = site.add("db", "yandex", hostgrace_api=access(api), hostgrace_grace_period="10m")
    vm = add_yandex_vm(api, agent)
    strict = {"variables": {"hostgrace_audit_fail_on": "Warning"}}

    def maintenance():
        if vm.get("maintenancePolicy") == "RESTART" and vm.get("maintenanceGracePeriod"):
            agent.vm.announce("terminate")

    assert "gets no notice" in site.play(PROTECT).output
    assert not writes(api), "neither credentials nor a grace period ask for a change"
    agent.watch()
    maintenance()
    before = site.play(AUDIT, fails=True, **strict)
    assert "1 host not protected: db" in before.output
    assert site.codes() == {"db": ["no_policy"]}
    assert not (agent.prefix / "saved").exists()

    site.hosts["db"].update(hostgrace_policy="Restart", hostgrace_grace_period="45s")
    applied = site.play(PROTECT, "-vvv", "--diff")
    assert (vm["maintenancePolicy"], vm["maintenanceGracePeriod"]) == ("RESTART", "45s")
    assert api.token not in applied.output
    assert CANNOT_TELL not in applied.output
    after = site.play(AUDIT, "-vvv", **strict)
    assert site.codes() == {"db": []}
    assert (after.changed, len(writes(api))) == (0, 1)
    assert api.token not in after.output + "".join(file.read_text() for file in (site.folder / "report").iterdir())

    maintenance()
    seconds_left = wait_until(lambda: (file := agent.prefix / "saved").exists() and file.read_text(), "the hook")
    assert 0 < float(seconds_left) <= 45


def test_protect_touches_the_policy_only_when_asked_and_able(site):
    yandex, gce = site.stack.enter_context(YandexApi()), site.stack.enter_context(GceApi())
    asked = {"hostgrace_api": access(yandex), "hostgrace_policy": "restart", "hostgrace_grace_period": 60}
    agents = {
        "bad-hooks": site.add("bad-hooks", "yandex", **asked, hostgrace_hooks=[{"name": "x", "rnu": "true"}]),
        "bad-budget": site.add("bad-budget", "yandex", **asked, hostgrace_shutdown_reserve=29),
        "too-long": site.add("too-long", "yandex", **{**asked, "hostgrace_grace_period": "5m"}),
        "terraform": site.add("terraform", "yandex", hostgrace_api=access(yandex), hostgrace_grace_period="1h"),
        "no-rights": site.add("no-rights", "yandex", hostgrace_api={**access(yandex), "access_token": "t1.old.old"}),
        "plain": site.add("plain", "yandex"),
    }
    vms = {name: add_yandex_vm(yandex, agent) for name, agent in agents.items()}
    vms["terraform"].update(maintenancePolicy="RESTART", maintenanceGracePeriod="30s")
    site.add("ec2", "aws", **asked)
    gpu = site.add("gpu", "gce", **{**asked, "hostgrace_api": access(gce)}, hostgrace_automatic_restart="no")
    gpu_vm = gce.add_vm("gpu", gpus=1)

    site.play(PROTECT, "--check", "--limit", "gpu")
    assert not writes(gce)
    run = site.play(PROTECT, fails=True)

    assert {host for host, row in run.recap.items() if row["failed"]} == {"bad-hooks", "bad-budget", "too-long", "ec2"}
    for cause in ("did you mean 'run'", "budget cannot fit", "this VM is on aws", "no-rights: cannot read the real"):
        assert cause in run.output
    assert not writes(yandex)
    assert run.output.count(CANNOT_TELL) == 2  # no-rights and plain
    assert agents["terraform"].status()["grace_period"] == 30
    assert (gpu_vm["scheduling"]["automaticRestart"], gpu.status()["grace_period"]) == (False, 3600)
    assert site.play(PROTECT, "--limit", "gpu,terraform").changed == 0


def test_audit_names_what_is_wrong_with_each_host(site):
    api = site.stack.enter_context(YandexApi())
    slow = {**HOOK, "phase": "shutdown", "needs": "5m"}
    pool = {"hostgrace_drain_pool": "web", "hostgrace_drain_coordinator": "gone"}
    agents = {
        "fine": site.add("fine", "gce", hostgrace_drain_pool="solo", hostgrace_drain_coordinator="bare"),
        "down": site.add("down", "gce", **pool),
        "blind": site.add("blind", "yandex", **pool),
        "slow": site.add("slow", "gce", hostgrace_hooks=[slow, {"name": "b", "run": "/opt/gone --now"}]),
        "stuck": site.add("stuck", "gce", hostgrace_hooks=[{**HOOK, "undo": r"printf '\173\173 6*7 }}'; false"}]),
    }
    site.groups = {"web": ["down", "blind"], "solo": ["fine"], "own": []}
    site.play(PROTECT)
    site.add("bare", "gce", hostgrace_drain_pool="own", hostgrace_drain_coordinator="bare")
    site.groups["own"] = ["bare"]
    site.add("typo", "gce", hostgrace_provider="{{ undefined_name }}", hostgrace_drain_pool="wbe")
    api.schedule(api.add_vm("gone", gpus=1, status="STOPPED"))
    lookup = {**access(api), "provider": "yandex", "folder_id": api.project, "instance": "{{ inventory_hostname }}"}
    site.hosts["gone"] = {**NOBODY_LISTENS, "hostgrace_api": lookup}
    for name in ("fine", "blind", "slow", "stuck"):
        agents[name].watch()
    agents["fine"].vm.announce("terminate", starts_in=3 * 86400)
    agents["blind"].vm.stop()
    agents["slow"].vm.set("instance/attributes/shutdown-script", "#!/bin/sh\nbackup")
    agents["stuck"].command("drain")
    agents["stuck"].command("restore", "--no-wait")
    wait_until(lambda: any(undo["error"] for undo in agents["stuck"].status()["undos"]), "the undo to fail")

    run = site.play(AUDIT)

    codes, records = site.codes(), site.records()
    assert codes == {
        "fine": [],
        "down": ["watcher_down", "no_coordinator"],
        "blind": ["watcher_blind", "no_coordinator", "policy_unknown"],
        "slow": ["hook_broken", "hooks_do_not_fit", "shared_window"],
        "stuck": ["undo_failed", "out_of_service"],
        "bare": ["not_installed", "no_coordinator"],
        "typo": ["not_audited", "bad_drain_settings"],
        "gone": ["unreachable", "no_policy"],
    }
    assert "the cloud says that it is stopped" in records["gone"]["findings"][0]["detail"]
    assert [
        (window["kind"], window["source"]) for name in ("fine", "gone") for window in records[name]["upcoming"]
    ] == [
        ("terminate", "metadata"),
        ("terminate", "api"),
    ]
    assert "1 of 8 hosts protected" in run.output
    assert "1 of 8 hosts protected" in (site.folder / "report/hostgrace-audit.html").read_text()
    assert "{{ 6*7 }}" in records["stuck"]["findings"][0]["detail"]
    assert "{{ 6*7 }}" in run.output, "what a host says is never templated"
    assert run.changed == 0
    assert not (site.folder / "bare").exists()


def test_the_example_of_the_manual_sets_the_policy(site):
    api = site.stack.enter_context(YandexApi())
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (CHECKOUT / "docs/audit.md").read_text(), re.S)[1])
    example["hostgrace_api"]["api_endpoint"] = api.url
    vm = add_yandex_vm(api, site.add("db", "yandex", **example))
    site.play(PROTECT, env={"YC_TOKEN": api.token})
    assert (vm["maintenancePolicy"], vm["maintenanceGracePeriod"]) == ("RESTART", "60s")
