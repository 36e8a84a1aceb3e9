# SPDX-License-Identifier: Apache-2.0
"""Three members lose their primary in every way that they can, under writes, and heal unaided."""

import hmac
import os
import signal
import ssl
from contextlib import ExitStack

import pymysql
import pytest

from harness import frozen, holds, lab, wait_for
from harness.cluster import AGENT_PORT
from harness.disk import Disk
from harness.failover import (CLONED, REWOUND, assert_failed, client_on, is_read_only, kill, local_client, lose_volume,
                              message_of, protected, readers, stalled_applier, switch_over, takes_writes, topology,
                              under_load, wait_closed, wait_new_primary, wait_unprotected, waiting_commit)
from harness.load import TABLE, create_ledger, in_background

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon()


@pytest.fixture(scope="module")
def shared(shared_namespace, daemon):
    return shared_namespace.cluster(replicas=3)


@pytest.fixture
def cluster(shared):
    protected(shared).wait_condition("FailoverReady")
    return shared


def clones(cluster):
    return sum(member.log().count(CLONED) for member in cluster.members)


@pytest.mark.quick
def test_failover_with_no_data_and_again_right_after_a_switchover(cluster):
    first = cluster.primary
    assert first.gtids() == ""
    kill(first)
    wait_new_primary(cluster, first)

    create_ledger(protected(cluster))
    switch_over(cluster)
    second = cluster.primary
    kill(second)
    wait_new_primary(cluster, second)


def signal_until_replaced(cluster, old, number):
    """A primary stays if its replicas happen to have a long backlog. They have applied that by the time it has
    restarted, and it then gets the signal once more."""
    first = old.mysqld_pid
    old.signal_mysqld(number)
    wait_for(lambda: cluster.primary != old or (old.mysqld_pid != first and takes_writes(old)))
    if cluster.primary == old:
        protected(cluster)
        old.signal_mysqld(number)
    wait_new_primary(cluster, old)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_mysqld_under_heavy_commits(cluster, number):
    old, cloned = cluster.primary, clones(cluster)
    with under_load(cluster, count=16, pause=0) as writers:
        # Replicas now run ahead of the primary's executed set much of the time.
        epoch = topology(cluster)["epoch"]
        holds(lambda: topology(cluster)["epoch"] == epoch and not any(
            "diverged" in message_of(member) for member in cluster.members), 2)
        signal_until_replaced(cluster, old, number)
        writers.wait_progress()
    assert clones(cluster) == cloned


@pytest.mark.quick
def test_power_cut_waits_for_neither_the_node_nor_the_pod(cluster):
    old, cloned = cluster.primary, clones(cluster)
    node = old.node
    with under_load(cluster) as writers:
        lab.power_off(node)
        wait_new_primary(cluster, old)
        writers.wait_progress()
        assert old.ready, "Kubernetes had noticed"
        wait_for(lambda: old.name not in readers(cluster))
        wait_unprotected(cluster, old)

        cluster.namespace.delete("Pod", old.name)
        writers.wait_progress()
        cluster.wait_condition("Ready")
        assert old.pod["metadata"]["deletionTimestamp"]
        lab.power_on(node)
    assert clones(cluster) == cloned


def test_the_locks_of_clients_on_a_dark_node_go_only_when_somebody_waits_for_them(cluster):
    primary, (replica, dark) = cluster.primary, cluster.replicas
    with cluster.connect() as root:
        for statement in ("CREATE DATABASE dark", "CREATE TABLE dark.t (id INT PRIMARY KEY)",
                          "CREATE TABLE dark.read (id INT PRIMARY KEY)"):
            root.rows(statement)
    cluster.wait_replicated()

    with ExitStack() as stack:
        def session(server, node, statement):
            connection = stack.enter_context(client_on(node, server.ip, cluster))
            connection.rows("BEGIN")
            connection.rows(statement)
            return connection

        harmless = session(primary, dark.node, "INSERT INTO dark.t VALUES (1)")
        alive = session(primary, replica.node, "INSERT INTO dark.t VALUES (2)")
        session(primary, dark.node, "INSERT INTO dark.t VALUES (3)")
        session(replica, dark.node, "SELECT * FROM dark.read")
        patient = in_background(stack.enter_context(primary.connect()), "INSERT INTO dark.t VALUES (2)")

        # This one gets an answer after its node has gone dark, so the kernel retransmits and sends no keep-alive.
        answered = session(primary, dark.node, "INSERT INTO dark.t VALUES (4)")
        with primary.connect() as gate:
            gate.rows("DO GET_LOCK('gate', 0)")
            answer = in_background(answered, "DO GET_LOCK('gate', 60)")
            wait_for(lambda: gate.value("SELECT COUNT(*) FROM performance_schema.processlist "
                                        "WHERE state = 'User lock'"))
            lab.unplug(dark.node)

        cluster.sql("ALTER TABLE dark.read ADD n INT")
        cluster.sql("INSERT INTO dark.t VALUES (3), (4)")
        wait_for(lambda: replica.value("SELECT COUNT(*) FROM dark.t") == 2, "the replica to apply both", timeout=60)
        assert [member.log().count("its client's host does not answer") for member in (primary, replica)] == [2, 1]

        lab.plug(dark.node)
        answered.interrupt()
        wait_for(answer.done)
        harmless.rows("COMMIT")
        assert not patient.done()
        alive.rows("ROLLBACK")
        patient.result()
    assert cluster.sql("SELECT id FROM dark.t") == [(1,), (2,), (3,), (4,)]


