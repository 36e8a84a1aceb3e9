# SPDX-License-Identifier: Apache-2.0
"""What becomes of the binlogs while the archiver is away."""

import os
import time
from datetime import datetime, timezone

import pytest

from harness import holds, wait_for
from harness.backups import TEST_BACKUP, Backups, wait_restore
from harness.disk import Disk

MIB = 1 << 20


def binlog_share(member):
    """Of the room that everything else leaves on the disk."""
    used = sum(path.stat().st_size for path in member.volume.glob("data/binlog.0*"))
    disk = os.statvfs(member.volume)
    return used / (used + disk.f_bavail * disk.f_frsize)


def stop_archiver(backups):
    backups.cluster.patch(backup={"pod": {"nodeSelector": {"nowhere": "true"}}})
    wait_for(lambda: [pod["status"]["phase"] for pod in backups.pods("archive")] == ["Pending"])


def start_archiver(backups):
    backups.cluster.patch(backup={"pod": None})


@pytest.mark.long
def test_members_keep_binlogs_for_the_archive_and_a_hole_brings_a_new_backup(namespace, daemon):
    small_redo = {"parameters": {"innodb_redo_log_capacity": "32M"}}
    cluster = namespace.cluster(replicas=1, version="8.0", config=small_redo).wait_healthy()
    member, backups = cluster.member(0), Backups(cluster)
    cluster.sql("CREATE DATABASE app")
    cluster.sql("CREATE TABLE app.page (id INT PRIMARY KEY, data LONGBLOB) SELECT 1 AS id, '' AS data")

    node = member.node
    cluster.patch(stopped=True)
    wait_for(lambda: cluster.status["phase"] == "Stopped")
    used = sum(path.stat().st_size for path in member.volume.rglob("*") if path.is_file())
    disk = Disk(member, used // MIB + 200, stopped_on=node)
    try:
        cluster.patch(stopped=False, backup=TEST_BACKUP).wait_healthy()
        first = backups.wait_current().stored()

        # Without an archive, binlogs get half of the room.
        stop_archiver(backups)
        archived = member.gtids()
        with cluster.connect() as connection:
            while binlog_share(member) < 0.6:
                connection.rows("UPDATE app.page SET data = REPEAT(RANDOM_BYTES(16), 32768)")
                assert connection.value("SELECT GTID_SUBSET(@@gtid_purged, %s)", archived)
        holds(lambda: member.value("SELECT GTID_SUBSET(@@gtid_purged, %s)", archived), 3)
        cluster.wait_condition("BackedUp", "False")

        start_archiver(backups)
        wait_for(lambda: binlog_share(member) <= 0.5, "the archived binlogs to be purged")
        assert backups.wait_current().stored() == first and "hole" not in cluster.status["backup"]

        backups.wait_archived()
        stop_archiver(backups)
        cluster.sql("INSERT INTO app.page VALUES (2, 'lost to the archive')")
        in_hole = int(time.time()) + 1
        wait_for(lambda: time.time() > in_hole + 1, "that second to pass")
        cluster.sql("INSERT INTO app.page VALUES (3, 'lost to the archive')")
        member.purge_binary_logs()
        start_archiver(backups)

        assert cluster.wait_condition("BackedUp", "False", "ArchiveGap") and cluster.status["backup"]["hole"]
        assert len(backups.wait_current().stored()) == 2
        assert datetime.fromisoformat(cluster.status["backup"]["restorableFrom"]).timestamp() > in_hole

        refused = backups.restore("refused", time=datetime.fromtimestamp(in_hole, timezone.utc).isoformat())
        wait_restore(refused, "Failed", "ArchiveGap")
        assert not namespace.find("StatefulSet", "refused")
    finally:
        cluster.delete()
        disk.close()
