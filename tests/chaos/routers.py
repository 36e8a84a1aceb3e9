# SPDX-License-Identifier: Apache-2.0
"""Faults of the routers. The clients are on the hub, which has no router, so they use those of all nodes."""

import signal
from contextlib import contextmanager
from typing import Iterator

from harness import Cluster, wait_for
from harness.backups import processes

from . import observe
from .faults import handle
from .target import Target


def _pid(pod: dict) -> int:
    for pid, command in processes(pod):
        if any(word.endswith("/mysqlop-router") for word in command):
            return pid
    raise LookupError(f"no router in {pod['metadata']['name']}")


@contextmanager
def _killed(cluster: Cluster, pods: list[dict]) -> Iterator[None]:
    """A pod that has restarted before is deleted afterwards, because the kubelet would delay its next restart."""
    for pod in pods:
        with handle(lambda: _pid(pod)) as router:
            signal.pidfd_send_signal(router, signal.SIGKILL)
    yield
    for pod in pods:
        if any(status["restartCount"] for status in pod["status"]["containerStatuses"]):
            cluster.namespace.delete("Pod", pod["metadata"]["name"])


def _running(cluster: Cluster) -> list[dict]:
    return wait_for(lambda: [pod for pod in observe.ready_routers(cluster) if any(processes(pod))], "a router")


@contextmanager
def kill_one(target: Target) -> Iterator[None]:
    with _killed(target.cluster, [target.rng.choice(_running(target.cluster))]):
        yield


@contextmanager
def kill_all(target: Target) -> Iterator[None]:
    with _killed(target.cluster, _running(target.cluster)):
        yield


@contextmanager
def delete_pod(target: Target) -> Iterator[None]:
    target.cluster.namespace.delete("Pod", target.rng.choice(_running(target.cluster))["metadata"]["name"])
    yield


@contextmanager
def switch_off(target: Target) -> Iterator[None]:
    cluster = target.cluster
    cluster.patch(router={"enabled": False})
    wait_for(lambda: not observe.routers(cluster), "the routers to go")
    yield
    cluster.patch(router={"enabled": True})
