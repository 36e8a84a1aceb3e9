# SPDX-License-Identifier: Apache-2.0
"""Shards are added and removed while clients write, and the daemon and masters die during a slot migration."""

import itertools
import signal

import pytest
from redis.crc import key_slot

from harness import wait_for
from harness.redis_cluster import RedisCluster, Writer, some_keys

# The redis client's destructor raises a warning when the client reconnects.
pytestmark = pytest.mark.filterwarnings("ignore:.*ClusterNode.__del__")


def block_migration(cluster):
    """Puts a key that the daemon may not access into each master's last slot, so that a migration stops half done."""
    keys = {}
    for master, _ in cluster.shards:
        last = max(end for _, end, owner, *_ in master.call("CLUSTER", "SLOTS") if owner[0] == master.ip)
        keys[next(key for n in itertools.count() if key_slot(key := b"!\0\xff%d" % n) == last)] = b"in the way"
        master.call("ACL", "SETUSER", "mysqlop", "resetkeys", "~[^!]*")
    return cluster.put(keys)


def kill_daemon_during_migration(cluster, daemon):
    """Returns the master and the replica of the migration's source shard, and those of its target shard."""
    wait_for(lambda: cluster.condition("Healthy")["reason"] == "CommandFailed", timeout=300)
    daemon.kill()
    assert "NOPERM" in cluster.condition("Healthy")["message"]

    members = cluster.members
    ends = []
    for mark in ("->-", "-<-"):
        (master,) = [member for member in members
                     if member.info("replication")["role"] == "master" and mark in member.call("CLUSTER", "NODES")]
        (replica,) = [member for member in members if member.info("replication").get("master_host") == master.ip]
        ends.append((master, replica))
    for member in members:
        member.call("ACL", "SETUSER", "mysqlop", "allkeys")
    return ends


def fail_over(master, replica):
    """Kills the master only once its replica has taken over, or the master would restart and keep its role."""
    master.call("CLIENT", "PAUSE", 60000, "WRITE")  # a failover would lose what the replica has not got
    offset = int(master.info("replication")["master_repl_offset"])
    wait_for(lambda: int(replica.info("replication")["slave_repl_offset"]) >= offset)
    master.signal(signal.SIGSTOP)
    wait_for(lambda: replica.info("replication")["role"] == "master", f"{replica} to take over from {master}")
    master.signal(signal.SIGKILL)


@pytest.mark.parametrize("image", ["redis:7.4", pytest.param("valkey/valkey:9.1", marks=pytest.mark.long)])
def test_from_three_shards_to_five_and_back(namespace, image):
    daemon = namespace.daemon(controllers="redis")
    cluster = RedisCluster(namespace).create(image=image).wait_healthy()
    data = cluster.put(some_keys("before", 8000) | some_keys("{crowded}", 300))

    with Writer(cluster) as writer:
        data |= block_migration(cluster)
        namespace.kubectl("scale", "rediscluster/cache", "--replicas=10")
        wait_for(lambda: cluster.status["phase"] == "Scaling")
        source, target = kill_daemon_during_migration(cluster, daemon)
        assert target[0].call("DBSIZE") > 0
        fail_over(*source)
        daemon.start()

        cluster.wait_healthy(600).check()
        assert sorted(shard["slots"] for shard in cluster.status["shards"]) == [3276, 3277, 3277, 3277, 3277]
        assert all(len(shard) == 2 for shard in cluster.shards)
        assert cluster.missing(data | dict(writer.written)) == []
        writer.wait_progress()

        data |= block_migration(cluster)
        cluster.patch(replicas=6)
        _, target = kill_daemon_during_migration(cluster, daemon)
        fail_over(*target)
        assert len(namespace.list("Pod")) == 10
        daemon.start()

        cluster.wait_healthy(600).check()
        writer.wait_progress()

    assert sorted(shard["slots"] for shard in cluster.status["shards"]) == [5461, 5461, 5462]
    assert cluster.missing(data | writer.written) == []
    wait_for(lambda: len(namespace.list("Pod")) == len(namespace.list("PersistentVolumeClaim")) == 6)
