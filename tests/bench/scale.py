# SPDX-License-Identifier: Apache-2.0
"""What the daemon costs with many clusters, compared with a plain API client and with kube-controller-manager."""

import json
import signal
import time
from statistics import median, quantiles
from typing import Callable, Optional

from harness import holds, wait_for

from .control_plane import ControlPlane
from .fleet import CHILDREN, LONG_TIMEOUT, MEMBERS, Fleet, empty_fleet, in_parallel, manifest
from .usage import Figures, idle_costs, memory

IDLE_SECONDS = 30
STALL_SECONDS = 5
EDITS = 300
EDIT_PAUSE = 0.15

# The targets.
CHILDREN_MIB = 48
AGENTS_MIB = 240
IDLE_PERCENT = 2
EDIT_MILLISECONDS = 50

# These two guard against regression. Each is the figure in docs/performance.md plus a third, since times vary by that
# much between runs.
CREATE_RATIO = 3.6
RESTART_SECONDS = 46


def copy_children(plane: ControlPlane) -> list[dict]:
    """Returns the clusters' children, stripped to what a client would send to create them.

    The StatefulSets get no replicas, so that kube-controller-manager creates and caches no pods for them.
    """
    copies = []
    for kind in CHILDREN:
        page = plane.request("GET", plane.path(kind))
        for item in page["items"]:
            item.pop("status", None)
            item["metadata"] = {key: value for key, value in item["metadata"].items()
                                if key in ("name", "labels", "annotations", "ownerReferences")}
            if kind == "Service" and item["spec"]["clusterIP"] != "None":
                del item["spec"]["clusterIP"], item["spec"]["clusterIPs"]
            if kind == "StatefulSet":
                item["spec"]["replicas"] = 0
            copies.append(item | {"apiVersion": page["apiVersion"], "kind": kind})
    return copies


def measure_baselines(names: list[str], children: list[dict], figures: Figures) -> float:
    """Returns the seconds that a plain client takes to create the clusters and their children."""
    with ControlPlane() as plane:
        with plane.stateful_set_controller() as pid:
            figures.add("kube-controller-manager: memory, idle", idle_costs([pid], 5)[0].memory, "MiB")

        start = time.monotonic()
        in_parallel(plane.create, [*map(manifest, names), *children])
        seconds = time.monotonic() - start

        with plane.stateful_set_controller() as pid:
            wait_for(lambda: plane.count("ControllerRevision") == len(names), "each StatefulSet's revision",
                     LONG_TIMEOUT)
            figures.add(f"kube-controller-manager: memory, {len(names)} StatefulSets",
                        idle_costs([pid], IDLE_SECONDS)[0].memory, "MiB")
    return seconds


def edit_latencies(fleet: Fleet) -> list[float]:
    """Edits clusters, one at a time. Returns the milliseconds from the API server's response to each edit until a
    watch shows the change in the primary's Service."""
    latencies = []
    with fleet.plane.watch("Service") as events:
        for number in range(EDITS):
            name = fleet.names[number % len(fleet.names)]
            mark, generation = fleet.edit(name)
            start = time.monotonic()
            next(item for item in (json.loads(line)["object"]["metadata"] for line in events)
                 if item["name"] == name and item["annotations"].get("bench") == mark)
            latencies.append(1000 * (time.monotonic() - start))
            wait_for(lambda: fleet.plane.get("MySQLCluster", name)["status"]["observedGeneration"] == generation,
                     f"the status of {name}", interval=0.02)
            holds(lambda: fleet.daemon.running, EDIT_PAUSE, interval=EDIT_PAUSE)
    return latencies


def stall_until_lease_is_lost(fleet: Fleet) -> None:
    """Stops the daemon with SIGSTOP for so long that it loses its Lease, and waits until it leads again."""
    daemon = fleet.daemon
    times_led = daemon.log().count("Leading as")
    daemon.signal(signal.SIGSTOP)
    holds(lambda: daemon.running, STALL_SECONDS)
    daemon.signal(signal.SIGCONT)
    wait_for(lambda: daemon.log().count("Leading as") > times_led, "the daemon to lead again")


def measure(size: int, settled_seconds: int, figures: Figures, then: Optional[Callable[[Fleet], None]] = None) -> None:
    """Measures a fleet of `size` clusters. `settled_seconds` is how long the idle fleet is watched for API writes.
    `then` is called with the fleet before that is removed."""
    def add(title: str, value: float, unit: str, most: Optional[float] = None) -> None:
        figures.add(f"{size} clusters: {title}", value, unit, most)

    with empty_fleet(size) as fleet:
        plane, daemon = fleet.plane, fleet.daemon
        created = fleet.create()
        add("created, until all children exist", created, "s")
        children = copy_children(plane)
        fleet.wait_all("PodMissing")
        cost, = idle_costs([daemon.pid], IDLE_SECONDS)
        add("memory, with all children", cost.memory, "MiB", CHILDREN_MIB)
        add("idle CPU, with all children", cost.cpu, "%", IDLE_PERCENT)

        fleet.start()
        latencies = edit_latencies(fleet)
        add("spec change until the child is written, median", median(latencies), "ms")
        add("the same, 99th percentile", quantiles(latencies, n=100)[-1], "ms", EDIT_MILLISECONDS)

        fleet.wait_synced(daemon)
        writes = plane.writes()
        cost, = idle_costs([daemon.pid], settled_seconds)
        add(f"memory, with pods and {MEMBERS * size} stand-in agents", cost.memory, "MiB", AGENTS_MIB)
        add("peak memory until then", memory(daemon.pid, "VmHWM"), "MiB")
        add("idle CPU, with those agents", cost.cpu, "%", IDLE_PERCENT)
        add(f"API writes in {settled_seconds} settled seconds", plane.writes() - writes, "writes", 0)

        writes, start = plane.writes(), time.monotonic()
        daemon.stop()
        wait_for(lambda: fleet.agents.ask("count_synced") == 0, "the agents to be disconnected", interval=0.05)
        add("restart, until settled", fleet.wait_synced(daemon.start()) - start, "s", RESTART_SECONDS)
        add("API writes of that restart", plane.writes() - writes, "writes", 0)

        writes, start = plane.writes(), time.monotonic()
        stall_until_lease_is_lost(fleet)
        add("after a stall that costs the Lease, until settled", fleet.wait_synced(daemon) - start - STALL_SECONDS, "s")
        add("API writes of that stall", plane.writes() - writes, "writes", 0)
        if then:
            then(fleet)

    plain = measure_baselines(fleet.names, children, figures)
    add("the same objects created by a plain client", plain, "s")
    add("the daemon's creation time, relative to that client's", created / plain, "times", CREATE_RATIO)
