# SPDX-License-Identifier: Apache-2.0
"""A fleet is many MySQLClusters on a ControlPlane, under a real daemon.

Nothing runs in their pods. Fleet creates the pods and claims and writes their status, as the StatefulSet controller and
the kubelet would. Each pod's IP is a loopback address, on which a stand-in agent listens.
"""

import base64
import os
import re
import secrets
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from typing import Callable, Iterable, Iterator, TypeVar

from harness import Daemon, condition, wait_for
from harness.cluster import API_VERSION, TEST_SPEC

from .control_plane import ControlPlane, free_port
from .standin import StandInAgents

T = TypeVar("T")

MEMBERS = 3
CHILDREN = {"StatefulSet": 1, "Service": 3, "Secret": 2, "PodDisruptionBudget": 1}  # of each cluster
CLIENTS = 16
LONG_TIMEOUT = 1800


def in_parallel(work: Callable[[T], object], items: Iterable[T], clients: int = CLIENTS) -> None:
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, items))


def manifest(name: str) -> dict:
    return {"apiVersion": API_VERSION, "kind": "MySQLCluster", "metadata": {"name": name},
            "spec": TEST_SPEC | {"replicas": MEMBERS, "deletionPolicy": "Delete"}}


def running_status(spec: dict, address: str) -> dict:
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")

    def statuses(containers: list[dict], state: dict) -> list[dict]:
        return [{"name": container["name"], "image": container["image"], "imageID": f"sha256:{secrets.token_hex(32)}",
                 "containerID": f"containerd://{secrets.token_hex(32)}", "ready": True, "restartCount": 0,
                 "state": state} for container in containers]

    finished = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
    return {
        "phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "startTime": now,
        "conditions": [{"type": name, "status": "True", "lastTransitionTime": now} for name in (
            "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")],
        "initContainerStatuses": statuses(spec["initContainers"], {"terminated": finished}),
        "containerStatuses": statuses(spec["containers"], {"running": {"startedAt": now}}),
    }


def metrics_option() -> dict[str, str]:
    """The option that opens a daemon's metrics port, which wait_idle() needs."""
    return {"metrics_address": f"127.0.0.1:{free_port()}"}


def wait_idle(daemon: Daemon, passes: int = 0) -> float:
    """Waits until the daemon leads, has made at least `passes` passes, has an empty queue, and makes no more passes.

    Returns the time.monotonic() at which the final count of passes was first seen.
    """
    seen = (-1.0, 0.0)

    def idle() -> float:
        nonlocal seen
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{daemon.options['metrics_address']}/metrics", timeout=60) as answer:
            text = answer.read().decode()
        leading, waiting, running, made = (
            sum(map(float, re.findall(rf"^mysqlop_{name}(?:{{.*}})? (\S+)$", text, re.M)))
            for name in ("leading", "queue_waiting", "queue_running", "reconciles_total"))
        assert leading and waiting + running == 0 and made >= passes, (leading, waiting, running, made)
        if made == seen[0]:
            return seen[1]
        seen = (made, time.monotonic())
        return 0

    return wait_for(idle, "the daemon to be idle", LONG_TIMEOUT, interval=0.5)


