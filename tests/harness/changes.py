# SPDX-License-Identifier: Apache-2.0
"""What the tests of changes to a running cluster share."""

from contextlib import contextmanager

from .failover import under_load
from . import condition, wait_for

# No failover but those that a test asks for, however busy the machine is.
SLOW_FAILOVER = {"timeout": "20s"}


def pod_uids(cluster):
    return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in cluster.pods()}


def elections(cluster):
    return sum(daemon.log().count("(Fencing, epoch ") for daemon in cluster.namespace.daemons)


@contextmanager
def online(cluster, switchovers):
    """Writes during the block. Asserts that no acknowledged write is lost, and that exactly so many elections occur."""
    before = elections(cluster)
    with under_load(cluster, count=2, pause=0.2, timeout=5) as writers:
        yield writers
    held = elections(cluster) - before
    assert held == switchovers, f"{held} elections"
    print(f"the longest pause of writes, with {held} elections: {writers.longest_gap(0):.2f} s")


def wait_rolled(cluster, before, until=lambda: True):
    """Waits until each pod in `before`, a result of pod_uids(), has been replaced. Asserts that only one was down at
    a time, and returns their names in the order of replacement."""
    order, away, phases = [], [], set()

    def rolled():
        pods = {pod["metadata"]["name"]: pod for pod in cluster.pods()}
        serving = {name for name, pod in pods.items()
                   if "deletionTimestamp" not in pod["metadata"] and condition(pod, "Ready").get("status") == "True"}
        away.append(before.keys() - serving)
        order.extend(name for name, uid in before.items()
                     if name in serving and pods[name]["metadata"]["uid"] != uid and name not in order)
        phases.add(cluster.status["phase"])
        assert len(order) == len(before), (order, cluster.condition("Healthy"))
        return until()

    wait_for(rolled, f"the pods of {cluster.name} to be replaced", timeout=400, interval=0.5)
    assert max(map(len, away)) == 1, away
    assert "Updating" in phases and "Failed" not in phases, phases
    cluster.wait_healthy()
    return order


def wait_cause(cluster, reason, *words):
    """Waits until Healthy is false for this reason, with a message that contains all the words."""
    def shown():
        found = cluster.wait_condition("Healthy", "False", reason, timeout=0)
        assert all(word in found["message"] for word in words), found
        return True

    wait_for(shown, f"the cause {reason}", timeout=240, interval=0.5)
