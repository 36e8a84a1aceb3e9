# SPDX-License-Identifier: Apache-2.0
"""Measures how long faults stop writes, and what mysqlop costs. Exits with 1 if a target is missed or a round fails.

Point LAB_BUILD at a build without sanitizers, load that build's image, and run tests/bench/fetch once. It powers nodes
off, so nothing else should use the lab meanwhile. Each scenario is for one kind of site (LAB_CONTROL_PLANE).
"""

import argparse
import time
from functools import partial

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Cluster, Namespace, lab, wait_for
from harness.load import Writers

from . import (backup, bulk, crowd, encryption, faults, footprint, gaps, pools, replay, router_cost, scale, seed, sites,
               soak, standby, throughput)
from .fleet import empty_fleet
from .gaps import planned, unplanned
from .group import Group
from .results import SCENARIOS, Results, Sample
from .rounds import Rounds, round_count
from .usage import Figures

COSTS = ["router-cost", "encryption", "replay", "footprint", "scale", "crowd", "sysbench", "seed", "standby", "soak"]
SITES = {name: scenario.site for name, scenario in SCENARIOS.items()} | dict.fromkeys(
    ["calm", "router-calm", "backup", *COSTS], "hub")
NAMES = [name for name, site in SITES.items() if site == lab.SITE]

# What the name "targets" stands for: the figures for an application with no time-outs, and their yardstick.
TARGETS = {"router-power-off", "router-power-off-500ms", "router-kill", "router-switchover", "router-restart",
           "router-cost", "group-replication", "each-node", "leaders"}

# The scenarios that share a cluster with routers, and those that share one without.
ROUTED = {name for name in SITES if name.startswith("router-") and name not in COSTS} | {"each-node", "leaders"}
UNROUTED = set(SITES) - ROUTED - {"group-replication", "backup", *COSTS}

NEEDS = {"pools": pools.NEEDS, "router-pools": pools.NEEDS, "router-cost": router_cost.NEEDS}

# The limits are the defaults, since mysqld's memory settings follow from them. The requests fit the lab's nodes.
SPEC = {"replicas": 3, "storage": "10Gi",
        "resources": {"requests": {"cpu": "10m", "memory": "256Mi"}, "limits": {"cpu": "2", "memory": "4Gi"}}}
