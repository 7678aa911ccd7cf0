"""The drain role on local hosts: the clouds' balancers, the user's own tasks, and bad input."""

from __future__ import annotations

import re

import pytest
import yaml

from tests.simulator.api.gce import GceApi
from tests.simulator.api.yandex import YandexApi
from tests.support.ansible import CHECKOUT, LOCAL
from tests.support.fleet import outcomes


@pytest.fixture
def inventory(tmp_path):
    """Two hosts with no agent, which can still be drained by name."""
    shared = {**LOCAL, "hostgrace_prefix": f"{tmp_path}/{{{{ inventory_hostname }}}}"}
    web = {"hosts": {"web1": {"colour": "red"}, "web2": {"colour": "blue"}}, "vars": {"hostgrace_drain_pool": "web"}}
    return {"all": {"vars": shared, "children": {"web": web}}}


def test_the_clouds_groups_lose_a_named_host_and_get_it_back(ansible, inventory, tmp_path):
    with GceApi() as gce, YandexApi() as yandex:
        groups = {api: api.add_group("web", [api.add_vm("web1"), api.add_vm("web2")]) for api in (gce, yandex)}
        inventory["all"]["vars"]["hostgrace_drain_from"] = [
            {"type": kind, "group": groups[api], "settle": 0, **api.options}
            for kind, api in (("gce_instance_group", gce), ("yandex_target_group", yandex))
        ]

        def play(name, hosts, *arguments, **options):
            variables = {"hostgrace_drain_hosts": hosts}
            return ansible.playbook(f"hostgrace.cloud.{name}", inventory, *arguments, variables=variables, **options)

        run = play("drain", "web1, web2", "-vvv", fails=True)
        assert outcomes(run) == {"web1": "drained", "web2": "held back (failed)"}
        assert [api.members(group) for api, group in groups.items()] == [["web2"]] * 2
        record = (tmp_path / "localhost/var/lib/hostgrace/fleet/pool-web.json").read_text()
        assert not any(api.token in run.output + record for api in groups)

        assert outcomes(play("restore", "web1"))["web1"] == "restored"
        assert [sorted(api.members(group)) for api, group in groups.items()] == [["web1", "web2"]] * 2

        inventory["all"]["vars"]["hostgrace_drain_from"][0]["instance"] = "{{ inventory_hostname }}-misspelt"
        assert outcomes(play("drain", "web1", "-e", "hostgrace_drain_min_available=0", fails=True))["web1"] == (
            "not drained (failed)"
        )


def test_the_readme_rolls_through_a_pool_with_the_users_own_tasks(ansible, inventory, tmp_path):
    log = tmp_path / "log"
    (tmp_path / "out.yml").write_text("- import_tasks: echo.yml\n")
    (tmp_path / "echo.yml").write_text(f"- shell: echo out {{{{ hostgrace_host }}}} {{{{ colour }}}} >> {log}\n")
    (play,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (CHECKOUT / "roles/drain/README.md").read_text(), re.S)[1])
    restore = {"run": f"echo in $HOSTGRACE_HOST {{{{ colour }}}} >> {log}"}
    play["vars"]["hostgrace_drain_from"] = {"type": "tasks", "drain": f"{tmp_path}/out.yml", "restore": restore}
    ansible.playbook([play], inventory)
    assert log.read_text().splitlines() == ["out web1 red", "in web1 red", "out web2 blue", "in web2 blue"]

    (tmp_path / "out.yml").write_text("- fail: {msg: the balancer said no}\n")
    run = ansible.playbook([play], inventory, fails=True)
    assert "web1: not drained: out.yml: the balancer said no" in run.output
    assert "Upgrade web1" not in run.output


@pytest.mark.parametrize(("hosts", "section"), [("web2", "always"), ("web", "rescue")])
def test_the_role_restores_a_host_that_has_failed(ansible, inventory, tmp_path, hosts, section):
    def role(mode):
        return {"include_role": {"name": "hostgrace.cloud.drain"}, "vars": {"hostgrace_drain_mode": mode}}

    steps = {"drain": {"run": f"touch {tmp_path}/out"}, "restore": {"run": f"mv {tmp_path}/out {tmp_path}/back"}}
    variables = {"hostgrace_drain_hosts": "web2", "hostgrace_drain_from": {"type": "tasks", **steps}}
    task = {"block": [role("drain"), {"fail": {}, "when": "colour == 'blue'"}], section: [role("restore")]}
    play = {"hosts": hosts, "gather_facts": False, "tasks": [task]}
    run = ansible.playbook([play], inventory, variables=variables, fails=section == "always")
    assert "does not answer" not in run.output
    assert (tmp_path / "back").exists()


def test_a_forged_name_in_a_list_of_events_is_not_evaluated_and_spoils_no_other(ansible, inventory, tmp_path):
    inventory["all"]["hosts"] = {"lone": {}}
    names = [f"{{{{ lookup('pipe', 'touch {tmp_path}/evaluated') }}}}", "web*", {"web2": 1}, "lone", "web1"]
    run = ansible.playbook(
        "hostgrace.cloud.reconcile", inventory, variables={"hostgrace_event_host": names}, fails=True
    )
    assert outcomes(run) == {"web1": "no agent (failed)", "web2": "no agent (failed)"}
    assert not (tmp_path / "evaluated").exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"hostgrace_target": "wbe"}, "No host"),
        ({"hostgrace_drain_pool": ""}, "no host of this run is in a pool"),
        ({"hostgrace_drain_hosts": "web*"}, "the inventory has no host 'web*'"),
        ({"hostgrace_event_host": "{{ lookup('pipe', 'touch TMP/evaluated') }}web1"}, "is not the name of a host"),
        ({"awx_job_id": 7}, "AWX keeps no files"),
        ({"hostgrace_drain_healthy": "TMP/careless.yml"}, "use hostgrace_host"),
    ],
)
def test_bad_input_stops_the_run_before_anything_changes(ansible, inventory, tmp_path, variables, message):
    (tmp_path / "careless.yml").write_text("- command: check {{ inventory_hostname }}\n")
    variables = {key: str(value).replace("TMP", str(tmp_path)) for key, value in variables.items()}
    assert message in ansible.playbook("hostgrace.cloud.reconcile", inventory, variables=variables, fails=True).output
    assert [path.name for path in tmp_path.iterdir()] == ["careless.yml"]
