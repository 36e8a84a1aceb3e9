# SPDX-License-Identifier: Apache-2.0
"""Heavy writes: the data of "rejoin" and "router-keyless", and the loads of "calm", which must cause no failover."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable

import pymysql

from chaos import observe
from harness import Cluster
from harness.load import DefaultWriters

from .node import client_node
from .rounds import Rounds

ROWS_PER_MB = 250  # a row has 4,000 bytes
HOT_ROWS = 1000
CLIENTS = 16
LONG_TIMEOUT = 900
KEYLESS_SECONDS = 5

Report = Callable[[str, bool], None]  # takes the load, and whether it caused no failover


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


def fill_keyless(cluster: Cluster) -> int:
    """Makes a table with no key, of a size that takes about KEYLESS_SECONDS to delete. Returns the number of rows."""
    batch = 100 * HOT_ROWS
    add = ("INSERT INTO bench.keyless SELECT a.id, b.id, HEX(RANDOM_BYTES(50)) FROM bench.hot a, bench.hot b "
           f"WHERE a.id < {batch // HOT_ROWS}")
    with cluster.connect() as connection:
        connection.rows("CREATE TABLE bench.keyless (a INT, b INT, body CHAR(100) CHARACTER SET ascii)")
        connection.rows(add)
        observe.wait_healed(cluster)
        start = time.monotonic()
        connection.rows("DELETE FROM bench.keyless")
        batches = max(1, round(KEYLESS_SECONDS / (time.monotonic() - start)))
        for _ in range(batches):
            connection.rows(add)
    observe.wait_healed(cluster, LONG_TIMEOUT)
    return batches * batch


def large_transaction(cluster: Cluster, report: Report, megabytes: int) -> None:
    before = observe.term(cluster)
    try:
        insert(cluster, megabytes)
    except pymysql.OperationalError:
        if observe.term(cluster) == before:
            raise
    observe.wait_healed(cluster, LONG_TIMEOUT)
    report(f"one transaction of {megabytes} MB", observe.term(cluster) == before)


def processor_ticks() -> tuple[int, int]:
    """Returns the machine's idle clock ticks since boot, and its total ticks."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def saturate(cluster: Cluster, report: Report, seconds: float) -> None:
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
        report(f"{CLIENTS} writers for up to {seconds:g} s", False)
        return
    rate = sum(client.result() for client in clients) / seconds
    report(f"{CLIENTS} writers for {seconds:g} s, {rate:.0f} commits a second, "
           f"processors {1 - idle / total:.0%} busy", True)


def calm(megabytes: int, seconds: float, rounds: Rounds, name: str, number: int) -> None:
    """Runs both loads. Default clients write meanwhile, since a router must not end their connections either."""
    cluster = rounds.cluster
    spec = cluster.get()["spec"]
    setup = (f"{'router' if spec.get('router', {}).get('enabled') else 'no router'}, "
             f"{spec.get('failover', {}).get('timeout', 'default')} time-out")

    def report(load: str, was_calm: bool) -> None:
        rounds.results.add_calm(f"{setup}: {load}", was_calm)

    with DefaultWriters(cluster, node=client_node(cluster, number)) as writers:
        large_transaction(cluster, report, megabytes)
        saturate(cluster, report, seconds)
        writers.wait_each()
    failures = writers.errors + writers.failed_connects
    rounds.results.add_count(name, "errors of default clients", len(failures), 0)
