"""While hooks run in a real power-off, the workloads, the network and the resolver are still there."""

from __future__ import annotations

import pytest

from tests.support.protected import UNITS, Protected, hook, mark
from tests.support.waiting import wait_until
from tests.support.web import PROGRAM, listens, start_web

PORTS = {"enabled": 8080, "transient": 8081, "container": 8082, "start-up-job": 8083}
SERVE = f"/usr/bin/python3 {PROGRAM}"
GET = "curl --silent --fail --max-time 3"
REACHED = {
    **{name: f"{GET} localhost:{port}" for name, port in PORTS.items()},
    "resolver": "resolvectl flush-caches && getent hosts peer.lab.test",
    "peer": f"{GET} peer.lab.test:8080",
}


@pytest.fixture(scope="module")
def vm(module_lab, ansible):
    host, peer = module_lab.boot("vm", "peer")
    start_web(host, peer)
    peer.run(f"echo {peer.address} peer.lab.test >> /etc/hosts")
    peer.write("/etc/systemd/resolved.conf.d/serve.conf", f"[Resolve]\nDNSStubListenerExtra={peer.address}\n")
    peer.run("systemctl restart systemd-resolved")
    host.write("/etc/systemd/network/10-lab.network.d/dns.conf", f"[Network]\nDNS={peer.address}\n")
    # As on Compute Engine, the start-up script is a oneshot, so multi-user.target is never reached while it runs.
    host.add_service("google-startup-scripts", "Type=oneshot", f"ExecStart={SERVE} {PORTS['start-up-job']}")
    host.reboot()

    protected = Protected(module_lab, ansible, host)
    probes = "; ".join(f"{probe} && {mark(name)}" for name, probe in REACHED.items())
    stop = f"systemctl stop web transient && ! {REACHED['enabled']} && ! {REACHED['transient']} && {mark('stopped')}"
    hooks = [
        hook("probe", f"sleep 1; {probes}", order=1),  # long enough for systemd to stop whatever it may
        hook("stop", stop, order=2, timeout=10),
    ]
    protected.protect(hooks=hooks, shutdown_when="always")
    return protected


def start_other_workloads(host):
    host.run(f"systemd-run --unit transient {SERVE} {PORTS['transient']}")
    host.run(f"setsid --fork systemd-run --scope --unit docker-0a1b2c {SERVE} {PORTS['container']} >/dev/null 2>&1")
    wait_until(lambda: all(listens(host, port) for port in PORTS.values()), "the workloads")


@pytest.mark.parametrize("way", ["signal", "systemctl poweroff", "reboot", "systemctl start poweroff.target"])
def test_hooks_reach_every_workload_and_can_stop_them(vm, module_lab, way):
    if not vm.host.is_on:
        vm.boot()
    vm.forget_marks()
    if way == "signal":  # neither may wait for the start-up job
        vm.protect(shutdown_window=50)
        vm.host.run(f"timeout 30 systemctl restart {UNITS}")
    start_other_workloads(vm.host)

    if way == "signal":
        vm.host.power_off()
    else:
        vm.host.attempt(way)
        vm.host.wait_off()

    assert vm.names() == ["probe", *REACHED, "stop", "stopped"]
    assert "ordering cycle" not in vm.host.journal()


def test_a_stop_that_is_slow_to_start_is_not_overtaken(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    vm.host.add_service("app", "ExecStart=/bin/sleep infinity")
    vm.host.run("systemctl start app && systemd-run --unit transient sleep infinity")
    stall = (
        'until read name < /proc/$!/comm && [ "$name" = systemctl ]; do :; done; kill -STOP $!; sleep 1; kill -CONT $!'
    )
    stop = f"systemctl stop app transient & {stall}; wait $! && {mark('stopped')}"
    vm.protect(hooks=[hook("stop", stop, timeout=20)], shutdown_when="always")
    vm.host.power_off()
    assert vm.names() == ["stop", "stopped"]


def test_a_hook_can_stop_a_service_however_it_asks(lab, ansible):
    vm = Protected(lab, ansible, *lab.boot("vm"))
    ways = {
        "full-path": {"run": "/bin/systemctl stop full-path"},
        "arguments": {"run": ["systemctl", "stop", "arguments"]},
        "through-sudo": {"run": "sudo systemctl stop through-sudo"},
        "service": {"run": "service service stop"},
        "ready-made": {"stop_units": ["ready-made"]},
    }
    for name in ways:
        vm.host.add_service(name, "ExecStart=/bin/sleep infinity", f"ExecStopPost=/bin/sh -c 'echo {name} >> /stopped'")
    vm.host.run(f"systemctl start {' '.join(ways)}")
    hooks = [{"name": name, "timeout": 8, **way} for name, way in ways.items()]
    vm.protect(hooks=[*hooks, hook("after", "cp /stopped /stopped-by-hooks", order=99)], shutdown_when="always")

    vm.host.power_off()

    assert sorted(vm.host.lines("/stopped-by-hooks")) == sorted(ways)
