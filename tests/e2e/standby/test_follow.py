# SPDX-License-Identifier: Apache-2.0
"""A standby of a plain server, through its own faults and the source's. The tests share both."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness import holds, lab, wait_for
from harness.failover import CLONED, message_of, protected, stalled_applier, switch_over, topology, wait_new_primary
from harness.load import TABLE, Writers, assert_same_data, create_ledger
from harness.source import RDS_RIGHTS, ROOT_PASSWORD, USER, Source
from harness.standby import wait_caught_up, wait_cutover_waits, wait_held_up, wait_source


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon()


@pytest.fixture(scope="module")
def source(shared_namespace):
    source = Source(shared_namespace, options=["--plugin-load-add=semisync_source.so"]).wait_ready()
    create_ledger(source)
    return source


@pytest.fixture(scope="module")
def shared(shared_namespace, daemon, source):
    return shared_namespace.cluster(replicas=3, source=source.spec(RDS_RIGHTS))


@pytest.fixture
def cluster(shared, source):
    wait_caught_up(protected(shared), source)
    return shared


def write(server, key):
    server.sql(f"INSERT INTO {TABLE} VALUES (%s)", key)


def has(server, key):
    return bool(server.sql(f"SELECT * FROM {TABLE} WHERE id = %s", key))


def wait_received(member, source):
    wait_for(lambda: member.value("SELECT GTID_SUBSET(%s, CONCAT_WS(',', received_transaction_set, @@gtid_executed)) "
                                  "FROM performance_schema.replication_connection_status", source.gtids()),
             f"{member} to receive all that the source has")


def clones(cluster):
    return sum(member.log().count(CLONED) for member in cluster.members)


def assert_mirrors(cluster, source, writers):
    wait_caught_up(cluster, source)
    writers.assert_kept(cluster)
    assert_same_data(cluster)
    assert cluster.primary.gtids() == source.gtids(), "the standby has logged something of its own"


def test_it_is_read_only_and_acknowledges_nothing(cluster, source):
    assert cluster.status["phase"] == "Standby" and topology(cluster)["version"] == 2
    for server in (cluster, *cluster.members):
        with pytest.raises(pymysql.OperationalError, match="read-only"):
            write(server, "refused")
        assert server.value("SELECT @@event_scheduler") == "OFF"

    assert source.sql("SHOW REPLICAS")
    assert source.sql("SHOW STATUS LIKE 'Rpl_semi_sync_source_clients'")[0][1] == "0"


def test_clients_cannot_make_it_log_anything(cluster, source):
    for member in cluster.members:
        with member.connect() as root:
            for statement in ("FLUSH PRIVILEGES", f"FLUSH TABLES {TABLE}", f"REPAIR TABLE {TABLE}",
                              f"ANALYZE TABLE {TABLE} UPDATE HISTOGRAM ON id"):
                with pytest.raises(pymysql.OperationalError, match="add LOCAL"):
                    root.rows(statement)

            # Those of mysqldump, and of a reader with a transaction manager.
            for statement in ("FLUSH LOCAL PRIVILEGES", "FLUSH TABLES", "FLUSH /*!40101 LOCAL */ TABLES",
                              "FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES",
                              "XA START 'r'", f"SELECT * FROM {TABLE}", "XA END 'r'", "XA COMMIT 'r' ONE PHASE"):
                root.rows(statement)
        assert member.gtids() == source.gtids()


def test_a_cutover_waits_for_what_a_read_only_source_can_commit(cluster, source):
    with source.connect() as root:
        for statement in ("XA START 'x'", f"INSERT INTO {TABLE} VALUES ('prepared')", "XA END 'x'", "XA PREPARE 'x'"):
            root.rows(statement)
    source.set_read_only()
    wait_cutover_waits(cluster, "prepared XA")
    with pytest.raises(pymysql.OperationalError, match="XA transactions on the source"):
        cluster.primary.sql("XA ROLLBACK 'x'")
    source.set_read_only(False)
    source.sql("XA COMMIT 'x'")

    # The writer runs in the server, where no pause of this process can stop it.
    source.sql("CREATE PROCEDURE ledger.go_on() WHILE IS_FREE_LOCK('stop') DO "
               f"INSERT INTO {TABLE} VALUES (UUID()); DO SLEEP(0.02); END WHILE")
    source.sql("SET GLOBAL read_only = ON")
    with ThreadPoolExecutor() as pool, source.connect() as root:
        before = source.gtids()
        writer = pool.submit(source.sql, "CALL ledger.go_on()", timeout=240)
        try:
            wait_for(lambda: source.gtids() != before)
            wait_cutover_waits(cluster, "still takes writes")
        finally:
            root.rows("DO GET_LOCK('stop', 60)")
            source.set_read_only(False)
            writer.result()
    wait_caught_up(cluster, source)
    assert has(cluster, "prepared")


def test_it_fails_over_and_switches_over_with_tagged_gtids(cluster, source):
    before = clones(cluster)
    with Writers(source) as writers, source.connect() as tagged:
        tagged.rows("SET gtid_next = 'AUTOMATIC:shop'")
        tagged.rows(f"INSERT INTO {TABLE} VALUES ('tagged-1')")
        old = cluster.primary
        old.signal_mysqld(signal.SIGKILL)
        wait_new_primary(cluster, old)

        tagged.rows(f"INSERT INTO {TABLE} VALUES ('tagged-2')")
        wait_caught_up(cluster, source)
        switch_over(cluster)
        writers.wait_progress()

    assert_mirrors(cluster, source, writers)
    assert ":shop:1-2" in cluster.primary.gtids() and clones(cluster) == before


def test_it_goes_on_after_a_restart_with_no_daemon(cluster, source, daemon):
    primary, replicas = cluster.primary, cluster.replicas
    assert (primary.volume / "mysqlop/source.json").stat().st_mode & 0o777 == 0o600
    assert not any((replica.volume / "mysqlop/source.json").exists() for replica in replicas)

    daemon.stop()
    try:
        restarts = primary.restarts
        primary.signal_agent(signal.SIGKILL)
        wait_for(lambda: primary.restarts > restarts)
        write(source, "no-daemon")
        wait_for(lambda: all(has(replica, "no-daemon") for replica in replicas))
    finally:
        daemon.start()


def test_the_lag_grows_while_the_link_is_down(cluster, source):
    with Writers(source) as writers:
        with lab.no_link(cluster.primary.ip, cluster.primary.node, port=3306):
            wait_source(cluster, "Unreachable", source.host)
            wait_for(lambda: cluster.status["source"]["lagSeconds"] >= 10)
            cluster.assert_condition("Following", "False")
            wait_cutover_waits(cluster, "--accept-data-loss")
        wait_for(lambda: cluster.status["source"]["lagSeconds"] == 0)
    assert_mirrors(cluster, source, writers)


@pytest.mark.long
def test_a_switchover_while_the_link_is_down_kills_no_mysqld(cluster, source):
    def mysqlds():  # by pod, since a former primary whose agent has started lately is given a new one
        return {member.pod["metadata"]["uid"]: member.mysqld_pid for member in cluster.members}

    before = mysqlds()
    with Writers(source) as writers:
        for noticed in (False, True):
            old = protected(cluster).primary
            with lab.no_link(old.ip, old.node, port=3306):
                if noticed:
                    wait_source(cluster, "Unreachable")
                switch_over(cluster)
                assert topology(cluster)["election"] == "Switchover"
                wait_caught_up(cluster, source)
    assert_mirrors(cluster, source, writers)
    assert all(before.get(pod, pid) == pid for pod, pid in mysqlds().items())


@pytest.mark.long
def test_a_primary_that_has_crashed_applies_what_no_other_member_can_fetch(cluster, source):
    old, before = cluster.primary, clones(cluster)

    try:
        with stalled_applier(old):
            write(source, "only-in-the-relay-log")
            wait_received(old, source)
            source.sql("ALTER USER %s ACCOUNT LOCK", USER)
            old.signal_agent(signal.SIGKILL)
            new = wait_new_primary(cluster, old)
        wait_for(lambda: has(old, "only-in-the-relay-log"))
        assert not has(new, "only-in-the-relay-log")
    finally:
        source.sql("ALTER USER %s ACCOUNT UNLOCK", USER)
    wait_caught_up(cluster, source)
    assert clones(cluster) == before


def test_a_transaction_that_fails_is_named_and_tried_again(cluster, source):
    def everywhere(statement):
        for member in cluster.members:
            with member.admin() as admin:
                for each in ("SET sql_log_bin = 0", "SET GLOBAL super_read_only = OFF", statement,
                             "SET GLOBAL super_read_only = ON"):
                    admin.rows(each)

    everywhere(f"INSERT INTO {TABLE} VALUES ('private-row')")
    try:
        write(source, "private-row")
        message = wait_source(cluster, "Failed", "MySQL error 1062")["message"]
        assert source.value("SELECT @@server_uuid") in message and "private-row" not in message
        holds(lambda: cluster.status["source"]["message"] == message, 4)
    finally:
        everywhere(f"DELETE FROM {TABLE} WHERE id = 'private-row'")
    wait_caught_up(cluster, source)


def test_it_follows_the_source_through_its_failovers(cluster, source):
    first, second = source.primary, source.add_replica()
    with Writers(source) as writers:
        # A replica is read-only, but its primary is not.
        source.lead_to(second)
        wait_for(lambda: second.sql("SHOW REPLICAS"), "the standby to leave the server that still answers")
        wait_cutover_waits(cluster, "replica of another server")

        # Nor is a replica that has lost its primary complete.
        second.sql("STOP REPLICA")
        second.sql("CHANGE REPLICATION SOURCE TO SOURCE_RETRY_COUNT = 1")
        second.follow(first.ip, "root", "wrong")
        wait_for(lambda: second.value("SELECT service_state = 'OFF' AND last_error_number "
                                      "FROM performance_schema.replication_connection_status"))
        wait_cutover_waits(cluster, "replica of another server")
        second.sql("STOP REPLICA")
        second.follow(first.ip, "root", ROOT_PASSWORD)

        source.lead_to(first)
        source.fail_over(second)
        writers.wait_progress()
    assert_mirrors(cluster, source, writers)


@pytest.mark.long
def test_a_source_that_lacks_or_has_purged_transactions_erases_nothing(cluster, source):
    first, second = source.primary, source.add_replica()
    before = clones(cluster)

    second.sql("STOP REPLICA")
    write(first, "only-on-the-first")
    wait_for(lambda: has(cluster, "only-on-the-first"))
    source.lead_to(second)
    wait_source(cluster, "Diverged", first.value("SELECT @@server_uuid"))

    write(first, "purged")
    source.lead_to(None)
    wait_source(cluster, "Unreachable")
    second.sql("START REPLICA")
    second.wait_executed(first.gtids())
    second.purge_binary_logs()
    source.lead_to(second)
    wait_source(cluster, "Purged", "purged binlogs")
    holds(lambda: has(cluster, "only-on-the-first") and not has(cluster, "purged"), 2)

    source.lead_to(first)
    wait_caught_up(cluster, source)
    second.remove()
    assert has(cluster, "purged") and clones(cluster) == before


@pytest.mark.long
def test_it_scales_and_rolls(cluster, source):
    with Writers(source) as writers:
        cluster.patch(replicas=4).wait_healthy()
        assert cluster.wait_operation(cluster.operation("Restart"), timeout=480)["phase"] == "Succeeded"
        cluster.patch(replicas=3).wait_healthy()
    assert_mirrors(cluster, source, writers)


def test_a_cutover_without_the_source_has_to_accept_the_loss(cluster, source):
    source.account(user="dba", password="word")
    wait_caught_up(cluster, source)
    wait_cutover_waits(cluster, "still takes writes")
    wait_cutover_waits(cluster, "still takes writes", acceptDataLoss=True)

    # A source that refuses new logins is not gone.
    source.sql("ALTER USER %s ACCOUNT LOCK", USER)
    wait_cutover_waits(cluster, "cannot be checked", acceptDataLoss=True)

    # Its last write gets no further than the relay log of a member that then ceases to be the primary. Closing that
    # member does not disconnect a reader with SUPER.
    holder = cluster.primary
    with holder.connect(user="dba", password=b"word") as reader:
        reader.rows(f"LOCK TABLES {TABLE} READ")
        with stalled_applier(holder):
            write(source, "the-last")
            wait_received(holder, source)
            source.primary.remove()
            switch_over(cluster)
            wait_for(lambda: "applying what it received" in message_of(holder))
            assert "lagSeconds" not in wait_source(cluster, "Unreachable")
            cutover = cluster.operation("Cutover", acceptDataLoss=True)
            wait_held_up(cluster, cutover, f"Waiting for {holder.name}")
        assert cluster.wait_operation(cutover)["phase"] == "Succeeded"

    write(cluster, "the-first")
    assert topology(cluster)["version"] == 1 and "standby" not in topology(cluster)
    old = protected(cluster).primary
    wait_for(lambda: not (old.volume / "mysqlop/source.json").exists())
    old.signal_mysqld(signal.SIGKILL)
    wait_new_primary(cluster, old)
    assert has(cluster, "the-last") and has(cluster, "the-first")
