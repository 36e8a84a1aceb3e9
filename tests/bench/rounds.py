# SPDX-License-Identifier: Apache-2.0
"""Repeats a scenario on one cluster, and carries on after a round that has failed."""

import time
from typing import Callable

from chaos import observe
from harness import Cluster, Kube, Namespace, lab, wait_for

from .results import SCENARIOS, Results


def round_count(name: str, wanted: int) -> int:
    return min(wanted, SCENARIOS[name].most_rounds or wanted)


def start_daemons(namespace: Namespace) -> None:
    """Starts the daemons that a fault has ended. A node's own API server has to be back first."""
    for daemon in namespace.daemons:
        daemon.check_alive()
        if not daemon.running:
            if daemon.node:
                wait_for(lambda: Kube(via=daemon.node).request("GET", "/readyz"), f"the API server on {daemon.node}")
            daemon.start()


class Rounds:
    def __init__(self, cluster: Cluster, names: set[str], count: int, results: Results):
        self.cluster = cluster
        self.results = results
        self._names = names
        self._count = count

    def run(self, name: str, play: Callable[["Rounds", str, int], None]) -> None:
        """If the scenario was asked for, calls play(self, name, number) for each round. A round starts and ends with a
        healthy cluster. This raises only if the cluster does not heal after a failed round."""
        if name not in self._names:
            return
        start = time.monotonic()
        for number in range(round_count(name, self._count) if name in SCENARIOS else 1):
            try:
                play(self, name, number)
            except Exception as error:
                self.results.add_failure(name, error)
                self.cluster.namespace.failed = True
                print(f"The logs will stay in {self.cluster.namespace.directory}.")
                lab.restore()
                start_daemons(self.cluster.namespace)
                observe.wait_healed(self.cluster)
        print(f"{name:<22} took {time.monotonic() - start:.0f} s")
