"""`protect`, `unprotect` and the roles, on local hosts under a prefix."""

from __future__ import annotations

import getpass
import json
import re
import shutil
import stat
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.ansible import BIN, CHECKOUT, LOCAL
from tests.support.commands import run
from tests.support.waiting import wait_until

PROTECT, UNPROTECT = "hostgrace.cloud.protect", "hostgrace.cloud.unprotect"
EVERY_HOST = {"hostgrace_target": "all"}
ROLES = ("watcher", "shutdown", "hooks")
YAML_BLOCK = re.compile(r"```yaml\n(.*?)```", re.S)


@pytest.fixture
def vm():
    with SIMULATORS["gce"]() as simulator:
        yield simulator


def hosts(vm, **host_variables):
    common = {**LOCAL, "hostgrace_provider": "gce", "hostgrace_endpoint": vm.endpoint}
    return {"all": {"vars": common, "hosts": host_variables}}


def role(name, **variables):
    return {"ansible.builtin.include_role": {"name": f"hostgrace.cloud.{name}"}, "vars": variables}


def play(*tasks):
    return [{"hosts": "all", "gather_facts": False, "tasks": tasks}]


def config(prefix):
    return json.loads((prefix / "etc/hostgrace/config.json").read_text())


def files(prefix):
    return [path for path in prefix.rglob("*") if not path.is_dir()]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def status(prefix):
    return json.loads(run(prefix / "usr/local/bin/hostgrace", "status", "--json", check=False).stdout)


@contextmanager
def watching(prefix):
    with subprocess.Popen([prefix / "usr/local/bin/hostgrace", "watch"], stdin=subprocess.DEVNULL) as watcher:
        try:
            wait_until(lambda: status(prefix)["watcher"]["running"], "the watcher")
            yield watcher
        finally:
            watcher.kill()


def one_hook(**keys):
    return {"hostgrace_hooks": [{"name": "save", **keys}]}


BAD_INPUT = {
    "provider": ({"hostgrace_provider": "yandx"}, "hostgrace_provider: unknown value 'yandx'; did you mean 'yandex'?"),
    "key": (one_hook(run="true", timout=5), "hook 'save': unknown key 'timout'; did you mean 'timeout'?"),
    "script": (one_hook(script="nowhere.sh"), "hook 'save': script: there is no file 'nowhere.sh' on the controller"),
    "both": (one_hook(run="true", script="x"), "give `run` or `script`, not both"),
    "user": (one_hook(run="true", user="no-such-user"), "hook 'save': this host has no user 'no-such-user'"),
    "syntax": (one_hook(run="true", undo="echo 'oops"), "hook 'save': the shell cannot read it"),
    "undefined": (one_hook(run="{{ never_set }}"), "'never_set' is undefined"),
    "budget": ({"hostgrace_shutdown_reserve": "55s"}, "window 60s - reserve 55s - emergency 10s = -5s"),
    "duration": ({"hostgrace_lead_time": "soon"}, "hostgrace_lead_time: 'soon' is not a duration"),
    "unit": ({"hostgrace_shutdown_protect": ["a\nExecStart=b"]}, "is not the name of a systemd unit"),
    "pool": ({"hostgrace_drain_pool": "wbe"}, "hostgrace_drain_pool: the inventory has no group 'wbe'"),
    "notify": ({"hostgrace_notify": [{"type": "webhook", "url": "htps://a/SECRET"}]}, "target 1: url: expected"),
    "relative": ({"hostgrace_prefix": "here"}, "hostgrace_prefix: 'here' is not an absolute path"),
    "file": ({"hostgrace_prefix": "/dev/null/x"}, "/dev/null is not a folder"),
    "managed": ({"hostgrace_manage_services": "yes"}, "cannot be true with hostgrace_prefix"),
}


