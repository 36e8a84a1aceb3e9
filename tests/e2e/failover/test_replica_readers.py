# SPDX-License-Identifier: Apache-2.0
"""What clients of the read-only Service can do to a replica, and what a replica that is cut off does to them."""

import time
from contextlib import ExitStack, closing, contextmanager, suppress

import pymysql
import pytest

from harness import Namespace, holds, lab, wait_for
from harness.disk import Disk
from harness.failover import (CLONED, kill, message_of, protected, readers, switch_over, topology, under_load,
                              wait_new_primary)
from harness.load import in_background

APP = {"user": "app", "password": b"secret", "database": "app"}
IN_STATE = "SELECT COUNT(*) FROM information_schema.processlist WHERE state = %s"

# A read-only server accepts each of these, or might. None changes data.
MAINTENANCE = [
    "REPAIR TABLE t", "/* nightly */ repair table t quick", f"/* {'x' * 40_000} */ REPAIR TABLE t",
    "/*!50000 REPAIR */ TABLE absent", "ANALYZE TABLE t", "ANALYZE TABLE t UPDATE HISTOGRAM ON n",
    "ANALYZE TABLE t DROP HISTOGRAM ON n", "OPTIMIZE TABLE t", "CHECK TABLE t", "CHECKSUM TABLE t", "CALL tidy()",
    "PREPARE p FROM 'REPAIR TABLE t'", "EXECUTE p", "ALTER TABLE parts REPAIR PARTITION ALL",
    "ALTER TABLE parts ANALYZE PARTITION ALL", "CREATE TEMPORARY TABLE scratch (id INT)", "REPAIR TABLE scratch",
    "ANALYZE TABLE scratch", "OPTIMIZE TABLE scratch", "ALTER TABLE scratch ADD n INT", "CREATE INDEX n ON scratch (n)",
    "CREATE TEMPORARY TABLE copy SELECT * FROM t", "CREATE TEMPORARY TABLE alike LIKE t", "TRUNCATE scratch",
    "UPDATE scratch SET n = 1", "DROP TABLE scratch", "DROP TABLE IF EXISTS absent", "DROP VIEW IF EXISTS absent",
    "DROP TRIGGER IF EXISTS absent", "DROP PROCEDURE IF EXISTS absent", "DROP EVENT IF EXISTS absent",
    "CREATE TABLE IF NOT EXISTS t (id INT)", "CREATE DATABASE IF NOT EXISTS app", "DELETE FROM t WHERE 0",
    "XA START 'a'", "XA END 'a'", "XA PREPARE 'a'", "XA COMMIT 'a'",
    "XA START 'b'", "SELECT * FROM t", "XA END 'b'", "XA COMMIT 'b' ONE PHASE",
]


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def shared(kube, request):
    with Namespace("readers") as namespace:
        namespace.daemon()
        cluster = namespace.cluster(replicas=3, version=request.param).wait_healthy()
        with cluster.connect() as root:
            for statement in ("CREATE DATABASE app", "CREATE TABLE app.t (id INT PRIMARY KEY, n INT)",
                              "CREATE TABLE app.parts (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2",
                              "INSERT INTO app.t VALUES (1, 1)", "CREATE PROCEDURE app.tidy() REPAIR TABLE t",
                              "CREATE USER app IDENTIFIED BY 'secret'", "GRANT ALL ON app.* TO app"):
                root.rows(statement)
        yield cluster


@pytest.fixture
def cluster(shared):
    protected(shared).wait_replicated()
    clones = sum(member.log().count(CLONED) for member in shared.members)
    yield shared
    assert sum(member.log().count(CLONED) for member in shared.members) == clones


def is_open(connection):
    try:
        return connection.value("SELECT 1") == 1
    except (pymysql.OperationalError, pymysql.InterfaceError):
        return False


@contextmanager
def holding(members, *statements):
    """A session on each member that has run the statements, and then sits idle."""
    with ExitStack() as stack:
        sessions = [stack.enter_context(member.connect(**APP)) for member in members]
        for session in sessions:
            for statement in statements:
                session.rows(statement)
        yield sessions


def test_statements_that_change_no_data_cost_no_clone_and_no_connection(cluster):
    replicas, primary = cluster.replicas, cluster.primary
    with under_load(cluster), holding(replicas) as sessions:
        for session in sessions:
            own = session.value("SELECT @@server_uuid")
            for statement in MAINTENANCE:
                with suppress(pymysql.OperationalError, pymysql.ProgrammingError):
                    session.rows(statement)
            assert own in session.value("SELECT @@gtid_executed"), "the replica logged nothing"
            wait_for(lambda: own in topology(cluster)["base"] and own in primary.gtids())
        assert all(map(is_open, sessions))
    assert cluster.primary == primary


def test_statements_that_change_no_data_cost_no_clone_in_a_failover(cluster, request):
    """With no daemon to pass the GTIDs on, each replica goes into the election with some that only it has."""
    old, daemon = cluster.primary, cluster.namespace.daemons[0]
    with under_load(cluster):
        daemon.stop()
        for replica in cluster.replicas:
            replica.sql("REPAIR TABLE t", **APP)
        with lab.no_route([old.ip], 9443):
            daemon.start()
            with ExitStack() as stack:
                for replica in cluster.replicas:
                    stack.enter_context(lab.no_replication(replica.ip, replica.node))
                wait_for(lambda: topology(cluster)["state"] != "Serving")
            wait_new_primary(cluster, old)


