# SPDX-License-Identifier: Apache-2.0
"""Measures how long faults stop writes, and what mysqlop costs. Exits with 1 if a target is missed.

Point LAB_BUILD at a build without sanitizers, and load that build's image. It powers nodes off, so nothing else
should use the lab meanwhile.
"""

import argparse
import time
from functools import partial

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Cluster, Namespace, wait_for
from harness.load import Writers

from . import backup, bulk, crowd, failover, footprint, scale, soak, throughput
from .fleet import empty_fleet
from .group import Group
from .results import ROWS, Results
from .usage import Figures

COSTS = ["footprint", "scale", "crowd", "sysbench", "soak"]
NAMES = [*ROWS, "calm", "backup", *COSTS]
CREATE_ROUNDS = 3
# The limits are the defaults, since mysqld's memory settings follow from them. The requests fit the lab's nodes.
SPEC = {"replicas": 3, "storage": "10Gi",
        "resources": {"requests": {"cpu": "10m", "memory": "256Mi"}, "limits": {"cpu": "2", "memory": "4Gi"}}}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)} (default: all)")
    for flag, default, meaning in (
        ("--rounds", 10, f"how often each scenario runs; create runs at most {CREATE_ROUNDS} times"),
        ("--rejoin-megabytes", 1000, "the data that an old primary rejoins with"),
        ("--backup-megabytes", 2000, "the data that is backed up and restored"),
        ("--calm-seconds", 600, "how long writes saturate the processors"),
        ("--calm-megabytes", 500, "the size of the large transaction, at most 1000"),
        ("--settled-seconds", 300, "how long the largest fleet is watched for writes"),
        ("--soak-seconds", 1800, "how long the churn lasts"),
    ):
        parser.add_argument(flag, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})")
    parser.add_argument("--clusters", type=int, action="append", metavar="N",
                        help="the size of a fleet; may be repeated, and crowd takes the largest (default: 100, 1000)")
    options = parser.parse_intermixed_args()
    options.clusters = sorted(set(options.clusters or (100, 1000)))
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"no scenario '{unknown[0]}'; there are: {', '.join(NAMES)}")
    if min(options.rounds, options.rejoin_megabytes, options.calm_seconds, options.calm_megabytes,
           options.backup_megabytes, options.settled_seconds, options.soak_seconds, *options.clusters) < 1:
        parser.error("each number must be at least 1")
    if options.calm_megabytes > bulk.HOT_ROWS:
        parser.error(f"--calm-megabytes must be at most {bulk.HOT_ROWS}")
    options.names = set(options.names or NAMES)
    return options


def create(namespace: Namespace, options: argparse.Namespace, results: Results) -> Cluster:
    """Creates the cluster that the other scenarios use. The scenario "create" does so several times, and times each."""
    if "create" not in options.names:
        return namespace.cluster(**SPEC)
    for left in reversed(range(min(options.rounds, CREATE_ROUNDS))):
        start = time.monotonic()
        cluster = namespace.cluster(f"trial{left}" if left else "db", **SPEC)
        wait_for(lambda: cluster.status["readyReplicas"] == 3 and all(member.ready for member in cluster.members),
                 "three members to be Ready", timeout=240)
        results.add("create", time.monotonic() - start)
        if left:
            cluster.delete()
    return cluster


def measure_gaps(cluster: Cluster, options: argparse.Namespace, results: Results) -> None:
    """Runs the chosen fault scenarios while clients write, and checks that no acknowledged write is lost."""
    faults = {"switchover": failover.switchover, "kill": failover.kill, "drain": failover.drain,
              "power-off-leader": failover.power_off_leader, "power-off": failover.power_off}
    faults = {name: fault for name, fault in faults.items() if name in options.names}
    if "rejoin" in options.names:
        faults["power-off"] = partial(failover.power_off_and_rejoin, report=partial(results.add, "rejoin"))
    if not faults:
        return

    with Writers(cluster) as writers:
        for name, fault in faults.items():
            if name == "power-off" and "rejoin" in options.names:
                bulk.fill(cluster, options.rejoin_megabytes)
            for _ in range(options.rounds):
                results.add(name, failover.gap(cluster, writers, fault))
    writers.assert_kept(cluster)


def measure_mysqlop(options: argparse.Namespace, results: Results) -> None:
    with kept_on_failure("bench") as namespace:
        for name in failover.DAEMONS:
            namespace.daemon(node_name=name)
        wait_for(lambda: observe.lease_holder(namespace), "a daemon to lead")
        cluster = create(namespace, options, results).wait_healthy()
        bulk.create_tables(cluster)
        observe.wait_healed(cluster)
        measure_gaps(cluster, options, results)
        if "calm" in options.names:
            bulk.large_transaction(cluster, results, options.calm_megabytes)
            bulk.saturate(cluster, results, options.calm_seconds)


def measure_group(options: argparse.Namespace, results: Results) -> None:
    with Namespace("group") as namespace:
        group = Group(namespace)
        with Writers(group) as writers:
            for _ in range(options.rounds):
                results.add("group-replication", group.power_cut(writers))


def measure_costs(options: argparse.Namespace, figures: Figures) -> None:
    """Runs the scenarios in COSTS. If both "scale" and "crowd" are chosen, they share the largest fleet."""
    *smaller, largest = options.clusters
    measure_crowd = partial(crowd.measure, SPEC, options.rounds, figures) if "crowd" in options.names else None

    if "footprint" in options.names:
        footprint.measure(SPEC, figures)
    if "scale" in options.names:
        for size in smaller:
            scale.measure(size, scale.IDLE_SECONDS, figures)
        scale.measure(largest, options.settled_seconds, figures, then=measure_crowd)
    elif measure_crowd:
        with empty_fleet(largest) as fleet:
            fleet.create()
            fleet.start()
            measure_crowd(fleet)
    if "sysbench" in options.names:
        throughput.measure(SPEC, options.rounds, figures)
    if "soak" in options.names:
        soak.measure(options.soak_seconds, figures)


def main() -> int:
    options, results, figures = parse_arguments(), Results(), Figures()
    try:
        if "group-replication" in options.names:
            measure_group(options, results)
        if options.names - {"group-replication", "backup", *COSTS}:
            measure_mysqlop(options, results)
        backup_met = "backup" not in options.names or backup.measure(options.backup_megabytes)
        measure_costs(options, figures)
    finally:
        print(results, figures, sep="\n")
    return 0 if results.met and figures.met and backup_met else 1


raise SystemExit(main())
