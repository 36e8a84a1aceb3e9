# SPDX-License-Identifier: Apache-2.0
"""A cluster's MySQLBackups, the pods that take them, and restores."""

import json
import subprocess
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Iterator, Optional

from . import lab, logs
from .claims import TASK_LABEL
from .cluster import API_VERSION, CLUSTER_LABEL, Cluster, claim_path
from .namespace import Namespace
from .wait import wait_for

# Small requests, as for members, and no run of the schedule in the middle of a test.
TEST_BACKUP = {"enabled": True, "schedule": "0 0 29 2 *", "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}}}


def ctl(namespace: Namespace, *arguments: str, status: int = 0, timeout: float = 400) -> subprocess.CompletedProcess:
    """Runs mysqlopctl with the lab's admin kubeconfig, and asserts its exit status."""
    command = [lab.BUILD / "mysqlopctl", "--kubeconfig", lab.RUN / "admin.conf", "-n", namespace.name, *arguments]
    result = subprocess.run(command, text=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    assert result.returncode == status and not logs.sanitizer_report(result.stderr), result.stderr
    return result


def processes(pod: dict) -> Iterator[tuple[int, list[str]]]:
    """The host's PID and the command line of each process in the pod's cgroup."""
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if "pod" + pod["metadata"]["uid"] in (path / "cgroup").read_text():
                if command := (path / "cmdline").read_text(errors="replace"):
                    yield int(path.name), command.rstrip("\0").split("\0")
        except (FileNotFoundError, ProcessLookupError):
            continue


class Backups:
    """The backups of one cluster."""

    def __init__(self, cluster: Cluster):
        self.cluster = cluster
        self.namespace = cluster.namespace

    def objects(self) -> dict[str, dict]:
        """The status of each MySQLBackup, by name."""
        return {item["metadata"]["name"]: item.get("status", {}) for item in self.namespace.list("MySQLBackup")
                if item["spec"]["cluster"] == self.cluster.name}

    def start(self, name: str) -> str:
        """Creates a MySQLBackup, without waiting for it. Returns its name."""
        self.namespace.create({"apiVersion": API_VERSION, "kind": "MySQLBackup", "metadata": {"name": name},
                               "spec": {"cluster": self.cluster.name}})
        return name

    def wait(self, name: str, phase: str = "Succeeded", timeout: float = 300) -> dict:
        """Waits until the backup has ended, asserts that it is in this phase, and returns its status."""
        __tracebackhide__ = True

        def ended() -> dict:
            status = self.objects()[name]
            assert status["phase"] in ("Succeeded", "Failed"), status
            return status

        status = wait_for(ended, f"backup {name} to end", timeout, interval=0.5)
        assert status["phase"] == phase, status
        return status

    def wait_current(self, timeout: float = 300) -> "Backups":
        """Waits until the condition BackedUp is true and no backup is running."""
        __tracebackhide__ = True
        self.cluster.wait_condition("BackedUp", timeout=timeout)
        wait_for(lambda: not self.pods("snapshot"), "no backup to be under way", timeout)
        return self

    def wait_drilled(self, timeout: float = 300) -> dict:
        """Waits until the newest backup has passed a drill, whose pod has gone. Returns status.backup.drill."""
        __tracebackhide__ = True

        def the_drill_to_pass() -> dict:
            status = self.cluster.status["backup"]
            assert status["drill"]["lastSuccessTime"] > status["lastSuccessTime"], status
            assert "failure" not in status["drill"] and not self.pods("drill"), status
            return status["drill"]

        return wait_for(the_drill_to_pass, timeout=timeout, interval=0.5)

    @property
    def folder(self) -> Path:
        """The cluster's folder in its default store."""
        return claim_path(self.namespace, f"{self.cluster.name}-backups") / self.cluster.status["backup"]["sourceID"]

    def pods(self, task: str) -> list[dict]:
        return self.namespace.list("Pod", labels=f"{CLUSTER_LABEL}={self.cluster.name},{TASK_LABEL}={task}")

    def report(self) -> dict:
        """The JSON output of `mysqlopctl backups`, which reads the store itself."""
        result = ctl(self.namespace, "backups", self.cluster.name, "-o", "json")
        assert not result.stderr, result.stderr
        return json.loads(result.stdout)

    def stored(self) -> list[str]:
        return [row["name"] for row in self.report()["backups"] if row["phase"] == "Succeeded"]

    def archived_until(self) -> datetime:
        return datetime.fromisoformat(self.report()["windows"][-1]["until"])

    def wait_archived(self) -> None:
        """Waits until the store has everything that was committed before this call."""
        __tracebackhide__ = True
        now = datetime.now(timezone.utc)
        wait_for(lambda: self.archived_until() >= now, f"the archive to reach {now}", interval=1)

    def restore(self, name: str, replicas: int = 1, **point: Any) -> Cluster:
        """Creates a cluster that restores this one, without waiting for it. `point` has fields for spec.restore."""
        return self.namespace.cluster(name, replicas=replicas, version=self.cluster.status["version"],
                                      restore={"cluster": self.cluster.name, **point})


def wait_restore(cluster: Cluster, phase: str = "Succeeded", reason: Optional[str] = None,
                 timeout: float = 300) -> dict:
    """Waits until the restore of the current spec has ended, asserts its phase and reason, and returns its status."""
    __tracebackhide__ = True

    def ended() -> dict:
        item = cluster.get()
        assert item["status"]["observedGeneration"] == item["metadata"]["generation"], "an old status"
        assert item["status"]["restore"]["phase"] != "Running", item["status"]["restore"]
        return item["status"]["restore"]

    status = wait_for(ended, f"the restore of {cluster.name} to end", timeout, interval=0.5)
    assert status["phase"] == phase and reason in (None, status["reason"]), status
    return status