def test_readers_that_block_both_appliers_are_named_and_delay_no_failover(cluster):
    old, replicas = cluster.primary, cluster.replicas
    with holding(replicas, "BEGIN", "SELECT * FROM t") as sessions:
        cluster.sql("ALTER TABLE app.t ADD late INT")
        for replica, session in zip(replicas, sessions):
            expected = f"waits for session {session.thread_id()} of app@"
            wait_for(lambda: expected in message_of(replica) and message_of(replica).endswith("a lock on app.t"))
        assert all(map(is_open, sessions))

        kill(old)
        new = wait_new_primary(cluster, old)
        cluster.sql("UPDATE app.t SET late = 1")
        assert [is_open(session) for session in sessions] == [replica != new for replica in replicas]


@pytest.mark.parametrize("statements", [("BEGIN", "SELECT * FROM t FOR SHARE"), ("LOCK TABLES t READ",)],
                         ids=["rows", "table"])
def test_readers_that_block_both_appliers_delay_no_switchover(cluster, statements):
    replicas = cluster.replicas
    with holding(replicas, *statements) as sessions:
        cluster.sql("UPDATE app.t SET n = n + 1")
        wait_for(lambda: f"waits for session {sessions[0].thread_id()} " in message_of(replicas[0]))
        switch_over(cluster, replicas[0])
        assert cluster.primary == replicas[0] and is_open(sessions[1])


@pytest.mark.parametrize("lock", ["FLUSH TABLES WITH READ LOCK",
                                  pytest.param("LOCK INSTANCE FOR BACKUP", marks=pytest.mark.long)])
def test_the_locks_of_dumps_delay_neither_a_failover_nor_a_switchover(cluster, lock):
    old = cluster.primary
    with under_load(cluster) as writers, ExitStack() as stack:
        for replica in cluster.replicas:
            stack.enter_context(replica.connect()).rows(lock)
        cluster.sql("ALTER TABLE app.parts FORCE")
        kill(old)
        new = wait_new_primary(cluster, old)
        writers.wait_progress()
        stack.close()

        protected(cluster)
        stack.enter_context(new.connect()).rows(lock)
        switch_over(cluster)


def test_a_backup_lock_on_an_idle_candidate_delays_no_switchover(cluster):
    replica = cluster.replicas[0]
    with replica.connect() as dump:
        dump.rows("LOCK INSTANCE FOR BACKUP")
        switch_over(cluster, replica)
        assert cluster.primary == replica and not is_open(dump)
    assert "the applier has to stop" in replica.log()


def test_a_query_that_holds_up_a_flush_and_so_the_applier_is_ended_for_a_switchover(cluster):
    replica = cluster.replicas[0]
    with holding([replica] * 2) as (bystander, reader):
        results = [in_background(bystander, "SELECT SLEEP(600) FROM (SELECT COUNT(*) FROM parts) AS counted"),
                   in_background(reader, "SELECT SLEEP(600) FROM t")]
        wait_for(lambda: replica.value(IN_STATE, "User sleep") == 2)
        flush = in_background(replica.connect(), "FLUSH LOCAL TABLES app.t")
        wait_for(lambda: replica.value(IN_STATE, "Waiting for table flush"))
        cluster.sql("UPDATE app.t SET n = n + 1")
        wait_for(lambda: f"waits for session {reader.thread_id()} " in message_of(replica))
        assert message_of(replica).endswith("a lock on app.t")

        switch_over(cluster, replica)
        wait_for(lambda: all(result.done() for result in (*results, flush)))


def test_a_replica_that_is_cut_off_closes_its_connections_as_they_fall_idle(cluster):
    replica, other = cluster.replicas
    with (holding([replica, other]) as (pooled, elsewhere),
          holding([replica], "START TRANSACTION WITH CONSISTENT SNAPSHOT") as (snapshot,),
          holding([replica], "LOCK TABLES parts READ") as (locked,),
          closing(replica.connect(program_name="mysqldump")) as dump,
          lab.no_replication(replica.ip, replica.node)):
        cut_at = time.monotonic()
        wait_for(lambda: replica.name not in readers(cluster))
        wait_for(lambda: not is_open(pooled))
        assert time.monotonic() - cut_at >= 30
        holds(lambda: all(map(is_open, (snapshot, locked, dump, elsewhere))), 1)

        snapshot.rows("COMMIT")
        wait_for(lambda: not is_open(snapshot))


@pytest.mark.alone
@pytest.mark.long
def test_a_reader_is_ended_before_the_relay_logs_fill_the_disk(namespace, daemon):
    cluster = namespace.cluster(replicas=3).wait_healthy()
    cluster.sql("CREATE DATABASE app")
    cluster.sql("CREATE TABLE app.t (id INT PRIMARY KEY, data LONGBLOB)")
    cluster.sql("INSERT INTO app.t VALUES (1, '')")
    replica = cluster.replicas[0]
    disk = Disk(replica)
    try:
        protected(cluster).wait_replicated()
        with replica.connect() as reader:
            reader.rows("LOCK TABLES app.t READ")
            for number in range(100):  # 8 MB each, so more than the whole disk
                cluster.sql("UPDATE app.t SET data = REPEAT(CHAR(%s), 4000000)", number)
                if not is_open(reader):
                    break
                time.sleep(0.1)
            assert number > 10 and not is_open(reader)
        protected(cluster).wait_replicated()
        assert "the relay logs are about to fill the disk" in replica.log()
        assert CLONED not in replica.log()
    finally:
        cluster.delete()
        disk.close()