def test_a_cut_off_primary_fails_its_client_and_rewinds(cluster):
    old, cloned = cluster.primary, clones(cluster)
    uuid = old.value("SELECT @@server_uuid")
    with under_load(cluster), local_client(old) as client:
        lab.unplug(old.node)
        result = waiting_commit(old, client, f"INSERT INTO {TABLE} VALUES ('never-acknowledged')")
        wait_new_primary(cluster, old)
        assert_failed(result)
        lab.plug(old.node)

    assert not old.sql(f"SELECT * FROM {TABLE} WHERE id = 'never-acknowledged'")
    assert old.value("SELECT @@server_uuid") != uuid
    assert clones(cluster) == cloned and REWOUND in old.log()
    tail, = (old.volume / "mysqlop/rewound").glob(f"{uuid}-*")
    assert tail.read_bytes().startswith(b"\xfebin") and b"never-acknowledged" in tail.read_bytes()


def test_a_cut_off_primary_that_is_stopped_confirms_no_commit_and_stays_demoted_with_no_daemon(cluster, daemon):
    old = cluster.primary
    node, restarts = old.node, old.restarts
    with under_load(cluster), local_client(old) as client:
        lab.unplug(node)
        result = waiting_commit(old, client, f"INSERT INTO {TABLE} VALUES ('stopped')")
        old.signal_agent(signal.SIGTERM)
        assert_failed(result)
        new = wait_new_primary(cluster, old)

        daemon.stop()
        lab.plug(node)
        wait_for(lambda: old.restarts > restarts and is_read_only(old))
        assert not takes_writes(old)
        wait_for(lambda: takes_writes(new))
        daemon.start()
    assert not cluster.sql(f"SELECT * FROM {TABLE} WHERE id = 'stopped'")


def test_a_primary_restarts_while_the_api_server_is_away(cluster, daemon):
    """The daemon stays linked, but it has lost its Lease and will decide nothing."""
    primary, losses = cluster.primary, daemon.log().count("No longer leading")
    pid = primary.mysqld_pid
    with under_load(cluster) as writers:
        lab.stop_api()
        wait_for(lambda: daemon.log().count("No longer leading") > losses)
        os.kill(pid, signal.SIGKILL)
        writers.wait_progress()
        lab.start_api()
    assert cluster.primary == primary


def test_cut_off_from_its_replicas_with_a_tail_that_needs_a_clone(cluster):
    old = cluster.primary
    cloned = old.log().count(CLONED)
    with under_load(cluster) as writers, local_client(old) as client:
        # Paused until the statement waits, since the daemon would close this primary before that.
        cluster.patch(paused=True).wait_condition("FailoverReady", "False", "Paused")
        for replica in cluster.replicas:
            lab.partition(old.node, replica.node)
        result = waiting_commit(old, client, "CREATE DATABASE stray")
        wait_closed(cluster, "Paused")
        assert cluster.primary == old

        cluster.patch(paused=False)
        wait_new_primary(cluster, old)
        assert_failed(result)
        writers.wait_progress()
        lab.heal()
    assert old.log().count(CLONED) == cloned + 1
    assert not old.sql("SHOW DATABASES LIKE 'stray'") and not (old.volume / "data/stray").exists()
    assert any(b"CREATE DATABASE stray" in tail.read_bytes() for tail in (old.volume / "mysqlop/rewound").iterdir())


def test_the_daemons_own_route_decides_nothing(cluster):
    primary, epoch = cluster.primary, topology(cluster)["epoch"]
    with under_load(cluster) as writers, lab.no_route([primary.ip], AGENT_PORT):
        wait_for(lambda: not primary.status["ready"])
        holds(lambda: topology(cluster)["epoch"] == epoch and cluster.condition("Ready")["status"] == "True", 5)
        writers.wait_progress()
    assert cluster.primary == primary


