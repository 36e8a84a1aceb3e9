# SPDX-License-Identifier: Apache-2.0
"""What an administrator asks for while clients write. Each change leaves the cluster with three members."""

from contextlib import contextmanager
from typing import Iterator

from harness import wait_for
from harness.backups import Backups

from .target import Injector, Target

LIMIT = 240

# mysqld cannot change this while it runs.
STATIC_SETTING = "innodb_read_io_threads"


def _operate(target: Target, kind: str) -> None:
    status = target.cluster.wait_operation(target.cluster.operation(kind), LIMIT)
    assert status["phase"] == "Succeeded" or not target.healthy, f"a {kind} of a healthy cluster failed: {status}"


@contextmanager
def switch_over(target: Target) -> Iterator[None]:
    _operate(target, "Switchover")
    yield


@contextmanager
def restart(target: Target) -> Iterator[None]:
    _operate(target, "Restart")
    yield


@contextmanager
def change_setting(target: Target) -> Iterator[None]:
    cluster = target.cluster
    before = cluster.get()["spec"].get("config", {}).get("parameters", {}).get(STATIC_SETTING)
    value = 5 if before == 3 else 3
    cluster.patch(config={"parameters": {STATIC_SETTING: value}}).wait_healthy(LIMIT)
    for member in cluster.members:
        assert member.value(f"SELECT @@{STATIC_SETTING}") == value, f"{member} is Healthy with the old setting"
    yield


def scale_to(*sizes: int) -> Injector:
    """To one of these sizes, and back. Volumes are kept, so a member that comes again finds old data."""
    @contextmanager
    def scale(target: Target) -> Iterator[None]:
        target.cluster.patch(replicas=target.rng.choice(sizes)).wait_healthy(LIMIT)
        yield
        target.cluster.patch(replicas=3).wait_healthy(LIMIT)

    return scale


def _start_backup(backups: Backups) -> str:
    return backups.start(f"asked-{len(backups.objects())}-{backups.cluster.get()['metadata']['resourceVersion']}")


def take_backup(backups: Backups) -> None:
    backups.wait(_start_backup(backups), timeout=LIMIT)


@contextmanager
def back_up(target: Target) -> Iterator[None]:
    take_backup(Backups(target.cluster))
    yield


@contextmanager
def begin_backup(target: Target) -> Iterator[None]:
    """The faults that follow come while the backup runs, so the backup may fail."""
    backups = Backups(target.cluster)
    _start_backup(backups)
    wait_for(lambda: backups.pods("snapshot"), "a backup to have a pod")
    yield
