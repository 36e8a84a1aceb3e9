# SPDX-License-Identifier: Apache-2.0
"""What a fault is given to act on."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, ContextManager, Sequence, TypeVar

from harness import Cluster, Daemon, Member
from harness.disk import Disk

T = TypeVar("T")


class PlacedMember(Member):
    """A member that remembers its node and its volume, since a fault may take the API server away."""

    def __init__(self, member: Member):
        super().__init__(member.cluster, member.name)
        self._node, self._volume = member.node, member.volume

    @property
    def node(self) -> str:
        return self._node

    @property
    def volume(self) -> Path:
        return self._volume


@dataclass
class Target:
    member: Member  # the one to hit, for a fault that hits only one member
    primary: Member
    replicas: list[Member]
    disks: dict[Member, Disk]
    daemons: list[Daemon]  # one on each control-plane node, or a single one on the hub
    healthy: bool  # the cluster had healed from the fault before
    rng: random.Random  # for the fault's own choices

    @property
    def cluster(self) -> Cluster:
        return self.primary.cluster

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.rng.sample(items, len(items))


Injector = Callable[[Target], ContextManager[None]]
