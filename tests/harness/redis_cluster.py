# SPDX-License-Identifier: Apache-2.0
"""A RedisCluster, its members, and a client that writes to it."""

import base64
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable, Optional

import redis
import redis.cluster

from . import lab
from .cluster import Member
from .kube import condition
from .namespace import Namespace
from .wait import wait_for

KIND = "RedisCluster"
CLI = lab.STATE / "tools/redis-7.4.7/bin/redis-cli"
TEST_SPEC = {"storage": "1Gi",
             "resources": {"requests": {"cpu": "100m", "memory": "16Mi"}, "limits": {"memory": "1Gi"}}}
ERRORS = (redis.RedisError, redis.exceptions.RedisClusterException, OSError)


class RedisMember:
    pod, ip, node, restarts, volume, processes = (
        Member.pod, Member.ip, Member.node, Member.restarts, Member.volume, Member.processes)

    def __init__(self, cluster: "RedisCluster", name: str):
        self.cluster = cluster
        self.namespace = cluster.namespace
        self.name = name
        self.claim = f"data-{name}"

    def __repr__(self) -> str:
        return self.name

    def call(self, *command: object) -> Any:
        """Returns the raw reply. A failure raises OSError, so that wait_for() tries again."""
        connection = redis.Connection(self.ip, password=self.cluster.password, socket_timeout=20, decode_responses=True)
        try:
            connection.send_command(*command)
            return connection.read_response()
        except redis.RedisError as error:
            raise OSError(f"{self.name}: {error}") from error
        finally:
            connection.disconnect()

    def info(self, section: str) -> dict[str, str]:
        return dict(re.findall(r"(\w+):(.*?)\r", self.call("INFO", section)))

    def topology(self) -> dict[str, tuple[str, int]]:
        """Maps each node ID in CLUSTER NODES to the ID of that node's master or "-", and its number of slots.
        Asserts that no node is failing and no slot is migrating."""
        nodes = {}
        for line in self.call("CLUSTER", "NODES").splitlines():
            node, _, flags, master, _, _, _, _, *ranges = line.split()
            assert not {"fail", "fail?", "noaddr", "handshake"} & set(flags.split(",")) and "[" not in line, line
            ends = [[int(end) for end in slots.split("-")] for slots in ranges]
            nodes[node] = (master, sum(pair[-1] - pair[0] + 1 for pair in ends))
        return nodes

    def poll_count(self) -> int:
        """How often a daemon has polled this server since it started. Only a poll sends ACL LIST."""
        return int(re.findall(r"cmdstat_acl\|list:calls=(\d+)", self.call("INFO", "commandstats"))[0])

    @property
    def pid(self) -> int:
        return [pid for pid, command in self.processes() if re.match(r"\S*(redis|valkey)-server", command[0])][0]

    def signal(self, number: signal.Signals) -> None:
        os.kill(self.pid, number)

    def log(self) -> str:
        return "".join(path.read_text(errors="replace") for path in self.namespace.pod_logs.files(self.name))


