# SPDX-License-Identifier: Apache-2.0
"""Strikes a schedule of faults under load and with backups on, and checks the promises."""

import math
import random
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Iterator, Optional, Sequence

from harness import Member, Namespace, wait_for
from harness.backups import TEST_BACKUP, Backups
from harness.disk import Disk
from harness.load import Writers, assert_same_data
from harness.wait import NOT_YET

from . import clients, observe, restores
from .kinds import Blow
from .target import Target

DISK_MEGABYTES = 2048

# Seconds for a whole cluster to replace its primary. Far above any target: speed is the benchmark's business.
FAILOVER_LIMIT = 60
# A cluster that is hit before it has healed may rightly stay closed until the fault is undone.
PATIENCE = 6
# On a slow machine a replica applies no faster than the clients write, and would never catch up. So once a fault has
# taken this many seconds, the clients pause for so many times as long between writes.
EASE_AFTER = 15
EASE_FACTOR = 5


@dataclass
class Tally:
    faults: Counter = field(default_factory=Counter)
    durations: Counter = field(default_factory=Counter)  # seconds, for each kind
    early: int = 0
    acknowledged: int = 0
    patient: int = 0
    lost: Optional[int] = None  # None until it has been checked
    elections: Counter = field(default_factory=Counter)
    rewinds: int = 0
    clones: int = 0
    backups: int = 0
    holes: int = 0
    restored: Optional[int] = None
    refused: Optional[int] = None
    seconds: float = 0

    def __str__(self) -> str:
        rows = [
            ("faults", self.faults.total()),
            *((f"  {name}, {self.durations[name] / count:.1f} s each", count)
              for name, count in sorted(self.faults.items())),
            ("struck without waiting to heal", self.early),
            ("acknowledged writes", self.acknowledged),
            ("  of patient clients", self.patient),
            ("lost writes", self.lost),
            ("failovers", self.elections["Failover"]),
            ("switchovers", self.elections["Switchover"]),
            ("rewinds", self.rewinds),
            ("clones", self.clones),
            ("backups", self.backups),
            ("holes in the archive", self.holes),
            ("restores that match the log", self.restored),
            ("restores refused for a hole", self.refused),
            ("elapsed", f"{self.seconds:.0f} s"),
        ]
        return "\n".join(f"{name:<40}{'not checked' if value is None else value:>12}" for name, value in rows)