def test_the_candidate_applies_its_relay_log_first(cluster):
    """The old primary is kept away, since it would win against replicas that are so far behind."""
    old, (one, other) = cluster.primary, cluster.replicas
    with ExitStack() as away:
        with stalled_applier(one), stalled_applier(other):
            with cluster.connect() as client:
                for number in range(1000):
                    client.rows(f"INSERT INTO {TABLE} VALUES (%s)", f"backlog-{number}")
            wait_for(lambda: one.status["lagging"] and other.status["lagging"])
            wait_for(lambda: readers(cluster) == {old.name})

            away.enter_context(frozen(old.agent_pid))
            kill(old)
            wait_closed(cluster, "CandidateCatchingUp")
            assert not any(takes_writes(member) for member in cluster.members)
        wait_new_primary(cluster, old)
    assert cluster.value(f"SELECT COUNT(*) FROM {TABLE} WHERE id LIKE 'backlog-%'") == 1000


@pytest.mark.long
def test_a_lost_volume_is_cloned_again_as_primary_and_as_replica(cluster):
    first = cluster.member(0)
    switch_over(cluster, first)
    with under_load(protected(cluster)):
        for _ in ("as primary", "as replica"):
            cloned = first.log().count(CLONED)
            for member in cluster.members[1:]:
                member.purge_binary_logs()
            lose_volume(first)
            wait_new_primary(cluster, first)

            def not_ready_until_cloned():
                ready, electable = first.ready, cluster.condition("FailoverReady")["status"] == "True"
                if first.log().count(CLONED) > cloned:
                    return True
                if ready or electable:
                    pytest.fail("an empty member was ready or counted")

            cluster.wait_condition("FailoverReady", "False")
            wait_for(not_ready_until_cloned)
            protected(cluster)


def test_a_diverged_replica_leaves_the_readers_and_is_rebuilt(cluster):
    replica = cluster.replicas[0]
    cloned = replica.log().count(CLONED)
    with under_load(cluster):
        with replica.admin() as admin:
            admin.rows("SET GLOBAL super_read_only = OFF")
            admin.rows(f"INSERT INTO {TABLE} VALUES ('errant')")
        wait_for(lambda: replica.name not in readers(cluster))
        wait_for(lambda: replica.log().count(CLONED) > cloned)
    assert not replica.sql(f"SELECT * FROM {TABLE} WHERE id = 'errant'")


@pytest.mark.long
def test_a_replica_that_cannot_apply_leaves_the_readers_and_is_rebuilt(cluster):
    replica = cluster.replicas[0]
    cloned = replica.log().count(CLONED)
    with under_load(cluster):
        cluster.sql(f"INSERT INTO {TABLE} VALUES ('drifted')")
        wait_for(lambda: replica.sql(f"SELECT * FROM {TABLE} WHERE id = 'drifted'"))
        with replica.admin() as admin:
            for statement in ("SET GLOBAL super_read_only = OFF", "SET sql_log_bin = 0",
                              f"DELETE FROM {TABLE} WHERE id = 'drifted'"):
                admin.rows(statement)
        cluster.sql(f"UPDATE {TABLE} SET id = 'mended' WHERE id = 'drifted'")
        wait_for(lambda: replica.name not in readers(cluster))
        wait_for(lambda: replica.log().count(CLONED) > cloned)


def test_a_replicas_password_works_only_on_the_server_that_the_record_names(cluster, tmp_path):
    """So a replica never replicates from another server that has been given the same pod address."""
    secret = cluster.secret("internal")
    (tmp_path / "member.pem").write_bytes(secret["tls.crt"] + secret["tls.key"])
    tls = ssl.create_default_context(cadata=secret["ca.crt"].decode())
    tls.check_hostname = False
    tls.load_cert_chain(tmp_path / "member.pem")
    password = hmac.new(secret["replication-key"], topology(cluster)["primary"]["uuid"].encode(), "sha256")
    login = {"user": "mysqlop-member", "password": password.hexdigest()[:32].encode(), "port": 33062}

    assert cluster.primary.value("SELECT 1", ssl=tls, **login) == 1
    for member, options in ((cluster.replicas[0], {"ssl": tls}), (cluster.primary, {})):
        with pytest.raises(pymysql.OperationalError, match="Access denied"):
            member.connect(**options, **login)


@pytest.mark.long
def test_a_disk_that_is_full_or_hung(cluster):
    member = cluster.replicas[0]
    disk = Disk(member)
    try:
        for fault, cause in ((disk.full, "the disk is full"), (disk.hung, "the disk does not answer")):
            with under_load(protected(cluster)) as writers:
                switch_over(cluster, member)
                protected(cluster)
                with fault():
                    wait_new_primary(cluster, member)
                    writers.wait_progress()
                    wait_for(lambda: cause in message_of(member))
    finally:
        cluster.delete()
        disk.close()
