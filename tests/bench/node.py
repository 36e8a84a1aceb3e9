# SPDX-License-Identifier: Apache-2.0
"""The clients' node: choosing it, and finding its router."""

from typing import Optional

from harness import Cluster, lab, wait_for
from harness.load import threads_in


def router_pod(cluster: Cluster, node: str) -> dict:
    """Raises LookupError if the node has no router."""
    return [pod for pod in cluster.namespace.list("Pod", fields=f"spec.nodeName={node}")
            if any(word.endswith("mysqlop-router") for word in pod["spec"]["containers"][0].get("command", []))
            and "deletionTimestamp" not in pod["metadata"]][0]


def wait_served(cluster: Cluster, node: str) -> None:
    """Waits until a client on the node reaches the primary, and if the cluster has routers, through the node's own.
    Pods' status will not do, since it outlasts a short power cut."""
    routed = cluster.get()["spec"].get("router", {}).get("enabled")
    cluster.connect().close()  # this looks up the address and the password, which a thread on the node cannot

    def served() -> bool:
        host, user = thread.submit(cluster.sql, "SELECT @@hostname, USER()", timeout=1).result()[0]
        assert host == cluster.primary.name, f"the Service leads to {host}"
        assert not routed or user == "root@" + router_pod(cluster, node)["status"]["podIP"], f"MySQL sees {user}"
        return True

    with threads_in(lab.init_of(node)) as thread:
        wait_for(served, f"clients on {node} to be served")


def client_node(cluster: Cluster, number: int, avoid: Optional[str] = None) -> str:
    """The node for the clients of that round. The nodes take turns, except for `avoid`, by default the primary's."""
    nodes = sorted(set(lab.nodes()) - {avoid or cluster.primary.node})
    node = nodes[number % len(nodes)]
    wait_served(cluster, node)
    return node