class Fleet:
    def __init__(self, plane: ControlPlane, daemon: Daemon, agents: StandInAgents, size: int):
        self.plane, self.daemon, self.agents = plane, daemon, agents
        self.names = [f"db{number}" for number in range(size)]

    def create(self) -> float:
        """Creates all the clusters at once. Returns the seconds until all their children exist."""
        wait_idle(self.daemon)
        start = time.monotonic()
        in_parallel(lambda name: self.plane.create(manifest(name)), self.names)
        wait_for(lambda: all(self.plane.count(kind) == each * len(self.names) for kind, each in CHILDREN.items()),
                 "all children", LONG_TIMEOUT, interval=max(len(self.names) / 4000, 0.05))
        return time.monotonic() - start

    def _addresses(self, name: str) -> list[str]:
        """The IPs of a cluster's pods. They are loopback addresses, in a range that another run is unlikely to use."""
        first = self.names.index(name) * MEMBERS
        return [f"127.{os.getpid() % 250 + 1}.{number // 250}.{number % 250 + 1}"
                for number in range(first, first + MEMBERS)]

    def start_members(self, name: str) -> None:
        """Starts a cluster's stand-in agents, and creates its claims and pods as if they were bound and running."""
        plane, addresses = self.plane, self._addresses(name)
        owner = wait_for(lambda: plane.get("StatefulSet", name), f"StatefulSet {name}")
        template, (claim,) = owner["spec"]["template"], owner["spec"]["volumeClaimTemplates"]
        data = plane.get("Secret", f"{name}-internal")["data"]
        secret = {key: base64.b64decode(value) for key, value in data.items()}
        self.agents.ask("start", name, addresses, secret, TEST_SPEC["version"])

        for member, address in enumerate(addresses):
            pod, volume = f"{name}-{member}", f"data-{name}-{member}"
            plane.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": claim["spec"],
                          "metadata": {"name": volume, "labels": claim["metadata"]["labels"]}})
            plane.patch("PersistentVolumeClaim", volume, subresource="status", patch={
                "status": {"phase": "Bound", "capacity": claim["spec"]["resources"]["requests"]}})

            labels = {"statefulset.kubernetes.io/pod-name": pod, "apps.kubernetes.io/pod-index": str(member),
                      "controller-revision-hash": f"{name}-0123456789"}
            reference = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name, "uid": owner["metadata"]["uid"],
                         "controller": True, "blockOwnerDeletion": True}
            volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": volume}}, *template["spec"]["volumes"]]
            plane.create({
                "apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": pod, "labels": template["metadata"]["labels"] | labels,
                             "annotations": template["metadata"]["annotations"], "ownerReferences": [reference]},
                "spec": template["spec"] | {"nodeName": f"node{member}", "volumes": volumes}})
            plane.patch("Pod", pod, {"status": running_status(template["spec"], address)}, subresource="status")

    def delete(self, name: str) -> None:
        self.plane.delete("MySQLCluster", name)
        wait_for(lambda: not self.plane.find("StatefulSet", name), f"StatefulSet {name} to go")
        self.agents.ask("stop", name)
        for member in range(MEMBERS):
            self.plane.delete("Pod", f"{name}-{member}", grace=0)
        wait_for(lambda: not self.plane.find("MySQLCluster", name), f"{name} to go")

    def edit(self, name: str) -> tuple[str, int]:
        """Gives a cluster's Services a new annotation. Returns its value, and the cluster's new generation."""
        mark = secrets.token_hex(8)
        item = self.plane.patch("MySQLCluster", name, {"spec": {"service": {"annotations": {"bench": mark}}}})
        return mark, item["metadata"]["generation"]

    def wait_all(self, reason: str) -> None:
        """Waits until each cluster's condition Healthy has this reason, and the daemon has nothing left to do."""
        def reached() -> bool:
            wait_idle(self.daemon)
            for item in self.plane.list("MySQLCluster"):
                assert condition(item, "Healthy").get("reason") == reason, item.get("status")
            return True

        wait_for(reached, f"all clusters to say {reason}", 60 + len(self.names), interval=2)

    def start(self) -> None:
        in_parallel(self.start_members, self.names, clients=4)
        self.wait_all("AsSpecified")

    def wait_synced(self, daemon: Daemon) -> float:
        """Waits until the daemon has sent every agent its desired state and is idle. Returns as wait_idle() does."""
        wait_for(lambda: self.agents.ask("count_synced") == MEMBERS * len(self.names),
                 "every agent to have its desired state", LONG_TIMEOUT)
        return wait_idle(daemon, passes=len(self.names))


@contextmanager
def empty_fleet(size: int) -> Iterator[Fleet]:
    """Yields a Fleet whose clusters are not created yet. Its daemon has the shipped RBAC and manages all namespaces."""
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane())
        agents = StandInAgents()
        stack.callback(agents.close)
        daemon = Daemon(plane.directory / "mysqlopd", kubeconfig=plane.daemon_kubeconfig(), **metrics_option())
        stack.callback(daemon.close)
        yield Fleet(plane, daemon.start(), agents, size)
