"""The modules as users run them: installed, through ansible-playbook."""

from __future__ import annotations

import json
import re
import sys

import pytest
import yaml

from tests.support.ansible import CHECKOUT, LOCAL, LOCALHOST

GROUP = "group/hostgrace.cloud.api"
MODULES = ("maintenance_policy", "maintenance_policy_info", "maintenance_event", "load_balancer_member")
KEYS = [  # each way to pass a key itself, one for each module
    {option: value}
    for option in ("service_account_contents", "service_account_file")
    for value in ("{{ secrets.key }}", "{{ secrets.key | to_nice_json }}\n")
]


def play(defaults, tasks, hosts="localhost"):
    return [{"hosts": hosts, "gather_facts": False, "module_defaults": {GROUP: defaults}, "tasks": tasks}]


def life_cycle(module, options, bad):
    """Return a module's tasks, from bad arguments to a second apply."""
    steps = {
        "bad": bad,
        "check": {"access_token": None, **KEYS[MODULES.index(module)]},
        "expired": {"access_token": "{{ secrets.expired }}"},
        "doomed": {"instance": "doomed", **({"confirm": "doomed"} if "confirm" in options else {})},
        "apply": {"access_token": "{{ secrets." + module + " }}"},
        "again": {},
    }
    return [
        {
            f"hostgrace.cloud.{module}": {"instance": "vm", **options, **overrides},
            "check_mode": step == "check",
            "ignore_errors": True,
            "register": f"{module}_{step}",
        }
        for step, overrides in steps.items()
    ]


def throttled_token(api):
    token = api.issue_token()
    api.fail("throttled", 2, lambda call: token in call.headers.get("Authorization", ""))
    return token


def test_life_cycle_of_every_module(ansible, api, tmp_path):
    vms = [api.add_vm(name, gpus=1) for name in ("vm", "doomed")]
    for vm in vms:
        api.schedule(vm)
    group = api.add_group("web", [*vms, api.add_vm("peer")])
    api.doomed.add("doomed")
    setting, value = {"gce": ("host_error_timeout", 120), "yandex": ("grace_period", 600)}[api.provider]
    cases = {
        "maintenance_policy": ({setting: f"{value // 60}m"}, {"policy": "MIGRATE"}, "GPU cannot live-migrate"),
        "maintenance_policy_info": ({"query": f"[].{setting}"}, {"query": "[?"}, "query: "),
        "maintenance_event": ({"action": "Start", "confirm": "vm"}, {"confirm": True}, "confirm must be its name"),
        "load_balancer_member": ({"group": group, "state": "absent"}, {"state": "out"}, "state: unknown value"),
    }
    secrets = {module: throttled_token(api) for module in MODULES}
    secrets.update(token=api.token, key=api.key(), expired="expired.secret")
    tasks = [task for module, (options, bad, _) in cases.items() for task in life_cycle(module, options, bad)]
    everything = "{{ {" + ", ".join(f"'{task['register']}': {task['register']}" for task in tasks) + "} | to_json }}"
    path = tmp_path / "results.json"
    tasks.append({"ansible.builtin.copy": {"content": everything, "dest": str(path)}, "diff": False})
    plays = play({**api.options, "access_token": "{{ secrets.token }}"}, tasks)
    output = ansible.playbook(plays, LOCALHOST, "-vvv", "--diff", variables={"secrets": secrets}).output
    results = json.loads(path.read_text())

    for module, (_, _, reason) in cases.items():
        writes = module != "maintenance_policy_info"
        assert reason in results[f"{module}_bad"]["msg"]
        assert "the access token is expired or invalid" in results[f"{module}_expired"]["msg"]
        assert ("failed: The host did not respond" in results[f"{module}_doomed"].get("msg", "")) == writes
        outcomes = [results[f"{module}_{step}"] for step in ("check", "apply", "again")]
        assert [(result["failed"], result["changed"]) for result in outcomes] == [(False, writes)] * 2 + [
            (False, False)
        ]
    assert results["maintenance_policy_info_apply"]["instances"] == [value]
    assert results["maintenance_policy_check"]["instance"]["project"] == api.project, "a key's public parts stay"
    assert (api.events, api.members(group), len(api.operations)) == (["vm"], ["doomed", "peer"], 6)
    assert sum(call.status in (403, 429) for call in api.calls) == 2 * len(MODULES)
    assert re.search(rf'^\+ +"{setting}": {value}', output, re.MULTILINE)
    for secret in (*api.tokens, "expired.secret", api.key()["private_key"].splitlines()[3]):
        assert secret not in output

    source = (CHECKOUT / "plugins/modules/maintenance_policy_info.py").read_text()
    documented = yaml.safe_load(source.split('RETURN = r"""')[1].split('"""')[0])["instances"]["contains"]
    assert results["maintenance_policy_info_apply"]["instance"].keys() == documented.keys()


