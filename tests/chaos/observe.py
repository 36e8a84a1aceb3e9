# SPDX-License-Identifier: Apache-2.0
"""What the chaos test and the benchmark ask of a cluster between faults."""

import subprocess
from typing import NamedTuple

from harness import Cluster, Connection, Namespace, condition, lab, wait_for
from harness.wait import NOT_YET

# Fragments of the lines that an agent logs after a rewind, before a clone, and after a clone.
REWOUND = "unacknowledged transactions, which are kept in"
CLONE_BEGUN = "starting a clone"
CLONED = "The clone is complete."


class Term(NamedTuple):
    """The time between two elections. It differs after every election, even one that the same member wins."""

    primary: int
    uuid: str
    base: str  # only the primary's own GTIDs: those that replicas log for maintenance join it without an election
    election: str


def term(cluster: Cluster) -> Term:
    """Waits out an election that is under way."""
    return wait_for(lambda: serving_term(cluster), f"{cluster.name} to end its election", interval=0.1)


def serving_term(cluster: Cluster) -> Term:
    record = cluster.status["topology"]
    assert record["state"] == "Serving", f"the record says {record['state']}"
    uuid = record["primary"]["uuid"]
    own = next((part for part in record.get("base", "").split(",") if part.startswith(uuid)), "")
    return Term(record["primary"]["member"], uuid, own, record["election"])


def routers(cluster: Cluster) -> list[dict]:
    """The pods of the cluster's routers."""
    return [pod for pod in cluster.namespace.list("Pod") if any(
        owner["kind"] == "DaemonSet" and owner["name"] == f"{cluster.name}-router"
        for owner in pod["metadata"].get("ownerReferences", []))]


def ready_routers(cluster: Cluster) -> list[dict]:
    return [pod for pod in routers(cluster)
            if condition(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]]


def wait_healed(cluster: Cluster, timeout: float = 180) -> None:
    """Waits until the cluster is Healthy, each replica acknowledges and has caught up, and any routers are ready.

    Status alone will not do: just after a fault it may not have changed yet.
    """
    def claimed() -> bool:
        item = cluster.get()
        for name in ("Healthy", "FailoverReady"):
            assert condition(item, name).get("status") == "True", condition(item, name)
        return True

    def healed() -> bool:
        claimed()
        cluster.assert_condition("Healthy")
        if cluster.get()["spec"].get("router", {}).get("enabled"):
            assert len(ready_routers(cluster)) == len(lab.nodes()), "a node has no ready router"
        replicas = cluster.replicas
        with cluster.primary.connect(timeout=2) as primary:
            assert acknowledgers(primary) == len(replicas), "a replica does not acknowledge"
            executed = primary.value("SELECT @@global.gtid_executed")
        for replica in replicas:
            late = replica.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 1)", executed, timeout=2)
            assert not late, f"{replica} is behind"
        return claimed()

    wait_for(healed, f"{cluster.name} to heal", timeout)


def wait_hub_proxy(namespace: Namespace) -> None:
    """Waits until the hub's kube-proxy, which the clients depend on, follows the endpoints again.

    After the loss of its API server, its back-off can last a minute. The sign is a rule for a new Service.
    """
    service = namespace.create({"apiVersion": "v1", "kind": "Service", "metadata": {"generateName": "marker-"},
                                "spec": {"ports": [{"port": 9}]}})["metadata"]["name"]
    namespace.create({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
                      "metadata": {"name": service, "labels": {"kubernetes.io/service-name": service}},
                      "ports": [{"name": "", "port": 9}], "endpoints": [{"addresses": [lab.address("n1")]}]})
    wait_for(lambda: f"/{service} cluster IP" in subprocess.check_output(["iptables-save", "-t", "nat"], text=True),
             "the hub's kube-proxy to catch up", timeout=180)
    namespace.delete("EndpointSlice", service)
    namespace.delete("Service", service)


def acknowledgers(primary: Connection) -> int:
    return int(primary.rows("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_clients'")[0][1])


def sessions(cluster: Cluster) -> str:
    """What each member holds and what its sessions wait for, which explains a cluster that is stuck."""
    lines = []
    for member in cluster.members:
        try:
            with member.admin(timeout=3) as admin:
                rows = admin.rows("SELECT id, user, command, time, state, LEFT(info, 80)"
                                  " FROM information_schema.processlist WHERE command != 'Sleep' OR time > 1")
                closed, executed = admin.rows("SELECT @@super_read_only, @@global.gtid_executed")[0]
        except NOT_YET as error:
            lines.append(f"{member} does not answer: {error}")
            continue
        lines.append(f"{member} is {'read-only' if closed else 'writable'} with {''.join(executed.split())}")
        lines += [f"  {row}" for row in rows[:30]]
    return "\n".join(lines)


def lease_holder(namespace: Namespace) -> str:
    """The leading daemon's node name, an underscore, and a suffix that each start changes."""
    return namespace.get("Lease", "mysqlopd")["spec"].get("holderIdentity", "")