def test_bad_input_gets_one_clear_error_and_changes_nothing(ansible, vm, tmp_path):
    cases = {name: {"hostgrace_prefix": tmp_path / name, **variables} for name, (variables, _) in BAD_INPUT.items()}
    output = ansible.playbook(PROTECT, hosts(vm, **cases), fails=True).output
    errors = dict(re.findall(r"^fatal: \[(\w+)\]: FAILED! => (.*)$", output, re.M))
    for name, (_, message) in BAD_INPUT.items():
        assert message in json.loads(errors[name])["msg"]
    assert "SECRET" not in output
    assert "Traceback" not in output
    assert list(tmp_path.iterdir()) == []


def test_sloppy_input_and_secrets_from_check_mode_to_removal(ansible, vm, tmp_path):
    prefix, log, password = tmp_path / "it's 100% $HOME", tmp_path / "log", tmp_path / "password"
    password.write_text("open sesame")
    vault = [BIN / "ansible-vault", "encrypt", "--vault-password-file", password]
    script = tmp_path / "files/save me.sh"
    script.parent.mkdir()
    script.write_bytes(b'\xef\xbb\xbf# SECRET-script\r\necho "$1 $TOKEN" >> "$LOG"\r\n')
    run(*vault, script, env=ansible.environment())
    vaulted = run(*vault, "--output", "-", input="SECRET-env", env=ansible.environment()).stdout
    variables = {
        "hostgrace_prefix": f"{prefix}/",
        "hostgrace_provider": " GCP ",
        "hostgrace_endpoint": vm.endpoint.removeprefix("http://") + "/",
        "hostgrace_grace_period": "",
        "hostgrace_lead_time": "2 Minutes",
        "hostgrace_leed_time": 5,
        "hostgrace_shutdown_when": "Unless-Voluntary",
        "hostgrace_shutdown_protect": "app, data.mount",
        "hostgrace_notify": {"Type": "Webhook", "url": "http://127.0.0.1:9/SECRET-path", "token": "SECRET-token"},
        "hostgrace_failover": {"Unit": "db", "promote": "SECRET-command"},
        "hostgrace_hooks": {
            "Name": "save",
            "Script": [script.name, "{{ '{' ~ '{ 1 + 1 }' ~ '}' }}; $(id)"],
            "undo_script": [script.name, "undo"],
            "events": "TERMINATE_ON_HOST_MAINTENANCE, Preempt",
            "timeout": "{{ omit }}",
            "user": getpass.getuser(),
            "env": {"LOG": str(log), "TOKEN": "VAULTED"},
        },
    }
    inventory = tmp_path / "inventory.yml"
    inventory.write_text(yaml.safe_dump(hosts(vm, one=variables)).replace("VAULTED", f"!vault {json.dumps(vaulted)}"))
    arguments = (inventory, "--diff", "-vvv", "--vault-password-file", str(password))

    checked = ansible.playbook(PROTECT, *arguments, "--check")
    assert checked.changed == 1
    assert not prefix.exists()
    assert "+TimeoutStopSec=50" in checked.output
    assert "did you mean hostgrace_lead_time?" in " ".join(checked.output.split())

    applied = ansible.playbook(PROTECT, *arguments)
    assert "hooks until 40s" in applied.output
    assert "SECRET" not in checked.output + applied.output
    assert {mode(path) for path in files(prefix) if b"SECRET-" in path.read_bytes()} == {0o600, 0o500}
    assert config(prefix)["host"]["failover"] == {"unit": "db"}
    assert "After=app.service\nAfter=data.mount\n" in next(prefix.rglob("hostgrace-shutdown.service")).read_text()

    vm.stop()
    again = ansible.playbook(PROTECT, *arguments)
    assert again.changed == 0
    assert "as last known" in " ".join(again.output.split())

    run(prefix / "usr/local/bin/hostgrace", "drain", check=False)  # it complains that no watcher runs
    ansible.playbook(UNPROTECT, *arguments, variables=EVERY_HOST)
    assert log.read_text().splitlines() == ["{{ 1 + 1 }}; $(id) SECRET-env", "undo SECRET-env"]
    assert files(prefix) == []


