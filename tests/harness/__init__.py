# SPDX-License-Identifier: Apache-2.0
"""Drives mysqlop in the lab (tests/lab), for tests and benchmarks. A program that imports it must run under `lab run`.

    install(Kube())
    with Namespace("demo") as namespace:
        namespace.daemon()
        cluster = namespace.cluster(replicas=3).wait_healthy()
        cluster.sql("CREATE DATABASE app")

A Namespace owns everything that a test creates. It starts the test's own Daemon, creates each Cluster, keeps their
logs, and removes them all at the end. Kube is the Kubernetes API, `lab` injects faults into nodes and the network,
`leaders` finds and moves the control plane's leaders, and wait_for() polls a condition. The modules that are not
imported here each serve one group of tests.
"""

from . import lab, leaders
from .cluster import Cluster, Member
from .daemon import Bus, Daemon, install
from .kube import Kube, KubeError, condition
from .namespace import Namespace
from .process import frozen
from .sql import Connection
from .wait import holds, wait_for

__all__ = [
    "Bus", "Cluster", "Connection", "Daemon", "Kube", "KubeError", "Member", "Namespace",
    "condition", "frozen", "holds", "install", "lab", "leaders", "wait_for",
]
