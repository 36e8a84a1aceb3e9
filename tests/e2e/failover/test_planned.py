# SPDX-License-Identifier: Apache-2.0
"""Switchovers, drains, two daemons, and the switches that turn failover off."""

import re
import signal
from contextlib import ExitStack
from urllib.request import urlopen

import pymysql
import pytest

from harness import frozen, holds, lab, wait_for
from harness.failover import (kill, message_of, protected, readers, stalled_applier, switch_over, takes_writes,
                              topology, under_load, wait_closed, wait_new_primary)
from harness.load import TABLE, create_ledger

pytestmark = [pytest.mark.alone, pytest.mark.second_lab]


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon()


@pytest.fixture(scope="module")
def shared(shared_namespace, daemon):
    cluster = shared_namespace.cluster(replicas=3, version="8.0.33").wait_healthy()
    create_ledger(cluster)
    return cluster


@pytest.fixture
def cluster(shared):
    return protected(shared)


def test_pooled_connections_close_on_both_members_whose_role_changed(cluster):
    old, (new, bystander) = cluster.primary, cluster.replicas
    with under_load(cluster), cluster.connect() as writer, new.connect() as reader, bystander.connect() as other:
        switch_over(cluster, new)
        assert cluster.primary == new
        for connection in (writer, reader):
            with pytest.raises(pymysql.OperationalError):
                connection.rows("SELECT 1")
        assert other.value("SELECT 1") == 1
    wait_for(lambda: readers(cluster) == {old.name, bystander.name})


def test_mysql_8_0_logs_write_sets_for_the_appliers(cluster):
    assert cluster.value("SELECT @@binlog_transaction_dependency_tracking") == "WRITESET"


def test_events_run_on_whoever_is_primary_unless_disabled(cluster):
    cluster.sql("CREATE TABLE ledger.ticks (name VARCHAR(20), host VARCHAR(64))")
    cluster.sql("CREATE USER 'ti`ck@er'@'%'")
    cluster.sql("GRANT ALL ON ledger.* TO 'ti`ck@er'@'%'")
    for name, state in (("o``n", "ENABLE"), ("off", "DISABLE")):
        cluster.sql(f"CREATE DEFINER = 'ti`ck@er'@'%' EVENT ledger.`{name}` ON SCHEDULE EVERY 1 SECOND {state} "
                    f"DO INSERT INTO ledger.ticks VALUES ('{state}', @@hostname)")
    with cluster.primary.admin() as admin:
        wait_for(lambda: admin.rows("SELECT * FROM mysql.mysqlop_disabled_events"))

    old = cluster.primary
    kill(old)
    new = wait_new_primary(cluster, old)
    wait_for(lambda: cluster.value("SELECT COUNT(*) FROM ledger.ticks WHERE host = %s", new.name) >= 2)
    assert cluster.sql("SELECT DISTINCT name FROM ledger.ticks") == [("ENABLE",)]
    assert cluster.sql("SELECT DISTINCT definer FROM information_schema.events") == [("ti`ck@er@%",)]
    cluster.sql("DROP EVENT ledger.`o``n`")


def test_each_node_drains_and_its_primary_hands_over_first(cluster, daemon):
    failovers = daemon.log().count("primary's mysqld is down") + daemon.log().count("do not hear")
    with under_load(cluster):
        for node in [cluster.primary.node] + [replica.node for replica in cluster.replicas]:
            try:
                cluster.namespace.kubectl("drain", node, "--timeout=120s", "--delete-emptydir-data",
                                          f"--pod-selector=database.example.com/cluster={cluster.name}")
                assert cluster.primary.node != node
            finally:
                lab.call("kubectl", "uncordon", node)
            protected(cluster)

        old = cluster.primary
        old.delete_pod()
        assert cluster.primary != old and topology(cluster)["election"] == "Switchover"
    assert daemon.log().count("primary's mysqld is down") + daemon.log().count("do not hear") == failovers


