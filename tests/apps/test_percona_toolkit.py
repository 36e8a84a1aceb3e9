# SPDX-License-Identifier: Apache-2.0
"""Percona Toolkit, as root. Debian's release sends SHOW SLAVE and SHOW MASTER, which a stock MySQL 8.4 refuses."""

import os
import re
import signal

import pytest

from harness import wait_for
from harness.failover import protected, wait_new_primary
from harness.load import TABLE, Writers, in_background

from .servers import checksum, create_shop, fail_over, root


def schema_change(cluster, table, change):
    database, name = table.split(".")
    return "pt-online-schema-change", "--alter", change, "--execute", root(cluster).dsn(D=database, t=name)


def test_online_schema_change_while_clients_write(cluster, programs):
    with Writers(cluster) as writers:
        assert "Successfully altered" in programs(*schema_change(cluster, TABLE, "ADD extra INT INVISIBLE")).stdout
        fail_over(cluster)
        writers.wait_progress()
        assert "Successfully altered" in programs(*schema_change(cluster, TABLE, "DROP extra")).stdout
        writers.wait_progress()
    writers.assert_kept()


def test_online_schema_change_that_a_failover_cuts_off(cluster, programs):
    """The tool may go on or give up. Either way no row is lost, and the change can be made."""
    create_shop(cluster, "altered", rows=200000)
    command = schema_change(cluster, "altered.orders", "ADD paid BOOL NOT NULL DEFAULT TRUE")
    old = protected(cluster).primary
    pid = old.mysqld_pid
    with programs.background("first.log", *command) as first:
        wait_for(lambda: old.sql("SELECT 1 FROM altered._orders_new LIMIT 1"), "the copy to begin", interval=0.02)
        os.kill(pid, signal.SIGKILL)
        wait_new_primary(cluster, old)
        gave_up = first.wait(300) != 0

    cluster.wait_healthy()
    if gave_up:
        for event in ("ins", "upd", "del"):
            cluster.sql(f"DROP TRIGGER IF EXISTS altered.pt_osc_altered_orders_{event}")
        cluster.sql("DROP TABLE IF EXISTS altered._orders_new")
        programs(*command)
    assert cluster.sql("SELECT SUM(paid), SUM(total) FROM altered.orders") == [(200000, 200000 * 200001 // 2)]


def test_archiver(cluster, programs):
    create_shop(cluster, "archived")
    cluster.sql("CREATE TABLE archived.old LIKE archived.orders")
    before = checksum(cluster, "archived.orders")

    def move(where):
        programs("pt-archiver", "--source", root(cluster).dsn(D="archived", t="orders", A="utf8mb4"), "--dest", "t=old",
                 "--where", where)

    move("id <= 100")
    fail_over(cluster)
    move("id <= 200")
    assert cluster.sql("SELECT COUNT(*), MAX(id) FROM archived.old") == [(200, 200)]
    cluster.sql("INSERT INTO archived.orders SELECT * FROM archived.old")
    assert checksum(cluster, "archived.orders") == before


def test_heartbeat(cluster, programs):
    cluster.sql("CREATE DATABASE beating")

    def beat():
        programs("pt-heartbeat", "--update", "--create-table", "--run-time=1s", "--database=beating",
                 root(cluster).dsn())
        cluster.wait_replicated()
        lag = programs("pt-heartbeat", "--check", "--database=beating",
                       f"--master-server-id={cluster.value('SELECT @@server_id')}", root(cluster, True).dsn()).stdout
        assert 0 <= float(lag) < 60

    beat()
    fail_over(cluster)
    beat()


def test_the_tools_that_only_read(cluster, programs):
    create_shop(cluster, "inspected")
    cluster.sql("ALTER TABLE inspected.orders ADD KEY once (total), ADD KEY twice (total)")
    cluster.sql("CREATE USER inspector")
    cluster.sql("GRANT SELECT ON inspected.* TO inspector")

    def output(name, *options):
        return programs(name, *root(cluster).options, *options).stdout

    def inspect():
        assert "GRANT SELECT ON `inspected`.* TO `inspector`@`%`" in output("pt-show-grants")
        assert "twice is a duplicate of once" in output("pt-duplicate-key-checker", "--databases=inspected")
        assert "`inspected`.`orders`" in output("pt-find", "inspected", "--engine=InnoDB")
        assert cluster.primary.name in output("pt-mysql-summary", "--sleep=1")
        assert "# NOTE" in programs("pt-variable-advisor", root(cluster).dsn()).stdout

    inspect()
    fail_over(cluster)
    inspect()


def test_kill_ends_the_statement_of_another_account(cluster, programs):
    cluster.sql("CREATE USER sleeper IDENTIFIED BY 'z'")

    def kill_one():
        with cluster.connect(user="sleeper", password=b"z") as connection:
            sleeping = in_background(connection, "SELECT SLEEP(100)")
            wait_for(lambda: cluster.sql("SELECT 1 FROM performance_schema.processlist WHERE state = 'User sleep'"))
            programs("pt-kill", "--match-user=sleeper", "--kill-query", "--run-time=1s", "--interval=1s",
                     root(cluster).dsn())
            assert sleeping.result(10) == [(1,)]

    kill_one()
    fail_over(cluster)
    kill_one()


def test_table_checksum_is_refused(cluster, programs):
    """It works by having each replica compute rows of its own from a statement, which would make members differ."""
    create_shop(cluster, "summed")
    result = programs.attempt("pt-table-checksum", "--databases=summed", root(cluster).dsn())
    assert result.returncode != 0 and re.search("binlog_format.*Access denied", result.stderr), result.stderr
    pytest.xfail("needs binlog_format=STATEMENT, which root may not set. A stock server allows that")
