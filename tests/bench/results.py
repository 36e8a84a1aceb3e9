# SPDX-License-Identifier: Apache-2.0
"""The scenarios with a real cluster, their targets, and the tables that show what was measured beside those."""

import time
import traceback
from contextlib import contextmanager
from statistics import median
from typing import Iterator, NamedTuple, Optional

STRAGGLER_SECONDS = 1  # a target is missed if any one client waits this much longer than all together


class Scenario(NamedTuple):
    title: str
    target: Optional[float] = None  # for the median, in seconds
    most_rounds: Optional[int] = None  # for a scenario that is slow, and varies little or has no target
    site: str = "hub"


SCENARIOS = {
    "create": Scenario("three members Ready after apply", 30, most_rounds=3),

    "router-power-off": Scenario("router, default clients: primary's node powered off", 2.5),
    "router-power-off-500ms": Scenario("router, default clients: the same with `failover.timeout: 500ms`", 1),
    "router-long-power-off": Scenario("router, default clients: primary's node off until it is NotReady", 2.5,
                                      most_rounds=1),
    "router-kill": Scenario("router, default clients: mysqld killed", 0.3),
    "router-switchover": Scenario("router, default clients: switchover", 0.25),
    "router-restart": Scenario("router, default clients: rolling restart", 0.25),
    "router-keyless": Scenario("router, default clients: power cut after a DELETE on a table with no key",
                               most_rounds=1),
    "router-pools": Scenario("router, pools on their defaults: primary's node powered off", 3, most_rounds=3),
    "each-node": Scenario("control plane on n1, router, default clients: each node powered off in turn", 3, site="n1"),
    "leaders": Scenario("control plane on all nodes, router, default clients: the node of the primary and of all "
                        "leaders powered off", 2, site="all"),

    "default-power-off": Scenario("no router, default clients: primary's node powered off", most_rounds=1),
    "default-kill": Scenario("no router, default clients: mysqld killed"),
    "default-switchover": Scenario("no router, default clients: switchover"),
    "pools": Scenario("no router, pools with the documented time-outs: primary's node powered off", most_rounds=3),

    "power-off": Scenario("no router, short time-outs: primary's node powered off", 3),
    "kill": Scenario("no router, short time-outs: mysqld killed", 1.5),
    "switchover": Scenario("no router, short time-outs: switchover", 1),
    "drain": Scenario("no router, short time-outs: primary's node drained", 1),
    "power-off-leader": Scenario("no router, short time-outs: node powered off together with the leading daemon", 8),
    "rejoin": Scenario("old primary's container started, until it is a voter again, with no clone", 10),
    "group-replication": Scenario("Group Replication, short time-outs: primary's node powered off"),
}


class Sample(NamedTuple):
    """What one round has measured, in seconds."""

    seconds: float
    slowest: Optional[float] = None  # the longest gap of any one client
    ended: bool = True  # false if some client was still waiting when the round gave up on it


class Row(NamedTuple):
    """A row of the table. A scenario may have several, one for each `part`."""

    name: str
    part: str
    target: Optional[float]


def _verdict(met: bool) -> str:
    return "yes" if met else "NO"


class Results:
    def __init__(self) -> None:
        self._samples: dict[Row, list[Sample]] = {}
        self._counts: dict[tuple[str, str, int], int] = {}
        self._calm: list[tuple[str, bool]] = []
        self._failures: list[tuple[str, str]] = []

    def add(self, name: str, sample: Sample, part: str = "", has_target: bool = True) -> None:
        samples = self._samples.setdefault(Row(name, part, SCENARIOS[name].target if has_target else None), [])
        samples.append(sample)
        slowest = "" if sample.slowest is None else f", the slowest client {sample.slowest:.2f} s"
        print(f"{name:<22} round {len(samples):2}: {sample.seconds:6.2f} s{'' if sample.ended else ' and not over'}"
              f"{slowest}  {part}".rstrip())

    def add_count(self, name: str, what: str, count: int, most: int) -> None:
        """Records a number that may not exceed `most` in any round."""
        self._counts[name, what, most] = max(count, self._counts.get((name, what, most), 0))

    def add_calm(self, load: str, calm: bool) -> None:
        """Records a load that must cause no failover. `calm` is true if it caused none."""
        self._calm.append((load, calm))
        print(f"{'calm':<22} {load}: {'no failover' if calm else 'A NEEDLESS FAILOVER'}")

    def add_failure(self, name: str, error: Exception) -> None:
        traceback.print_exception(error)
        self._failures.append((name, " ".join(f"{type(error).__name__}: {error}".split())[:300]))

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        """A part of the run. If it fails, that is recorded and the run goes on."""
        start = time.monotonic()
        try:
            yield
        except Exception as error:
            self.add_failure(name, error)
        print(f"{name:<22} took {time.monotonic() - start:.0f} s")

    def _met(self, row: Row) -> bool:
        samples = self._samples[row]
        return row.target is None or (median(sample.seconds for sample in samples) <= row.target
                                      and all(sample.ended for sample in samples)
                                      and all((sample.slowest or 0) <= sample.seconds + STRAGGLER_SECONDS
                                              for sample in samples)
                                      and row.name not in dict(self._failures))

    @property
    def met(self) -> bool:
        return (not self._failures and all(map(self._met, self._samples)) and all(calm for _, calm in self._calm)
                and all(count <= most for (_, _, most), count in self._counts.items()))

    def _format(self, row: Row) -> str:
        samples = self._samples[row]
        seconds = [sample.seconds for sample in samples]
        slowest = [sample.slowest for sample in samples if sample.slowest is not None]
        about = "" if all(sample.ended for sample in samples) else "at least "
        cells = [SCENARIOS[row.name].title + (f" ({row.part})" if row.part else ""), str(len(samples)),
                 f"{about}{median(seconds):.2f} s", f"{about}{max(seconds):.2f} s",
                 f"{about}{median(slowest):.2f} s" if slowest else "",
                 *((f"{row.target} s", _verdict(self._met(row))) if row.target else ("", ""))]
        return f"| {' | '.join(cells)} |"

    def __str__(self) -> str:
        lines = []
        if self._samples:
            lines += ["", "| Scenario | Rounds | Median | Worst | Slowest client, median | Median at most | Met |",
                      "|---|--:|--:|--:|--:|--:|---|"]
            lines += map(self._format, sorted(self._samples, key=lambda row: list(SCENARIOS).index(row.name)))
        if self._counts:
            lines += ["", "| Scenario | Counted | Most in a round | At most | Met |", "|---|---|--:|--:|---|"]
            lines += [f"| {name} | {what} | {count} | {most} | {_verdict(count <= most)} |"
                      for (name, what, most), count in self._counts.items()]
        if self._calm:
            lines += ["", "| Load | Needless failover |", "|---|---|"]
            lines += [f"| {load} | {'none' if calm else 'YES'} |" for load, calm in self._calm]
        if self._failures:
            lines += ["", *(f"FAILED in {name}: {error}" for name, error in self._failures)]
        return "\n".join(lines)
