# SPDX-License-Identifier: Apache-2.0
"""The kinds of fault, and schedules of them.

A cluster must heal from each kind unaided. So none destroys the primary's data together with a replica's, none takes a
node away for good, and a volume is lost only while the cluster is healthy.
"""

import random
from dataclasses import dataclass
from itertools import islice
from typing import Iterable, Iterator, Optional, Sequence

from . import changes, clients, faults, routers
from .faults import all_members, both_replicas, on_each, primary_and_a_replica
from .target import Injector

AT_A_REPLICA = 0.2
BEFORE_HEALING = 0.35


@dataclass(frozen=True)
class Fault:
    name: str
    inject: Injector
    weight: int  # how often it comes in 200 faults; low for those that take long
    any_member: bool = False  # it hits one member, which need not be the primary
    fails_over: bool = False  # a primary cannot come back from it until it is undone
    blocks_writes: bool = False  # writes may wait until it is undone
    lasts: float = 0.2  # seconds to leave it in place where no election is due
    needs_disk: bool = False
    needs_healthy: bool = False  # it waits until the cluster has healed from the fault before


ONE_MEMBER = (
    Fault("mysqld-killed", faults.kill_mysqld, 24, any_member=True),
    Fault("mysqld-frozen", faults.freeze_mysqld, 8, any_member=True, fails_over=True, lasts=3),
    Fault("agent-killed", faults.kill_agent, 8, any_member=True),
    Fault("pod-deleted", faults.delete_pod, 5, any_member=True),
    Fault("pod-force-deleted", faults.force_delete_pod, 5, any_member=True),
    Fault("power-off", faults.power_off, 5, any_member=True, fails_over=True, lasts=1),
    Fault("host-shut-down", faults.shut_host_down, 4, any_member=True, fails_over=True),
    Fault("host-shut-down-cut-off", faults.shut_host_down_while_commits_wait, 4, fails_over=True, needs_healthy=True),
    Fault("node-cut-off", faults.unplug, 8, any_member=True, fails_over=True, lasts=3),
    Fault("members-cut-off", faults.partition, 9, any_member=True, fails_over=True, lasts=3),
    Fault("volume-lost", faults.lose_volume, 3, any_member=True, needs_healthy=True),
    Fault("disk-full", faults.fill_disk, 3, any_member=True, fails_over=True, lasts=3, needs_disk=True),
    Fault("disk-hung", faults.hang_disk, 2, any_member=True, fails_over=True, lasts=3, needs_disk=True),
)

SEVERAL_MEMBERS = (
    Fault("replicas-killed", on_each(faults.kill_mysqld, both_replicas), 9, blocks_writes=True),
    Fault("replicas-frozen", on_each(faults.freeze_mysqld, both_replicas), 5, blocks_writes=True, lasts=3),
    Fault("replicas-cut-off", on_each(faults.unplug, both_replicas), 5, blocks_writes=True, lasts=3),
    Fault("replicas-power-off", on_each(faults.power_off, both_replicas), 2, blocks_writes=True),
    Fault("replicas-volumes-lost", on_each(faults.lose_volume, both_replicas), 3, blocks_writes=True,
          needs_healthy=True),
    Fault("two-killed", on_each(faults.kill_mysqld, primary_and_a_replica), 6, blocks_writes=True),
    Fault("all-killed", on_each(faults.kill_mysqld, all_members), 5, blocks_writes=True),
    Fault("site-power-off", faults.cut_site_power, 2, blocks_writes=True),
)

CLIENTS = (
    Fault("locks-held", clients.hold_locks, 8, lasts=1, needs_healthy=True),
    Fault("locks-held-frozen", clients.with_locks_held(faults.freeze_mysqld), 5, fails_over=True, needs_healthy=True),
    Fault("locks-held-power-off", clients.with_locks_held(faults.power_off), 2, fails_over=True, needs_healthy=True),
    Fault("maintenance", clients.maintain, 12, needs_healthy=True),
)

ADMINISTRATION = (
    Fault("switchover", changes.switch_over, 22),
    Fault("daemon-killed", faults.kill_daemon, 4),
    Fault("daemon-restarted", faults.restart_daemon, 8),
    Fault("rolling-restart", changes.restart, 2),
    Fault("setting-changed", changes.change_setting, 2),
    Fault("scaled-up", changes.scale_to(4, 5), 2),
    Fault("scaled-down", changes.scale_to(1, 2), 2),
    Fault("backup", changes.back_up, 2, needs_healthy=True),
    Fault("backup-begun", changes.begin_backup, 4),
)

FAULTS = {fault.name: fault for fault in (*ONE_MEMBER, *SEVERAL_MEMBERS, *CLIENTS, *ADMINISTRATION)}

# These come on top, for a cluster with routers.
ROUTERS = (
    Fault("router-killed", routers.kill_one, 8),
    Fault("routers-killed", routers.kill_all, 3, blocks_writes=True),
    Fault("router-pod-deleted", routers.delete_pod, 5),
    Fault("router-switched-off", routers.switch_off, 3),
)

FAULTS_WITH_ROUTER = FAULTS | {fault.name: fault for fault in ROUTERS}


@dataclass(frozen=True)
class Injection:
    """One entry of a schedule: a fault, and whom and when it hits."""

    fault: Fault
    replica: Optional[int]  # which of the two, or None for the primary
    early: bool  # as soon as writes have resumed after the injection before
    seed: int  # for the fault's own choices


def one_of_each(seed: int, names: Iterable[str]) -> list[Injection]:
    """In this order, each at the primary of a cluster that has healed."""
    rng = random.Random(seed)
    return [Injection(FAULTS_WITH_ROUTER[name], None, False, rng.getrandbits(32)) for name in names]


def schedule(seed: int, count: int, names: Sequence[str] = tuple(FAULTS)) -> list[Injection]:
    """Goes through shuffled copies of a weighted list, so that a long run misses no kind, and takes a steady time.

    A longer schedule starts with the shorter one of the same seed.
    """
    rng = random.Random(seed)
    weighted = [FAULTS_WITH_ROUTER[name] for name in names for _ in range(FAULTS_WITH_ROUTER[name].weight)]

    def draw() -> Iterator[Fault]:
        while True:
            yield from rng.sample(weighted, len(weighted))

    injections: list[Injection] = []
    for fault in islice(draw(), count):
        replica = rng.randrange(2) if rng.random() < AT_A_REPLICA and fault.any_member else None
        early = rng.random() < BEFORE_HEALING and not fault.needs_healthy and bool(injections)
        injections.append(Injection(fault, replica, early, rng.getrandbits(32)))
    return injections
