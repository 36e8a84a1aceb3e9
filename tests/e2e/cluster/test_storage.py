# SPDX-License-Identifier: Apache-2.0
"""Stopping and starting, and binlogs on a disk that is far smaller than its claim."""

import os
import signal

import pytest

from harness import frozen, wait_for
from harness.changes import elections
from harness.disk import Disk
from harness.failover import CLONED
from harness.load import Writers

MIB = 1 << 20


def stop(cluster):
    cluster.patch(stopped=True).wait_condition("Ready", "False", "Stopped")
    assert cluster.status["phase"] == "Stopped" and not cluster.pods()


def churn(cluster, disk, megabytes):
    """Rewrites one row until that much has gone through the binlog."""
    def free():
        status = os.statvfs(disk.path)
        return status.f_bavail * status.f_frsize

    with cluster.connect() as client:
        for number in range(megabytes // 2):
            client.rows("UPDATE ledger.page SET data = REPEAT(%s, %s)", "ab"[number % 2], MIB)

            # The agent looks once a second, and this disk would be full in less.
            wait_for(lambda: free() > 40 * MIB, "binlogs to be purged", interval=0.05)


@pytest.mark.long
def test_stop_start_and_a_small_disk(namespace, daemon):
    small_redo = {"parameters": {"innodb_redo_log_capacity": "32M"}}
    cluster = namespace.cluster(replicas=2, storage="100Gi", failover={"timeout": "5s"}, config=small_redo)
    cluster.wait_healthy()
    member, other = cluster.member(0), cluster.member(1)
    node = member.node

    with Writers(cluster, count=2, timeout=5) as writers:
        stop(cluster)
    assert elections(cluster) == 0 and "Killing mysqld" not in member.log()
    assert cluster.wait_operation(cluster.operation("Restart"))["reason"] == "ClusterStopped"

    used = sum(path.stat().st_size for path in member.volume.rglob("*") if path.is_file())
    disk = Disk(member, used // MIB + 200, stopped_on=node)
    try:
        cluster.patch(stopped=False).wait_healthy()
        writers.assert_kept()
        assert not [event for event in cluster.events() if event["reason"] in ("AwaitingMembers", "Unreachable")]
        assert cluster.primary == member

        cluster.sql("CREATE TABLE ledger.page (id INT PRIMARY KEY, data LONGBLOB) SELECT 1 AS id, '' AS data")
        churn(cluster, disk, 240)
        assert CLONED not in other.log()

        # A replica that hangs keeps its connection, and with that the file that it was reading.
        with frozen(other.mysqld_pid, then=signal.SIGKILL):
            churn(cluster, disk, 240)
        cluster.wait_healthy().wait_replicated()
        assert CLONED in other.log() and cluster.primary == member
        writers.assert_kept(other)
    finally:
        cluster.delete()
        disk.close()
