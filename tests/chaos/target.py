# SPDX-License-Identifier: Apache-2.0
"""What a fault is given to act on."""

import random
from dataclasses import dataclass
from typing import Callable, ContextManager, Sequence, TypeVar

from harness import Cluster, Daemon, Member
from harness.disk import Disk

T = TypeVar("T")


@dataclass
class Target:
    member: Member  # the one to hit, for a fault that hits only one member
    primary: Member
    replicas: list[Member]
    disks: dict[Member, Disk]
    daemon: Daemon
    healthy: bool  # the cluster had healed from the fault before
    rng: random.Random  # for the fault's own choices

    @property
    def cluster(self) -> Cluster:
        return self.primary.cluster

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.rng.sample(items, len(items))


Injector = Callable[[Target], ContextManager[None]]
