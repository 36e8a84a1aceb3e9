# SPDX-License-Identifier: Apache-2.0
"""The example's RedisCluster, from its creation to its deletion."""

import base64
import json
import signal

import pytest
import redis

from harness import KubeError, holds, lab, wait_for
from harness.redis_cluster import KIND, RedisCluster, Writer, some_keys

PASSWORD = b"a \"quoted\" $(POD_NAME) \\ pass\nword"


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon(proxy=True, controllers="redis", log_level="debug")


@pytest.fixture(scope="module")
def cluster(shared_namespace, daemon):
    shared_namespace.kubectl("apply", "-f", lab.SOURCE / "examples/rediscluster.yaml")
    return RedisCluster(shared_namespace, "my-cache").wait_healthy()


def pod_uids(cluster):
    return {member.name: member.pod["metadata"]["uid"] for member in cluster.members}


@pytest.mark.quick
def test_the_example_forms_three_spread_shards(cluster):
    cluster.check()
    status = cluster.status
    assert (status["replicas"], status["readyReplicas"], status["version"]) == (6, 6, "7.4")
    assert sorted(shard["slots"] for shard in status["shards"]) == [5461, 5461, 5462]
    assert {member["version"] for member in status["members"]} == {"7.4.7"}
    assert cluster.missing(cluster.put(some_keys("example", 300))) == []

    nodes = [member.node for member in cluster.members]
    if max(map(nodes.count, nodes)) <= 3:
        assert all(master.node != replica.node for master, replica in cluster.shards)
    if max(map(nodes.count, nodes)) == 2:
        assert cluster.condition("FailoverReady")["status"] == "True"

    for kind, name in [("ConfigMap", "my-cache-config"), ("Service", "my-cache-headless"),
                       ("PodDisruptionBudget", "my-cache"), ("StatefulSet", "my-cache")]:
        assert cluster.namespace.get(kind, name)["metadata"]["ownerReferences"][0]["kind"] == KIND
    assert cluster.namespace.kubectl("exec", "my-cache-0", "--", "redis-cli", "ping").stdout == "PONG\n"


def test_the_password_is_needed_and_shown_nowhere(cluster, daemon):
    namespace = cluster.namespace
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(cluster.members[0].ip).ping()

    shown = [daemon.log(), json.dumps(cluster.object)]
    shown += [json.dumps(namespace.list(kind)) for kind in ("Pod", "StatefulSet", "ConfigMap", "Event")]
    for member in cluster.members:
        assert "Ready to accept connections" in member.log()
        shown += [member.log(), str(list(member.processes()))]
    token = base64.b64decode(namespace.get("Secret", "my-cache-internal")["data"]["token"])
    for secret in (cluster.password, token):
        assert not [text for text in shown if secret.decode() in text]


def test_a_healthy_cluster_causes_no_write_even_by_a_new_daemon(cluster, daemon):
    def writes():
        return [request for request in daemon.proxy.requests() if request[0] != "GET" and "/leases" not in request[1]]

    poll_count = cluster.members[0].poll_count
    cluster.wait_healthy()
    daemon.stop()
    before, polls = writes(), poll_count()
    daemon.start()
    wait_for(lambda: poll_count() != polls, "the new daemon to poll the members")
    holds(lambda: writes() == before, 3)
    polls = poll_count()
    holds(lambda: writes() == before and poll_count() == polls, 6, interval=1)


def test_volumes_grow_without_a_restart(cluster):
    uids = pod_uids(cluster)
    cluster.patch(storage="11Gi")
    wait_for(lambda: [claim["status"]["capacity"]["storage"]
                      for claim in cluster.namespace.list("PersistentVolumeClaim")] == ["11Gi"] * 6)
    wait_for(lambda: "11Gi" in json.dumps(cluster.namespace.get("StatefulSet", "my-cache")))
    assert pod_uids(cluster.wait_healthy()) == uids


def test_a_bad_option_stops_one_replica_and_an_upgrade_loses_no_write(cluster):
    data, uids = cluster.put(some_keys("upgrade", 1000)), pod_uids(cluster)
    masters = [shard[0].name for shard in cluster.shards]

    cluster.patch(config={"no-such-option": "1"})
    wait_for(lambda: cluster.condition("Healthy")["reason"] == "ContainerFailing")
    assert cluster.status["phase"] == "Degraded" and cluster.condition("Ready")["status"] == "True"
    (stopped,) = [name for name, uid in pod_uids(cluster).items() if uid != uids[name]]
    assert stopped not in masters

    # The other members keep the configuration file that their pods were created with, even through a restart.
    replica = [shard[1] for shard in cluster.shards if len(shard) > 1][0]
    replica.signal(signal.SIGKILL)
    wait_for(lambda: replica.restarts == 1 and replica.call("PING"))

    with Writer(cluster) as writer:
        cluster.patch(version="8.6", config={"no-such-option": None, "maxmemory-policy": "volatile-lru",
                                             "save": "900 1 300 10", "syslog-ident": 'a "b" \\ #'})
        wait_for(lambda: cluster.status["phase"] == "Updating")
        cluster.wait_healthy()
        writer.wait_progress()

    cluster.check()
    assert cluster.missing(data | writer.written) == []
    assert {member["version"] for member in cluster.status["members"]} == {"8.6.2"}
    for member in cluster.members:
        assert member.call("CONFIG", "GET", "save")[1] == "900 1 300 10"
        assert member.call("CONFIG", "GET", "syslog-ident")[1] == 'a "b" \\ #'
        assert ("Manual failover requested by replica" in member.log()) == (member.name in masters)
    wait_for(lambda: len(cluster.namespace.get("ConfigMap", "my-cache-config")["data"]) == 1)

    cluster.patch(version="7.4")
    wait_for(lambda: "members run 8.6.2" in cluster.condition("Healthy")["message"])
    cluster.patch(version="8.6").wait_healthy()


