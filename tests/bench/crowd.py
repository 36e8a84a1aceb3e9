# SPDX-License-Identifier: Apache-2.0
"""Compares the failover of a real cluster under a daemon that manages only that cluster, and under a daemon that
also manages a fleet."""

from statistics import median

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Cluster, Kube
from harness.load import Writers

from . import failover
from .fleet import Fleet, metrics_option
from .router import joined
from .usage import Figures

SLOWDOWN_MAX = 1.2


def median_gap(cluster: Cluster, rounds: int) -> float:
    observe.wait_healed(cluster.wait_healthy())
    with Writers(cluster) as writers:
        gaps = [failover.gap(cluster, writers, failover.kill) for _ in range(rounds)]
    writers.assert_kept(cluster)
    print("gaps:", *(f"{gap:.2f}" for gap in gaps))
    return median(gaps)


def measure(spec: dict, rounds: int, figures: Figures, fleet: Fleet) -> None:
    with joined(fleet.plane, Kube()) as kubeconfig, kept_on_failure("crowd") as namespace:
        fleet.daemon.stop()
        daemon = namespace.daemon(kubeconfig=kubeconfig)
        cluster = namespace.cluster(**spec)
        alone = median_gap(cluster, rounds)
        figures.add("mysqld killed, with no other cluster", alone, "s")

        daemon.stop()
        daemon = namespace.daemon(kubeconfig=kubeconfig, namespace=f"{namespace.name},{fleet.plane.namespace}",
                                  **metrics_option())
        fleet.wait_synced(daemon)
        figures.add(f"mysqld killed, beside {len(fleet.names)} clusters", median_gap(cluster, rounds), "s",
                    SLOWDOWN_MAX * alone)
