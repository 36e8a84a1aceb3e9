# SPDX-License-Identifier: Apache-2.0
"""Checks that a daemon's memory and file descriptors do not grow while a fleet changes and the API server restarts."""

import itertools
import time
from collections import Counter
from statistics import median

from harness import condition, holds, wait_for

from .fleet import Fleet, empty_fleet, manifest
from .usage import Figures, descriptors, memory

SIZE = 51  # has no common factor with the number of kinds of change, so that each cluster gets each kind
PERIODS = 6
PAUSE_SECONDS = 2
GROWTH_PERCENT = 5


def replace(fleet: Fleet, name: str) -> None:
    fleet.delete(name)
    fleet.plane.create(manifest(name))
    fleet.start_members(name)


def edit(fleet: Fleet, name: str) -> None:
    mark, _ = fleet.edit(name)
    wait_for(lambda: fleet.plane.get("Service", name)["metadata"]["annotations"]["bench"] == mark)


def fail_over(fleet: Fleet, name: str) -> None:
    before = fleet.plane.get("MySQLCluster", name)["status"]["primary"]
    fleet.agents.ask("crash", name)
    wait_for(lambda: fleet.plane.get("MySQLCluster", name)["status"]["primary"] != before)


def delete_child(fleet: Fleet, name: str) -> None:
    fleet.plane.delete("Service", f"{name}-ro")
    wait_for(lambda: fleet.plane.find("Service", f"{name}-ro"))


def disconnect_agents(fleet: Fleet, name: str) -> None:
    fleet.agents.ask("disconnect", name)
    fleet.wait_synced(fleet.daemon)


def measure(seconds: int, figures: Figures) -> None:
    """The run has PERIODS periods, and the API server is killed between them. The first period is a warm-up, so
    growth is measured from the second to the last."""
    periods, done = [], Counter()
    with empty_fleet(SIZE) as fleet:
        fleet.create()
        fleet.start()
        pid, start = fleet.daemon.pid, time.monotonic()
        churn = zip(itertools.cycle([replace, edit, fail_over, delete_child, disconnect_agents]),
                    itertools.cycle(fleet.names))

        for period in range(1, PERIODS + 1):
            samples = []
            if period > 1:
                fleet.plane.restart_api()
            while not samples or time.monotonic() < start + seconds * period / PERIODS:
                change, name = next(churn)
                change(fleet, name)
                wait_for(lambda: condition(fleet.plane.get("MySQLCluster", name), "Healthy")["status"] == "True")
                holds(lambda: fleet.daemon.running, PAUSE_SECONDS)
                done[change.__name__] += 1
                samples.append((memory(pid), descriptors(pid)))
            periods.append([median(column) for column in zip(*samples)])
            print(f"soak period {period}: {periods[-1][0]:.2f} MiB, {periods[-1][1]:g} descriptors, {dict(done)}")
        fleet.wait_all("AsSpecified")

    for title, early, late in zip(("memory", "descriptors"), periods[1], periods[-1]):
        figures.add(f"soak of {seconds} s: growth of {title}", 100 * (late / early - 1), "%", GROWTH_PERCENT)
