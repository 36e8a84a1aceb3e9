# SPDX-License-Identifier: Apache-2.0
"""A spec that the daemon refuses leaves failover, operations and status working, and the members as they were."""

from harness import frozen, wait_for

WRONG = {"config": {"maxConnections": 77, "parameters": {"max_allowed_packet": "1M"}}, "replicas": 1,
         "tls": {"required": True}}


def test_a_new_daemon_fails_over_and_runs_operations(namespace, daemon):
    cluster = namespace.cluster(replicas=3).wait_healthy()
    cluster.sql("CREATE DATABASE kept")
    settings = "SELECT @@max_connections, @@max_allowed_packet, @@require_secure_transport"
    before, old = cluster.sql(settings), cluster.primary

    daemon.stop()
    cluster.patch(**WRONG)
    daemon.start()
    assert "max_allowed_packet" in cluster.wait_condition("Healthy", "False", "InvalidSpec")["message"]
    wait_for(lambda: cluster.status["readyReplicas"] == 3, "the members to be in status", timeout=60)

    with frozen(old.mysqld_pid):
        wait_for(lambda: cluster.primary != old, "a failover")
    wait_for(lambda: cluster.value("SELECT @@hostname", timeout=5) == cluster.primary.name != old.name)
    wait_for(lambda: cluster.sql("CREATE TABLE IF NOT EXISTS kept.t (id INT PRIMARY KEY)") is not None)

    uid = old.pod["metadata"]["uid"]
    assert cluster.wait_operation(cluster.operation("Restart", member=old.name))["phase"] == "Succeeded"
    assert old.pod["metadata"]["uid"] != uid

    namespace.delete("Service", "db-ro")
    del cluster.ro.ip  # the new Service has another
    wait_for(lambda: namespace.find("Service", "db-ro"), "the Service to be put back")
    assert [cluster.member(ordinal).sql(settings) for ordinal in range(3)] == [before] * 3
    assert len(cluster.status["topology"]["members"]) == 3

    cluster.patch(config=None, replicas=3, tls=None).wait_healthy()
