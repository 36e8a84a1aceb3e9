# SPDX-License-Identifier: Apache-2.0
"""Measures a standby of a plain server: whether it keeps up with sysbench, and how long a cutover stops writes."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

from chaos.inspection import kept_on_failure
from harness import Cluster, Connection, wait_for
from harness.ctl import through_api
from harness.load import Writers
from harness.source import ROOT_PASSWORD, Source
from harness.sql import Server
from harness.standby import wait_caught_up

from .throughput import OPTIONS, rate
from .usage import Figures

SECONDS = 60
LAG_SECONDS = 3
CUTOVER_SECONDS = 3

# As durable as a member, so that the standby has to do the same work.
DURABLE = ["--sync-binlog=1", "--innodb-flush-log-at-trx-commit=1", "--innodb-doublewrite=ON",
           "--innodb-buffer-pool-size=512M", "--innodb-redo-log-capacity=512M"]


class Either(Server):
    """Whichever of two servers takes writes, as for an application whose driver has a list of hosts."""

    def __init__(self, *servers: Server):
        self.servers = servers

    def connect(self, **options: Any) -> Connection:
        for server in self.servers:
            connection = server.connect(**options)
            if not connection.value("SELECT @@read_only"):
                return connection
            connection.close()
        raise ConnectionError("both are read-only")


def sysbench(source: Source, command: str, seconds: int = SECONDS) -> list[str]:
    return ["sysbench", "oltp_read_write", *OPTIONS, f"--time={seconds}", f"--mysql-host={source.primary.ip}",
            f"--mysql-password={ROOT_PASSWORD}", command]


def run(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def keep_up(source: Source, cluster: Cluster, figures: Figures) -> None:
    """The lag is timed here, and not taken from the status: how long the primary needs for what the source has."""
    lags = []
    with ThreadPoolExecutor(1) as thread, source.connect() as ahead, cluster.connect(timeout=600) as behind:
        load = thread.submit(run, sysbench(source, "run"))
        while not load.done():
            start = time.monotonic()
            behind.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", ahead.value("SELECT @@global.gtid_executed"))
            lags.append(time.monotonic() - start)
            time.sleep(0.5)
    figures.add("standby: sysbench on the source", rate(load.result()), "transactions/s")
    figures.add("standby: lag, the median", median(lags), "s")
    figures.add("standby: lag, the most", max(lags), "s", LAG_SECONDS)


def cut_over(source: Source, cluster: Cluster) -> float:
    """Returns for how long no write was acknowledged. sysbench ends when its server becomes read-only."""
    with subprocess.Popen(sysbench(source, "run"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as load, \
            Writers(Either(source, cluster), timeout=5) as writers:
        written = len(writers.acknowledged)
        wait_for(lambda: len(writers.acknowledged) > written + 500, "the load to build up")
        assert load.poll() is None, "sysbench has ended early"

        start = time.monotonic()
        source.set_read_only()
        through_api(cluster.namespace)("cutover", cluster.name)
        writers.wait_each()
    writers.assert_kept(cluster)
    return writers.longest_gap(start)


def go_back(source: Source, cluster: Cluster) -> None:
    through_api(cluster.namespace)("demote", cluster.name)
    source.primary.follow(cluster.rw.ip, "root", cluster.password.decode())
    source.primary.wait_executed(cluster.primary.gtids())
    for statement in ("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF"):
        source.sql(statement)
    wait_caught_up(cluster, source)


def measure(spec: dict, rounds: int, figures: Figures) -> None:
    with kept_on_failure("standby") as namespace:
        namespace.daemon()
        source = Source(namespace, options=DURABLE).wait_ready()
        source.sql("CREATE DATABASE sbtest")
        run(sysbench(source, "prepare"))

        cluster = namespace.cluster(**spec, source=source.spec())
        wait_caught_up(cluster, source)
        keep_up(source, cluster, figures)

        gaps = []
        for number in range(rounds):
            gaps.append(cut_over(source, cluster))
            print(f"cutover round {number + 1:2}: {gaps[-1]:.2f} s")
            go_back(source, cluster)

    figures.add("cutover under sysbench: no writes, the median", median(gaps), "s")
    figures.add("cutover under sysbench: no writes, the worst", max(gaps), "s", CUTOVER_SECONDS)