def test_a_missing_library_is_named(ansible, yandex, tmp_path):
    (python := tmp_path / "bare-python").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    inventory = {"all": {"hosts": {"localhost": {**LOCAL, "ansible_python_interpreter": str(python)}}}}
    result = ansible.module("hostgrace.cloud.maintenance_policy_info", yandex.options, inventory=inventory)
    assert "lacks the Python package requests" in result["msg"]


@pytest.mark.timeout(600)
def test_a_hundred_vms_with_fifty_forks(ansible, yandex):
    """No operation ends until the quota has refused one, so the run cannot slip under it."""
    vms = [yandex.add_vm(f"vm{number}") for number in range(100)]
    yandex.stalled = lambda: not any(call.status == 429 for call in yandex.calls)
    options = {"instance": "{{ inventory_hostname }}", "policy": "restart", "grace_period": "1m"}
    tasks = [{"hostgrace.cloud.maintenance_policy": options}]
    inventory = {"all": {"hosts": {vm["name"]: LOCAL for vm in vms}}}
    assert ansible.playbook(play(yandex.options, tasks, "all"), inventory, "--forks", "50").changed == 100
    assert {(vm["maintenancePolicy"], vm["maintenanceGracePeriod"]) for vm in vms} == {("RESTART", "60s")}
    assert len(yandex.operations) == 100


def test_the_examples_of_the_modules_and_the_manual_run(ansible, gce, yandex, tmp_path):
    for api in (gce, yandex):
        api.add_group("web", [api.add_vm("web1")])
        api.schedule(api.add_vm("gpu1", gpus=1))
    gce.add_vm("db1")["status"] = "TERMINATED"
    sources = [(CHECKOUT / f"plugins/modules/{module}.py").read_text() for module in MODULES]
    tasks = [task for text in sources for task in yaml.safe_load(text.split('EXAMPLES = r"""')[1].split('"""')[0])]
    for task in tasks:
        (options,) = (value for key, value in task.items() if key.startswith("hostgrace."))
        task["module_defaults"] = {GROUP: {"gce": gce, "yandex": yandex}[options["provider"]].options}

    (manual,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (CHECKOUT / "docs/cloud-apis.md").read_text(), re.S)[1])
    manual["module_defaults"][GROUP]["api_endpoint"] = yandex.url
    (key := tmp_path / "key.json").write_text(json.dumps(yandex.key()))
    variables = {"folder_id": yandex.project, "key_file": key, "target_group_id": yandex.add_group("other", [])}
    inventory = {"all": {"hosts": {"localhost": LOCAL}}, "trainers": {"hosts": {"gpu1": None}}}
    run = ansible.playbook([*play({}, tasks), manual], inventory, variables=variables)
    assert (run.recap["localhost"]["changed"], run.recap["gpu1"]["changed"]) == (6, 1)
    assert (gce.events, yandex.events) == (["web1"], ["gpu1"])
    assert "[WARNING]: gpu1: policy restart switches off" in run.output
