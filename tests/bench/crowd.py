# SPDX-License-Identifier: Apache-2.0
"""Compares the failover of a real cluster under a daemon that manages only that cluster, and under a daemon that
also manages a fleet."""

from statistics import median

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Cluster, Kube

from . import faults, gaps
from .api_proxy import joined
from .fleet import Fleet, metrics_option
from .results import Sample
from .usage import Figures

SLOWDOWN_MAX = 1.2


def median_gap(cluster: Cluster, rounds: int) -> float:
    observe.wait_healed(cluster.wait_healthy())
    samples: list[Sample] = []
    for _ in range(rounds):
        gaps.short_timeouts(cluster, faults.kill, samples.append)
    print("gaps:", *(f"{sample.seconds:.2f}" for sample in samples))
    return median(sample.seconds for sample in samples)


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
