# SPDX-License-Identifier: Apache-2.0
"""Compares a seed by dump with `mysqldump | mysql`, between plain processes on loopback.

Both read the same source over TLS, into a server with the same buffer pool. The seed's time also includes creating its
data directory, and shutting mysqld down. The pipe's server is running already, and is as durable as MySQL's defaults.
"""

import json
import os
import subprocess
import time

from harness.loopback_cluster import mysql_programs
from harness.seed_program import LoopbackSource, SeedPod
from harness.source import PASSWORD, RDS_RIGHTS, USER

from .usage import Figures

VERSION = "8.4.2"
TABLES = 4
ROWS_PER_MEGABYTE = 4400
BUFFER_POOL = "256M"
TIMEOUT = 3600
TIME_SHARE_MAX = 50

DEFAULTS = {"innodb_doublewrite": "ON", "innodb_flush_log_at_trx_commit": 1, "sync_binlog": 1,
            "innodb_redo_log_capacity": "100M", "performance_schema": "ON"}


def fill(source: LoopbackSource, megabytes: int) -> None:
    """With tables like sysbench's."""
    rows = megabytes * ROWS_PER_MEGABYTE // TABLES
    with source.connect(timeout=TIMEOUT) as connection:
        connection.rows("SET sql_log_bin = 0, cte_max_recursion_depth = %s", rows)
        connection.rows("CREATE DATABASE sbtest CHARACTER SET utf8mb4")
        for number in range(TABLES):
            table = f"sbtest.sbtest{number}"
            connection.rows(f"CREATE TABLE {table} (id INT AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, "
                            "c CHAR(120) NOT NULL, pad CHAR(60) NOT NULL)")
            connection.rows(f"INSERT INTO {table} WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s "
                            f"WHERE n < {rows}) SELECT n, RAND() * {rows}, LEFT(SHA2(n, 512), 119), "
                            "LEFT(SHA2(n, 256), 59) FROM s")
            connection.rows(f"CREATE INDEX k ON {table} (k)")
            connection.rows(f"ANALYZE TABLE {table}")


def checksums(server) -> list[tuple]:
    return server.sql("CHECKSUM TABLE " + ", ".join(f"sbtest.sbtest{n}" for n in range(TABLES)), timeout=TIMEOUT)


def time_pipe(source: LoopbackSource) -> float:
    programs = mysql_programs(VERSION)
    with LoopbackSource(VERSION, innodb_buffer_pool_size=BUFFER_POOL, **DEFAULTS) as target:
        os.sync()
        start = time.monotonic()
        dump = subprocess.Popen([programs / "mysqldump", "--no-defaults", f"--host={source.address}", f"--user={USER}",
                                 "--ssl-mode=REQUIRED", "--single-transaction", "--set-gtid-purged=ON", "--routines",
                                 "--events", "--databases", "sbtest"],
                                env={"MYSQL_PWD": PASSWORD}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        subprocess.run([programs / "mysql", "--no-defaults", f"--socket={target.socket}", "--user=root"],
                       env={"MYSQL_PWD": target.password}, stdin=dump.stdout, check=True)
        assert dump.wait() == 0
        elapsed = time.monotonic() - start
        assert checksums(target) == checksums(source)
    return elapsed


def time_seed(source: LoopbackSource) -> float:
    pod = SeedPod(source, seed="Dump", settings=json.dumps({"innodb_buffer_pool_size": BUFFER_POOL}))
    os.sync()
    start = time.monotonic()
    pod.start("seed").process.wait(TIMEOUT)
    elapsed = time.monotonic() - start
    pod.finish()
    with pod.restored() as copy:
        assert checksums(copy) == checksums(source)
    return elapsed


def measure(megabytes: int, figures: Figures) -> None:
    with LoopbackSource(VERSION, innodb_buffer_pool_size=BUFFER_POOL, innodb_redo_log_capacity="256M") as source:
        fill(source, megabytes)
        source.grant(RDS_RIGHTS)
        pipe, seed = time_pipe(source), time_seed(source)

    figures.add(f"seed: {megabytes} MB by mysqldump piped into mysql", pipe, "s")
    figures.add(f"seed: {megabytes} MB by a seed's dump", seed, "s")
    figures.add("seed: its share of mysqldump's time", 100 * seed / pipe, "%", TIME_SHARE_MAX)