class RedisCluster:
    def __init__(self, namespace: Namespace, name: str = "cache"):
        self.namespace = namespace
        self.name = name

    def create(self, **spec: Any) -> "RedisCluster":
        self.namespace.create({"apiVersion": "cache.example.com/v1alpha1", "kind": KIND,
                               "metadata": {"name": self.name}, "spec": TEST_SPEC | spec})
        return self

    def patch(self, **spec: Any) -> "RedisCluster":
        self.namespace.patch(KIND, self.name, {"spec": spec})
        return self

    @property
    def object(self) -> dict:
        return self.namespace.get(KIND, self.name)

    @property
    def status(self) -> dict:
        """Waits for a status about the current spec. It may predate a fault, which wait_healthy() rules out."""
        def status_of_the_present_spec() -> dict:
            item = self.object
            assert item["status"]["observedGeneration"] == item["metadata"]["generation"]
            return item["status"]

        return wait_for(status_of_the_present_spec)

    def condition(self, name: str) -> dict:
        return condition({"status": self.status}, name)

    @property
    def password(self) -> bytes:
        return base64.b64decode(self.namespace.get("Secret", f"{self.name}-secret")["data"]["password"])

    @property
    def members(self) -> list[RedisMember]:
        return [RedisMember(self, member["name"]) for member in self.status["members"]]

    @property
    def shards(self) -> list[list[RedisMember]]:
        """The members of each shard, with the master first."""
        return [[RedisMember(self, name) for name in (shard["master"], *shard["replicas"])]
                for shard in self.status["shards"]]

    def _verify_healthy(self) -> dict:
        """Asserts that the status says Healthy and that the pods and servers agree with it. Returns the status."""
        item = self.object
        status, state = item["status"], condition(item, "Healthy")
        assert status["observedGeneration"] == item["metadata"]["generation"]
        assert (state["status"], status["phase"]) == ("True", "Running"), state

        members = {member["name"]: RedisMember(self, member["name"]) for member in status["members"]}
        for member in members.values():
            pod = member.pod
            assert condition(pod, "Ready")["status"] == "True" and "deletionTimestamp" not in pod["metadata"], member

        ids = {name: member.call("CLUSTER", "MYID") for name, member in members.items()}
        expected = {ids[shard["master"]]: ("-", shard["slots"]) for shard in status["shards"]}
        expected |= {ids[name]: (ids[shard["master"]], 0) for shard in status["shards"] for name in shard["replicas"]}
        assert len(expected) == len(members)
        for member in members.values():
            assert member.topology() == expected, f"{member} disagrees with the status"
            assert "cluster_state:ok" in member.call("CLUSTER", "INFO"), member
            assert member.info("replication").get("master_link_status", "up") == "up", member
        return status

    def _wait_for_poll(self, member: RedisMember) -> None:
        """Makes the daemon poll the members again, and waits until the poll has reached this member."""
        before = member.poll_count()
        annotations = {"database.example.com/reconcile": os.urandom(8).hex()}
        self.namespace.patch(KIND, self.name, {"metadata": {"annotations": annotations}})
        wait_for(lambda: member.poll_count() != before, "a daemon to poll the members", timeout=20)

    def wait_healthy(self, timeout: float = 300) -> "RedisCluster":
        """The status shows a fault only once a daemon has polled, and never while no daemon runs. So Healthy
        counts only if the members confirm it, both before and after a poll that began during this call."""
        def healthy() -> bool:
            status = self._verify_healthy()
            self._wait_for_poll(RedisMember(self, status["members"][0]["name"]))
            return self._verify_healthy() == status

        wait_for(healthy, f"{self.name} to be healthy", timeout, interval=0.5)
        return self

    def client(self, seed: Optional[RedisMember] = None) -> redis.cluster.RedisCluster:
        """A cluster client that finds the members through the Service, or else by asking `seed`."""
        address = seed.ip if seed else self.namespace.get("Service", self.name)["spec"]["clusterIP"]

        def connect() -> redis.cluster.RedisCluster:
            try:
                return redis.cluster.RedisCluster(address, 6379, password=self.password, socket_timeout=5,
                                                  socket_connect_timeout=2, require_full_coverage=True)
            except ERRORS as error:
                raise OSError(str(error)) from error

        return wait_for(connect, f"Service {self.name} to lead to the cluster")

    def check(self) -> None:
        """Asserts that redis-cli --cluster check passes, and that no member knows a node that is not a member."""
        members = self.members
        result = subprocess.run([CLI, "--cluster", "check", f"{members[0].ip}:6379"],
                                env={"REDISCLI_AUTH": self.password}, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0 and "All 16384 slots covered" in result.stdout, result.stdout + result.stderr
        for member in members:
            assert len(member.call("CLUSTER", "NODES").splitlines()) == len(members)

    def put(self, data: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """Writes the keys, waits until the replicas have them too, and returns the data."""
        with self.client() as client:
            pipeline = client.pipeline()
            for key, value in data.items():
                pipeline.set(key, value)
            pipeline.execute()
        self.wait_replicated()
        return data

    def wait_replicated(self) -> None:
        for master, *replicas in self.shards:
            offset = int(master.info("replication")["master_repl_offset"])
            for replica in replicas:
                wait_for(lambda: int(replica.info("replication")["slave_repl_offset"]) >= offset)

    def missing(self, data: dict[bytes, bytes], seed: Optional[RedisMember] = None) -> list[bytes]:
        """The keys that are absent or have another value."""
        with self.client(seed) as client:
            pipeline = client.pipeline()
            for key in data:
                pipeline.get(key)
            return [key for key, value in zip(data, pipeline.execute()) if value != data[key]]

    def wait_event(self, reason: str) -> str:
        """Returns the messages of the Events with that reason. They can arrive after the status that they explain."""
        return wait_for(lambda: "\n".join(event["message"] for event in self.namespace.events(self.name)
                                          if event["reason"] == reason), f"an Event {reason}")

    def reasons(self) -> list[str]:
        return [event["reason"] for event in self.namespace.events(self.name)]


def some_keys(prefix: str, count: int) -> dict[bytes, bytes]:
    return {f"{prefix}:{n}".encode(): str(n).encode() for n in range(count)}


def rewrite_addresses(members: Iterable[RedisMember], addresses: dict[str, str]) -> None:
    """Replaces the addresses in the nodes.conf of members that are stopped by SIGSTOP."""
    for member in members:
        path: Path = member.volume / "nodes.conf"
        path.write_text(re.sub(r"[0-9.]+(?=:6379@)", lambda match: addresses[match[0]], path.read_text()))


class Writer(threading.Thread):
    """Sets new keys through a cluster client during a `with` block. `written` has those that were acknowledged."""

    def __init__(self, cluster: RedisCluster):
        super().__init__(daemon=True)
        self.cluster = cluster
        self.written: dict[bytes, bytes] = {}
        self._ended = threading.Event()

    def run(self) -> None:
        prefix, number = os.urandom(4).hex(), 0
        while not self._ended.wait(0.2):
            # This client's own recovery from a lost node ends in a variety of exceptions.
            with suppress(Exception), self.cluster.client() as client:
                while not self._ended.wait(0.02):
                    number += 1
                    key, value = f"{prefix}:{number}".encode(), str(number).encode()
                    if client.set(key, value):
                        self.written[key] = value

    def wait_progress(self) -> None:
        before = len(self.written)
        wait_for(lambda: len(self.written) > before + 20, "writes to be acknowledged")

    def __enter__(self) -> "Writer":
        self.start()
        self.wait_progress()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.join()
