# SPDX-License-Identifier: Apache-2.0
"""Backups and the archive of a standby, with mysqld on loopback. Of three servers, the first plays the source."""

import json
from datetime import timezone

import pytest

from harness import holds, wait_for
from harness.backup_program import Archiver, Pod, moment
from harness.loopback_cluster import LoopbackCluster

CHANNEL = "mysqlop_upstream"


def now(server):
    return server.value("SELECT UTC_TIMESTAMP(6)").replace(tzinfo=timezone.utc)


def rows(server):
    return [number for number, in server.sql("SELECT id FROM shop.orders ORDER BY id")]


def add_row(server):
    server.sql("INSERT INTO shop.orders () VALUES ()")


def add_tagged_row(server, tag):
    with server.connect() as connection:
        connection.rows("SET gtid_next = %s", f"AUTOMATIC:{tag}")
        connection.rows("INSERT INTO shop.orders () VALUES ()")


def create_table(server):
    """Logs nothing, as on a server whose data is older than its GTIDs."""
    with server.connect() as connection:
        connection.rows("SET sql_log_bin = 0")
        connection.rows("CREATE DATABASE shop")
        connection.rows("CREATE TABLE shop.orders (id INT AUTO_INCREMENT PRIMARY KEY)")


def catch_up(server, other):
    server.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", other.gtids())


class Standby:
    def __init__(self, cluster, store):
        self.cluster, self.store = cluster, store
        self.source, self.first, self.second = cluster.members
        self.local = []

    def elect(self, member):
        """Makes the member the primary, with the source out of its reach."""
        for other in (self.first, self.second):
            other.upstream = None
            other.sql("STOP REPLICA")
            other.sql("RESET REPLICA ALL")
        self.local.append(f"{member.uuid}:1-{2**63 - 2}")
        self.cluster.elect(member)
        self.cluster.record |= {"version": 2, "standby": "Following", "local": ",".join(self.local), "base": "",
                                "members": self.cluster.record["members"][1:]}

    def connect(self):
        self.cluster.primary.follow(self.source, CHANNEL)
        self.cluster.primary.upstream = self.source
        catch_up(self.cluster.primary, self.source)

    def disconnect(self):
        self.cluster.primary.upstream = None
        self.cluster.primary.sql("STOP REPLICA")

    def cut_over(self, member):
        """Opens the member to writers, with what it has."""
        self.elect(member)
        self.cluster.elect(member)
        member.open()

    def pod(self, kind=Pod, **variables):
        return kind(self.cluster, {"directory": str(self.store)}, **variables)

    def segments(self):
        return set((self.store / self.cluster.source_id / "binlogs").iterdir())

    def abandoned(self):
        path = self.store / self.cluster.source_id / "abandoned.json"
        return json.loads(path.read_text())["content"]["gtids"] if path.exists() else ""

    def restored_rows(self, **point):
        pod = self.pod(**point)
        pod.run("restore")
        with pod.restored() as server:
            assert not server.sql("SHOW REPLICA STATUS"), "the channel has come along"
            assert not server.sql("SELECT user FROM mysql.user WHERE user = 'clerk' AND super_priv = 'Y'")
            return rows(server)


@pytest.fixture
def standby(request, tmp_path):
    """Each server has an empty table, and no GTIDs."""
    with LoopbackCluster(getattr(request, "param", "8.4.2"), 3) as cluster:
        standby = Standby(cluster, tmp_path)
        for server in cluster.members:
            server.open()
            create_table(server)
            server.sql("SET GLOBAL super_read_only = %s", server is not standby.source)
        standby.elect(standby.first)
        standby.connect()
        standby.second.follow(standby.first)
        yield standby


def long(*versions):
    return [pytest.param(version, marks=pytest.mark.long) for version in versions]


def wait_archived(archiver, server):
    wait_for(lambda: server.value("SELECT GTID_SUBSET(@@gtid_executed, %s)", archiver.status()["archivedGTIDs"]))


