"""The installed units on a real systemd: what stays up at power-off, and what never runs a hook."""

from __future__ import annotations

import shutil

import pytest

from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.lab import inventory
from tests.support.waiting import wait_until
from tests.support.web import PROGRAM, listens, start_web

PROTECT, UNPROTECT = "hostgrace.cloud.protect", "hostgrace.cloud.unprotect"
WATCHER, SHUTDOWN = "hostgrace-watcher", "hostgrace-shutdown"
LOG = "/var/log/hooks"
WORKLOADS = {"enabled": 8080, "transient": 8081, "scope": 8082, "start-up": 8083}
ENDLESS_START_UP = f"""\
[Service]
Type=oneshot
ExecStart=/usr/bin/python3 {PROGRAM} {WORKLOADS["start-up"]}
[Install]
WantedBy=multi-user.target
"""
PROBE = f"""\
exec >> {LOG}
sleep 1  # whatever systemd is free to stop is gone by then
for url; do curl -fsS -m 5 -o /dev/null "$url" && echo "$url"; done
mountpoint -q /data && echo mounted
systemctl stop web && echo stopped
"""


@pytest.fixture
def vm(lab):
    with SIMULATORS["gce"](host=lab.address) as simulator:
        yield simulator


def fleet(vm, hosts, **variables):
    return inventory({"web": hosts}, {"hostgrace_provider": "gce", "hostgrace_endpoint": vm.endpoint, **variables})


def main_pid(host, unit):
    return host.run(f"systemctl show --value -p MainPID {unit}")


def test_every_kind_of_workload_is_up_while_hooks_run(lab, vm, ansible, tmp_path):
    host, peer = lab.boot("one", "peer")
    start_web(host, peer)
    host.write("/etc/systemd/system/start-up.service", ENDLESS_START_UP)
    host.write("/etc/fstab", "tmpfs /data tmpfs nofail 0 0\n")
    host.write("/etc/hosts", f"{peer.address} peer.example\n")
    host.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: dns\n")  # only through systemd-resolved
    host.run("systemctl enable start-up && systemctl start --no-block start-up")
    urls = [*(f"http://127.0.0.1:{port}/" for port in WORKLOADS.values()), "http://peer.example:8080/"]
    (tmp_path / "probe.sh").write_text(PROBE)
    hooks = [{"name": "probe", "script": [tmp_path / "probe.sh", *urls]}]
    ansible.playbook(PROTECT, fleet(vm, [host], hostgrace_hooks=hooks, hostgrace_shutdown_when="always"))

    for way in ("signal", "logind"):
        if not host.is_on:
            host.boot()
            wait_until(lambda: host.is_active(SHUTDOWN), "the shutdown unit, despite the endless start job")
        host.run(
            f"systemctl daemon-reload && systemctl start data.mount; systemd-run python3 {PROGRAM} 8081;"
            f" systemd-run --scope --unit=docker-abc python3 {PROGRAM} 8082 >/dev/null 2>&1 </dev/null &"
        )
        wait_until(lambda: all(listens(host, port) for port in WORKLOADS.values()), "the workloads")
        assert host.run("systemctl is-active start-up; true") == "activating"
        host.write(LOG, "")
        assert host.power_off(way) < 30
        assert host.lines(LOG) == [*urls, "mounted", "stopped"], way
    assert "ordering cycle" not in host.journal().lower()
    assert SHUTDOWN not in host.journal("--priority=warning", "_PID=1")


