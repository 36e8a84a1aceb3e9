# SPDX-License-Identifier: Apache-2.0
"""What a process costs, as the kernel counts it, and a table of such figures beside their targets."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple, Optional

from harness import holds


def memory(pid: int, field: str = "VmRSS") -> float:
    """In MiB. It includes the pages of shared libraries."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def cpu_seconds(pid: int) -> float:
    """Of all its threads, and not of its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Cost(NamedTuple):
    memory: float  # at the end
    cpu: float  # in percent of a core


def idle_costs(pids: list[int], seconds: float) -> list[Cost]:
    start, before = time.monotonic(), [cpu_seconds(pid) for pid in pids]
    holds(lambda: all(map(memory, pids)), seconds, "the measured processes", interval=1)
    span = time.monotonic() - start
    return [Cost(memory(pid), 100 * (cpu_seconds(pid) - used) / span) for pid, used in zip(pids, before)]


class Figures:
    def __init__(self) -> None:
        self._rows: list[str] = []
        self.met = True

    def add(self, title: str, value: float, unit: str, most: Optional[float] = None) -> None:
        met = most is None or value <= most
        verdict = "|" if most is None else f"{most:.4g} {unit} | {'yes' if met else 'NO'}"
        self.met &= met
        self._rows.append(f"| {title} | {round(value, 2):g} {unit} | {verdict} |")
        print(self._rows[-1])

    def __str__(self) -> str:
        head = ["", "| Measure | Figure | At most | Met |", "|---|--:|--:|---|"]
        return "\n".join(head + self._rows) if self._rows else ""
