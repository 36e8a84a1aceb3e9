# SPDX-License-Identifier: Apache-2.0
"""Compares sysbench on a mysqlop cluster, through its Service, with three plain pods that replicate
semi-synchronously with the same settings."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Callable, Optional

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Connection, Namespace, lab, wait_for

from . import group
from .usage import Figures

NAME = "plain"
SECONDS = 8
LOSS_PERCENT = 5
OPTIONS = ["--tables=4", "--table-size=25000", "--threads=8", "--rand-type=uniform", "--mysql-user=root"]

# The settings of mysqlop that affect speed. The plain servers get the values that the cluster's primary has.
SETTINGS = (
    "character_set_server", "skip_name_resolve", "max_connections", "max_binlog_size", "slow_query_log",
    "innodb_buffer_pool_size", "innodb_flush_log_at_trx_commit", "sync_binlog", "replica_parallel_workers",
    "replica_preserve_commit_order", "rpl_semi_sync_source_wait_point", "rpl_semi_sync_source_timeout",
    "rpl_semi_sync_source_wait_for_replica_count",
)

Connect = Callable[[], Connection]


def read_settings(connect: Connect) -> dict[str, str]:
    with connect() as server:
        return {name: server.rows("SHOW GLOBAL VARIABLES LIKE %s", name)[0][1] for name in SETTINGS}


def start_plain(namespace: Namespace, settings: dict[str, str], resources: dict) -> list[Connect]:
    """Starts the plain pods and their replication. Returns a function that connects to each, the primary's first."""
    flags = " ".join(f"--{name}={value}" for name, value in settings.items())
    wanted = group.stateful_set(NAME, f"--plugin-load-add=semisync_source.so --plugin-load-add=semisync_replica.so "
                                      f"--rpl-semi-sync-replica-enabled=ON {flags}")
    wanted["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    namespace.create(wanted)

    def connector(ordinal: int) -> Connect:
        address = namespace.get("Pod", f"{NAME}-{ordinal}")["status"]["podIP"]
        group.connect(address, timeout=1).close()
        return lambda: group.connect(address)

    servers = [wait_for(lambda: connector(ordinal), f"mysqld in {NAME}-{ordinal}", 240) for ordinal in range(3)]
    with servers[0]() as primary:
        primary.rows("SET GLOBAL rpl_semi_sync_source_enabled = ON")
        for connect in servers[1:]:
            with connect() as replica:
                replica.rows("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_SSL = 1, SOURCE_AUTO_POSITION = 1",
                             primary.host)
                replica.rows("START REPLICA USER = 'root' PASSWORD = %s", group.PASSWORD)
        wait_for(lambda: observe.acknowledgers(primary) == 2, "both replicas to acknowledge")
    assert read_settings(servers[0]) == settings
    return servers


def sysbench(servers: list[Connect], command: str, workload: str = "oltp_read_write", seconds: int = SECONDS,
             node: Optional[str] = None, address: Optional[str] = None) -> str:
    """Runs sysbench and returns its output. It waits for the replicas to catch up, or they would slow the next run.

    By default it runs on the hub, and connects to the first of the servers.
    """
    on_node = [lab.SOURCE / "tests/lab/lab", "on", node] if node else []
    with servers[0]() as primary:
        primary.rows("CREATE DATABASE IF NOT EXISTS sbtest")
        login = [f"--mysql-host={address or primary.host}", f"--mysql-password={primary.password.decode()}"]
        result = subprocess.run([*on_node, "sysbench", workload, *OPTIONS, f"--time={seconds}", *login, command],
                                capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        assert primary.rows("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_status'")[0][1] == "ON"
        executed = primary.value("SELECT @@global.gtid_executed")
    for connect in servers[1:]:
        with connect() as replica:
            assert replica.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 50)", executed) == 0, "a replica is behind"
    return result.stdout


def rate(output: str) -> float:
    return float(re.findall(r"transactions:.*\((\S+) per sec", output)[0])


def _print_round(number: int, rates: dict[str, list[float]]) -> None:
    print(f"sysbench round {number:2}:", ", ".join(f"{side} {found[-1]:.0f}/s" for side, found in rates.items()))


def in_turn(sides: list[str], rounds: int, run: Callable[[str], str]) -> list[list[float]]:
    """Returns each side's transactions a second in each round. run(side) returns the output of sysbench.

    Each round runs on all sides, and the side that goes first alternates. A round before the first is only a warm-up.
    """
    rates: dict[str, list[float]] = {side: [] for side in sides}
    for number in range(rounds + 1):
        for side in sorted(sides, reverse=number % 2 == 1):
            rates[side].append(rate(run(side)))
        _print_round(number, rates)
    return [rates[side][1:] for side in sides]


def at_once(sides: list[str], rounds: int, run: Callable[[str], str]) -> list[list[float]]:
    """As in_turn(), but the sides of a round run at the same time, so that a slow moment of the disk hits them all."""
    rates: dict[str, list[float]] = {side: [] for side in sides}
    with ThreadPoolExecutor(len(sides)) as threads:
        for number in range(rounds + 1):
            order = sorted(sides, reverse=number % 2 == 1)
            for side, output in zip(order, threads.map(run, order)):
                rates[side].append(rate(output))
            _print_round(number, rates)
    return [rates[side][1:] for side in sides]


def loss(ours: list[float], theirs: list[float]) -> float:
    """By how many percent our rate is lower, as the median of the rounds."""
    return median(100 * (1 - a / b) for a, b in zip(ours, theirs))


def measure(spec: dict, rounds: int, figures: Figures) -> None:
    with kept_on_failure("sysbench") as namespace:
        namespace.daemon()
        cluster = namespace.cluster(**spec).wait_healthy()
        observe.wait_healed(cluster)
        sides = {"mysqlop": [server.connect for server in (cluster, *cluster.replicas)],
                 NAME: start_plain(namespace, read_settings(cluster.connect), spec["resources"])}
        for servers in sides.values():
            sysbench(servers, "prepare")
        ours, theirs = in_turn(list(sides), rounds, lambda side: sysbench(sides[side], "run"))

    figures.add("sysbench through the Service", median(ours), "transactions/s")
    figures.add("sysbench on plain semi-synchronous MySQL", median(theirs), "transactions/s")
    figures.add("sysbench: loss, the median of the rounds", loss(ours, theirs), "%", LOSS_PERCENT)
