# SPDX-License-Identifier: Apache-2.0
"""Where a failover cannot be proven safe: power cuts, too few members, and the ways out."""

import os

import pytest

from harness import frozen, holds, lab, wait_for
from harness.failover import (CLONED, assert_failed, is_read_only, kill, local_client, message_of, protected,
                              takes_writes, topology, under_load, wait_closed, wait_new_primary, wait_unprotected,
                              waiting_commit)
from harness.load import TABLE, assert_same_data, create_ledger

pytestmark = [pytest.mark.alone, pytest.mark.second_lab]


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon(bus=True)


@pytest.fixture(scope="module")
def shared(shared_namespace, daemon):
    cluster = shared_namespace.cluster(replicas=3, version="9.6.0").wait_healthy()
    create_ledger(cluster)
    return cluster


@pytest.fixture
def cluster(shared):
    return protected(shared)


def lose_unsynced_relay_log(member):
    """Does what a real power cut would. The lab's leaves the page cache alone, and so loses nothing."""
    last = max((member.volume / "data").glob("relay.[0-9]*"))
    os.truncate(last, last.stat().st_size * 2 // 3)


def has(server, key):
    return bool(server.sql(f"SELECT * FROM {TABLE} WHERE id = %s", key))


@pytest.mark.parametrize("order", [
    "daemon-replica-replica-primary",
    pytest.param("replica-primary-daemon-replica", marks=pytest.mark.long),
    pytest.param("primary-replica-replica-daemon", marks=pytest.mark.long),
])
def test_a_whole_site_returns_in_any_order(cluster, daemon, order):
    primary, replicas = cluster.primary, cluster.replicas
    nodes = {member: member.node for member in cluster.members}
    with under_load(cluster) as writers:
        daemon.kill()
        for node in nodes.values():
            lab.power_off(node)
        for replica in replicas:
            lose_unsynced_relay_log(replica)

        back = []
        for who in order.split("-"):
            if who == "daemon":
                daemon.start()
            else:
                member = primary if who == "primary" else replicas.pop()
                starts = member.log().count("has opened volume")
                lab.power_on(nodes[member])
                wait_for(lambda: member.log().count("has opened volume") > starts)
                back.append(member)

            if len(back) == 2 and primary not in back:
                # Both replicas may have lost writes that they acknowledged.
                assert "promote" in wait_closed(cluster, "AwaitingMembers", primary)
                assert not any(takes_writes(member) for member in back)
            elif len(back) >= 2:
                writers.wait_progress()


def test_with_fsync_replicas_keep_their_vote_after_a_power_cut(cluster, daemon):
    old = cluster.primary
    nodes = [member.node for member in [old, *cluster.replicas]]
    cluster.patch(durability="Fsync")
    for replica in cluster.replicas:
        wait_for(lambda: replica.value("SELECT @@sync_relay_log") == 1
                 and "exposed" not in (replica.volume / "mysqlop/state.json").read_text())

    cluster.sql("CREATE TABLE ledger.altered (id INT PRIMARY KEY)")
    with under_load(cluster) as writers, local_client(old) as client:
        for node in nodes[1:]:
            lab.power_off(node)
        result = waiting_commit(old, client, "ALTER TABLE ledger.altered ADD never_acknowledged INT")
        lab.power_off(nodes[0])
        assert_failed(result)

        for node in nodes[1:]:
            lab.power_on(node)
        wait_new_primary(cluster, old)
        writers.wait_progress()
        lab.power_on(nodes[0])
    cluster.patch(durability="Required")
    assert len(old.sql("SHOW COLUMNS FROM ledger.altered")) == 1 and CLONED not in old.log()


def strand_one_replica(cluster):
    """Only the primary and the second replica get the row, and then both are cut off."""
    primary, (stalled, current) = cluster.primary, cluster.replicas
    lab.partition(primary.node, stalled.node)
    wait_for(lambda: message_of(stalled) == "does not hear the primary")
    cluster.wait_condition("Healthy", "False")
    key = f"stranded-{topology(cluster)['epoch']}"
    cluster.sql(f"INSERT INTO {TABLE} VALUES (%s)", key)

    lab.unplug(primary.node)
    lab.unplug(current.node)
    assert "promote" in wait_closed(cluster, "AwaitingMembers", primary, current)
    assert not takes_writes(stalled) and not has(stalled, key)
    return primary, stalled, current, key


def test_it_stays_closed_until_a_member_with_the_write_returns(cluster):
    primary, _, current, key = strand_one_replica(cluster)
    lab.plug(current.node)
    assert wait_new_primary(cluster, primary) == current
    assert has(cluster, key)


def test_a_forced_promotion_accepts_the_loss_and_the_others_follow(cluster, daemon):
    primary, stalled, current, key = strand_one_replica(cluster)
    daemon.ctl("promote", stalled.name, "--accept-data-loss", "--yes", "-n", cluster.namespace.name)
    assert wait_new_primary(cluster, primary) == stalled
    wait_for(lambda: takes_writes(cluster))

    lab.restore()
    assert_same_data(protected(cluster))
    assert not any(has(member, key) for member in (primary, stalled, current))


@pytest.mark.long
def test_a_member_whose_node_is_gone_is_rebuilt_elsewhere(cluster, daemon):
    member = cluster.replicas[0]
    node, cloned = member.node, member.log().count(CLONED)
    refused = daemon.ctl("rebuild", cluster.primary.name, "-n", cluster.namespace.name, check=False)
    assert refused.returncode == 1 and "Switch over first" in refused.stderr

    with lab.cordoned(node), under_load(cluster):
        lab.power_off(node)
        daemon.ctl("rebuild", member.name, "-n", cluster.namespace.name)
        wait_for(lambda: member.node != node and member.log().count(CLONED) > cloned)
    lab.power_on(node)

    # Two members now share a node. With the primary on it, the cluster would not survive the loss of that node.
    together = next(other for other in cluster.members if other != member and other.node == member.node)
    cluster.wait_operation(cluster.operation("Switchover", member=together.name))
    wait_unprotected(protected(cluster), member)


@pytest.mark.long
def test_two_members_wait_for_the_one_that_wrote_last(namespace):
    daemon = namespace.daemon()
    cluster = protected(namespace.cluster(replicas=2))
    first, second = cluster.primary, cluster.replicas[0]
    with under_load(cluster) as writers:
        lab.unplug(first.node)
        wait_new_primary(cluster, first)
        writers.wait_progress()
        assert topology(cluster)["acks"] == 0

        lab.unplug(second.node)
        daemon.restart()
        lab.plug(first.node)
        wait_for(lambda: is_read_only(first))
        wait_closed(cluster, "AwaitingMembers", second)
        holds(lambda: is_read_only(first) and not takes_writes(first), 3)
        lab.plug(second.node)
    assert cluster.primary == second

    with under_load(protected(cluster)) as writers:
        # Preferred carries on alone, after recording that.
        lab.unplug(first.node)
        wait_for(lambda: topology(cluster)["proven"] == 0)
        writers.wait_progress()
        lab.plug(first.node)

        # With Required, writes wait for the replica, and for a crashed primary to be back in either role.
        protected(cluster.patch(durability="Required"))
        lab.unplug(first.node)
        wait_closed(cluster, "AwaitingVoters", first)
        assert not takes_writes(cluster)
        lab.plug(first.node)
        writers.wait_progress()

        primary = protected(cluster).primary
        pid = primary.mysqld_pid
        kill(primary)
        wait_for(lambda: primary.mysqld_pid != pid)


@pytest.mark.long
def test_five_members_survive_the_loss_of_two(namespace):
    namespace.daemon()
    cluster = protected(namespace.cluster(replicas=5, version="8.0.33"))
    old = cluster.primary
    with under_load(cluster) as writers:
        assert topology(cluster)["acks"] == 2
        replica = cluster.replicas[0]
        with frozen(replica.agent_pid, replica.mysqld_pid):
            kill(old)
            wait_new_primary(cluster, old)
            writers.wait_progress()