@pytest.mark.parametrize("standby", ["8.4.2", *long("8.0.33", "9.6.0")], indirect=True)
def test_the_archive_goes_by_the_sources_times_through_an_outage_a_failover_and_a_cutover(standby):
    source, first, second = standby.source, standby.first, standby.second
    source.sql("CREATE DATABASE other")

    with standby.pod(Archiver) as archiver:
        archiver.wait_current()
        catch_up(second, source)
        second.sql("FLUSH PRIVILEGES")  # logs a GTID that the primary never gets
        assert standby.pod(backup="first").run("snapshot")["donor"] == "db-1"
        source.sql("CREATE USER clerk")
        source.sql("GRANT SUPER ON *.* TO clerk")
        archiver.wait_current()

        # During an outage, neither the standby's clock nor a statement of its own says how far the archive reaches.
        standby.disconnect()
        cut_at = now(source)
        add_row(source)
        middle, middle_rows = now(source), rows(source)
        add_row(source)
        first.sql("FLUSH PRIVILEGES")
        wait_archived(archiver, first)
        holds(lambda: moment(archiver.status()["archivedUntil"]) <= cut_at, 3)
        assert standby.pod(time=middle.isoformat()).refusal()[0] == "OutsideWindow"

        standby.connect()
        archiver.wait_current()
        assert standby.restored_rows(time=middle.isoformat()) == middle_rows

        # The next primary lacks a transaction that is archived, and gets it again from the source.
        catch_up(second, first)
        second.sql("STOP REPLICA")
        add_row(source)
        wait_archived(archiver, source)
        standby.elect(second)
        wait_for(lambda: "has yet to get transactions" in archiver.log)
        standby.connect()
        archiver.wait_current()
        assert standby.abandoned() == ""

        # The same again, but this time the cluster is opened without it.
        first.follow(second)
        catch_up(first, second)
        first.sql("STOP REPLICA")
        add_row(source)
        wait_archived(archiver, source)
        standby.cut_over(first)
        first.sql("INSERT INTO shop.orders VALUES (100)")
        archiver.wait_current()
        assert standby.abandoned() == f"{source.uuid}:{source.gtids().rsplit('-', 1)[1]}"

    assert standby.restored_rows() == rows(first) == [1, 2, 3, 100]


@pytest.mark.parametrize("standby", ["8.4.2", *long("9.6.0")], indirect=True)
def test_tagged_gtids_restore_across_a_cutover_after_retention_has_pruned(standby):
    source, first, second = standby.source, standby.first, standby.second

    def write(server, tag):
        """Returns the time after the write, and the rows then."""
        add_tagged_row(server, tag)
        return now(server).isoformat(), rows(server)

    with standby.pod(Archiver) as archiver:
        write(source, "early")
        archiver.wait_current()
        standby.pod(backup="old").run("snapshot")
        pruned, _ = write(source, "web")
        archiver.wait_current()
    old_segments = standby.segments()

    with standby.pod(Archiver) as archiver:
        # This backup lacks a transaction that is older than itself, so the archive from before it is needed.
        archiver.wait_current()
        standby.disconnect()
        write(source, "web")
        kept = standby.pod(backup="kept").run("snapshot")
        assert kept["gtids"] == first.gtids() == f"{source.uuid}:early:1:web:1"
        standby.connect()

        add_row(source)
        following, following_rows = write(source, "t" * 32)
        write(source, "web")
        catch_up(second, source)
        standby.cut_over(second)
        opened, opened_rows = write(second, "web")
        add_row(second)
        archiver.wait_current()

    with standby.pod(Archiver, retention="1ms") as archiver:
        wait_for(lambda: archiver.status()["backups"] == ["kept"])
        status = archiver.wait_current()
        assert (status["needsBackup"], status["restorableFrom"]) == (False, kept["time"])
    assert old_segments and not old_segments & standby.segments() and standby.abandoned() == ""

    assert standby.pod(time=pruned).refusal()[0] == "OutsideWindow"
    assert standby.restored_rows(time=following) == following_rows == [1, 2, 3, 4, 5]
    assert standby.restored_rows(before_gtid=f"{source.uuid}:WEB:3") == following_rows
    assert standby.restored_rows(time=opened) == opened_rows
    assert standby.pod().run("drill")["backup"] == "kept"


@pytest.mark.parametrize("standby", long("8.0.33", "8.4.2"), indirect=True)
def test_a_backup_without_gtids_restores_alone_and_across_a_cutover(standby):
    source, first = standby.source, standby.first

    with standby.pod(Archiver, retention="1ms") as archiver:
        archiver.wait_current()
        assert standby.pod(backup="old").run("snapshot")["gtids"] == ""
        standby.pod(backup="kept").run("snapshot")
        assert standby.pod().run("drill")["backup"] == "kept"
        wait_for(lambda: archiver.status()["backups"] == ["kept"])
        assert not archiver.wait_current()["needsBackup"]

        # Only a GTID makes the other members of a new cluster clone the data, and a standby must have none of its own.
        assert standby.pod(standby="1").run("restore")["gtids"] == ""
        pod = standby.pod()
        gtids = pod.run("restore")["gtids"]
        with pod.restored() as server:
            assert server.gtids() == gtids and gtids.endswith(":1") and rows(server) == []
            assert not server.sql("SHOW REPLICA STATUS")

        add_row(source)
        following = now(source).isoformat()
        add_row(source)
        catch_up(first, source)
        standby.cut_over(first)
        add_row(first)
        archiver.wait_current()

    assert standby.restored_rows(time=following) == [1]
    assert standby.restored_rows() == [1, 2, 3]
