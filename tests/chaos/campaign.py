# SPDX-License-Identifier: Apache-2.0
"""Injects a schedule of faults under load and with backups on, and checks the promises of docs/failover.md."""

import math
import random
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Iterator, Optional, Sequence

from harness import Member, Namespace, lab, wait_for
from harness.backups import TEST_BACKUP, Backups, ctl
from harness.disk import Disk
from harness.load import Writers, assert_same_data
from harness.wait import NOT_YET

from . import clients, observe, restores
from .kinds import Injection
from .target import PlacedMember, Target

DISK_MEGABYTES = 2048

# Seconds for a healthy cluster to replace its primary. Far above any target: speed is the benchmark's business.
FAILOVER_LIMIT = 60
# A cluster that is hit before it has healed may rightly stay closed until the fault is undone, so it gets little time.
EARLY_FAILOVER_LIMIT = 6
# On a slow machine a replica applies no faster than the clients write, and would never catch up. So once a fault has
# taken this many seconds, the clients pause for so many times as long between writes.
EASE_AFTER = 15
EASE_FACTOR = 5
# Seconds for which a request waits at least, where API servers are on nodes. One that is back may still drop a request.
API_PATIENCE = 10


@dataclass
class Summary:
    faults: Counter = field(default_factory=Counter)
    durations: Counter = field(default_factory=Counter)  # seconds, for each kind
    early: int = 0
    acknowledged: int = 0
    untimed: int = 0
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
            ("injected without waiting to heal", self.early),
            ("acknowledged writes", self.acknowledged),
            ("  of clients with no time-out", self.untimed),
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
    """Fills in `summary` as it goes, so that a failed run has one too."""

    def __init__(self, namespace: Namespace, summary: Summary, router: bool = False):
        self.namespace = namespace
        self.summary = summary
        self.router = router
        self.disks: dict[Member, Disk] = {}

    def run(self, injections: Sequence[Injection], seed: int, times: int = 3) -> None:
        """Raises AssertionError for a broken promise. It ends with restores to the latest point and to random times."""
        self.started = time.monotonic()
        if lab.servers():
            self.namespace.patience = max(self.namespace.patience, API_PATIENCE)
        self.daemons = self.namespace.site_daemons() if lab.servers() else [self.namespace.daemon()]
        self.cluster = self.namespace.cluster(replicas=3, backup=TEST_BACKUP,
                                              router={"enabled": True} if self.router else None).wait_healthy()
        self.backups = Backups(self.cluster)
        self.writers = Writers(self.cluster, count=3, pause=0.05)
        self.untimed = Writers(self.cluster, count=3, pause=0.1, timeout=None)
        self.holes = restores.Holes(self.cluster)

        with ExitStack() as stack:
            clients.prepare(self.cluster)
            if any(injection.fault.needs_disk for injection in injections):
                self._add_disks(stack)
            restores.wait_backed_up(self.backups)
            observe.wait_healed(self.cluster)
            self.term = observe.term(self.cluster)
            stack.callback(self._finish_summary, self._count(observe.CLONED))

            with self.holes:
                first, last = self._inject_under_load(injections)
                self._check_data()
                restores.wait_backed_up(self.backups)
            rng = random.Random(seed)
            self._check_restores([rng.randint(first, last) for _ in range(times)])
            self.namespace.check()

    def _add_disks(self, stack: ExitStack) -> None:
        """A container that still runs when its disk is closed keeps a mount of its own."""
        for member in [*self.cluster.replicas, self.cluster.primary]:
            observe.wait_healed(self.cluster)
            self.disks[member] = Disk(member, DISK_MEGABYTES)
            stack.callback(self.disks[member].close)

    def _count(self, words: str) -> int:
        return sum(path.read_text(errors="replace").count(words)
                   for path in self.namespace.pod_logs.files(f"{self.cluster.name}-?", "mysql"))

    def _finish_summary(self, first_clones: int) -> None:
        self.summary.untimed = len(self.untimed.acknowledged)
        self.summary.acknowledged = len(self.writers.acknowledged) + self.summary.untimed
        self.summary.rewinds = self._count(observe.REWOUND)
        self.summary.clones = self._count(observe.CLONED) - first_clones
        self.summary.backups = sum(status.get("phase") == "Succeeded" for status in self.backups.objects().values())
        self.summary.holes = len(self.holes.spans)
        self.summary.seconds = time.monotonic() - self.started

    def _note_election(self) -> None:
        before, self.term = self.term, observe.term(self.cluster)
        if self.term != before:
            self.summary.elections[self.term.election] += 1

    def _inject_under_load(self, injections: Sequence[Injection]) -> tuple[int, int]:
        """Returns the first and the last whole second, by the wall clock, in which the clients were at work."""
        with self.writers, self.untimed:
            first = math.ceil(time.time())
            for injection, following in zip(injections, [*injections[1:], None]):
                with self._easing_load():
                    self._inject(injection, heal=not (following and following.early))
            self.untimed.wait_each()
            wait_for(lambda: time.time() > first, "a whole second of writes")
            return first, math.floor(time.time())

    @contextmanager
    def _easing_load(self) -> Iterator[None]:
        pauses = {writers: writers.pause for writers in (self.writers, self.untimed)}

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

    def _choose_target(self, injection: Injection) -> Target:
        self._note_election()
        replicas = wait_for(lambda: [PlacedMember(member) for member in self.cluster.members], "each member's node")
        primary = replicas.pop(self.term.primary)
        victim = primary if injection.replica is None else replicas[injection.replica]
        wait_for(lambda: victim.mysqld_pid, f"{victim} to have a mysqld")
        return Target(victim, primary, replicas, self.disks, self.daemons, not injection.early,
                      random.Random(injection.seed))

    def _inject(self, injection: Injection, heal: bool) -> None:
        """Prints one line, of which the first half comes before the fault is injected."""
        target, name = self._choose_target(injection), injection.fault.name
        self.summary.faults[name] += 1
        self.summary.early += injection.early
        role = "primary" if injection.replica is None else "replica"
        injected = time.monotonic()
        print(f"{self.summary.faults.total():4} {time.strftime('%H:%M:%S', time.gmtime())}  {name:<22} "
              f"{role} {target.member} {'early' if injection.early else '':5}",
              end="  ", flush=True)

        try:
            with injection.fault.inject(target):
                self._wait_out(injection)
            wait_for(self.cluster.get, "an API server")
            self.writers.wait_progress()
            if heal:
                observe.wait_healed(self.cluster)
                if lab.servers():
                    observe.wait_hub_proxy(self.namespace)
                self.untimed.wait_each()
            self._note_election()
        except Exception:
            print(f"FAILED after {time.monotonic() - injected:.0f} s", flush=True)
            with suppress(*NOT_YET):
                print(f"\n----- sessions -----\n{observe.sessions(self.cluster)}", file=sys.stderr)
            raise
        finally:
            self.summary.durations[name] += time.monotonic() - injected
        print(f"took {time.monotonic() - injected:5.1f} s  gap {self.writers.longest_gap(injected):5.2f} s  "
              f"primary {self.cluster.member(self.term.primary)}  "
              f"{len(self.writers.acknowledged_at) + len(self.untimed.acknowledged_at)} writes", flush=True)

    def _wait_out(self, injection: Injection) -> None:
        """Returns once writes are acknowledged with the fault still in place, if the fault allows that."""
        if injection.fault.blocks_writes:
            time.sleep(injection.fault.lasts)
        elif injection.early:
            with suppress(AssertionError):
                self._wait_writes(injection, EARLY_FAILOVER_LIMIT)
        else:
            self._wait_writes(injection, FAILOVER_LIMIT)

    def _wait_writes(self, injection: Injection, timeout: float) -> None:
        if injection.fault.fails_over and injection.replica is None:
            wait_for(lambda: observe.serving_term(self.cluster).primary != self.term.primary,
                     "another member to become primary", timeout, interval=0.1)
        else:
            time.sleep(injection.fault.lasts)
        self.writers.wait_progress(timeout)

    def _check_data(self) -> None:
        self.cluster.wait_healthy()
        acknowledged_at = self.writers.acknowledged_at | self.untimed.acknowledged_at
        lost = acknowledged_at.keys() - restores.keys(self.cluster)
        self.summary.lost = len(lost)
        moments = sorted({time.strftime("%H:%M:%S", time.gmtime(acknowledged_at[key])) for key in lost})
        assert not lost, f"{len(lost)} acknowledged writes are lost, such as {min(lost)}; they got OK at {moments[:20]}"
        assert_same_data(self.cluster)

    def _check_restores(self, times: list[int]) -> None:
        points = restores.choose_points(self.backups, times)
        self.summary.restored = restores.check(self.backups, points, self.holes, [self.writers, self.untimed])
        self.summary.refused = len(points) - self.summary.restored

        # No fault may have made a member diverge, or given a drill cause for a false alarm.
        print(ctl(self.namespace, "verify", self.cluster.name).stdout, end="")
        report = self.backups.report()
        assert not [row for row in report["backups"] if "fault" in row], report
        assert not [hole for hole in report["holes"] if "drill" in hole["message"]], report
