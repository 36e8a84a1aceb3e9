# SPDX-License-Identifier: Apache-2.0
"""The rounds for sites whose control plane runs on the nodes, and so can fail together with a member."""

import http.client
import itertools
import json
import ssl
import threading
import time
from contextlib import closing, suppress
from functools import partial

from chaos import observe
from harness import Cluster, Kube, Namespace, lab, leaders, wait_for
from harness.kube import PATCH_TYPES
from harness.load import DefaultWriters, longest_gap, threads_in

from .faults import outlast
from .gaps import PATIENCE, measured
from .node import client_node
from .results import Sample
from .rounds import Rounds, start_daemons

SPARED_SECONDS = 6  # how long a node without the primary stays off: twice the longest gap that is allowed


def each_node(rounds: Rounds, name: str, number: int) -> None:
    """Each kind of node has a row of its own, so that the easy ones cannot hide a hard one in the median. In the first
    turn, a primary's node stays off until it is NotReady."""
    cluster, nodes = rounds.cluster, lab.nodes()
    node = nodes[number % len(nodes)]
    has_primary = cluster.primary.node == node
    kind = "the primary's node" if has_primary else "the server" if node in lab.servers() else "a replica's node"
    writers = DefaultWriters(cluster, node=client_node(cluster, number, avoid=node))

    with measured(cluster, writers, partial(rounds.results.add, name, part=kind)):
        lab.power_off(node)
        if not has_primary:
            time.sleep(SPARED_SECONDS)
        elif number < len(nodes):
            outlast(cluster, node)
        writers.wait_each(PATIENCE)
        lab.power_on(node)
        start_daemons(cluster.namespace)


class ApiProber:
    """Writes to the API servers on some nodes during a `with` block, from the first of those nodes.

    A write that etcd's dead leader has swallowed takes seconds to fail. So the attempts overlap: one begins every
    INTERVAL, whatever has become of the earlier ones.
    """

    INTERVAL = 0.1
    TIMEOUT = 1
    SLOTS = 14  # more than can be under way at once; each has its own ConfigMap and its own connection

    def __init__(self, namespace: Namespace, nodes: list[str]):
        tls = ssl.create_default_context(cafile=lab.RUN / "pki/ca.crt")
        tls.load_cert_chain(lab.RUN / "pki/admin.crt", lab.RUN / "pki/admin.key")
        self._connections = [
            http.client.HTTPSConnection(lab.address(nodes[slot % len(nodes)]), 6443, timeout=self.TIMEOUT, context=tls)
            for slot in range(self.SLOTS)]
        self._path = namespace.path("ConfigMap")
        self._threads = threads_in(lab.init_of(nodes[0]), self.SLOTS)
        self._stopping = threading.Event()
        self._accepted: list[float] = []

    def __enter__(self) -> "ApiProber":
        start = time.monotonic()
        self._slots = [self._threads.submit(self._probe, slot, start) for slot in range(self.SLOTS)]
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._threads.shutdown()
        for slot in self._slots:
            slot.result()

    def _probe(self, slot: int, start: float) -> None:
        name = f"probe-{slot}"
        with closing(self._connections[slot]) as connection:
            for turn in itertools.count(slot, self.SLOTS):
                if self._stopping.wait(start + turn * self.INTERVAL - time.monotonic()):
                    return
                item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name},
                        "data": {"time": repr(time.time())}}  # a write that changes nothing would not reach etcd
                with suppress(OSError, http.client.HTTPException):
                    connection.request("PATCH", f"{self._path}/{name}?fieldManager=bench", json.dumps(item),
                                       {"Content-Type": PATCH_TYPES["apply"]})
                    response = connection.getresponse()
                    response.read()
                    if response.status < 300:
                        self._accepted.append(time.monotonic())
                        continue
                connection.close()

    def wait_progress(self) -> None:
        enough = len(self._accepted) + self.SLOTS
        wait_for(lambda: len(self._accepted) >= enough, "the API servers to accept writes", PATIENCE, interval=0.05)

    def refusal(self, since: float) -> float:
        """The longest time with no accepted write, less the time between two attempts, in which one might have been."""
        return longest_gap([*self._accepted, time.monotonic()], since) - self.INTERVAL


def gather_leaders(cluster: Cluster) -> str:
    """Brings the primary and the other leaders to the leading controller manager's node, and returns that node. A
    controller manager is the slowest of them to move."""
    def renewal() -> str:
        return Kube("kube-system").get("Lease", leaders.CONTROLLER_MANAGER_LEASE)["spec"]["renewTime"]

    stale = renewal()
    wait_for(lambda: renewal() != stale, "a controller manager that is alive to hold the Lease")
    node = leaders.controller_manager_leader()

    daemon, = (daemon for daemon in cluster.namespace.daemons if daemon.node == node)
    if not daemon.leads:
        for other in sorted(cluster.namespace.daemons, key=lambda other: other.leads):
            if other is not daemon:
                other.stop()
        wait_for(lambda: daemon.leads, f"the daemon on {node} to lead")
        start_daemons(cluster.namespace)
    if cluster.primary.node != node:
        member, = (member for member in cluster.members if member.node == node)
        status = cluster.wait_operation(cluster.operation("Switchover", member=member.name))
        assert status["phase"] == "Succeeded", status
    leaders.move_etcd_leader(node)
    observe.wait_healed(cluster)
    return node


def all_leaders(rounds: Rounds, name: str, number: int) -> None:
    """In the first round, the node stays off until it is NotReady."""
    cluster = rounds.cluster
    node = gather_leaders(cluster)
    writers = DefaultWriters(cluster, node=client_node(cluster, number))
    refusal = None

    def report(found: Sample) -> None:
        rounds.results.add(name, found, "the clients' gap", has_target=False)
        if refusal is not None:
            rounds.results.add(name, Sample(refusal), "the API server's gap", has_target=False)
            rounds.results.add(name, Sample(found.seconds - refusal, found.slowest - refusal, found.ended),
                               "the difference")

    with measured(cluster, writers, report):
        with ApiProber(cluster.namespace, sorted(set(lab.nodes()) - {node})) as prober:
            prober.wait_progress()
            holders = {cluster.primary.node, leaders.etcd_leader(), leaders.controller_manager_leader(),
                       *(daemon.node for daemon in cluster.namespace.daemons if daemon.leads)}
            assert holders == {node}, f"the primary and the leaders have spread to {holders}"
            start = time.monotonic()
            lab.power_off(node)
            prober.wait_progress()
            refusal = prober.refusal(start)
        if number == 0:
            outlast(cluster, node)
        writers.wait_each(PATIENCE)
        lab.power_on(node)
        start_daemons(cluster.namespace)
