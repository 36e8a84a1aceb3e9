# SPDX-License-Identifier: Apache-2.0
"""Finds and moves the leaders of etcd and of the controller managers, so that a fault can be aimed at their node.

Only the site `all` holds elections. On the others the one server, "hub" or "n1", always leads.
"""

import http.client
import json
from contextlib import ExitStack, closing, suppress

from . import lab
from .kube import Kube
from .wait import wait_for

CONTROLLER_MANAGER_LEASE = "kube-controller-manager"


def _ask_etcd(node: str, method: str, timeout: float = 2, **arguments: str) -> dict:
    with closing(http.client.HTTPConnection(lab.address(node), 2379, timeout=timeout)) as connection:
        connection.request("POST", f"/v3/maintenance/{method}", json.dumps(arguments))
        response = connection.getresponse()
        answer = json.load(response)
    assert response.status == 200, f"etcd on {node} answers {answer}"
    return answer


def etcd_leader() -> str:
    """The host of etcd's leader. This waits out an election."""
    def leader() -> str:
        for node in lab.servers():
            with suppress(OSError):
                status = _ask_etcd(node, "status")
                if status.get("leader") == status["header"]["member_id"]:
                    return node
        return ""

    return wait_for(leader, "etcd to have a leader") if lab.SITE == "all" else lab.SITE


def move_etcd_leader(node: str) -> None:
    def moved() -> bool:
        if (leader := etcd_leader()) != node:
            _ask_etcd(leader, "transfer-leadership", 15, targetID=_ask_etcd(node, "status")["header"]["member_id"])
        return leader == node

    assert node in (lab.servers() or ["hub"]), f"{node} runs no etcd"
    wait_for(moved, f"etcd on {node} to lead")


def controller_manager_leader() -> str:
    """The host that the controller managers' Lease names. For 15 s after a fault, that may be a host that is off."""
    def holder() -> str:
        return Kube("kube-system").get("Lease", CONTROLLER_MANAGER_LEASE)["spec"]["holderIdentity"].partition("_")[0]

    return wait_for(holder, "a controller manager to lead") if lab.SITE == "all" else lab.SITE


def move_controller_manager_leader(node: str) -> None:
    """Stops the other controller managers until the one on that node has the Lease."""
    assert node in (lab.servers() or ["hub"]), f"{node} runs no controller manager"
    if controller_manager_leader() == node:
        return
    with ExitStack() as stack:
        for other in set(lab.servers()) - {node}:
            lab.stop(other, "controllers")
            stack.callback(lab.start, other, "controllers")
        # A Lease with no holder is taken at once, and not only after it has expired.
        Kube("kube-system").patch("Lease", CONTROLLER_MANAGER_LEASE, {"spec": {"holderIdentity": ""}})
        wait_for(lambda: controller_manager_leader() == node, f"the controller manager on {node} to lead")
