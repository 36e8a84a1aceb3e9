# SPDX-License-Identifier: Apache-2.0
"""Failover on sites whose control plane runs on the nodes, and dies with them."""

import pytest

from harness import holds, lab, leaders, wait_for
from harness.ctl import through_api
from harness.failover import protected, switch_over, takes_writes, topology, under_load, wait_new_primary
from harness.load import TABLE, create_ledger

pytestmark = [pytest.mark.alone, pytest.mark.site("n1", "all")]


@pytest.fixture(scope="module")
def daemons(shared_namespace):
    return {daemon.node: daemon for daemon in shared_namespace.site_daemons(bus=True)}


@pytest.fixture(scope="module")
def shared(shared_namespace, daemons):
    return shared_namespace.cluster(replicas=3)


@pytest.fixture
def cluster(shared, daemons):
    for daemon in daemons.values():
        if not daemon.running:
            daemon.start()
    protected(shared).wait_condition("FailoverReady")
    return shared


def member_on(cluster, node):
    return next(member for member in cluster.members if member.node == node)


def make_leader(daemons, node):
    others = [daemon for daemon in daemons.values() if daemon.node != node]
    for daemon in others:
        daemon.stop()
    wait_for(lambda: daemons[node].leads)
    for daemon in others:
        daemon.start()
    wait_for(lambda: all("Standing by" in daemon.log().rpartition("uses the API server")[2] for daemon in others))


@pytest.mark.site("n1")
def test_the_primary_is_kept_off_the_one_server(cluster):
    assert cluster.primary.node != "n1" and topology(cluster)["election"] == "Founding"
    assert "n1 runs the only API server" in through_api(cluster.namespace)("doctor").stdout

    with under_load(cluster):
        switch_over(cluster, member_on(cluster, "n1"))
        message = cluster.wait_condition("FailoverReady", "False", "ControlPlaneOnPrimaryNode")["message"]
        assert "n1 runs the only API server" in message and "about to be moved" in message
        cluster.wait_condition("FailoverReady")
        assert cluster.primary.node != "n1"


@pytest.mark.site("n1")
def test_the_loss_of_the_one_server_does_not_disturb_writes(cluster, daemons):
    epoch = topology(cluster)["epoch"]
    with under_load(cluster) as writers, cluster.connect() as client:
        lab.power_off("n1")
        holds(lambda: client.rows(f"INSERT INTO {TABLE} VALUES (UUID())") is not None, 15)
        wait_for(lambda: takes_writes(cluster))
        writers.wait_each()
        lab.power_on("n1")
        daemons["n1"].start()
    assert topology(cluster)["epoch"] == epoch


@pytest.mark.site("n1")
def test_each_other_node_is_lost_in_turn(cluster):
    for _ in range(2):
        old = cluster.primary
        node = old.node
        with under_load(cluster) as writers:
            lab.power_off(node)
            wait_new_primary(cluster, old)
            writers.wait_progress()
            lab.power_on(node)
        protected(cluster).wait_condition("FailoverReady")
        assert cluster.primary.node not in ("n1", node)


@pytest.mark.site("n1")
def test_two_nodes_survive_only_the_loss_that_the_status_says(namespace):
    daemon, = namespace.site_daemons()
    with lab.cordoned("n3"):
        cluster = protected(namespace.cluster(replicas=2))
    create_ledger(cluster)
    message = cluster.wait_condition("FailoverReady", "False", "WritesDependOnNode")["message"]
    assert "survive the loss of the primary's node n2, but not that of n1" in message

    lab.power_off("n1")
    holds(lambda: not takes_writes(cluster), 10)
    lab.power_on("n1")
    daemon.start()

    old = protected(cluster).primary
    lab.power_off("n2")
    wait_new_primary(cluster, old)
    wait_for(lambda: takes_writes(cluster))


@pytest.mark.site("all")
@pytest.mark.parametrize("daemon_too", [True, False])
def test_the_primary_dies_with_the_leaders(cluster, daemons, daemon_too):
    old = cluster.primary
    node = old.node
    make_leader(daemons, node if daemon_too else cluster.replicas[0].node)
    leaders.move_controller_manager_leader(node)
    leaders.move_etcd_leader(node)
    with under_load(cluster) as writers:
        lab.power_off(node)
        wait_new_primary(cluster, old)
        writers.wait_progress()
        lab.power_on(node)


@pytest.mark.site("all")
@pytest.mark.parametrize("service", ["apiserver", "etcd"])
def test_a_daemon_moves_to_another_api_server_and_returns(cluster, daemons, service):
    node = cluster.replicas[0].node
    for other in set(daemons) - {node}:
        daemons[other].stop()
    wait_for(lambda: daemons[node].leads)

    def uses(nodes):
        shown = daemons[node].ctl("status", check=False).stdout
        return any(f"https://{lab.address(each)}:" in shown for each in nodes)

    lab.stop(node, service)
    wait_for(lambda: uses(set(daemons) - {node}))
    assert "etcd's quorum" in cluster.wait_condition("FailoverReady", "False", "ControlPlaneOnPrimaryNode")["message"]
    switch_over(cluster, member_on(cluster, node))

    lab.start(node, service)
    wait_for(lambda: "Returning to the API server" in daemons[node].log().rpartition("Moving to")[2])
    assert not uses(set(daemons) - {node})