def test_each_role_works_alone_and_each_set_owns_its_hooks(ansible, tmp_path):
    script = tmp_path / "a.sh"
    script.write_text("true")
    first = role("hooks", hostgrace_hooks_set="app", hostgrace_hooks=[{"name": "a", "script": script}])
    second = role("hooks", hostgrace_hooks=[{"name": "b", "run": "true"}])
    clash = role("hooks", hostgrace_hooks_set="other", hostgrace_hooks=[{"name": "B", "run": "true"}])
    with SIMULATORS["gce"](preemptible=True) as vm:
        inventory = hosts(vm, **{name: {"hostgrace_prefix": tmp_path / name} for name in ("watcher", "shutdown")})
        ansible.playbook(play(role("{{ inventory_hostname }}"), first, second), inventory)
        for name in ("watcher", "shutdown"):
            units = {path.name for path in (tmp_path / name).rglob("hostgrace-*.service")} - {"hostgrace-arm.service"}
            assert units == {f"hostgrace-{name}.service"}
            assert [hook["name"] for hook in status(tmp_path / name)["hooks"]] == ["a", "b"]
        assert "TimeoutStopSec=25\n" in next(tmp_path.rglob("hostgrace-shutdown.service")).read_text()

        longer, emptied = (
            role("shutdown", hostgrace_shutdown_window="2m"),
            role("hooks", hostgrace_hooks_set="app", hostgrace_hooks=[]),
        )
        output = ansible.playbook(play(longer, emptied, clash), inventory, "--limit=watcher", fails=True).output
    assert "known to get only 30s" in " ".join(output.split())
    assert "two hooks are named 'B'" in output
    assert config(tmp_path / "watcher")["watcher"]
    assert list(config(tmp_path / "watcher")["hooks"]) == ["default"]
    assert files(tmp_path / "watcher/etc/hostgrace/scripts") == []


def test_a_pending_undo_keeps_its_script_and_holds_off_removal(ansible, vm, tmp_path):
    prefix, mended, script = tmp_path / "root", tmp_path / "mended", tmp_path / "resume.sh"
    script.write_text(f"rm {mended}")
    inventory = hosts(vm, one={"hostgrace_prefix": prefix})
    ansible.playbook(PROTECT, inventory, variables=one_hook(run="true", undo_script=script))
    with watching(prefix) as watcher:
        vm.announce("terminate")
        wait_until(lambda: status(prefix)["undos"], "the hook to run")
        assert "hostgrace_hooks is not defined" in ansible.playbook(PROTECT, inventory, fails=True).output
        ansible.playbook(PROTECT, inventory, variables={"hostgrace_hooks": None})
        assert "notice is live" in ansible.playbook(UNPROTECT, inventory, variables=EVERY_HOST, fails=True).output

        vm.clear()
        wait_until(lambda: status(prefix)["undos"][0]["error"], "the undo to fail")
        assert "nothing was removed" in ansible.playbook(UNPROTECT, inventory, variables=EVERY_HOST, fails=True).output

        mended.touch()
        ansible.playbook(UNPROTECT, inventory, variables=EVERY_HOST)
        assert watcher.wait(30) == 0
    assert not mended.exists()
    assert files(prefix) == []


def test_protect_mends_a_damaged_host(ansible, vm, tmp_path):
    inventory = hosts(vm, one={"hostgrace_prefix": tmp_path})
    damaged = ("etc/hostgrace/config.json", "usr/local/bin/hostgrace", "usr/local/lib/hostgrace/hostgrace-old.pyz")
    for path in map(tmp_path.joinpath, damaged):
        path.parent.mkdir(parents=True)
        path.write_text("SECRET {")
    assert "Run `protect` to mend" in ansible.playbook(UNPROTECT, inventory, variables=EVERY_HOST, fails=True).output
    output = ansible.playbook(PROTECT, inventory, "--diff").output
    assert "written afresh" in " ".join(output.split())
    assert output.count("SECRET") == 1  # the launcher's
    assert status(tmp_path)["provider"] == "gce"
    assert f"{BIN}/" not in (tmp_path / damaged[1]).read_text(), "a virtual environment may be deleted"
    assert len(files(tmp_path / "usr/local/lib")) == 1


