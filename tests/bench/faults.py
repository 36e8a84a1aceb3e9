# SPDX-License-Identifier: Apache-2.0
"""The faults of the timed scenarios.

Each fault is a context manager that takes the primary. It injects the fault on entry, and undoes it on exit.
"""

import os
import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from chaos import observe
from harness import Cluster, Member, condition, lab, wait_for

DAEMONS = ("one", "two")  # the --node-name of each of the two daemons
SERVICES_SECONDS = 10


@contextmanager
def kill(primary: Member) -> Iterator[None]:
    primary.signal_mysqld(signal.SIGKILL)
    yield


@contextmanager
def switchover(primary: Member) -> Iterator[None]:
    status = primary.cluster.wait_operation(primary.cluster.operation("Switchover"))
    assert status["phase"] == "Succeeded", status
    yield


@contextmanager
def restart(primary: Member) -> Iterator[None]:
    """A rolling restart, which replaces every member's pod."""
    cluster = primary.cluster
    before = {member.pod["metadata"]["uid"] for member in cluster.members}
    status = cluster.wait_operation(cluster.operation("Restart"))
    assert status["phase"] == "Succeeded", status
    assert before.isdisjoint(member.pod["metadata"]["uid"] for member in cluster.members), "a pod was not replaced"
    yield


@contextmanager
def drain(primary: Member) -> Iterator[None]:
    """Evicts the pod as `kubectl drain` does, but leaves the node's other pods, and retries sooner than after 5 s."""
    namespace, node, uid = primary.namespace, primary.node, primary.pod["metadata"]["uid"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": primary.name}}
    namespace.patch("Node", node, {"spec": {"unschedulable": True}})
    try:
        wait_for(lambda: namespace.request("POST", namespace.path("Pod", primary.name) + "/eviction", eviction),
                 f"the eviction of {primary} to be allowed")
        yield
        wait_for(lambda: primary.pod["metadata"]["uid"] != uid, f"{primary} to go")
    finally:
        namespace.patch("Node", node, {"spec": {"unschedulable": None}})


def outlast(cluster: Cluster, node: str) -> None:
    """Waits until Kubernetes has given up a node that is off, and has had time to take its pods out of Services."""
    wait_for(lambda: condition(cluster.namespace.get("Node", node), "Ready")["status"] != "True",
             f"{node} to be NotReady", interval=1)
    time.sleep(SERVICES_SECONDS)


@contextmanager
def power_off(primary: Member) -> Iterator[None]:
    node = primary.node
    lab.power_off(node)
    yield
    lab.power_on(node)


@contextmanager
def power_off_until_not_ready(primary: Member) -> Iterator[None]:
    node = primary.node
    with power_off(primary):
        yield
        outlast(primary.cluster, node)


@contextmanager
def power_off_leader(primary: Member) -> Iterator[None]:
    """Also kills the leading daemon, just after the node is unplugged and long before the daemon could notice that."""
    namespace, node = primary.namespace, primary.node
    leader = namespace.daemons[DAEMONS.index(observe.lease_holder(namespace).rpartition("_")[0])]
    lab.unplug(node)
    leader.kill()
    lab.power_off(node)
    yield
    leader.start()
    lab.power_on(node)


def strand_commit(primary: Member) -> str:
    """Powers off the primary with a commit in its binlog that no replica has. Returns that row's key.

    The replicas and the daemon see an ordinary power cut, since lab.power_off() also starts by unplugging the node.
    """
    node, key = primary.node, secrets.token_hex(16)
    binlog = max((primary.volume / "data").glob("binlog.[0-9]*"))

    def logged() -> bool:
        with open(binlog, "rb") as file:
            file.seek(start)
            return key.encode() in file.read()

    with primary.admin(timeout=30) as admin, ThreadPoolExecutor(1) as pool:
        start = binlog.stat().st_size
        lab.unplug(node)
        commit = pool.submit(admin.rows, "INSERT INTO bench.stranded VALUES (%s)", key)
        try:
            wait_for(logged, "the commit to reach the binlog", timeout=10, interval=0.01)
        finally:
            lab.power_off(node)
        assert commit.exception(), "a primary that was cut off acknowledged a commit"
    return key


def process_age(pid: int) -> float:
    """The seconds since the process started."""
    ticks = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def power_off_and_rejoin(old: Member, report: Callable[[float], None]) -> Iterator[None]:
    """Reports the time from the start of the old primary's container until it acknowledges commits as a replica.

    The old primary has a commit that no other member has. It must remove that commit by a rewind, and not by a clone.
    """
    cluster, node = old.cluster, old.node
    rewinds, clones = (old.log().count(words) for words in (observe.REWOUND, observe.CLONE_BEGUN))
    key = strand_commit(old)
    yield
    lab.power_on(node)
    with cluster.connect() as primary:
        wait_for(lambda: observe.acknowledgers(primary) == 2 and old.status["role"] == "Replica"
                 and old.status["ready"], f"{old} to be a voter again", timeout=300, interval=0.1)
    seconds = process_age(old.agent_pid)

    log = old.log()
    assert log.count(observe.CLONE_BEGUN) == clones, f"{old} was cloned"
    assert log.count(observe.REWOUND) > rewinds, f"{old} did not rewind"
    assert not old.sql("SELECT id FROM bench.stranded WHERE id = %s", key), f"{old} kept the stranded commit"
    report(seconds)
