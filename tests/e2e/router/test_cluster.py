# SPDX-License-Identifier: Apache-2.0
"""Routers in front of real members, as seen by clients that have no time-outs."""

import os
import signal
import socket
import ssl
import time
from contextlib import ExitStack, contextmanager

import pytest

from harness import Connection, Member, frozen, holds, lab, wait_for
from harness.failover import client_on, kill, protected, stalled_applier, switch_over, wait_new_primary
from harness.load import DefaultWriters, assert_same_data, in_background
from harness.router_program import fetch, parse_metrics

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon()


@pytest.fixture(scope="module")
def shared_cluster(shared_namespace, daemon):
    return shared_namespace.cluster(replicas=3, router={"enabled": True})


@pytest.fixture
def cluster(shared_cluster):
    protected(shared_cluster)
    wait_replicas(shared_cluster, 2)
    wait_for(lambda: shared_cluster.value("SELECT SUBSTRING_INDEX(USER(), '@', -1)")
             in {router.ip for router in routers(shared_cluster).values()}, "kube-proxy to lead to the routers")
    return shared_cluster


def routers(cluster):
    """The routers' pods, by node."""
    pods = cluster.namespace.list("Pod", labels="app.kubernetes.io/name=mysqlop-router")
    return {pod["spec"]["nodeName"]: Member(cluster, pod["metadata"]["name"]) for pod in pods
            if "deletionTimestamp" not in pod["metadata"]}


def metrics(router):
    return parse_metrics(fetch(router.ip, "/metrics"))


def resets(router):
    """If an election is slow to begin, the router finds the member dead before it is deposed."""
    values = metrics(router)
    return values['resets_total{reason="deposed"}'] + values['resets_total{reason="dead"}']


def wait_replicas(cluster, count):
    wait_for(lambda: [metrics(router)["replicas"] for router in routers(cluster).values()] == [count] * 3,
             f"each router to know {count} replicas")


@contextmanager
def default_clients(cluster, node):
    """No client may hang, or get a second error on one connection, and no acknowledged write may be lost."""
    with DefaultWriters(cluster, node) as writers:
        writers.wait_each()
        start = time.monotonic()
        yield writers
        writers.wait_each()
    print(f"The longest gap was {writers.longest_gap(start):.2f} s.")
    assert writers.most_errors() <= 1, writers.errors
    cluster.wait_healthy()
    writers.assert_kept()
    assert_same_data(cluster)


def test_tls_runs_from_the_client_to_mysqld(cluster):
    context = ssl.create_default_context(cadata=cluster.secret("internal")["ca.crt"].decode())
    with Connection(f"{cluster.name}.{cluster.namespace.name}.svc", cluster.password, ssl=context,
                    defer_connect=True) as connection:
        connection.connect(socket.create_connection((cluster.rw.ip, connection.port), timeout=60))
        assert connection.rows("SHOW SESSION STATUS LIKE 'Ssl_cipher'")[0][1]
        assert connection.value("SELECT USER()").removeprefix("root@") in {r.ip for r in routers(cluster).values()}
        assert connection.value("SELECT %s", "x" * 3_000_000) == "x" * 3_000_000


def test_readers_are_spread_over_the_replicas(cluster):
    address = routers(cluster)["n1"].ip
    with ExitStack() as stack:
        names = [stack.enter_context(Connection(address, cluster.password, port=3307)).value("SELECT @@hostname")
                 for _ in range(4)]
    assert set(names) == {replica.name for replica in cluster.replicas}


def test_a_switchover_fails_no_attempt_to_connect(cluster):
    with default_clients(cluster, "n1") as writers:
        for _ in range(2):
            switch_over(cluster)
            writers.wait_each()
            protected(cluster)
    assert not writers.failed_connects


def test_clients_follow_a_killed_primary(cluster):
    old = cluster.primary
    with default_clients(cluster, old.node):
        kill(old)
        wait_new_primary(cluster, old)


