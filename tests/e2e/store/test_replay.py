# SPDX-License-Identifier: Apache-2.0
"""An archive can be replayed whatever has happened to the servers that wrote it. mysqld runs on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_for
from harness.backup_program import SETTINGS, Archiver, Pod
from harness.loopback_cluster import LoopbackCluster

VIA_ARCHIVER = {"archiver": {}}
ACCOUNTS = 4


def create_tables(server):
    server.sql("CREATE DATABASE bank")
    server.sql("CREATE TABLE bank.accounts (id INT PRIMARY KEY, balance BIGINT)")
    server.sql("CREATE TABLE bank.entries (id INT AUTO_INCREMENT PRIMARY KEY)")
    for account in range(ACCOUNTS):
        server.sql("INSERT INTO bank.accounts VALUES (%s, 0)", account)


def run_workload(server, count):
    """Some of the transactions may be replayed in parallel, and some only in their order."""
    def client(account):
        with server.connect() as connection:
            for _ in range(count):
                connection.rows("INSERT INTO bank.entries () VALUES ()")
                connection.rows("UPDATE bank.accounts SET balance = (balance * 3 + LAST_INSERT_ID()) MOD 1000003 "
                                "WHERE id = %s", account)

    with ThreadPoolExecutor() as pool:
        list(pool.map(client, range(ACCOUNTS)))


def contents(server):
    return server.gtids(), server.sql("CHECKSUM TABLE bank.accounts, bank.entries")


def take_first_backup(cluster, archiver):
    archiver.wait_current()
    Pod(cluster, VIA_ARCHIVER, archiver=archiver.address, backup="first").run("snapshot")


def check_restore(cluster, directory):
    """Restores with parallel workers, and with what the program chooses for this machine."""
    for settings in (SETTINGS | {"replica_parallel_workers": "4"}, SETTINGS):
        pod = Pod(cluster, directory, settings=json.dumps(settings))
        pod.run("restore")
        assert "one at a time" not in pod.log
        with pod.restored() as server:
            assert contents(server) == contents(cluster.primary)
            assert server.sql("SHOW STATUS LIKE 'Innodb_redo_log_enabled'")[0][1] == "ON"


@pytest.mark.parametrize("version", ["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                     pytest.param("9.6.0", marks=pytest.mark.long)])
def test_an_archive_replays_across_switchovers_restarts_and_rotations(tmp_path, version):
    directory = {"directory": str(tmp_path)}
    with LoopbackCluster(version, 2) as cluster:
        first, second = cluster.members
        create_tables(first)
        with Archiver(cluster, directory) as archiver:
            take_first_backup(cluster, archiver)
            run_workload(first, 20)
            cluster.restart(second)  # its logical clock starts from 1 again, unlike the primary's
            run_workload(first, 2)
            archiver.wait_current()

        # The archive goes on in the middle of the other server's file, with transactions of the former primary.
        run_workload(first, 2)
        cluster.switch_over(second)
        with Archiver(cluster, directory) as archiver:
            run_workload(second, 5)
            second.sql("FLUSH LOCAL BINARY LOGS")
            run_workload(second, 1)
            archiver.wait_current()
            cluster.switch_over(first)  # and here the logical clock jumps ahead
            run_workload(first, 5)
            archiver.wait_current()
        check_restore(cluster, directory)


def test_binlogs_that_the_primary_lacks_are_archived_from_a_replica(tmp_path):
    directory = {"directory": str(tmp_path)}
    with LoopbackCluster("8.4.2", 2) as cluster:
        first, second = cluster.members
        create_tables(first)
        with Archiver(cluster, directory) as archiver:
            take_first_backup(cluster, archiver)

        run_workload(first, 10)
        cluster.switch_over(second)
        second.sql("FLUSH LOCAL BINARY LOGS")  # as after a clone, it has no binlogs from before
        second.sql("PURGE BINARY LOGS TO %s", second.sql("SHOW BINARY LOGS")[-1][0])
        run_workload(second, 5)
        with Archiver(cluster, directory) as archiver:
            wait_for(lambda: f"Streaming binlogs from member {second.ordinal}." in archiver.log)
            run_workload(second, 5)
            archiver.wait_current()
            assert not archiver.status().get("hole")
        check_restore(cluster, directory)


def test_a_replica_whose_binlog_cannot_be_read_is_not_called_the_primary(tmp_path):
    directory = {"directory": str(tmp_path)}
    with LoopbackCluster("8.4.2", 2) as cluster:
        primary, replica = cluster.members
        with Archiver(cluster, directory) as archiver:
            archiver.wait_current()

        primary.sql("CREATE DATABASE bank")
        replica.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", primary.gtids())
        cluster.switch_over(replica)
        primary, replica = replica, primary
        primary.sql("FLUSH LOCAL BINARY LOGS")
        primary.sql("PURGE BINARY LOGS TO %s", primary.sql("SHOW BINARY LOGS")[-1][0])
        with replica.connect() as connection:
            connection.rows("SET sql_log_bin = 0")
            connection.rows("SET GLOBAL super_read_only = 0")
            connection.rows("REVOKE REPLICATION SLAVE ON *.* FROM 'mysqlop-member'")

        with Archiver(cluster, directory) as archiver:
            wait_for(lambda: "cannot read a replica's binlog" in archiver.log)
            assert "the primary's binlog" not in archiver.log


@pytest.mark.long
def test_an_archive_replays_across_an_upgrade(tmp_path):
    directory = {"directory": str(tmp_path)}
    with LoopbackCluster("8.0.33", 2) as cluster, Archiver(cluster, directory) as archiver:
        first, second = cluster.members
        create_tables(first)
        take_first_backup(cluster, archiver)

        # With its default settings, 8.4 refuses both.
        first.sql("CREATE USER legacy IDENTIFIED WITH mysql_native_password BY 'a secret'")
        first.sql("CREATE TABLE bank.branches (town INT, KEY (town))")
        first.sql("CREATE TABLE bank.clerks (town INT, FOREIGN KEY (town) REFERENCES bank.branches (town))")
        run_workload(first, 20)

        cluster.version = second.version = "8.4.2"
        cluster.restart(second)
        run_workload(first, 2)
        cluster.switch_over(second)
        run_workload(second, 5)
        archiver.wait_current()
        check_restore(cluster, directory)


@pytest.mark.parametrize("version", ["8.4.2", pytest.param("9.6.0", marks=pytest.mark.long)])
def test_tagged_gtids_are_archived_and_a_failed_replay_names_the_earliest_transaction(tmp_path, version):
    def commit_as(gtid, statement):
        with server.connect() as connection:
            connection.rows("SET gtid_next = %s", gtid)
            connection.rows(statement)

    directory = {"directory": str(tmp_path)}
    early, late = "ffffffff-0000-0000-0000-000000000000:1", "00000000-ffff-0000-0000-000000000000:1"
    with LoopbackCluster(version, 1) as cluster:
        server = cluster.primary
        create_tables(server)
        with Archiver(cluster, directory) as archiver:
            take_first_backup(cluster, archiver)
            for tag in ("batch", "batch", "z" * 32):
                commit_as(f"AUTOMATIC:{tag}", "INSERT INTO bank.entries () VALUES ()")
            run_workload(server, 2)
            archiver.wait_current()

        # The server would refuse an archiver that asked for the tagged transactions again.
        server.sql("FLUSH LOCAL BINARY LOGS")
        server.sql("PURGE BINARY LOGS TO %s", server.sql("SHOW BINARY LOGS")[-1][0])
        with Archiver(cluster, directory) as archiver:
            commit_as(f"{server.uuid}:batch:{2 ** 62}", "INSERT INTO bank.entries () VALUES ()")
            run_workload(server, 2)
            expected = contents(server)
            with server.connect() as connection:
                connection.rows("SET sql_log_bin = 0")
                connection.rows("CREATE TABLE bank.unlogged (id INT PRIMARY KEY)")
            commit_as(early, "INSERT INTO bank.unlogged VALUES (1)")
            commit_as(late, "INSERT INTO bank.entries () VALUES ()")
            assert "hole" not in archiver.wait_current()

        assert f"{server.uuid}:batch:2" in [found["gtid"] for found in Pod(cluster, directory).transactions()]
        for workers in ({}, {"replica_parallel_workers": "4"}):
            reason, message = Pod(cluster, directory, settings=json.dumps(SETTINGS | workers)).refusal()
            assert reason == "ReplayFailed" and message.endswith(f"error 1146, and has not applied {early}")

        pod = Pod(cluster, directory, before_gtid=early)
        pod.run("restore")
        with pod.restored() as restored:
            assert contents(restored) == expected
