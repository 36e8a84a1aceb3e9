# SPDX-License-Identifier: Apache-2.0
"""Standbys that need a source, or a start, of their own."""

import signal
import uuid
from pathlib import Path
from subprocess import check_output

import pytest

from harness import lab, wait_for
from harness.backups import TEST_BACKUP, Backups, wait_restore
from harness.load import TABLE, Writers, create_ledger
from harness.source import RDS_RIGHTS, ROOT_PASSWORD, Source
from harness.standby import cut_over, wait_caught_up, wait_cutover_waits, wait_source

pytestmark = pytest.mark.long


def join_group(server, name, first):
    for variable, value in {"group_name": name, "local_address": f"{server.ip}:33061", "ip_allowlist": "0.0.0.0/0",
                            "group_seeds": f"{first.ip}:33061", "advertise_recovery_endpoints": f"{server.ip}:3306",
                            "recovery_use_ssl": "ON", "bootstrap_group": int(server is first)}.items():
        server.sql(f"SET GLOBAL group_replication_{variable} = %s", value)
    server.sql("START GROUP_REPLICATION USER = 'root', PASSWORD = %s", ROOT_PASSWORD, timeout=120)
    wait_for(lambda: server.value("SELECT member_state FROM performance_schema.replication_group_members "
                                  "WHERE member_id = @@server_uuid") == "ONLINE", f"{server.name} to join")


def test_a_cutover_refuses_a_secondary_of_a_replication_group(namespace, daemon):
    source = Source(namespace, options=["--plugin-load-add=group_replication.so"]).wait_ready()
    create_ledger(source)
    cluster = namespace.cluster(replicas=1, source=source.spec(RDS_RIGHTS))
    first, second, group = source.primary, source.add_replica(), str(uuid.uuid4())
    wait_caught_up(cluster, source)

    second.sql("STOP REPLICA")
    second.sql("RESET REPLICA ALL")
    for server in (first, second):
        join_group(server, group, first)
    source.lead_to(second)
    wait_for(lambda: second.sql("SHOW REPLICAS"), "the standby to follow the secondary")
    assert second.value("SELECT @@super_read_only") and not second.sql("SHOW REPLICA STATUS")
    wait_cutover_waits(cluster, "replication group")

    first.sql(f"INSERT INTO {TABLE} VALUES ('the-last')")
    source.lead_to(first)
    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    assert cluster.sql(f"SELECT id FROM {TABLE}") == [("the-last",)]


def test_a_restore_is_the_seed_and_the_certificate_gets_the_dns_domain(namespace, daemon):
    first = namespace.cluster("first", replicas=1, backup=TEST_BACKUP).wait_healthy()
    namespace.create({"apiVersion": "database.example.com/v1", "kind": "MySQLUser", "metadata": {"name": "mover"},
                      "spec": {"cluster": "first", "binlogReader": True}})
    Backups(first).wait_current()

    source = {"host": first.rw.ip, "credentialsSecret": "mover-connection", "caSecret": "mover-connection"}
    with Writers(first) as writers:
        second = namespace.cluster("second", replicas=1, restore={"cluster": "first"}, source=source)
        wait_restore(second)
        wait_caught_up(second, first.primary)
    wait_caught_up(second, first.primary)
    writers.assert_kept(second)
    assert "seed" not in second.status and second.primary.gtids() == first.primary.gtids()

    # What a kubelet with --cluster-domain=corp.example would have written for this pod.
    mounted = Path(f"/proc/{second.primary.agent_pid}/root/etc/resolv.conf")
    sandboxes = (lab.RUN / "nodes" / second.primary.node).glob("containerd/*/sandboxes/*/resolv.conf")
    resolver, = (path for path in sandboxes if path.samefile(mounted))
    resolver.write_text(resolver.read_text().replace("search ", f"search {namespace.name}.svc.corp.example "))
    second.primary.signal_agent(signal.SIGKILL)
    wait_for(lambda: f"DNS:second.{namespace.name}.svc.corp.example".encode() in check_output(
        ["openssl", "x509", "-noout", "-text"], input=second.secret("internal")["tls.crt"]), interval=1)
    wait_caught_up(second, first.primary)
    assert second.status["phase"] == "Standby"


def test_a_standby_that_has_lost_its_own_source_is_no_source_to_cut_over_from(namespace, daemon):
    def source(cluster):
        return {"host": cluster.rw.ip, "credentialsSecret": "mover-connection", "tls": "Unverified"}

    first = namespace.cluster("first", replicas=1).wait_healthy()
    namespace.create({"apiVersion": "database.example.com/v1", "kind": "MySQLUser", "metadata": {"name": "mover"},
                      "spec": {"cluster": "first", "binlogReader": True, "grants": [{"database": "*", "privileges": [
                          "SELECT", "SHOW VIEW", "TRIGGER", "EVENT", "LOCK TABLES", "PROCESS"]}]}})
    create_ledger(first)
    second = namespace.cluster("second", replicas=1, source=source(first))
    wait_caught_up(second, first.primary)
    third = namespace.cluster("third", replicas=1, source=source(second))
    wait_caught_up(third, first.primary)

    with lab.no_link(second.primary.ip, second.primary.node, port=3306):
        wait_source(second, "Unreachable")
        wait_for(lambda: second.primary.value(
            "SELECT service_state FROM performance_schema.replication_connection_status") == "OFF")
        wait_cutover_waits(third, "replica of another server")

    # A standby of the asking cluster itself is one, as in a swap.
    first.patch(source=source(second))
    for old, new in ((first, second), (second, first)):
        old.sql(f"INSERT INTO {TABLE} VALUES (%s)", old.name)
        assert old.wait_operation(old.operation("Demote"))["phase"] == "Succeeded"
        wait_source(old, "Following")
        assert cut_over(new)["phase"] == "Succeeded"
    wait_caught_up(third, first.primary)
    assert third.sql(f"SELECT id FROM {TABLE} ORDER BY id") == [("first",), ("second",)]