def test_secrets_are_followed_and_restored_without_a_restart(cluster):
    namespace, uids, old = cluster.namespace, pod_uids(cluster), cluster.password
    namespace.patch("Secret", "my-cache-secret", {"data": {"password": base64.b64encode(PASSWORD).decode()}})
    cluster.wait_healthy()
    for member in cluster.members:
        with pytest.raises(redis.RedisError, match="invalid username-password"):
            redis.Redis(member.ip, password=old).ping()

    namespace.delete("Secret", "my-cache-secret")
    assert wait_for(lambda: cluster.password) == PASSWORD

    namespace.delete("Secret", "my-cache-internal")
    token = wait_for(lambda: base64.b64decode(namespace.get("Secret", "my-cache-internal")["data"]["token"]).decode())
    for member in cluster.members:
        wait_for(lambda: member.call("CONFIG", "GET", "masterauth")[1] == token)
    for master, _ in cluster.shards:
        master.call("CLIENT", "KILL", "TYPE", "replica")
    cluster.wait_healthy()
    assert pod_uids(cluster) == uids

    # As if the replica had restarted with an accounts file from before both changes.
    replica = cluster.shards[0][1]
    replica.call("ACL", "SETUSER", "mysqlop", "resetpass", ">stale")
    replica.call("ACL", "SETUSER", "default", "resetpass", ">stale")
    wait_for(lambda: replica.pod["metadata"]["uid"] != uids[replica.name])
    assert [name for name, uid in pod_uids(cluster.wait_healthy()).items() if uid != uids[name]] == [replica.name]


@pytest.mark.parametrize("spec, message", [
    ({"replicas": 7}, "the nearest valid sizes are 6 and 8"),
    ({"replicas": 9}, "the nearest valid sizes are 8 and 10"),
    ({"replicas": 101, "replicasPerShard": 2}, "the nearest valid sizes are 99 and 102"),
    ({"replicas": 4}, "too few for three shards; the nearest valid size is 6"),
    ({"replicasPerShard": 3}, "the nearest valid size is 12"),
    ({"version": "6.2"}, "must be 7.0 or later"),
    ({"version": "latest"}, "must be a version"),
    ({"storage": "1Mi"}, "128Mi or more"),
    ({"config": {"requirepass": "x"}}, "requirepass is set by mysqlop"),
    ({"config": {"PORT": 1}}, "PORT is not the lower-case name"),
    ({"config": {"appendonly": "no"}}, "appendonly must stay"),
    ({"config": {"loglevel": "debug\nport 1"}}, "spec.config.loglevel"),
    ({"pod": {"labels": {"cache.example.com/cluster": "x"}}}, "is set by mysqlop"),
])
def test_the_api_server_refuses(shared_namespace, spec, message):
    with pytest.raises(KubeError, match=message):
        RedisCluster(shared_namespace, "refused").create(**spec)


def test_volumes_and_password_go_only_on_request(cluster):
    namespace = cluster.namespace
    assert "6 and 8" in namespace.kubectl("scale", "rediscluster/my-cache", "--replicas=7", check=False).stderr
    data, spec, password = cluster.put(some_keys("kept", 300)), cluster.object["spec"], cluster.password

    namespace.delete(KIND, cluster.name)
    wait_for(lambda: not namespace.find(KIND, cluster.name) and not namespace.list("Pod"))

    # The six old volumes start as members, and the three beyond the new size hand their data over before they go.
    cluster.create(**spec | {"replicas": 3, "replicasPerShard": 0, "deletionPolicy": "Delete"}).wait_healthy()
    cluster.check()
    assert cluster.password == password and cluster.missing(data) == []
    assert [shard[0].name for shard in cluster.shards] == ["my-cache-0", "my-cache-1", "my-cache-2"]

    namespace.delete(KIND, cluster.name)
    wait_for(lambda: not any(map(namespace.list, (KIND, "Pod", "PersistentVolumeClaim", "Secret", "Service"))))
