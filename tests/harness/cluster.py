# SPDX-License-Identifier: Apache-2.0
"""A MySQLCluster and its members. Properties are read anew each time, unless they say otherwise."""

import base64
import configparser
import errno
import os
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, Optional

import pymysql

from . import claims, logs
from .kube import condition
from .sql import Connection, Server
from .wait import wait_for

if TYPE_CHECKING:
    from .namespace import Namespace

API_VERSION = "database.example.com/v1"
CLUSTER_LABEL = "database.example.com/cluster"
AGENT_PORT = 9443

# Small requests, so that the scheduler fits several clusters on nodes that report two cores.
TEST_SPEC = {
    "version": "8.4.2",
    "storage": "1Gi",
    "resources": {"requests": {"cpu": "10m", "memory": "256Mi"}, "limits": {"memory": "1536Mi"}},
}


def claim_path(namespace: "Namespace", claim: str) -> Path:
    """The directory that is the claim's volume."""
    name = namespace.get("PersistentVolumeClaim", claim)["spec"]["volumeName"]
    return Path(namespace.get("PersistentVolume", name)["spec"]["local"]["path"])


class Member(Server):
    """One pod of a cluster. Its SQL connections go straight to the pod, as root."""

    def __init__(self, cluster: "Cluster", name: str):
        self.cluster = cluster
        self.namespace = cluster.namespace
        self.name = name
        self.claim = f"data-{name}"

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Member) and (self.namespace, self.name) == (other.namespace, other.name)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def pod(self) -> dict:
        return self.namespace.get("Pod", self.name)

    @property
    def ip(self) -> str:
        return self.pod["status"]["podIP"]

    @property
    def node(self) -> str:
        return self.pod["spec"]["nodeName"]

    @property
    def ready(self) -> bool:
        """Whether the kubelet calls the pod Ready."""
        return condition(self.pod, "Ready").get("status") == "True"

    @property
    def restarts(self) -> int:
        return sum(status["restartCount"] for status in self.pod["status"]["containerStatuses"])

    @property
    def status(self) -> dict:
        """The member's entry in the cluster's status."""
        return {member["name"]: member for member in self.cluster.status["members"]}[self.name]

    @property
    def volume(self) -> Path:
        """The directory that the pod sees as /var/lib/mysql."""
        return claim_path(self.namespace, self.claim)

    def connect(self, **options: Any) -> Connection:
        return Connection(self.ip, **({"password": self.cluster.password} | options))

    def admin(self, **options: Any) -> Connection:
        """Connects with every privilege. It uses mysqld's Unix socket, and so works while the node is cut off."""
        root = f"/proc/{self.agent_pid}/root"
        login = configparser.ConfigParser(interpolation=None)
        login.read_string(Path(f"{root}/var/run/mysqld/admin.cnf").read_text())
        client = {key: value.strip('"') for key, value in login["client"].items()}
        return Connection(None, client["password"].encode(), client["user"], unix_socket=root + client["socket"],
                          **options)

    def gtids(self) -> str:
        return self.value("SELECT @@global.gtid_executed").replace("\n", "")

    def purge_binary_logs(self) -> None:
        """Purges every binlog so far, so that only a clone can bring those transactions to another member."""
        executed = self.gtids()

        def purged() -> bool:  # a log that a replica is still reading survives a purge
            with self.admin() as admin:
                admin.rows("FLUSH LOCAL BINARY LOGS")
                admin.rows("PURGE BINARY LOGS TO %s", admin.rows("SHOW BINARY LOGS")[-1][0])
                return admin.value("SELECT GTID_SUBSET(%s, @@global.gtid_purged)", executed)

        wait_for(purged, f"{self.name} to purge {executed}", interval=1)

    def log(self, container: str = "mysql") -> str:
        """The container's log, joined across all restarts and all pods of this name so far."""
        return "".join(logs.read(path) for path in self.namespace.pod_logs.files(self.name, container))

    def processes(self) -> Iterator[tuple[int, list[str]]]:
        """The host's PID and the command line of each process in the pod's cgroup."""
        cgroup = "pod" + self.pod["metadata"]["uid"]
        for path in Path("/proc").glob("[0-9]*"):
            try:
                if cgroup in (path / "cgroup").read_text():
                    if command := (path / "cmdline").read_text(errors="replace"):
                        yield int(path.name), command.rstrip("\0").split("\0")
            except (FileNotFoundError, ProcessLookupError):
                continue

    @property
    def mysqld_pid(self) -> int:
        for pid, command in self.processes():
            if Path(command[0]).name == "mysqld":
                return pid
        raise LookupError(f"no mysqld in {self.name}")

    @property
    def agent_pid(self) -> int:
        for pid, command in self.processes():
            if command[-1] == "run" and re.search(r"NSpid:.*\s1\n", Path(f"/proc/{pid}/status").read_text()):
                return pid
        raise LookupError(f"no agent in {self.name}")

    def signal_mysqld(self, number: int) -> None:
        os.kill(self.mysqld_pid, number)

    def signal_agent(self, number: int) -> None:
        os.kill(self.agent_pid, number)

    def delete_pod(self, grace: Optional[int] = None) -> None:
        """Deletes the pod, and waits until the StatefulSet has created the next one."""
        uid = self.pod["metadata"]["uid"]
        self.namespace.delete("Pod", self.name, grace)
        wait_for(lambda: self.pod["metadata"]["uid"] != uid, f"a new pod {self.name}")


