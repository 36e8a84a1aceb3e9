# SPDX-License-Identifier: Apache-2.0
"""Lets sysbench write to a cluster as fast as it can, and measures how long a restore takes to replay that."""

import time

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Cluster, wait_for
from harness.backups import Backups, wait_restore

from . import throughput
from .backup import BACKUP, LONG_TIMEOUT
from .usage import Figures

WORKLOAD = "oltp_write_only"
HOUR_MINUTES_MAX = 10


def contents(cluster: Cluster) -> list[tuple]:
    return cluster.sql("CHECKSUM TABLE " + ", ".join(f"sbtest.{name}" for name, in cluster.sql(
        "SHOW TABLES FROM sbtest")), timeout=LONG_TIMEOUT)


def time_restore(copy: Cluster) -> float:
    """The seconds from the start of the restore's program until the status has its result. Besides the replay, that
    includes unpacking the backup, and starting and stopping mysqld."""
    wait_for(lambda: [pod for pod in Backups(copy).pods("restore") if pod["status"]["phase"] != "Pending"],
             "the restore to start", timeout=300, interval=0.1)
    start = time.monotonic()
    wait_for(lambda: copy.status["restore"]["phase"] != "Running", "the restore to end", LONG_TIMEOUT, interval=0.1)
    return time.monotonic() - start


def measure(spec: dict, seconds: int, figures: Figures) -> None:
    spec = spec | {"deletionPolicy": "Delete"}
    with kept_on_failure("replay") as namespace:
        namespace.daemon()
        cluster = namespace.cluster(backup=BACKUP, **spec).wait_healthy()
        observe.wait_healed(cluster)
        servers = [server.connect for server in (cluster, *cluster.replicas)]
        throughput.sysbench(servers, "prepare")
        backups = Backups(cluster).wait_current()
        backups.wait(backups.start("before"))

        output = throughput.sysbench(servers, "run", WORKLOAD, seconds)
        backups.wait_archived()
        copy = namespace.cluster("copy", restore={"cluster": cluster.name}, **spec | {"replicas": 1})
        elapsed = time_restore(copy)
        assert wait_restore(copy)["backup"] == "before"
        assert contents(copy.wait_healthy()) == contents(cluster)

    figures.add(f"replay: sysbench {WORKLOAD} for {seconds} s", throughput.rate(output), "transactions/s")
    figures.add("replay: the restore of those writes", elapsed, "s")
    figures.add("replay: an hour of them, at that pace", 60 * elapsed / seconds, "min", HOUR_MINUTES_MAX)
