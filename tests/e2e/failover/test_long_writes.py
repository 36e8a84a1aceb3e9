# SPDX-License-Identifier: Apache-2.0
"""What becomes of open transactions and long writes in a switchover, and of a failover behind a long relay log."""

from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest
from pymysql.constants import CR

from harness import frozen, wait_for
from harness.failover import kill, protected, switch_over, takes_writes, topology
from harness.load import TABLE, create_ledger, in_background

DISCONNECTED = (CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST)


@pytest.fixture(scope="module")
def shared(shared_namespace):
    """Its row events are so small that a DELETE on a table without a key takes minutes to apply on any machine."""
    shared_namespace.daemon()
    cluster = shared_namespace.cluster(replicas=3, config={"parameters": {"binlog_row_event_max_size": 512}})
    create_ledger(cluster.wait_healthy())
    return cluster


@pytest.fixture
def cluster(shared):
    return protected(shared.patch(failover={"switchoverWait": "10m"}))


def begin_write(connection, key):
    connection.rows("BEGIN")
    connection.rows(f"INSERT INTO {TABLE} VALUES (%s)", key)


def has_row(cluster, key):
    return wait_for(lambda: cluster.sql(f"SELECT COUNT(*) FROM {TABLE} WHERE id = %s", key)) == [(1,)]


def request_switchover_behind(cluster, connection):
    """Returns the operation once its status says that it waits for the connection's write. It is requested
    only once the write counts as long."""
    with cluster.primary.admin() as admin:
        wait_for(lambda: admin.value(
            "SELECT timer_wait > 2.5e12 FROM performance_schema.events_transactions_current "
            "WHERE thread_id = PS_THREAD_ID(%s)", connection.thread_id()))
    operation = cluster.operation("Switchover")
    wait_for(lambda: f"session {connection.thread_id()} of root@"
             in cluster.namespace.get("MySQLOperation", operation)["status"]["message"], "status to name the write")
    return operation


def test_a_switchover_waits_for_a_long_write(cluster):
    old = cluster.primary
    with cluster.connect() as writer, cluster.connect() as gate:
        gate.rows("SELECT GET_LOCK('gate', 0)")
        insert = in_background(writer, f"INSERT INTO {TABLE} SELECT CONCAT('long-', GET_LOCK('gate', 600))")
        operation = request_switchover_behind(cluster, writer)
        assert topology(cluster)["state"] == "Serving" and cluster.primary == old and takes_writes(cluster)

        gate.rows("SELECT RELEASE_LOCK('gate')")
        insert.result(timeout=120)
        assert cluster.wait_operation(operation)["phase"] == "Succeeded"
    assert cluster.primary != old and has_row(cluster, "long-1")


def test_the_wait_has_a_limit(cluster):
    old = cluster.primary
    with cluster.connect() as writer:
        begin_write(writer, "forgotten")
        operation = request_switchover_behind(cluster, writer)
        cluster.patch(failover={"switchoverWait": "1s"})
        assert cluster.wait_operation(operation)["phase"] == "Succeeded"
        with pytest.raises(pymysql.OperationalError):
            writer.rows("COMMIT")
    assert cluster.primary != old and topology(cluster)["election"] == "Switchover"
    assert not has_row(cluster, "forgotten")


def test_a_deleted_pod_does_not_wait_but_lets_an_open_transaction_commit(cluster):
    old = cluster.primary
    with cluster.connect() as writer, cluster.connect() as idle, cluster.connect() as reader, old.admin() as admin:
        select = in_background(reader, f"SELECT SLEEP(600) FROM (SELECT COUNT(*) FROM {TABLE}) AS t")
        begin_write(writer, "open")
        operation = request_switchover_behind(cluster, writer)
        cluster.namespace.delete("Pod", old.name)

        # The drain has begun once it has closed the idle connection.
        wait_for(lambda: not admin.rows("SELECT id FROM performance_schema.processlist WHERE id = %s",
                                        idle.thread_id()), interval=0.02)
        writer.rows(f"INSERT INTO {TABLE} VALUES ('during the drain')")
        writer.rows("COMMIT")
        with pytest.raises(pymysql.OperationalError):
            select.result(timeout=120)
    assert cluster.wait_operation(operation)["phase"] == "Succeeded"
    assert cluster.primary != old and topology(cluster)["election"] == "Switchover"
    assert has_row(cluster, "open") and has_row(cluster, "during the drain")


def test_a_busy_client_gets_one_error_and_no_commit_is_in_doubt(cluster):
    cluster.sql("CREATE TABLE ledger.counters (id INT PRIMARY KEY, n INT) SELECT 0 AS id, 0 AS n")
    connections = [cluster.connect() for _ in range(6)]

    def count_until_error(index):
        """Half of the clients use transactions, and all of them contend for one row."""
        update = "UPDATE ledger.counters SET n = n + 1"
        statements = ["BEGIN", update, "UPDATE ledger.counters SET n = n", "COMMIT"] if index % 2 else [update]
        acknowledged = 0
        with connections[index] as connection, pytest.raises(pymysql.OperationalError) as failure:
            while True:
                for statement in statements:
                    connection.rows(statement)
                acknowledged += 1
        assert failure.value.args[0] in DISCONNECTED
        return acknowledged

    with ThreadPoolExecutor(len(connections)) as executor:
        counts = executor.map(count_until_error, range(len(connections)))
        try:
            wait_for(lambda: cluster.value("SELECT n FROM ledger.counters") > 50)
            switch_over(cluster)
        finally:
            for connection in connections:
                connection.interrupt()
    assert wait_for(lambda: cluster.value("SELECT n FROM ledger.counters")) == sum(counts)


def test_a_long_backlog_is_reported_and_loses_to_the_intact_primary(cluster):
    """This comes last, since it leaves the replicas far behind."""
    old = cluster.primary
    with cluster.connect(timeout=240) as connection:
        connection.rows("CREATE TABLE ledger.keyless (n INT, text CHAR(64))")
        connection.rows("SET cte_max_recursion_depth = 1000000")
        connection.rows("INSERT INTO ledger.keyless WITH RECURSIVE s (n) AS "
                        "(SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 150000) SELECT n, SHA2(n, 256) FROM s")
        cluster.wait_replicated()
        connection.rows("DELETE FROM ledger.keyless WHERE n > 100000")
    cluster.wait_condition("FailoverReady", "False", "ReplicaBacklog")

    # The election begins without the old primary, which then returns.
    epoch, mysqld = topology(cluster)["epoch"], old.mysqld_pid
    with frozen(old.agent_pid):
        kill(old)
        wait_for(lambda: topology(cluster)["state"] == "Syncing")
        assert cluster.member(topology(cluster)["candidate"]["member"]) != old

    wait_for(lambda: takes_writes(cluster), timeout=240)
    assert cluster.primary == old and topology(cluster)["epoch"] > epoch and old.mysqld_pid != mysqld
    assert cluster.value("SELECT COUNT(*) FROM ledger.keyless") == 100000
