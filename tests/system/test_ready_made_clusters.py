"""The ready-made hooks for Slurm and keepalived, with Debian's own daemons on two hosts."""

from __future__ import annotations

import pytest

from tests.support.protected import Protected, hook
from tests.support.waiting import wait_until

PACKAGES = ["slurmctld", "slurmd", "slurm-client", "keepalived"]

SLURM_CONF = """\
ClusterName=lab
SlurmctldHost=two({two.address})
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
AuthInfo=cred_expire=5
NodeName=one NodeAddr={one.address} CPUs=4 Weight=1
NodeName=two NodeAddr={two.address} CPUs=4 Weight=2
PartitionName=all Nodes=ALL Default=YES
"""
# The hosts share no disk, so a job's comment holds its checkpoint. $1 is what it does once that is saved.
JOB = """\
#!/bin/bash
trap "scontrol update JobId=$SLURM_JOB_ID Comment=saved-on-$SLURMD_NODENAME; $1" USR1
echo "$SLURM_JOB_NAME began from $(squeue -h -j $SLURM_JOB_ID -o %k)" >> /var/log/jobs
while [ -z "$SLURM_RESTART_COUNT" ]; do sleep 0.1; done
"""
KEEPALIVED_CONF = """\
track_file hostgrace {{
  file /etc/keepalived/hostgrace
  init_file 0
}}
vrrp_instance lab {{
  interface host0
  virtual_router_id 7
  priority {priority}
  advert_int 1
  virtual_ipaddress {{
    {address}/24
  }}
  track_file {{
    hostgrace weight 0
  }}
}}
"""


@pytest.fixture
def hosts(lab):
    return lab.boot("one", "two", packages=PACKAGES)


def stop_by_the_cloud(vm):
    vm.cloud.announce("terminate")
    event = wait_until(lambda: (found := status(vm)["event"]) and found["hooks_done"] and found, "the hooks")
    assert [run["status"] for run in event["runs"]] == ["ok"], event["runs"]
    return event["runs"][0]["output"]


def status(vm):
    return vm.host.json("hostgrace status --json || true")


def come_back(vm):
    vm.cloud.clear()
    if not vm.host.is_on:
        vm.boot()
    wait_until(lambda: not status(vm)["event"], "the undos")


def logged_at(host, words):
    return max(float(line.split()[0]) for line in host.journal("-o", "short-unix").splitlines() if words in line)


def test_slurm_jobs_move_on_and_only_our_own_drain_is_lifted(lab, ansible, hosts):
    one, two = hosts
    for host in hosts:
        host.write("/etc/slurm/slurm.conf", SLURM_CONF.format(one=one, two=two))
        host.write("/root/job", JOB, 0o755)
    # Containers share one uptime, so slurmd has to be told to report that it has rebooted.
    one.write("/etc/default/slurmd", "SLURMD_OPTIONS=-b\n")
    two.run("systemctl restart slurmctld slurmd")
    one.run("systemctl restart slurmd")
    vm = Protected(lab, ansible, one)
    vm.protect(hooks=[{"name": "slurm", "slurm": {"signal": "SIGUSR1", "signal_to": "batch", "wait": 4}}])

    def node_becomes(state):
        """A state has a * until the controller has heard from the node."""
        wait_until(lambda: two.run("sinfo --noheader --nodes one --format '%T %E'") == state, state)

    def jobs():
        return sorted(two.run("squeue --noheader --states all --format '%j %T %N'").splitlines())

    node_becomes("idle none")
    for name, then in {"goes-on": "true", "exits": "exit 1", "finishes": "exit 0"}.items():
        two.run(f"sbatch --job-name {name} /root/job '{then}'")
    two.run("sbatch --job-name pinned --no-requeue /root/job 'exit 1'")
    wait_until(lambda: len(one.lines("/var/log/jobs")) == 4, "the jobs to begin")

    assert "does not allow a requeue" in stop_by_the_cloud(vm)
    node_becomes("drained hostgrace: terminate")
    one.power_off()
    ends = ["exits COMPLETED two", "finishes COMPLETED one", "goes-on COMPLETED two", "pinned FAILED one"]
    wait_until(lambda: jobs() == ends, "the jobs to end on the other node")
    assert sorted(two.lines("/var/log/jobs")) == ["exits began from saved-on-one", "goes-on began from saved-on-one"]

    come_back(vm)
    node_becomes("idle none")
    # Any sooner, and the controller may take the boot for a new one.
    assert logged_at(two, "node one state set to IDLE") - logged_at(one, "Started slurmd.service") >= 2

    # By default the signal goes to what srun started, and spares a batch script that has no trap for it.
    vm.protect(hooks=[{"name": "slurm", "slurm": {"signal": "USR1", "wait": 4}}])
    two.run("sbatch --job-name stepped --wrap 'srun /root/job true'")
    two.run("sbatch --job-name plain --wrap '/root/job true'")
    wait_until(lambda: len(one.lines("/var/log/jobs")) == 6, "more jobs to begin")
    two.run("scontrol update NodeName=one State=DRAIN Reason='bad memory'")
    stop_by_the_cloud(vm)
    one.power_off()
    come_back(vm)
    node_becomes("drained bad memory")
    wait_until(lambda: len(two.lines("/var/log/jobs")) == 4, "those jobs to move")
    assert sorted(two.lines("/var/log/jobs")[2:]) == ["plain began from (null)", "stepped began from saved-on-one"]

    two.run("scontrol update NodeName=one State=RESUME")
    node_becomes("idle none")
    stop_by_the_cloud(vm)
    two.run("scontrol update NodeName=one State=DRAIN Reason='drained meanwhile'")
    come_back(vm)
    node_becomes("drained drained meanwhile")


def test_a_keepalived_address_has_moved_before_the_power_off(lab, ansible, hosts):
    one, two = hosts
    address = lab.new_address()
    for host, priority in ((one, 200), (two, 100)):
        host.write("/etc/keepalived/keepalived.conf", KEEPALIVED_CONF.format(address=address, priority=priority))
        host.run("systemctl restart keepalived")
    vm = Protected(lab, ansible, one)

    def holders():
        return [host.name for host in hosts if host.is_on and f" {address}/" in host.run("ip -brief address")]

    tracked = {"address": f"{address}/24", "port": 22, "track_file": "/etc/keepalived/hostgrace"}
    vm.protect(hooks=[{"name": "vip", "keepalived": tracked}])
    wait_until(lambda: holders() == ["one"], "the first host to take the address")
    stop_by_the_cloud(vm)
    assert holders() == ["two"]
    assert one.is_active("keepalived")
    come_back(vm)
    wait_until(lambda: holders() == ["one"], "the address to return")

    # With no notice and no track file. The later hook asks who answers on the address, while this host is still up.
    ask = f"ssh-keyscan -T 5 {address} > /var/log/answer; ip -brief address > /var/log/addresses"
    hooks = [{"name": "vip", "keepalived": {"address": address, "port": 22}}, hook("ask", ask)]
    vm.protect(hooks=hooks, shutdown_when="always")
    one.power_off()
    assert one.lines("/var/log/answer")
    assert address not in one.path("/var/log/addresses").read_text()
    assert holders() == ["two"]
    come_back(vm)
    wait_until(lambda: holders() == ["one"], "the address to return after the boot")
    assert {run["status"] for run in vm.history()[-1]["runs"]} == {"ok"}