def test_a_broken_file_loses_no_set_of_hooks_and_a_script_is_found_beside_the_users_playbook(ansible, vm, tmp_path):
    prefix, site = tmp_path / "root", tmp_path / "site.yml"
    inventory = hosts(vm, one={"hostgrace_prefix": prefix})
    (tmp_path / "save.sh").write_text("#!/usr/bin/env no-such-shell\n")
    site.write_text(f"- import_playbook: {PROTECT}")
    output = ansible.playbook(
        site, inventory, variables={"hostgrace_hooks_set": "app", **one_hook(script="save.sh")}
    ).output
    assert "needs 'no-such-shell', which is missing" in " ".join(output.split())
    with watching(prefix):
        wait_until((prefix / "var/lib/hostgrace/config.good.json").exists, "the last good copy")
    (prefix / "etc/hostgrace/config.json").write_text("{")
    ansible.playbook(PROTECT, inventory)
    assert list(config(prefix)["hooks"]) == ["app"]
    assert len(files(prefix / "etc/hostgrace/scripts")) == 1


def test_a_coordinator_is_in_no_pool_and_keeps_only_its_records_when_removed(ansible, vm, tmp_path):
    metrics, record = tmp_path / "hostgrace.prom", tmp_path / "var/lib/hostgrace/fleet/pool-web.json"
    pool = {"hostgrace_drain_pool": "web", "hostgrace_failover": {"unit": "db"}}
    inventory = {**hosts(vm, one={"hostgrace_prefix": tmp_path, "hostgrace_metrics_file": metrics, **pool}), "web": {}}
    ansible.playbook(PROTECT, inventory)
    assert not config(tmp_path)["host"].keys() & {"drain_pool", "failover"}
    record.parent.mkdir()
    record.touch()
    metrics.touch()
    ansible.playbook(UNPROTECT, inventory, variables=EVERY_HOST)
    assert files(tmp_path) == [record]


def test_the_examples_of_the_manual_work(ansible, vm, tmp_path):
    pages = [CHECKOUT / "docs/variables.md", *(CHECKOUT / f"roles/{name}/README.md" for name in ROLES)]
    examples = [yaml.safe_load(text) for page in pages for text in YAML_BLOCK.findall(page.read_text())]
    plays = [{**item, "become": False} for example in examples if isinstance(example, list) for item in example]
    variables = {key: value for example in examples if isinstance(example, dict) for key, value in example.items()}
    plays.append({"ansible.builtin.import_playbook": PROTECT, "vars": variables})
    ansible.playbook(plays, hosts(vm, one={"hostgrace_prefix": tmp_path}))
    assert len(config(tmp_path)["hooks"]) == 2


def test_the_collection_installs_from_git_and_unprotect_needs_a_target(ansible, vm, tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(CHECKOUT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run("git", *command.split(), cwd=repository)
    env = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "from-git")}
    install = [BIN / "ansible-galaxy", "collection", "install", "--offline", f"git+file://{repository}"]
    run(*install, env=ansible.environment() | env, cwd=tmp_path)

    inventory = hosts(vm, one={"hostgrace_prefix": tmp_path / "root"})
    assert ansible.playbook(PROTECT, inventory, env=env).changed == 1
    for variables, message in (({}, "Say which hosts"), ({"hostgrace_target": "typo"}, "No host matches")):
        assert message in ansible.playbook(UNPROTECT, inventory, variables=variables, env=env, fails=True).output
    assert (tmp_path / "root/usr/local/bin/hostgrace").exists()
