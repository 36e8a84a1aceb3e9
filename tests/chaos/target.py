# SPDX-License-Identifier: Apache-2.0
"""What a fault is given to strike."""

import random
from dataclasses import dataclass
from typing import Callable, ContextManager, Sequence, TypeVar

from harness import Cluster, Daemon, Member
from harness.disk import Disk

T = TypeVar("T")


@dataclass
class Target:
    member: Member  # the one to strike, for a fault that strikes one
    primary: Member
    replicas: list[Member]
    disks: dict[Member, Disk]
    daemon: Daemon
    whole: bool  # the cluster had healed from the fault before
    dice: random.Random  # for the fault's own choices

    @property
    def cluster(self) -> Cluster:
        return self.primary.cluster

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.dice.sample(items, len(items))


Strike = Callable[[Target], ContextManager[None]]
