# SPDX-License-Identifier: Apache-2.0
"""A RedisCluster whose members start on damaged files."""

import signal

import pytest

from harness import wait_for
from harness.redis_cluster import RedisCluster, some_keys

ZEROS = bytes(4096)
IMAGES = ["redis:7.4", pytest.param("redis:8.6", marks=pytest.mark.long),
          pytest.param("valkey/valkey:9.1", marks=pytest.mark.long)]


@pytest.fixture(params=IMAGES)
def create(namespace, request):
    """Each test has a new cluster, since the kubelet waits longer after every crash of a container."""
    namespace.daemon(controllers="redis")
    return lambda **spec: RedisCluster(namespace).create(image=request.param, config={"appendfsync": "always"},
                                                         **spec).wait_healthy()


def newest(member, pattern):
    return max((member.volume / "appendonlydir").glob(pattern), key=lambda path: path.stat().st_mtime)


def zero_tail(member):
    path = newest(member, "*.incr.aof")
    path.write_bytes(path.read_bytes() + ZEROS)


def lose_last_writes(member):
    path = newest(member, "*.incr.aof")
    path.write_bytes(path.read_bytes()[:-1000] + ZEROS)


def tear_last_writes(member):
    """The server itself would load this, and then pass the loss on to its replica."""
    path = newest(member, "*.incr.aof")
    content = path.read_bytes()
    path.write_bytes(content[:content.rindex(b"*3\r\n", 0, -1000) + 9])


def ruin_base(member):
    path = newest(member, "*.base.rdb")
    path.write_bytes(path.read_bytes()[:40])


def ruin_manifest(member):
    newest(member, "*.manifest").write_bytes(ZEROS)


def ruin_nodes(member):
    (member.volume / "nodes.conf").write_bytes(ZEROS)


def crash(damages):
    """Kills the servers together, and damages the files of each."""
    restarts = {member: member.restarts for member in damages}
    for member in damages:
        member.signal(signal.SIGSTOP)
    for member, damage in damages.items():
        damage(member)
    for member in damages:
        member.signal(signal.SIGKILL)
    wait_for(lambda: all(member.restarts > restarts[member] for member in damages))


def saved_files(member):
    return {path.name: path.read_bytes() for path in sorted(member.volume.glob("damaged/**/*")) if path.is_file()}


def assert_recovered(cluster, data):
    cluster.wait_healthy().check()
    assert cluster.missing(data) == []
    for master, *replicas in cluster.shards:
        wait_for(lambda: all(replica.call("DBSIZE") == master.call("DBSIZE") for replica in replicas))


def test_damaged_masters_get_their_keys_back_from_their_replicas(create):
    """With every master down, Redis cannot elect one."""
    cluster = create()
    data = cluster.put(some_keys("masters", 600))
    first, second, third = [master for master, _ in cluster.shards]
    name = newest(first, "*.incr.aof").name

    crash({first: lose_last_writes, second: tear_last_writes, third: ruin_nodes})
    assert_recovered(cluster, data)
    assert saved_files(first)[name].endswith(ZEROS)
    assert name in cluster.wait_event("DataRepaired")


@pytest.mark.long
def test_of_two_damaged_copies_the_more_complete_one_is_kept(create):
    cluster = create()
    data = cluster.put(some_keys("both", 600))
    (a, b), (c, d), (e, f) = cluster.shards

    crash({a: zero_tail, b: ruin_base, c: ruin_base, d: zero_tail, e: ruin_manifest, f: ruin_nodes})
    assert_recovered(cluster, data)


def test_the_only_copy_is_trimmed_and_the_loss_is_reported(create):
    cluster = create(replicas=3, replicasPerShard=0)
    data = cluster.put(some_keys("alone", 600))
    first, second, third = cluster.members
    size, node_id = newest(first, "*.incr.aof").stat().st_size, second.call("CLUSTER", "MYID")

    crash({first: zero_tail, second: ruin_nodes, third: ruin_manifest})
    assert_recovered(cluster, data)
    assert second.call("CLUSTER", "MYID") == node_id
    wait_for(lambda: f"4096 bytes from offset {size} on" in cluster.wait_event("DataDropped"))


@pytest.mark.long
def test_the_only_copy_of_an_unreadable_snapshot_is_left_alone(create):
    cluster = create(replicas=3, replicasPerShard=0)
    data, member = cluster.put(some_keys("snapshot", 600)), cluster.members[0]
    base = newest(member, "*.base.rdb")
    content = base.read_bytes()

    crash({member: ruin_base})
    wait_for(lambda: cluster.condition("Healthy")["reason"] == "DataDamaged")
    assert base.name in cluster.condition("Healthy")["message"] and base.read_bytes() == content[:40]

    base.write_bytes(content)
    cluster.namespace.delete("Pod", member.name)
    assert_recovered(cluster, data)