def test_a_power_cut_leaves_no_client_hanging(cluster):
    old, dark, node = cluster.primary, cluster.primary.node, cluster.replicas[0].node
    router = routers(cluster)[node]
    before = resets(router)
    with default_clients(cluster, node) as writers:
        lab.power_off(dark)
        wait_for(lambda: cluster.primary != old)
        writers.wait_each()
        assert resets(router) > before
        assert not writers.failed_connects
        lab.power_on(dark)


@pytest.mark.long
def test_a_router_ends_the_session_of_a_client_that_died_before_its_answer(cluster):
    primary, dark = cluster.primary, cluster.replicas[0].node
    with client_on(dark, routers(cluster)[primary.node].ip, cluster) as client, primary.connect() as gate:
        def state():
            return gate.rows("SELECT state FROM performance_schema.processlist WHERE id = %s", client.thread_id())

        gate.rows("DO GET_LOCK('gate', 0)")
        answer = in_background(client, "DO GET_LOCK('gate', 60)")
        wait_for(lambda: state() == [("User lock",)])
        lab.unplug(dark)
        gate.rows("DO RELEASE_LOCK('gate')")
        wait_for(lambda: not state(), "the session to end")
        lab.plug(dark)
        client.interrupt()
        wait_for(answer.done)


@pytest.mark.long
def test_a_rolling_restart_fails_no_attempt_to_connect(cluster):
    def uids():
        return {member.pod["metadata"]["uid"] for member in cluster.members}

    before = uids()
    with default_clients(cluster, "n1") as writers:
        cluster.patch(pod={"annotations": {"restarted": "once"}})
        wait_for(lambda: not uids() & before, "each member to have a new pod", timeout=400)
        protected(cluster)
    assert not writers.failed_connects


@pytest.mark.long
def test_a_replica_that_falls_behind_keeps_its_transactions_and_gets_no_new_reader(cluster):
    address = routers(cluster)["n1"].ip
    with default_clients(cluster, "n1"), Connection(address, cluster.password, port=3307) as dump:
        behind = Member(cluster, dump.value("SELECT @@hostname"))
        dump.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        with stalled_applier(behind):
            wait_replicas(cluster, 1)
            assert behind.name not in {cluster.ro.value("SELECT @@hostname") for _ in range(10)}
            assert dump.value("SELECT @@hostname") == behind.name


@pytest.mark.long
def test_a_frozen_agent_costs_no_connection(cluster):
    with default_clients(cluster, "n1") as writers:
        with frozen(cluster.primary.agent_pid):
            holds(lambda: not writers.errors, 8)
            assert cluster.value("SELECT @@hostname") == cluster.primary.name


@pytest.mark.long
def test_a_router_restarts_with_no_daemon_and_no_dns(cluster, daemon):
    router = routers(cluster)["n1"]
    restarts = router.restarts
    with default_clients(cluster, "n1") as writers:
        daemon.stop()
        lab.stop("hub", "coredns")
        pid, = (pid for pid, command in router.processes() if command[0].endswith("mysqlop-router"))
        os.kill(pid, signal.SIGKILL)

        wait_for(lambda: router.restarts > restarts and metrics(router)["members"] == 3)
        wait_for(lambda: "Cannot resolve" in router.log("router"))
        with Connection(router.ip, cluster.password) as connection:
            assert connection.value("SELECT @@hostname") == cluster.primary.name
        writers.wait_each()
        lab.start("hub", "coredns")
        daemon.start()


@pytest.mark.long
def test_a_routers_deleted_pod_fails_no_attempt_to_connect(cluster):
    old = routers(cluster)["n1"]
    with default_clients(cluster, "n1") as writers:
        cluster.namespace.delete("Pod", old.name)
        wait_for(lambda: not cluster.namespace.find("Pod", old.name) and routers(cluster)["n1"].ready)
    assert not writers.failed_connects
