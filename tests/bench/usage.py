# SPDX-License-Identifier: Apache-2.0
"""A process's use of memory and CPU as the kernel counts it, and a table of such figures beside their targets."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple, Optional

from harness import holds


def memory(pid: int, field: str = "VmRSS") -> float:
    """The resident memory in MiB, which includes the pages of shared libraries."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def cpu_seconds(pid: int) -> float:
    """The CPU time of all the process's threads, without that of its child processes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Cost(NamedTuple):
    memory: float  # in MiB, at the end of the measurement
    cpu: float  # in percent of a core


def idle_costs(pids: list[int], seconds: float) -> list[Cost]:
    """Watches the processes for so many seconds, and returns what each has used."""
    start, before = time.monotonic(), [cpu_seconds(pid) for pid in pids]
    holds(lambda: all(map(memory, pids)), seconds, "the measured processes", interval=1)
    span = time.monotonic() - start
    return [Cost(memory(pid), 100 * (cpu_seconds(pid) - used) / span) for pid, used in zip(pids, before)]


class Figures:
    def __init__(self) -> None:
        self._rows: list[str] = []
        self.met = True

    def add(self, title: str, value: float, unit: str, most: Optional[float] = None,
            least: Optional[float] = None) -> None:
        """Adds a row to the table. The target, if there is one, is either `most` or `least`."""
        met, verdict = True, "|"
        if most is not None:
            met, verdict = value <= most, f"at most {most:.4g}"
        elif least is not None:
            met, verdict = value >= least, f"at least {least:g}"
        if (most, least) != (None, None):
            verdict += f" {unit} | {'yes' if met else 'NO'}"
        self.met &= met
        self._rows.append(f"| {title} | {round(value, 2):g} {unit} | {verdict} |")
        print(self._rows[-1])

    def __str__(self) -> str:
        head = ["", "| Measure | Figure | Target | Met |", "|---|--:|--:|---|"]
        return "\n".join(head + self._rows) if self._rows else ""
