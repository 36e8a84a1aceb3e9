# SPDX-License-Identifier: Apache-2.0
"""A RedisCluster whose members lose their addresses and their volumes."""

import base64
import shutil
import signal

import pytest

from harness import Namespace, lab, wait_for
from harness.redis_cluster import RedisCluster, rewrite_addresses, some_keys

VALKEY = "valkey/valkey:9.1"


@pytest.fixture(scope="module", params=["redis:7.4", pytest.param(VALKEY, marks=pytest.mark.long)])
def cluster(kube, request):
    with Namespace("redis-faults") as namespace:
        namespace.daemon(controllers="redis")
        yield RedisCluster(namespace).create(image=request.param).wait_healthy()


@pytest.fixture
def data(cluster, request):
    """Keys that must survive the test, on every copy."""
    keys = cluster.put(some_keys(request.node.name, 500))
    yield keys
    cluster.wait_healthy().check()
    assert cluster.missing(keys) == []
    for master, replica in cluster.shards:
        wait_for(lambda: replica.call("DBSIZE") == master.call("DBSIZE") > 0)


def node_ids(members):
    return {member.name: member.call("CLUSTER", "MYID") for member in members}


def has_refused(member):
    """Whether the server has refused a login, such as a replica's, since it started."""
    return int(member.info("stats")["acl_access_denied_auth"]) > 0


def test_replicas_copy_no_other_shard_when_addresses_are_swapped(cluster, data):
    daemon, shards, members = cluster.namespace.daemons[0], cluster.shards, cluster.members
    ids, sizes = node_ids(members), {member.name: member.call("DBSIZE") for member in members}
    by_address = {member.ip: member for member in members}
    swapped = {member.ip: other.ip for shard, following in zip(shards, shards[1:] + shards[:1])
               for member, other in zip(shard, following)}

    daemon.stop()
    pids = [member.pid for member in members]
    for member in members:
        member.signal(signal.SIGSTOP)
    rewrite_addresses(members, swapped)
    for member in members:
        member.signal(signal.SIGKILL)
    wait_for(lambda: all(member.pid not in pids and member.call("PING") for member in members))
    for _, replica in shards:  # gossip may have told the replica its own master's real address
        wait_for(lambda: has_refused(by_address[replica.info("replication")["master_host"]]))

    assert node_ids(members) == ids
    assert {member.name: member.call("DBSIZE") for member in members} == sizes
    daemon.start()
    cluster.wait_healthy()


def test_the_cluster_forms_again_when_every_pod_gets_a_new_address(cluster, data):
    members = cluster.members
    ids, addresses = node_ids(members), [member.ip for member in members]
    for member in members:
        cluster.namespace.delete("Pod", member.name)
    wait_for(lambda: all(member.ip != address for member, address in zip(members, addresses)))
    assert node_ids(cluster.wait_healthy().members) == ids


def test_a_master_that_loses_pod_and_volume_returns_as_a_replica(cluster, data):
    master, replica = cluster.shards[0]
    old = master.call("CLUSTER", "MYID")
    master.signal(signal.SIGSTOP)  # or the daemon would first fail it over in an orderly way
    cluster.namespace.delete("PersistentVolumeClaim", master.claim)
    cluster.namespace.delete("Pod", master.name, grace=1)
    wait_for(lambda: master.call("CLUSTER", "MYID") != old)
    assert [replica.name, master.name] in [[m.name for m in shard] for shard in cluster.wait_healthy().shards]


def test_an_empty_master_at_the_old_address_does_not_empty_its_replica(cluster, data):
    daemon, (master, replica) = cluster.namespace.daemons[0], cluster.shards[0]
    size, old = replica.call("DBSIZE"), master.call("CLUSTER", "MYID")

    # The replica may not take over, or Redis might fail over before the empty master has started.
    daemon.stop()
    replica.call("CONFIG", "SET", "cluster-replica-no-failover", "yes")
    master.signal(signal.SIGSTOP)
    (master.volume / "nodes.conf").unlink()
    shutil.rmtree(master.volume / "appendonlydir")
    (master.volume / "dump.rdb").unlink(missing_ok=True)
    master.signal(signal.SIGKILL)
    wait_for(lambda: master.call("CLUSTER", "MYID") != old)
    wait_for(lambda: has_refused(master))
    assert replica.call("DBSIZE") == size

    # The status is from before the fault, and wait_healthy() must not believe it.
    assert cluster.condition("Healthy")["status"] == "True"
    with pytest.raises(AssertionError, match="to be healthy"):
        cluster.wait_healthy(timeout=0)

    daemon.start()
    assert [replica.name, master.name] in [[m.name for m in shard] for shard in cluster.wait_healthy().shards]
    cluster.wait_event("Promoting")
    replica.call("CONFIG", "SET", "cluster-replica-no-failover", "no")


def test_a_pod_of_another_cluster_at_a_dead_masters_address_merges_nothing(cluster, data):
    namespace, (master, replica) = cluster.namespace, cluster.shards[0]
    namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other-secret"},
                      "data": {"password": base64.b64encode(cluster.password).decode()}})
    other = RedisCluster(namespace, "other").create(image=VALKEY, replicas=3, replicasPerShard=0).wait_healthy()
    theirs = other.put(some_keys("other", 300))
    assert {member["version"] for member in other.status["members"]} == {"Valkey 9.1.0"}

    # With a token that is newer than a pod, the daemon also tries the password, which both clusters share.
    namespace.delete("Secret", "cache-internal")
    token = wait_for(lambda: base64.b64decode(namespace.get("Secret", "cache-internal")["data"]["token"]).decode())
    wait_for(lambda: all(member.call("CONFIG", "GET", "masterauth")[1] == token for member in cluster.members))
    cluster.wait_healthy()

    with lab.address_taken(master.ip, master.node, by=other.members[0].ip):
        master.signal(signal.SIGSTOP)
        wait_for(lambda: replica.info("replication")["role"] == "master", "a failover")
        wait_for(lambda: cluster.status["phase"] == "Degraded" and cluster.condition("Ready")["status"] == "True")
        wait_for(lambda: "another server answers there" in cluster.condition("Healthy")["message"])
        # Until the kubelet has noticed, the Service leads to the taken address too, and so to the other cluster.
        assert cluster.missing(data, seed=replica) == []
        other.check()
    master.signal(signal.SIGCONT)

    cluster.wait_healthy()
    other.wait_healthy().check()
    assert other.missing(theirs) == [] and len(other.missing(data)) == len(data)

    # Without replicas, a lost volume takes its shard's keys along, and the slots are served again.
    lost = other.members[1]
    count = lost.call("DBSIZE")
    namespace.delete("PersistentVolumeClaim", lost.claim)
    namespace.delete("Pod", lost.name)
    other.wait_event("SlotsLost")
    other.wait_healthy().check()
    assert len(other.missing(theirs)) == count
    namespace.delete("RedisCluster", "other")