def test_restarts_upgrades_and_removal_run_no_hook(lab, vm, ansible, collection, tmp_path):
    (host,) = lab.boot("one")
    (tmp_path / "hook.sh").write_text("id -un >> /tmp/hooks")
    hooks = [{"name": "mark", "script": tmp_path / "hook.sh", "user": "nobody", "phase": ["notice", "shutdown"]}]
    hosts = fleet(vm, [host], hostgrace_hooks=hooks, hostgrace_shutdown_when="always")
    list_files = "find /etc /usr/local /run/hostgrace /var/lib/hostgrace 2>/dev/null | sort"
    before = host.run(list_files)

    assert ansible.playbook(PROTECT, hosts, "--check").changed == 1
    assert host.run(list_files) == before
    ansible.playbook(PROTECT, hosts)
    assert host.run(f"systemd-analyze verify --man=no {WATCHER}.service {SHUTDOWN}.service 2>&1") == ""
    host.run(f"systemctl restart {WATCHER} {SHUTDOWN}")
    first = main_pid(host, WATCHER)
    assert ansible.playbook(PROTECT, hosts).changed == 0

    ansible.playbook(PROTECT, hosts, variables={"hostgrace_shutdown_window": 30, "hostgrace_grace_period": 77})
    wait_until(lambda: "reload" in host.journal("-u", WATCHER).lower(), "the reload")
    assert main_pid(host, WATCHER) == first
    assert host.run(f"systemctl show --value -p TimeoutStopUSec {SHUTDOWN}") == "25s"

    newer = shutil.copytree(collection, tmp_path / "newer")
    (newer / "ansible_collections/hostgrace/cloud/plugins/module_utils/_core/added.py").touch()
    host.write("/usr/local/bin/systemctl", '#!/bin/sh\n[ "$1" != restart ] && exec /bin/systemctl "$@"\n', 0o755)
    cut_short = ansible.playbook(PROTECT, hosts, env={"ANSIBLE_COLLECTIONS_PATH": str(newer)}, fails=True)
    assert "restart hostgrace-watcher.service` failed" in cut_short.output
    host.path("/usr/local/bin/systemctl").unlink()
    ansible.playbook(PROTECT, hosts, env={"ANSIBLE_COLLECTIONS_PATH": str(newer)})
    assert main_pid(host, WATCHER) != first
    assert [host.json("hostgrace status --json")["watcher"]["archive"].rpartition("/")[2]] == [
        path.name for path in host.path("/usr/local/lib/hostgrace").iterdir()
    ]
    assert host.run("cat /tmp/hooks; true") == ""

    host.run("hostgrace drain && hostgrace restore")
    assert ansible.playbook(UNPROTECT, hosts, "--check", variables={"hostgrace_target": "web"}).changed == 1
    assert host.is_active(WATCHER)
    assert [ansible.playbook(UNPROTECT, hosts, variables={"hostgrace_target": "web"}).changed for _ in "12"] == [1, 0]
    assert host.run("cat /tmp/hooks") == "nobody"  # once, for the drain
    assert host.run("pgrep -af '[h]ostgrace-'; systemctl list-units --all --no-legend '[h]ostgrace*'") == ""
    assert host.run(list_files) == before


def test_the_guard_keeps_the_active_unit_and_stops_it_from_coming_back_by_a_reboot(lab, vm, ansible):
    active, standby = lab.boot("active", "standby")
    start_web(active, standby)
    standby.write("/srv/standby", "")
    hosts = fleet(vm, [active, standby], hostgrace_failover={"unit": "web", "standby_file": "/srv/standby"})
    ansible.playbook(PROTECT, hosts)
    assert [host.json("hostgrace status --json")["active"] for host in (active, standby)] == [True, False]
    active.run("systemctl restart web && systemctl is-active web")

    for host in (active, standby):
        host.reboot()
        host.attempt("systemctl is-system-running --wait")
    ansible.playbook(PROTECT, hosts)
    assert [host.run("systemctl start web; systemctl is-active web; true") for host in (active, standby)] == [
        "inactive",
        "active",
    ]


def test_hosts_that_cannot_be_protected_are_told_why_and_left_alone(lab, vm, ansible):
    reasons = {
        "nosystemd": "systemd is not running on this host",
        "masked": "hostgrace-watcher.service is masked",
        "unknown": "cannot tell which cloud this machine is in",
        "old": "needs systemd 244 or later, and this host has 239",
        "readonly": "cannot write to /usr/local/lib; its file system is read-only",
    }
    no_systemd, masked, unknown, old, read_only = hosts = lab.boot(*reasons)
    no_systemd.run("rmdir /run/systemd/system")
    masked.run(f"systemctl mask {WATCHER}")
    unknown.run("! test -d /sys/class/dmi/id/ || mount -t tmpfs tmpfs /sys/class/dmi/id/")
    old.write("/usr/local/bin/systemctl", "#!/bin/sh\necho 'systemd 239 (239-82.el8)'\n", 0o755)
    read_only.run("mount -t tmpfs -o ro tmpfs /usr/local/lib")
    provider = {"hostgrace_provider": "{{ 'auto' if inventory_hostname == 'unknown' else 'gce' }}"}
    output = ansible.playbook(PROTECT, fleet(vm, hosts, **provider), fails=True).output
    for host in hosts:
        assert any(f"[{host.name}]" in line and reasons[host.name] in line for line in output.splitlines())
        assert not host.path("/etc/hostgrace").exists()