def test_a_switchover_goes_back_when_its_target_stops_receiving(cluster):
    old, target = cluster.primary, cluster.replicas[0]
    with under_load(cluster) as writers:
        # While the target is frozen, its last report still says that it keeps up.
        with frozen(target.agent_pid, target.mysqld_pid):
            operation = cluster.operation("Switchover", member=target.name)
            status = cluster.wait_operation(operation)
            assert status["phase"] == "Failed" and target.name in status["message"]
            writers.wait_progress()
            assert cluster.primary == old


@pytest.mark.parametrize("state", ["Fencing", "Syncing"])
def test_the_standby_continues_an_election(cluster, daemon, state):
    """The election is kept in that state until the daemon that began it is dead."""
    old, (target, other) = cluster.primary, cluster.replicas
    wait_for(lambda: daemon.leads)
    standby = cluster.namespace.daemon()
    wait_for(lambda: standby.log().count("Connected to the agent") >= 3)

    with under_load(cluster):
        with ExitStack() as obstacles:
            if state == "Fencing":
                obstacles.enter_context(frozen(target.agent_pid, other.agent_pid))
            else:
                obstacles.enter_context(stalled_applier(target))
                obstacles.enter_context(stalled_applier(other))
                wait_for(lambda: takes_writes(cluster))
                obstacles.enter_context(frozen(old.agent_pid))  # or the old primary would return, and win
            kill(old)
            wait_for(lambda: topology(cluster)["state"] == state, interval=0.02)
            daemon.kill()
        wait_for(lambda: "TopologyChanged" in standby.log() and topology(cluster)["state"] == "Serving")
        daemon.start()
        standby.stop()


def test_with_failover_disabled_a_person_decides(cluster):
    old = cluster.primary
    with under_load(cluster):
        cluster.patch(failover={"enabled": False}).wait_condition("FailoverReady", "False", "FailoverDisabled")
        old.signal_mysqld(signal.SIGSTOP)
        assert "mysqlopctl switchover" in wait_closed(cluster, "FailoverDisabled", old)
        holds(lambda: cluster.primary == old, 2)
        switch_over(cluster)
        assert cluster.primary != old
        cluster.patch(failover={"enabled": True})


@pytest.mark.long
def test_neither_a_slow_clone_nor_a_stuck_child_holds_up_a_failover(cluster, daemon):
    namespace, newcomer = cluster.namespace, cluster.member(3)
    cluster.sql(f"INSERT INTO {TABLE} VALUES ('before-the-clone')")
    daemon.stop()
    namespace.delete("PodDisruptionBudget", cluster.name)
    namespace.create({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": cluster.name},
                      "spec": {"minAvailable": 0}})
    daemon.start()

    with under_load(cluster) as writers:
        cluster.patch(replicas=4)
        with lab.no_replication(wait_for(lambda: newcomer.ip), newcomer.node):
            with wait_for(newcomer.admin) as admin:
                admin.rows("SET GLOBAL clone_max_data_bandwidth = 1")
        wait_for(lambda: re.match(r"cloning, [1-8]0% done", message_of(newcomer)))
        assert not newcomer.ready

        old = cluster.primary
        kill(old)
        wait_new_primary(cluster, old)
        writers.wait_progress()
        assert not newcomer.status["ready"]

        kill(newcomer)  # the restart drops the bandwidth limit
        namespace.delete("PodDisruptionBudget", cluster.name)
    assert newcomer.restarts == 0


@pytest.mark.long
def test_no_probe_kills_a_slow_start(cluster):
    member = cluster.replicas[0]
    restarts, pid = member.restarts, member.mysqld_pid
    kill(member)
    wait_for(lambda: member.mysqld_pid != pid, interval=0.01)
    with frozen(member.mysqld_pid):
        probe = member.pod["spec"]["containers"][0]["livenessProbe"]
        wait_for(lambda: message_of(member) == "mysqld is starting" and not member.ready)
        with urlopen(f"http://{member.ip}:9081{probe['httpGet']['path']}") as answer:
            assert answer.status == 200
    cluster.wait_healthy()
    assert member.restarts == restarts
