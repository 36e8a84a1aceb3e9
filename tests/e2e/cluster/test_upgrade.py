# SPDX-License-Identifier: Apache-2.0
"""From 8.0 to 9.6 while clients write, with a failover on the way."""

import pytest

from harness import Cluster, frozen, wait_for
from harness.changes import SLOW_FAILOVER, online, pod_uids, wait_cause, wait_rolled
from harness.failover import kill, under_load, wait_new_primary


@pytest.fixture(scope="module")
def site(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace


def versions(cluster):
    return {member.value("SELECT VERSION()") for member in cluster.members}


def refusal(cluster, version):
    return cluster.namespace.kubectl("patch", "mc", cluster.name, "--type=merge", "-p",
                                     f"spec: {{version: '{version}'}}", check=False).stderr


def pause_after_first_upgrade(cluster, version):
    """Returns the one member that has the version."""
    first = cluster.replicas[0]
    uid = first.pod["metadata"]["uid"]
    cluster.patch(version=version)
    wait_for(lambda: first.pod["metadata"]["uid"] != uid, interval=0.05)
    cluster.patch(paused=True)
    wait_for(lambda: first.status["ready"] and first.status["version"] == version, timeout=300)
    return first


@pytest.mark.quick
def test_from_8_0_to_8_4_after_a_false_start(site):
    removed_in_8_4 = {"parameters": {"binlog_transaction_dependency_tracking": "WRITESET"}}
    cluster = site.cluster(replicas=3, version="8.0.33", failover=SLOW_FAILOVER, config=removed_in_8_4).wait_healthy()
    assert "the path is 8.0, 8.4, 9.7" in refusal(cluster, "9.6.0")

    # The new version is asked about the settings before it touches the data, so there is still a way back.
    primary = cluster.primary
    with online(cluster, switchovers=1):
        wait_cause(cluster.patch(version="8.4.2"), "SettingsRefused", "binlog_transaction_dependency_tracking")
        assert "upgradingTo" not in cluster.status
        assert versions(cluster.patch(version="8.0.33").wait_healthy()) == {"8.0.33"}

        before = pod_uids(cluster)
        cluster.patch(version="8.4.2", config=None, resources={"limits": {"memory": "1Gi"}})
        assert wait_rolled(cluster, before)[-1] == primary.name
    assert versions(cluster) == {"8.4.2"} and cluster.status["version"] == "8.4.2"
    assert cluster.value("SELECT @@innodb_buffer_pool_size") == 256 << 20
    assert "cannot be downgraded: keep 8.4.2" in refusal(cluster, "8.0.33")


def fail_over_in_mid_upgrade(cluster, writers, purge):
    """Only the upgraded replica, which is returned, gets the last writes before the primary dies."""
    primary = cluster.primary
    upgraded = pause_after_first_upgrade(cluster, "9.6.0")
    behind, = set(cluster.replicas) - {upgraded}
    wait_for(lambda: (cluster.status["version"], cluster.status["upgradingTo"]) == ("8.4.2", "9.6.0"))
    assert "cannot be downgraded: keep 9.6.0" in refusal(cluster, "8.4.2")

    with behind.admin() as admin, frozen(behind.agent_pid):
        admin.rows("STOP REPLICA IO_THREAD")
        writers.wait_progress()
        if purge:
            lacked = primary.gtids()
            wait_for(lambda: upgraded.value("SELECT GTID_SUBSET(%s, @@gtid_executed)", lacked))
            upgraded.purge_binary_logs()
        kill(primary)
    cluster.wait_condition("Ready", "False", "Paused")
    cluster.patch(paused=False)
    return upgraded


@pytest.mark.long
def test_on_to_9_6_with_a_failover_that_only_the_newer_version_can_win(site):
    left_over = site.find("MySQLCluster", "db")
    cluster = Cluster(site, "db") if left_over else site.cluster(replicas=3, failover=SLOW_FAILOVER)
    old = cluster.wait_healthy().primary

    with online(cluster, switchovers=1) as writers:
        upgraded = fail_over_in_mid_upgrade(cluster, writers, purge=False)
        assert wait_new_primary(cluster, old) == upgraded
        writers.wait_progress()
        cluster.wait_healthy(timeout=600)
    assert versions(cluster) == {"9.6.0"}
    assert cluster.status["version"] == "9.6.0" and "upgradingTo" not in cluster.status


@pytest.mark.long
def test_a_replica_that_can_neither_follow_nor_clone_the_newer_winner(namespace, daemon):
    cluster = namespace.cluster(replicas=3, failover=SLOW_FAILOVER).wait_healthy()
    with under_load(cluster, count=2, pause=0.2, timeout=5) as writers:
        fail_over_in_mid_upgrade(cluster, writers, purge=True)
        cluster.wait_healthy(timeout=600)
    assert versions(cluster) == {"9.6.0"}


@pytest.mark.long
def test_scaling_up_and_upgrading_in_one_edit(namespace, daemon):
    cluster = namespace.cluster(replicas=2, failover=SLOW_FAILOVER).wait_healthy()
    replica, = cluster.replicas
    with online(cluster, switchovers=1):
        cluster.patch(replicas=3, durability="Preferred", version="9.6.0").wait_healthy(timeout=600)
    assert versions(cluster) == {"9.6.0"}
    assert f"Cloning {replica.name}." in cluster.member(2).log()
