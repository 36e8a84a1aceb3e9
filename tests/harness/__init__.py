# SPDX-License-Identifier: Apache-2.0
"""Drives mysqlop in the lab, for tests and benchmarks. Whatever imports it must run under `lab run`.

    install(Kube())
    with Namespace("demo") as namespace:
        namespace.daemon()
        cluster = namespace.cluster(replicas=3).wait_healthy()
        cluster.sql("CREATE DATABASE app")
"""

from . import lab
from .cluster import Cluster, Member
from .daemon import Bus, Daemon, install
from .kube import Kube, KubeError, condition
from .namespace import Namespace
from .process import frozen
from .sql import Connection
from .wait import holds, wait_for

__all__ = [
    "Bus", "Cluster", "Connection", "Daemon", "Kube", "KubeError", "Member", "Namespace",
    "condition", "frozen", "holds", "install", "lab", "wait_for",
]
