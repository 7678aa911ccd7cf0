"""`audit` over SSH, on hosts with a real systemd."""

from __future__ import annotations

import json

from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.lab import inventory


def test_audit_sees_units_that_were_switched_off_and_a_damaged_record(lab, ansible, tmp_path):
    web, keeper = lab.boot("web", "keeper")

    def audit():
        ansible.playbook("hostgrace.cloud.audit", hosts, "--limit", "pool")
        (record,) = json.loads((tmp_path / "hostgrace-audit.json").read_text())["hosts"]
        return [f"{finding['code']}: {finding['detail']}" for finding in record["findings"]]

    with SIMULATORS["gce"](host=lab.address) as vm:
        variables = {
            "hostgrace_provider": "gce",
            "hostgrace_endpoint": vm.endpoint,
            "hostgrace_drain_pool": "pool",
            "hostgrace_drain_coordinator": "keeper",
            "hostgrace_audit_folder": str(tmp_path),
        }
        hosts = inventory({"pool": [web], "others": [keeper]}, variables)
        ansible.playbook("hostgrace.cloud.protect", hosts, "--limit", "pool")
        assert audit() == []
        assert not keeper.path("/var/lib/hostgrace").exists()

        web.run("systemctl disable hostgrace-watcher && systemctl stop hostgrace-shutdown")
        keeper.write("/var/lib/hostgrace/fleet/pool-pool.json", "{")
        watcher, shutdown, coordinator = audit()

    assert watcher.startswith("unit_off: hostgrace-watcher.service is disabled")
    assert shutdown.startswith("unit_off: hostgrace-shutdown.service is inactive")
    assert coordinator.startswith("no_coordinator: keeper: /var/lib/hostgrace/fleet/pool-pool.json is damaged")
