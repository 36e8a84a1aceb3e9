# SPDX-License-Identifier: Apache-2.0
"""Keeps containers' logs beyond their pods' lives, and finds sanitizer reports in logs."""

import os
import re
import threading
from pathlib import Path

from . import lab

SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|\w+Sanitizer:DEADLYSIGNAL|: runtime error: ")
CONTAINER_LOG_PREFIX = re.compile(r"^\S+ std(out|err) [FP] ", re.MULTILINE)


def read(path: Path) -> str:
    return CONTAINER_LOG_PREFIX.sub("", path.read_text(errors="replace"))


def tail(text: str, lines: int) -> str:
    return "\n".join(text.splitlines()[-lines:])


def sanitizer_report(text: str) -> str:
    """The first 60 lines of the first sanitizer report in the text, or "" if there is none."""
    match = SANITIZER_REPORT.search(text)
    if not match:
        return ""
    return "\n".join(text[text.rfind("\n", 0, match.start()) + 1:].splitlines()[:60])


class PodLogs:
    """Hard-links each container log of a namespace into `directory` as it appears on a node's disk.

    LeakSanitizer reports as the agent exits, which is just before the kubelet deletes the log. The link keeps that
    report.
    """

    def __init__(self, namespace: str, directory: Path):
        self._pattern = f"*/log/pods/{namespace}_*/*/*.log"
        self._directory = directory
        self._links: dict[int, Path] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        while not self._closed.wait(0.5):
            self._collect()

    def _collect(self) -> None:
        with self._lock:
            try:
                for path in (lab.RUN / "nodes").glob(self._pattern):
                    if (inode := path.stat().st_ino) not in self._links:
                        pod = path.parents[1].name.split("_")[1]
                        link = self._directory / f"{pod}.{path.parent.name}.{len(self._links):03}.log"
                        os.link(path, link)
                        self._links[inode] = link
            except FileNotFoundError:
                pass  # a pod was deleted during the scan; the next scan gets the rest

    def files(self, pod: str = "*", container: str = "*") -> list[Path]:
        """The logs that match these glob patterns, sorted by pod and container, and then oldest first."""
        self._collect()
        return sorted(self._directory.glob(f"{pod}.{container}.*.log"))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
