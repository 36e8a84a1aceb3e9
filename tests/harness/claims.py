# SPDX-License-Identifier: Apache-2.0
"""Checks what a MySQLCluster's status claims against the pods and the members themselves.

A status says what a daemon last saw. It is out of date while no daemon leads, and for a moment after each fault.
Nothing in it shows its age, because a daemon that finds nothing changed writes nothing. So a test can trust a true
condition only if the pods and servers confirm it. Each function here raises AssertionError if they do not.
"""

import http.client
from contextlib import closing
from typing import TYPE_CHECKING

from .kube import condition

if TYPE_CHECKING:
    from .cluster import Cluster, Member

PROBE_PORT = 9081
TASK_LABEL = "database.example.com/task"
TIMEOUT = 5

REPLICATION = """SELECT source_uuid, receiver.service_state, applier.service_state
                 FROM performance_schema.replication_connection_status AS receiver
                 JOIN performance_schema.replication_applier_status AS applier USING (channel_name)"""


def confirm(cluster: "Cluster", item: dict, name: str) -> None:
    """Checks the condition `name`, which is true in `item`, the MySQLCluster object as the caller has read it."""
    running = [daemon for daemon in cluster.namespace.daemons if daemon.running]
    assert not running or any(daemon.leads for daemon in running), "no running daemon leads yet, so the status is old"

    # Some tests stand in for the agents of pods that no node runs. Such pods have no mysqld to ask.
    pods = cluster.pods()
    if pods and all("nodeName" not in pod["spec"] and "podIP" in pod["status"] for pod in pods):
        return

    if name in CHECKS:
        CHECKS[name](cluster, item, {pod["metadata"]["name"]: pod for pod in pods})

    # The daemon may have noticed a fault while the members were being asked.
    now = cluster.get()
    assert condition(now, name)["status"] == "True", condition(now, name)
    assert now["status"]["topology"]["epoch"] == item["status"]["topology"]["epoch"], "the record has just changed"


def _check_pod(pod: dict) -> None:
    name = pod["metadata"]["name"]
    assert "deletionTimestamp" not in pod["metadata"], f"pod {name} is being deleted"
    assert condition(pod, "Ready").get("status") == "True", f"pod {name} is not ready"


def _check_agent(pod: dict) -> None:
    """Asks the agent itself, since the pod's Ready condition is seconds old, and far older if its node is off."""
    name = pod["metadata"]["name"]
    with closing(http.client.HTTPConnection(pod["status"]["podIP"], PROBE_PORT, timeout=TIMEOUT)) as agent:
        try:
            agent.request("GET", "/readyz")
            answer = agent.getresponse().status
        except (OSError, http.client.HTTPException) as error:
            raise AssertionError(f"the agent of {name} does not answer: {error!r}") from error
    assert answer == 200, f"the agent of {name} is not ready"


def _check_primary(cluster: "Cluster", item: dict) -> "Member":
    record = item["status"]["topology"]
    assert record["state"] == "Serving", f"the record says {record['state']}"
    primary = cluster.member(record["primary"]["member"])
    assert item["status"]["primary"] == primary.name, "status lags behind the record"
    read_only = primary.value("SELECT @@read_only", timeout=TIMEOUT)
    assert read_only == ("standby" in record), f"{primary} has read_only = {read_only}"
    return primary


def _check_replica(member: "Member", item: dict) -> None:
    with member.connect(timeout=TIMEOUT) as replica:
        assert replica.value("SELECT @@read_only"), f"{member} is writable too"
        channels = replica.rows(REPLICATION)
    source = item["status"]["topology"]["primary"]["uuid"]
    assert (source, "ON", "ON") in channels, f"{member} does not replicate from the primary: {channels}"


def _check_ready(cluster: "Cluster", item: dict, pods: dict[str, dict]) -> None:
    _check_primary(cluster, item)


def _check_failover_ready(cluster: "Cluster", item: dict, pods: dict[str, dict]) -> None:
    """Checks the primary, and only those replicas that the status calls ready: the condition depends on them."""
    primary = _check_primary(cluster, item)
    for member in cluster.members:
        if member != primary and any(entry["name"] == member.name and entry["ready"]
                                     for entry in item["status"]["members"]):
            _check_agent(pods[member.name])
            _check_replica(member, item)


def _check_healthy(cluster: "Cluster", item: dict, pods: dict[str, dict]) -> None:
    assert item["status"]["readyReplicas"] == item["spec"]["replicas"], "not all members are ready"
    members = cluster.members
    for member in members:
        assert member.name in pods, f"{member} has no pod"
        _check_pod(pods[member.name])
        _check_agent(pods[member.name])

    primary = _check_primary(cluster, item)
    for member in members:
        if member != primary:
            _check_replica(member, item)


def _check_backed_up(cluster: "Cluster", item: dict, pods: dict[str, dict]) -> None:
    archivers = [pod for pod in pods.values() if pod["metadata"]["labels"].get(TASK_LABEL) == "archive"]
    assert archivers, "the archiver has no pod"
    for pod in archivers:
        _check_pod(pod)


CHECKS = {"Ready": _check_ready, "FailoverReady": _check_failover_ready, "Healthy": _check_healthy,
          "BackedUp": _check_backed_up}