ROUTED_SPEC = SPEC | {"router": {"enabled": True}}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"on this site: {', '.join(NAMES)} (default: all); or targets, which stands for "
                             + ", ".join(name for name in NAMES if name in TARGETS))
    for flag, default, meaning in (
        ("--rounds", 10, "how often each scenario runs; some slow ones stop sooner"),
        ("--rejoin-megabytes", 1000, "the data that an old primary rejoins with"),
        ("--backup-megabytes", 2000, "the data that is backed up and restored"),
        ("--encryption-megabytes", 400, "the data that is backed up and restored with and without encryption"),
        ("--seed-megabytes", 1000, "the data that a seed and mysqldump copy"),
        ("--replay-seconds", 90, "how long sysbench writes what is then replayed"),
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
    options.names = set(options.names or NAMES)
    if "targets" in options.names:
        options.names = options.names - {"targets"} | TARGETS.intersection(NAMES)
    for name in sorted(options.names):
        if name not in SITES:
            parser.error(f"no scenario '{name}'; this site has: {', '.join(NAMES)}")
        if name not in NAMES:
            parser.error(f"'{name}' needs a lab that was started with LAB_CONTROL_PLANE={SITES[name]}")
        if missing := [path for path in NEEDS.get(name, []) if not path.exists()]:
            parser.error(f"'{name}' needs {missing[0]}; run tests/bench/fetch")
    if min(options.rounds, options.rejoin_megabytes, options.calm_seconds, options.calm_megabytes,
           options.backup_megabytes, options.encryption_megabytes, options.replay_seconds, options.seed_megabytes,
           options.settled_seconds, options.soak_seconds, *options.clusters) < 1:
        parser.error("each number must be at least 1")
    if options.calm_megabytes > bulk.HOT_ROWS:
        parser.error(f"--calm-megabytes must be at most {bulk.HOT_ROWS}")
    return options


def create(namespace: Namespace, options: argparse.Namespace, results: Results) -> Cluster:
    """Creates the cluster that the other scenarios use. The scenario "create" does so several times, and times each."""
    if "create" not in options.names:
        return namespace.cluster(**SPEC)
    for left in reversed(range(round_count("create", options.rounds))):
        start = time.monotonic()
        cluster = namespace.cluster(f"trial{left}" if left else "db", **SPEC)
        wait_for(lambda: cluster.status["readyReplicas"] == 3 and all(member.ready for member in cluster.members),
                 "three members to be Ready", timeout=240)
        results.add("create", Sample(time.monotonic() - start))
        if left:
            cluster.delete()
    return cluster


def prepare(cluster: Cluster, options: argparse.Namespace, results: Results) -> Rounds:
    bulk.create_tables(cluster.wait_healthy())
    observe.wait_healed(cluster)
    return Rounds(cluster, options.names, options.rounds, results)


def measure_unrouted(options: argparse.Namespace, results: Results) -> None:
    with kept_on_failure("bench") as namespace:
        for name in faults.DAEMONS:
            namespace.daemon(node_name=name)
        wait_for(lambda: observe.lease_holder(namespace), "a daemon to lead")
        rounds = prepare(create(namespace, options, results), options, results)

        rounds.run("default-switchover", partial(unplanned, faults.switchover))
        rounds.run("default-kill", partial(unplanned, faults.kill))
        for name, fault in (("switchover", faults.switchover), ("kill", faults.kill), ("drain", faults.drain),
                            ("power-off-leader", faults.power_off_leader)):
            rounds.run(name, partial(gaps.impatient, fault))
        rounds.run("pools", partial(pools.power_cut, True))
        rounds.run("default-power-off", gaps.long_power_cut)
        if "rejoin" in options.names:
            bulk.fill(rounds.cluster, options.rejoin_megabytes)
            rounds.run("rejoin", gaps.rejoin)
        else:
            rounds.run("power-off", partial(gaps.impatient, faults.power_off))
        rounds.run("calm", partial(bulk.calm, options.calm_megabytes, options.calm_seconds))


def measure_routed(options: argparse.Namespace, results: Results) -> None:
    with kept_on_failure("routed") as namespace:
        namespace.site_daemons()
        rounds = prepare(namespace.cluster(**ROUTED_SPEC), options, results)

        rounds.run("each-node", sites.each_node)
        rounds.run("leaders", sites.all_leaders)
        rounds.run("router-switchover", partial(planned, faults.switchover))
        rounds.run("router-kill", partial(unplanned, faults.kill))
        rounds.run("router-restart", partial(planned, faults.restart))
        rounds.run("router-power-off", partial(unplanned, faults.power_off))
        rounds.run("router-long-power-off", partial(unplanned, faults.power_off_until_not_ready))
        rounds.run("router-pools", partial(pools.power_cut, False))
        rounds.run("router-keyless", gaps.keyless)
        if options.names & {"router-power-off-500ms", "router-calm"}:
            observe.wait_healed(rounds.cluster.patch(failover={"timeout": "500ms"}))
        rounds.run("router-power-off-500ms", partial(unplanned, faults.power_off))
        rounds.run("router-calm", partial(bulk.calm, options.calm_megabytes, options.calm_seconds))


def measure_group(options: argparse.Namespace, results: Results) -> None:
    with Namespace("group") as namespace:
        group = Group(namespace)
        with Writers(group) as writers:
            for _ in range(options.rounds):
                results.add("group-replication", Sample(group.power_cut(writers)))


def measure_fleets(options: argparse.Namespace, figures: Figures) -> None:
    """If both "scale" and "crowd" are chosen, they share the largest fleet."""
    *smaller, largest = options.clusters
    measure_crowd = partial(crowd.measure, SPEC, options.rounds, figures) if "crowd" in options.names else None

    if "scale" in options.names:
        for size in smaller:
            scale.measure(size, scale.IDLE_SECONDS, figures)
        scale.measure(largest, options.settled_seconds, figures, then=measure_crowd)
    else:
        with empty_fleet(largest) as fleet:
            fleet.create()
            fleet.start()
            measure_crowd(fleet)


def measure_backup(options: argparse.Namespace) -> None:
    assert backup.measure(options.backup_megabytes), "a target is missed; see the table of backups above"


def main() -> int:
    options, results, figures = parse_arguments(), Results(), Figures()
    sections = (
        ("with routers", ROUTED, partial(measure_routed, options, results)),
        ("without routers", UNROUTED, partial(measure_unrouted, options, results)),
        ("group-replication", {"group-replication"}, partial(measure_group, options, results)),
        ("router-cost", {"router-cost"}, partial(router_cost.measure, ROUTED_SPEC, options.rounds, figures)),
        ("backup", {"backup"}, partial(measure_backup, options)),
        ("encryption", {"encryption"},
         partial(encryption.measure, options.encryption_megabytes, options.rounds, figures)),
        ("replay", {"replay"}, partial(replay.measure, SPEC, options.replay_seconds, figures)),
        ("footprint", {"footprint"}, partial(footprint.measure, SPEC, figures)),
        ("fleets", {"scale", "crowd"}, partial(measure_fleets, options, figures)),
        ("sysbench", {"sysbench"}, partial(throughput.measure, SPEC, options.rounds, figures)),
        ("seed", {"seed"}, partial(seed.measure, options.seed_megabytes, figures)),
        ("standby", {"standby"}, partial(standby.measure, SPEC, options.rounds, figures)),
        ("soak", {"soak"}, partial(soak.measure, options.soak_seconds, figures)),
    )
    try:
        for title, names, measure in sections:
            if options.names & names:
                with results.section(title):
                    measure()
    finally:
        print(results, figures, sep="\n")
    return 0 if results.met and figures.met else 1


raise SystemExit(main())
