# SPDX-License-Identifier: Apache-2.0
"""Restores across a cutover and a demotion. tests/e2e/store/test_standby.py has the archiver's own cases."""

import json
from datetime import datetime, timezone

import pytest

from harness.backups import TEST_BACKUP, Backups, ctl, wait_restore
from harness.load import TABLE, create_ledger
from harness.source import ALL_RIGHTS, RDS_RIGHTS, ROOT_PASSWORD, Source
from harness.standby import cut_over, wait_caught_up, wait_source

pytestmark = pytest.mark.long


def keys(server):
    return {key for key, in server.sql(f"SELECT id FROM {TABLE}")}


def write(server, key, tag=None):
    """Returns a time after the write and before any other, and the keys at that time."""
    with server.connect() as connection:
        if tag:
            connection.rows("SET gtid_next = %s", f"AUTOMATIC:{tag}")
        connection.rows(f"INSERT INTO {TABLE} VALUES (%s)", key)
    return datetime.now(timezone.utc).isoformat(), keys(server)


def assert_restores(backups, name, point, **fields):
    time, expected = point
    copy = backups.restore(name, time=time, **fields)
    wait_restore(copy)
    copy.wait_healthy()
    assert keys(copy) == expected
    assert not copy.primary.admin().rows("SHOW REPLICA STATUS")
    write(copy, "in-the-copy")
    copy.namespace.delete("MySQLCluster", name)


def test_any_time_restores_on_either_side_of_a_cutover_and_a_demotion(namespace, daemon):
    source = Source(namespace).wait_ready()
    create_ledger(source)
    write(source, "in-the-seed", tag="seeded")
    cluster = namespace.cluster(replicas=1, source=source.spec(RDS_RIGHTS), backup=TEST_BACKUP)
    wait_caught_up(cluster, source)
    backups = Backups(cluster).wait_current()
    backups.wait_drilled()
    first, = backups.stored()

    while_following = write(source, "on-the-source", tag="web")
    with source.connect() as root:  # the standby logs an empty transaction in place of the last statement
        for statement in ("SET sql_log_bin = 0", "CREATE USER ghost", "SET sql_log_bin = 1", "DROP USER ghost"):
            root.rows(statement)
        dropped_by = datetime.now(timezone.utc)
    backups.wait_archived()  # the source is idle, so only the agent's word gets the archive past that
    skipped = json.loads(ctl(namespace, "transactions", cluster.name, "-o", "json").stdout)[-1]
    assert datetime.fromisoformat(while_following[0]) < datetime.fromisoformat(skipped["time"]) <= dropped_by
    write(source, "last-on-the-source")

    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    backups.wait(backups.start("while-open"))
    while_open = write(cluster, "on-the-cluster")
    write(cluster, "last-on-the-cluster")

    # The way back.
    cluster.sql("CREATE USER back IDENTIFIED BY %s", ROOT_PASSWORD)
    cluster.primary.admin().rows("GRANT REPLICATION SLAVE ON *.* TO back")
    source.primary.follow(cluster.primary.ip, "back", ROOT_PASSWORD)
    assert cluster.wait_operation(cluster.operation("Demote"))["phase"] == "Succeeded"
    source.primary.wait_executed(cluster.primary.gtids())
    source.sql("STOP REPLICA")
    source.set_read_only(False)
    wait_source(cluster, "Following")
    after_demotion = write(source, "on-the-source-again", tag="web")
    write(source, "last-of-all")

    backups.wait(backups.start("demoted"))
    backups.wait_drilled()
    backups.wait_archived()
    assert len(backups.report()["windows"]) == 1
    cluster.wait_condition("BackedUp")

    assert_restores(backups, "following", while_following)
    assert_restores(backups, "open", while_open, backup=first)
    assert_restores(backups, "again", after_demotion, backup="while-open")


def source_without_gtids(namespace, rights):
    """Returns a source that has turned GTIDs on after its last write, and spec.source."""
    source = Source(namespace, options=["--gtid-mode=OFF"])
    spec = source.spec(rights)
    create_ledger(source)
    write(source, "anonymous")
    for mode in ("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"):
        source.sql(f"SET GLOBAL gtid_mode = {mode}")
    return source, spec


def test_data_without_any_gtid_reaches_every_member_of_a_standby_and_of_its_copy(namespace, daemon):
    source, spec = source_without_gtids(namespace, RDS_RIGHTS)
    cluster = namespace.cluster(replicas=2, source=spec, backup=TEST_BACKUP)
    wait_caught_up(cluster, source)
    assert source.gtids() == "" and [keys(member) for member in cluster.members] == [{"anonymous"}] * 2
    backups = Backups(cluster).wait_current()
    backups.wait_drilled()

    copy = backups.restore("copy", replicas=2)
    wait_restore(copy)
    assert [keys(member) for member in copy.wait_healthy().members] == [{"anonymous"}] * 2
    namespace.delete("MySQLCluster", "copy")

    while_following = write(source, "on-the-source")
    write(source, "last-on-the-source")
    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    backups.wait_archived()
    assert_restores(backups, "following", while_following)


def test_a_clone_without_any_gtid_is_cut_over_scaled_and_restored_as_a_standby(namespace, daemon):
    source, spec = source_without_gtids(namespace, ALL_RIGHTS)
    cluster = namespace.cluster(replicas=1, source=spec, backup=TEST_BACKUP)
    wait_caught_up(cluster, source)
    assert cluster.status["seed"]["method"] == "Clone"
    Backups(cluster).wait_current()

    second = namespace.cluster("second", replicas=2, restore={"cluster": cluster.name}, source=spec)
    wait_restore(second)
    wait_caught_up(second, source)
    assert [(keys(member), member.gtids()) for member in second.members] == [({"anonymous"}, "")] * 2
    namespace.delete("MySQLCluster", "second")

    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    assert [keys(member) for member in cluster.patch(replicas=2).wait_healthy().members] == [{"anonymous"}] * 2
