# SPDX-License-Identifier: Apache-2.0
"""Heavy writes: the data for the scenario "rejoin", and the loads of "calm", which must not cause a failover."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pymysql

from chaos import observe
from harness import Cluster

from .results import Results

ROWS_PER_MB = 250  # a row has 4,000 bytes
HOT_ROWS = 1000
CLIENTS = 16
LONG_TIMEOUT = 900


def create_tables(cluster: Cluster) -> None:
    with cluster.connect() as connection:
        connection.rows("CREATE DATABASE bench")
        connection.rows("CREATE TABLE bench.stranded (id CHAR(32) PRIMARY KEY)")
        connection.rows("CREATE TABLE bench.bulk (id INT AUTO_INCREMENT PRIMARY KEY, body VARBINARY(4000))")
        connection.rows("CREATE TABLE bench.hot (id INT PRIMARY KEY, n BIGINT NOT NULL DEFAULT 0, KEY (n))")
        connection.rows("INSERT INTO bench.hot (id) VALUES " + ", ".join(f"({n})" for n in range(HOT_ROWS)))


def insert(cluster: Cluster, megabytes: int) -> None:
    """Inserts about that much data in one transaction."""
    cluster.sql("INSERT INTO bench.bulk (body) SELECT REPEAT(RANDOM_BYTES(1000), 4) FROM bench.hot a, bench.hot b "
                "WHERE a.id < %s AND b.id < %s", megabytes, ROWS_PER_MB, timeout=LONG_TIMEOUT)


def fill(cluster: Cluster, megabytes: int) -> None:
    print(f"writing {megabytes} MB")
    for done in range(0, megabytes, 20):
        insert(cluster, min(20, megabytes - done))
    observe.wait_healed(cluster, LONG_TIMEOUT)


def large_transaction(cluster: Cluster, results: Results, megabytes: int) -> None:
    before = observe.term(cluster)
    try:
        insert(cluster, megabytes)
    except pymysql.OperationalError:
        if observe.term(cluster) == before:
            raise
    observe.wait_healed(cluster, LONG_TIMEOUT)
    results.add_calm(f"one transaction of {megabytes} MB", observe.term(cluster) == before)


def processor_ticks() -> tuple[int, int]:
    """Returns the machine's idle clock ticks since boot, and its total ticks."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def saturate(cluster: Cluster, results: Results, seconds: float) -> None:
    """Keeps the processors busy, and records whether that caused a failover.

    The clients update narrow rows in place, which costs processor time and little disk space. The replicas are still
    lagging when this returns.
    """
    before, deadline = observe.term(cluster), time.monotonic() + seconds
    share = HOT_ROWS // CLIENTS

    def client(number: int) -> int:
        commits = 0
        with cluster.connect() as connection:
            while time.monotonic() < deadline:
                first = number * share + random.randrange(share - 40)
                connection.rows("UPDATE bench.hot SET n = n + 1 WHERE id BETWEEN %s AND %s", first, first + 39)
                commits += 1
        return commits

    start = processor_ticks()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
    idle, total = (now - then for now, then in zip(processor_ticks(), start))

    if observe.term(cluster) != before:
        results.add_calm(f"{CLIENTS} writers for up to {seconds:g} s", False)
        return
    rate = sum(client.result() for client in clients) / seconds
    results.add_calm(f"{CLIENTS} writers for {seconds:g} s, {rate:.0f} commits a second, "
                     f"processors {1 - idle / total:.0%} busy", True)
