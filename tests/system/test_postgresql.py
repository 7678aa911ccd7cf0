"""examples/postgresql, as it stands, on Debian's PostgreSQL."""

from __future__ import annotations

import shutil

import yaml

from tests.support.ansible import CHECKOUT
from tests.support.fleet import Pool, outcomes
from tests.support.waiting import wait_until

EXAMPLE = CHECKOUT / "examples/postgresql"
CONF = "/etc/postgresql/15/main"
DATA = "/var/lib/postgresql/15/main"
UNIT = "postgresql@15-main"
WRITER = """\
n=0
while n=$((n + 1)); do
    psql -qX "host=db1,db2 user=app dbname=postgres target_session_attrs=read-write connect_timeout=2" \\
        -c "INSERT INTO rows VALUES ($n)" 2>/dev/null && echo $n >> /var/log/committed
    sleep 0.05
done
"""


def query(host, sql):
    return host.run("cd / && runuser -u postgres -- psql -XAtq -v ON_ERROR_STOP=1 -v password=secret", stdin=sql)


def replicate(primary, standby, client):
    for host in (primary, standby, client):
        host.write("/etc/hosts", f"127.0.0.1 localhost\n{primary.address} db1\n{standby.address} db2\n")
    for host in (primary, standby):
        rules = ["local all postgres peer", "host all app samenet trust", "host all,replication replicator samenet md5"]
        host.write(f"{CONF}/pg_hba.conf", "\n".join(rules) + "\n")
        host.write(f"{CONF}/conf.d/test.conf", "listen_addresses = '*'\nssl = off\n")
        host.run("install -m 600 -o postgres /dev/stdin ~postgres/.pgpass", stdin="*:*:*:replicator:secret\n")
        host.run(f"systemctl enable postgresql && systemctl restart {UNIT}")
    query(primary, (EXAMPLE / "replicator.sql").read_text())
    query(primary, "CREATE ROLE app LOGIN; CREATE TABLE rows (n int PRIMARY KEY); GRANT ALL ON rows TO app")
    primary.run(f"systemctl restart {UNIT}")
    backup = f"runuser -u postgres -- pg_basebackup -h db1 -U replicator -D {DATA} -R -c fast"
    standby.run(f"cd / && systemctl stop {UNIT} && rm -r {DATA} && {backup} && systemctl start {UNIT}")


def test_a_notice_on_the_primary_loses_no_row_and_it_comes_back_as_a_standby(lab, ansible, tmp_path):
    db1, db2, client = lab.boot("db1", "db2", "admin", packages=["postgresql"])
    replicate(db1, db2, client)
    pool = Pool(lab, ansible, [db1, db2], [client])
    inventory = shutil.copytree(EXAMPLE, tmp_path / "example") / "inventory.yml"
    hosts = pool.inventory
    hosts["all"]["children"]["db"] = hosts["all"]["children"].pop("pool")
    inventory.write_text(yaml.safe_dump(hosts))

    def play(name, *arguments):
        return ansible.playbook(f"hostgrace.cloud.{name}", inventory, "-e", "hostgrace_target=db", *arguments)

    def wait_for_writes():
        count = len(client.lines("/var/log/committed"))
        wait_until(lambda: len(client.lines("/var/log/committed")) > count + 5, "more commits")

    play("protect")
    client.write("/opt/writer", WRITER)
    client.run("systemd-run --unit writer sh /opt/writer")
    wait_for_writes()

    pool.announce(db1)
    assert outcomes(play("reconcile")) == {"db1": "demoted, drained", "db2": "promoted"}
    wait_for_writes()

    db1.power_off()
    pool.boot(db1)
    db1.run(f"systemctl start {UNIT}")
    assert not db1.is_active(UNIT)

    assert outcomes(play("reconcile", "--limit", "db1"))["db1"] == "restored"
    wait_for_writes()
    client.run("systemctl stop writer")
    committed = set(client.lines("/var/log/committed"))
    assert committed <= set(query(db2, "SELECT n FROM rows").split())
    assert query(db1, "SELECT pg_is_in_recovery()") == "t"
    wait_until(lambda: committed <= set(query(db1, "SELECT n FROM rows").split()), "the standby to catch up")
