# SPDX-License-Identifier: Apache-2.0
"""Shards come and go while clients write, and the daemon and masters die with slots open."""

import itertools
import signal

import pytest
from redis.crc import key_slot

from harness import wait_for
from harness.redis_cluster import RedisCluster, Writer, some_keys

# The client's own destructor trips when it starts afresh.
pytestmark = pytest.mark.filterwarnings("ignore:.*ClusterNode.__del__")


def obstruct(cluster):
    """Puts a key that the daemon may not touch into each master's last slot, where a move will stop half done."""
    keys = {}
    for master, _ in cluster.shards:
        last = max(end for _, end, owner, *_ in master.call("CLUSTER", "SLOTS") if owner[0] == master.ip)
        keys[next(key for n in itertools.count() if key_slot(key := b"!\0\xff%d" % n) == last)] = b"in the way"
        master.call("ACL", "SETUSER", "mysqlop", "resetkeys", "~[^!]*")
    return cluster.put(keys)


def kill_daemon_in_mid_move(cluster, daemon):
    """Returns the shards of the source and of the target."""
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
    """Kills the master once its replica has succeeded it, so that it does not simply come back."""
    master.call("CLIENT", "PAUSE", 60000, "WRITE")  # a failover would lose what the replica has not got
    offset = int(master.info("replication")["master_repl_offset"])
    wait_for(lambda: int(replica.info("replication")["slave_repl_offset"]) >= offset)
    master.signal(signal.SIGSTOP)
    wait_for(lambda: replica.info("replication")["role"] == "master", f"{replica} to succeed {master}")
    master.signal(signal.SIGKILL)


@pytest.mark.parametrize("image", ["redis:7.4", pytest.param("valkey/valkey:9.1", marks=pytest.mark.long)])
def test_from_three_shards_to_five_and_back(namespace, image):
    daemon = namespace.daemon(controllers="redis")
    cluster = RedisCluster(namespace).create(image=image).wait_healthy()
    data = cluster.put(some_keys("before", 8000) | some_keys("{crowded}", 300))

    with Writer(cluster) as writer:
        data |= obstruct(cluster)
        namespace.kubectl("scale", "rediscluster/cache", "--replicas=10")
        wait_for(lambda: cluster.status["phase"] == "Scaling")
        source, target = kill_daemon_in_mid_move(cluster, daemon)
        assert target[0].call("DBSIZE") > 0
        fail_over(*source)
        daemon.start()

        cluster.wait_healthy(600).check()
        assert sorted(shard["slots"] for shard in cluster.status["shards"]) == [3276, 3277, 3277, 3277, 3277]
        assert all(len(shard) == 2 for shard in cluster.shards)
        assert cluster.missing(data | dict(writer.written)) == []
        writer.wait_progress()

        data |= obstruct(cluster)
        cluster.patch(replicas=6)
        _, target = kill_daemon_in_mid_move(cluster, daemon)
        fail_over(*target)
        assert len(namespace.list("Pod")) == 10
        daemon.start()

        cluster.wait_healthy(600).check()
        writer.wait_progress()

    assert sorted(shard["slots"] for shard in cluster.status["shards"]) == [5461, 5461, 5462]
    assert cluster.missing(data | writer.written) == []
    wait_for(lambda: len(namespace.list("Pod")) == len(namespace.list("PersistentVolumeClaim")) == 6)
