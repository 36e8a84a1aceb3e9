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

    def pod(self, kind=Pod, **variables):
        return kind(self.cluster, {"directory": str(self.store)}, **variables)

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


@pytest.fixture(params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long)])
def standby(request, tmp_path):
    with LoopbackCluster(request.param, 3) as cluster:
        standby = Standby(cluster, tmp_path)
        standby.source.open(acknowledged=False)
        standby.elect(standby.first)
        standby.connect()
        standby.second.follow(standby.first)
        standby.source.sql("CREATE DATABASE shop")
        standby.source.sql("CREATE TABLE shop.orders (id INT AUTO_INCREMENT PRIMARY KEY)")
        yield standby


def wait_archived(archiver, server):
    wait_for(lambda: server.value("SELECT GTID_SUBSET(@@gtid_executed, %s)", archiver.status()["archivedGTIDs"]))


def test_the_archive_goes_by_the_sources_times_through_an_outage_a_failover_and_a_cutover(standby):
    source, first, second = standby.source, standby.first, standby.second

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
        standby.elect(first)
        standby.cluster.elect(first)
        first.open()
        first.sql("INSERT INTO shop.orders VALUES (100)")
        archiver.wait_current()
        assert standby.abandoned() == f"{source.uuid}:{source.gtids().rsplit('-', 1)[1]}"

    assert standby.restored_rows() == rows(first) == [1, 2, 3, 100]