class Service(Server):
    """A Service of a cluster. Its SQL connections go through kube-proxy, as root. The cluster IP is looked up only
    once, so that connecting works while the API server is down."""

    def __init__(self, cluster: "Cluster", name: str):
        self.cluster = cluster
        self.name = name

    @cached_property
    def ip(self) -> str:
        return self.cluster.namespace.get("Service", self.name)["spec"]["clusterIP"]

    def connect(self, **options: Any) -> Connection:
        """Connects, and tries twice more if no host answers, unless the caller has asked for a short time-out.

        For two minutes after a node is lost, the kernel still sends connections from a few source ports to the address
        of the lost pod. An error from a server is never retried, so this cannot hide a Service that leads to the wrong
        member.
        """
        options = {"password": self.cluster.password} | options
        short_timeout = "connect_timeout" in options or options.get("timeout", 5) < 5
        for _ in range(0 if short_timeout else 2):
            try:
                return Connection(self.ip, **options)
            except pymysql.OperationalError as error:
                cause = getattr(error, "original_exception", None)
                if not isinstance(cause, TimeoutError) and getattr(cause, "errno", None) != errno.EHOSTUNREACH:
                    raise
        return Connection(self.ip, **options)


class Cluster(Server):
    """Created by Namespace.cluster(). SQL goes through the Service <name>, and the SQL of `ro` through <name>-ro."""

    def __init__(self, namespace: "Namespace", name: str):
        self.namespace = namespace
        self.name = name
        self.rw = Service(self, name)
        self.ro = Service(self, f"{name}-ro")

    def create(self, **spec: Any) -> "Cluster":
        """Creates the MySQLCluster. The arguments override fields of TEST_SPEC, and None leaves a field out."""
        spec = {key: value for key, value in (TEST_SPEC | spec).items() if value is not None}
        self.namespace.create(
            {"apiVersion": API_VERSION, "kind": "MySQLCluster", "metadata": {"name": self.name}, "spec": spec})
        return self

    def patch(self, **spec: Any) -> "Cluster":
        self.namespace.patch("MySQLCluster", self.name, {"spec": spec})
        return self

    def delete(self) -> None:
        """Deletes the MySQLCluster, and waits until it and its pods are gone."""
        self.namespace.delete("MySQLCluster", self.name)
        self.wait_gone()

    def get(self) -> dict:
        return self.namespace.get("MySQLCluster", self.name)

    @property
    def status(self) -> dict:
        return self.get().get("status", {})

    def condition(self, name: str) -> dict:
        """The condition as it is stored, which may be out of date. assert_condition() checks that it is not."""
        return condition(self.get(), name)

    def events(self) -> list[dict]:
        return [event for event in self.namespace.events(self.name)
                if event["involvedObject"]["kind"] == "MySQLCluster"]

    def pods(self) -> list[dict]:
        return self.namespace.list("Pod", labels=f"{CLUSTER_LABEL}={self.name}")

    def member(self, ordinal: int) -> Member:
        return Member(self, f"{self.name}-{ordinal}")

    @property
    def members(self) -> list[Member]:
        """The members that spec.replicas asks for, whether or not their pods exist."""
        return [self.member(ordinal) for ordinal in range(self.get()["spec"]["replicas"])]

    @property
    def primary(self) -> Member:
        """The member in status.primary. Just after an election, this waits until that field agrees with the record."""
        def current(status: dict) -> Optional[str]:
            recorded = status.get("topology", {}).get("primary")
            lags = recorded and status["primary"] != self.member(recorded["member"]).name
            return None if lags else status["primary"]

        return Member(self, current(self.status) or wait_for(
            lambda: current(self.status), "status to name the primary of the record", timeout=30, interval=0.05))

    @property
    def replicas(self) -> list[Member]:
        primary = self.primary
        return [member for member in self.members if member != primary]

    def secret(self, suffix: str) -> dict[str, bytes]:
        data = self.namespace.get("Secret", f"{self.name}-{suffix}")["data"]
        return {key: base64.b64decode(value) for key, value in data.items()}

    @cached_property
    def password(self) -> bytes:
        """Root's password. It is read only once."""
        return self.secret("secret")["root-password"]

    def connect(self, **options: Any) -> Connection:
        return self.rw.connect(**options)

    def assert_condition(self, name: str, status: str = "True", reason: Optional[str] = None) -> dict:
        """Asserts the condition's status and reason, and returns the condition. It must be about the current spec,
        and if it is true the members must confirm it (see claims.py)."""
        __tracebackhide__ = True
        item = self.get()
        found = condition(item, name)
        assert found.get("status") == status and reason in (None, found["reason"]), found
        generation = item["metadata"]["generation"]
        assert found["observedGeneration"] == item["status"]["observedGeneration"] == generation, "an old status"
        if status == "True":
            claims.confirm(self, item, name)
        return found

    def wait_condition(self, name: str, status: str = "True", reason: Optional[str] = None,
                       timeout: float = 240) -> dict:
        """Waits until assert_condition() passes, and returns the condition."""
        __tracebackhide__ = True
        return wait_for(lambda: self.assert_condition(name, status, reason), f"{name}={status} on {self.name}", timeout)

    def wait_healthy(self, timeout: float = 240) -> "Cluster":
        """Waits until the status says Healthy, and the pods, the members and both Services confirm that."""
        __tracebackhide__ = True

        def healthy() -> bool:
            self.assert_condition("Healthy")
            assert self.value("SELECT @@hostname", timeout=5) == self.primary.name, "the Service lags behind"
            return self.ro.value("SELECT 1", timeout=5)

        wait_for(healthy, f"{self.name} to be healthy", timeout, interval=0.5)
        return self

    def wait_replicated(self, timeout: float = 120) -> None:
        """Waits until all members have executed the same transactions."""
        __tracebackhide__ = True

        def equal() -> bool:
            gtids = {member: member.gtids() for member in self.members}
            assert len(set(gtids.values())) == 1, gtids
            return True

        wait_for(equal, f"the members of {self.name} to hold the same GTIDs", timeout)

    def wait_gone(self) -> None:
        wait_for(lambda: not self.namespace.find("MySQLCluster", self.name), f"{self.name} to go")
        wait_for(lambda: not self.pods(), f"the pods of {self.name} to go")
        self.rw, self.ro = Service(self, self.rw.name), Service(self, self.ro.name)

    def operation(self, kind: str, **spec: Any) -> str:
        """Creates a MySQLOperation of that type and returns its name."""
        return self.namespace.create({
            "apiVersion": API_VERSION, "kind": "MySQLOperation", "metadata": {"generateName": f"{self.name}-"},
            "spec": {"cluster": self.name, "type": kind, **spec},
        })["metadata"]["name"]

    def wait_operation(self, name: str, timeout: float = 240) -> dict:
        """Waits until the operation has succeeded or failed, and returns its status."""
        def finished() -> dict:
            status = self.namespace.get("MySQLOperation", name)["status"]
            assert status["phase"] in ("Succeeded", "Failed"), status
            return status

        return wait_for(finished, f"operation {name} to finish", timeout)
