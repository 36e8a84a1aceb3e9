# SPDX-License-Identifier: Apache-2.0
"""Restores what the chaos test has backed up, and compares it with the clients' log."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Iterable, Optional

from harness import Cluster, wait_for
from harness.backups import Backups
from harness.load import TABLE, Writers
from harness.wait import NOT_YET

from .changes import take_backup

LIMIT = 300


def seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def rfc3339(moment: float) -> str:
    return datetime.fromtimestamp(moment, timezone.utc).isoformat()


def keys(cluster: Cluster) -> set[str]:
    return {key for key, in cluster.sql(f"SELECT id FROM {TABLE}")}


class Holes:
    """Watches status for holes in the archive, since status shows only the latest hole."""

    def __init__(self, cluster: Cluster):
        self.cluster = cluster
        self.spans: dict[float, float] = {}  # the end of each, by its beginning
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Holes":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._look()

    def _watch(self) -> None:
        while not self._stopping.wait(1):
            with suppress(*NOT_YET):
                self._look()

    def _look(self) -> None:
        if hole := self.cluster.status["backup"].get("hole"):
            # A hole has no end until a backup follows it.
            self.spans[seconds(hole["from"])] = seconds(hole["until"]) if "until" in hole else time.time()

    def __contains__(self, moment: float) -> bool:
        return any(start <= moment <= end for start, end in self.spans.items())


@dataclass
class Point:
    time: Optional[float] = None  # None for the latest
    backup: Optional[str] = None  # None leaves the choice to mysqlop

    @property
    def request(self) -> dict[str, str]:
        fields = {"time": self.time and rfc3339(self.time), "backup": self.backup}
        return {name: value for name, value in fields.items() if value}

    def __str__(self) -> str:
        return rfc3339(self.time) if self.time else "the latest point"


def wait_backed_up(backups: Backups) -> None:
    """Until the store has all that was committed. After failed backups the daemon may pause for up to an hour."""
    def reason() -> str:
        assert not backups.pods("snapshot"), "a backup is under way"
        found = backups.cluster.condition("BackedUp")
        assert found["reason"] in ("Current", "BackupFailed"), found
        return found["reason"]

    if wait_for(reason, "the archiver to work", LIMIT) == "BackupFailed":
        take_backup(backups)
    backups.wait_current(LIMIT)
    backups.wait_archived()


def choose_points(backups: Backups, times: Iterable[float]) -> list[Point]:
    """The last of the times is reached from the oldest backup that can, which replays most of the archive."""
    points = [Point(moment) for moment in sorted(times)]
    report = backups.report()
    for point in points[-1:]:
        for window in report["windows"]:
            if seconds(window["from"]) <= point.time <= seconds(window["until"]):
                point.backup = next(row["name"] for row in report["backups"]
                                    if row["phase"] == "Succeeded" and row["time"] == window["from"])
    return [Point(), *points]


def wait_ended(restored: Cluster, point: Point) -> dict:
    def ended() -> dict:
        status = restored.status["restore"]
        assert status["phase"] != "Running", status
        return status

    return wait_for(ended, f"the restore to {point} to end", LIMIT, interval=0.5)


def compare(found: set[str], point: Point, source: set[str], clients: Iterable[Writers]) -> None:
    """A write that was under way at the time, or that got no answer, may be there if the source has it."""
    required, later = source if point.time is None else set(), set()
    if point.time is not None:
        for writers in clients:
            required |= {key for key, moment in writers.acknowledged_at.items() if moment < point.time}
            later |= {key for key, moment in writers.begun_at.items() if moment > point.time}

    for wrong, complaint in ((required - found, "lacks {} writes from before it"),
                             (found & later, "has {} writes that began after it"),
                             (found - source, "has {} writes that the cluster lacks")):
        assert not wrong, f"the restore to {point} {complaint.format(len(wrong))}, such as {min(wrong)}"


def check(backups: Backups, points: list[Point], holes: Holes, clients: list[Writers]) -> int:
    """Returns how many of the points were restored. The others are in holes."""
    source, started, done = keys(backups.cluster), time.monotonic(), 0
    clusters = [backups.restore(f"restored-{number}", **point.request) for number, point in enumerate(points)]
    for restored, point in zip(clusters, points):
        status = wait_ended(restored, point)
        if status["phase"] == "Succeeded":
            found = keys(restored.wait_healthy())
            compare(found, point, source, clients)
            outcome = f"{len(found)} writes, from backup {status['backup']}"
            done += 1
        else:
            excused = status["reason"] == "ArchiveGap" and point.time is not None and point.time in holes
            assert excused, f"the restore to {point} was refused, though status reported no hole there: {status}"
            outcome = "refused, in a hole that status reported"
        print(f"restore to {point}: {outcome}, after {time.monotonic() - started:.0f} s", flush=True)
    return done