class Campaign:
    """Fills in `tally` as it goes, so that a failed run has one too."""

    def __init__(self, namespace: Namespace, tally: Tally):
        self.namespace = namespace
        self.tally = tally
        self.disks: dict[Member, Disk] = {}

    def run(self, blows: Sequence[Blow], seed: int, times: int = 3) -> None:
        """Raises AssertionError for a broken promise. It ends with restores to the latest point and to random times."""
        self.started = time.monotonic()
        self.daemon = self.namespace.daemon()
        self.cluster = self.namespace.cluster(replicas=3, backup=TEST_BACKUP).wait_healthy()
        self.backups = Backups(self.cluster)
        self.writers = Writers(self.cluster, count=3, pause=0.05)
        self.patient = Writers(self.cluster, count=3, pause=0.1, timeout=None)
        self.holes = restores.Holes(self.cluster)

        with ExitStack() as stack:
            clients.prepare(self.cluster)
            if any(blow.fault.needs_disk for blow in blows):
                self._add_disks(stack)
            restores.wait_backed_up(self.backups)
            observe.wait_whole(self.cluster)
            self.term = observe.term(self.cluster)
            stack.callback(self._finish_tally, self._count(observe.CLONED))

            with self.holes:
                first, last = self._strike_under_load(blows)
                self._check_data()
                restores.wait_backed_up(self.backups)
            dice = random.Random(seed)
            self._check_restores([dice.randint(first, last) for _ in range(times)])
            self.namespace.check()

    def _add_disks(self, stack: ExitStack) -> None:
        """A container that still runs when its disk is closed keeps a mount of its own."""
        for member in [*self.cluster.replicas, self.cluster.primary]:
            observe.wait_whole(self.cluster)
            self.disks[member] = Disk(member, DISK_MEGABYTES)
            stack.callback(self.disks[member].close)

    def _count(self, words: str) -> int:
        return sum(path.read_text(errors="replace").count(words)
                   for path in self.namespace.pod_logs.files(f"{self.cluster.name}-?", "mysql"))

    def _finish_tally(self, first_clones: int) -> None:
        self.tally.patient = len(self.patient.acknowledged)
        self.tally.acknowledged = len(self.writers.acknowledged) + self.tally.patient
        self.tally.rewinds = self._count(observe.REWOUND)
        self.tally.clones = self._count(observe.CLONED) - first_clones
        self.tally.backups = sum(status.get("phase") == "Succeeded" for status in self.backups.objects().values())
        self.tally.holes = len(self.holes.spans)
        self.tally.seconds = time.monotonic() - self.started

    def _note_election(self) -> None:
        before, self.term = self.term, observe.term(self.cluster)
        if self.term != before:
            self.tally.elections[self.term.election] += 1

    def _strike_under_load(self, blows: Sequence[Blow]) -> tuple[int, int]:
        """Returns the first and the last whole second, by the wall clock, in which the clients were at work."""
        with self.writers, self.patient:
            first = math.ceil(time.time())
            for blow, following in zip(blows, [*blows[1:], None]):
                with self._easing_load():
                    self._deal(blow, heal=not (following and following.early))
            self.patient.wait_each()
            wait_for(lambda: time.time() > first, "a whole second of writes")
            return first, math.floor(time.time())

    @contextmanager
    def _easing_load(self) -> Iterator[None]:
        pauses = {writers: writers.pause for writers in (self.writers, self.patient)}

        def set_pauses(factor: int) -> None:
            for writers, pause in pauses.items():
                writers.pause = pause * factor

        timer = threading.Timer(EASE_AFTER, set_pauses, [EASE_FACTOR])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            set_pauses(1)

    def _aim(self, blow: Blow) -> Target:
        self._note_election()
        primary = self.cluster.member(self.term.primary)
        replicas = [member for member in self.cluster.members if member != primary]
        victim = primary if blow.replica is None else replicas[blow.replica]
        wait_for(lambda: victim.mysqld_pid, f"{victim} to have a mysqld")
        return Target(victim, primary, replicas, self.disks, self.daemon, not blow.early, random.Random(blow.seed))

    def _deal(self, blow: Blow, heal: bool) -> None:
        """Prints one line, of which the first half comes before the fault strikes."""
        target, name = self._aim(blow), blow.fault.name
        self.tally.faults[name] += 1
        self.tally.early += blow.early
        struck = time.monotonic()
        print(f"{self.tally.faults.total():4} {time.strftime('%H:%M:%S', time.gmtime())}  {name:<22} "
              f"{'primary' if blow.replica is None else 'replica'} {target.member} {'early' if blow.early else '':5}",
              end="  ", flush=True)

        try:
            with blow.fault.strike(target):
                self._ride_out(blow)
            self.writers.wait_progress()
            if heal:
                observe.wait_whole(self.cluster)
            self._note_election()
        except Exception:
            print(f"FAILED after {time.monotonic() - struck:.0f} s", flush=True)
            with suppress(*NOT_YET):
                print(f"\n----- sessions -----\n{observe.sessions(self.cluster)}", file=sys.stderr)
            raise
        finally:
            self.tally.durations[name] += time.monotonic() - struck
        print(f"took {time.monotonic() - struck:5.1f} s  gap {self.writers.longest_gap(struck):5.2f} s  "
              f"primary {self.cluster.member(self.term.primary)}  "
              f"{len(self.writers.acknowledged_at) + len(self.patient.acknowledged_at)} writes", flush=True)

    def _ride_out(self, blow: Blow) -> None:
        """Returns once writes are acknowledged with the fault still in place, if the fault allows that."""
        if blow.fault.closes:
            time.sleep(blow.fault.lasts)
        elif blow.early:
            with suppress(AssertionError):
                self._wait_writes(blow, PATIENCE)
        else:
            self._wait_writes(blow, FAILOVER_LIMIT)

    def _wait_writes(self, blow: Blow, timeout: float) -> None:
        if blow.fault.deposes and blow.replica is None:
            wait_for(lambda: observe.serving_term(self.cluster).primary != self.term.primary,
                     "another member to become primary", timeout, interval=0.1)
        else:
            time.sleep(blow.fault.lasts)
        self.writers.wait_progress(timeout)

    def _check_data(self) -> None:
        self.cluster.wait_healthy()
        acknowledged_at = self.writers.acknowledged_at | self.patient.acknowledged_at
        lost = acknowledged_at.keys() - restores.keys(self.cluster)
        self.tally.lost = len(lost)
        moments = sorted({time.strftime("%H:%M:%S", time.gmtime(acknowledged_at[key])) for key in lost})
        assert not lost, f"{len(lost)} acknowledged writes are lost, such as {min(lost)}; they got OK at {moments[:20]}"
        assert_same_data(self.cluster)

    def _check_restores(self, times: list[int]) -> None:
        points = restores.choose_points(self.backups, times)
        self.tally.restored = restores.check(self.backups, points, self.holes, [self.writers, self.patient])
        self.tally.refused = len(points) - self.tally.restored
