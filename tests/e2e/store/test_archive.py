# SPDX-License-Identifier: Apache-2.0
"""The binlog archive and point-in-time restores, with mysqld on loopback and a directory as the store.

The fixture `history` runs one series of writes, backups and a failover. Each test gets a copy of the resulting store.
"""

import json
import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import pymysql
import pytest

from harness import holds, wait_for
from harness.backup_program import Archiver, Pod, moment
from harness.loopback_cluster import LoopbackCluster
from harness.pki import Authority

LOST = -1  # the row whose commit no replica acknowledged
VIA_ARCHIVER = {"archiver": {}}


def now(server):
    return server.value("SELECT UTC_TIMESTAMP(6)").replace(tzinfo=timezone.utc)


def rows(server):
    return [number for number, in server.sql("SELECT id FROM shop.orders ORDER BY id")]


def add_rows(server, count):
    with server.connect() as connection:
        for _ in range(count):
            connection.rows("INSERT INTO shop.orders () VALUES ()")


@contextmanager
def writing(server):
    """Keeps inserting rows from several clients, so that transactions commit in groups."""
    stop = threading.Event()

    def write():
        with server.connect() as connection:
            while not stop.wait(0.05):
                connection.rows("INSERT INTO shop.orders () VALUES ()")

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(3)]
        try:
            yield
        finally:
            stop.set()
        for writer in writers:
            writer.result()


def fail_over(cluster, archiver, history):
    """Kills the primary during a commit that is in its binlog, and that only the archiver has received."""
    old, new = cluster.members
    new.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", old.gtids())
    new.sql("STOP REPLICA")
    history.lost_gtid = f"{old.uuid}:{int(old.gtids().rsplit('-', 1)[1]) + 1}"

    with ThreadPoolExecutor() as pool:
        commit = pool.submit(old.sql, "INSERT INTO shop.orders (id) VALUES (%s)", LOST)
        wait_for(lambda: old.sql("SHOW STATUS LIKE 'Rpl_semi_sync_source_wait_sessions'")[0][1] == "1")
        wait_for(lambda: archiver.status()["archivedGTIDs"] == old.gtids())
        for _, status in zip(range(3), archiver.statuses()):  # longer than the interval between two segments
            assert status["archivedGTIDs"] == old.gtids()
        history.acknowledged_by_archiver = commit.done()
        old.kill()
        with pytest.raises(pymysql.OperationalError):
            commit.result()

    cluster.elect(new)
    new.open()


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def history(request):
    with LoopbackCluster(request.param, 2) as cluster:
        history = SimpleNamespace(cluster=cluster, store=cluster.directory / "store", backups={})
        history.store.mkdir()
        (history.store / "lost+found").mkdir()
        old, new = cluster.members
        old.sql("CREATE DATABASE shop")
        old.sql("CREATE TABLE shop.orders (id INT AUTO_INCREMENT PRIMARY KEY)")
        old.sql("CREATE TABLE shop.`prix é` (id INT PRIMARY KEY, picture LONGBLOB)")
        history.before_all = now(old)

        with Archiver(cluster, {"directory": str(history.store)}) as archiver:
            def back_up(name):
                job = Pod(cluster, VIA_ARCHIVER, archiver=archiver.address, backup=name)
                history.backups[name] = job.run("snapshot")

            history.first_status = archiver.wait_current()
            with writing(old):
                back_up("first")
            old.sql("FLUSH LOCAL BINARY LOGS")
            add_rows(old, 20)
            fail_over(cluster, archiver, history)

            new.sql("CREATE USER clerk IDENTIFIED BY 'a secret'")
            add_rows(new, 20)
            history.middle, history.middle_rows, history.middle_gtids = now(new), rows(new), new.gtids()
            new.sql("INSERT INTO shop.`prix é` VALUES (1, 'dear')")
            history.gtids_before_drop = new.gtids()
            new.sql("DROP TABLE shop.`prix é`")
            back_up("second")
            add_rows(new, 5)
            archiver.wait_current()
            back_up("third")

            # More than one batch of relay logs.
            new.sql("CREATE TABLE shop.pictures (id INT PRIMARY KEY, picture LONGBLOB)")
            with new.connect() as connection:
                connection.rows("INSERT INTO shop.pictures VALUES (1, REPEAT('a', 3000000))")
                for letter in "bcdefghijklm":
                    connection.rows("UPDATE shop.pictures SET picture = REPEAT(%s, 3000000)", letter)
            archiver.wait_current()
            add_rows(new, 5)
            history.last_rows, history.last_gtids = rows(new), new.gtids()
            history.last_status = archiver.wait_current()
        yield history


class StoreCopy:
    def __init__(self, history, path):
        self.cluster, self.path = history.cluster, shutil.copytree(history.store, path)
        self.source = self.path / self.cluster.source_id

    def pod(self, kind=Pod, **variables):
        return kind(self.cluster, {"directory": str(self.path)}, **variables)

    def segments(self):
        """The segments in order, without those that a merged segment has replaced."""
        spans = {path: tuple(map(int, path.name.split("-")[:2])) for path in (self.source / "binlogs").iterdir()}
        return sorted(path for path, (first, last) in spans.items()
                      if not any(a <= first and last <= b and (a, b) != (first, last) for a, b in spans.values()))

    def keep_merged_only(self):
        for path in set((self.source / "binlogs").iterdir()) - set(self.segments()):
            path.unlink()

    def segment_at(self, time):
        self.keep_merged_only()
        return next(path for path in self.segments() if int(path.stem.split("-")[2]) > time.timestamp() * 1e6)

    def piece(self, backup):
        return next((self.source / "backups" / backup).glob("data-*"))


@pytest.fixture
def store(history, tmp_path):
    history.cluster.elect(history.cluster.members[1])
    yield StoreCopy(history, tmp_path / "store")
    for folder in [tmp_path, *history.cluster.directory.glob("pod*")]:
        shutil.rmtree(folder)


def flip_bit(path: Path, position: int):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


def names(catalog):
    return [backup["name"] for backup in catalog["backups"]]


def test_backups_are_listed_with_their_window(history, store):
    first, second, third = history.backups.values()
    assert (first["donor"], second["donor"]) == ("db-1", "db-1"), "a replica, and then the only member left"
    assert first["verified"] and first["tables"] == 2 and first["serverVersion"] == history.cluster.version
    assert 0 < first["size"] < first["dataSize"] / 4

    catalog = store.pod(source_id=None).catalog()
    assert [backup | {"version": 1} for backup in catalog["backups"]] == [first, second, third]
    assert (catalog["cluster"], catalog["holes"], catalog["damage"]) == ("shop/db", [], [])
    window, = catalog["windows"]
    assert window["from"] == first["time"] and window["until"] >= history.last_status["archivedUntil"]
    assert "Backup second" in "\n".join(store.pod().lines("list"))

    assert history.first_status["needsBackup"] and history.first_status["backups"] == []
    expected = {"state": "Archiving", "needsBackup": False, "restorableFrom": first["time"], "lastBackup": "third",
                "backups": ["first", "second", "third"], "archivedGTIDs": history.last_gtids}
    assert history.last_status.items() >= expected.items() and "hole" not in history.last_status

    assert store.pod(backup="second").run("snapshot") == second, "a Job that runs again replaces nothing"


def test_a_time_across_a_failover_gives_exactly_the_rows_committed_by_then(history, store):
    assert not history.acknowledged_by_archiver
    pod = store.pod(time=history.middle.astimezone(timezone(timedelta(hours=-9, minutes=-30))).isoformat())
    result = pod.run("restore")
    assert (result["backup"], result["gtids"]) == ("first", history.middle_gtids)
    assert moment(history.backups["first"]["time"]) < moment(result["time"]) <= history.middle
    assert not [path for path in pod.restored().data.iterdir() if path.name.startswith(("binlog", "relay", "auto."))]

    with pod.restored() as server:  # with the new cluster's password
        assert rows(server) == history.middle_rows and LOST not in history.middle_rows
        assert server.gtids() == history.middle_gtids
        assert server.sql("SHOW REPLICA STATUS") == []
    assert pod.run("restore") == result, "a second run changes nothing"


def test_a_mistake_is_found_and_undone(history, store):
    mistake, = store.pod().transactions("--since", history.middle.isoformat(), "--grep", "drop table")
    assert "DROP TABLE `shop`.`prix é`" in mistake["summary"]
    assert [found["summary"] for found in store.pod().transactions("--grep", "shop.prix", "--since", "1h")] == \
        ["INSERT shop.prix é"]
    assert [found["summary"] for found in store.pod().transactions("--grep", "clerk")] == ["CREATE USER 'clerk'@'%'"]
    assert len(store.pod().transactions("--until", history.before_all.isoformat())) == 3
    assert mistake["gtid"] in store.pod().lines("transactions", "--grep", "DROP")[1]

    pod = store.pod(before_gtid=mistake["gtid"])
    assert pod.run("restore")["gtids"] == history.gtids_before_drop
    with pod.restored() as server:
        assert server.sql("SELECT picture FROM shop.`prix é`") == [(b"dear",)]


def test_an_interrupted_restore_starts_over_and_reaches_the_latest_point(history, store):
    pod = store.pod(source_id=None).start("restore")
    wait_for(lambda: (pod.volume / "restoring/data/mysql.ibd").exists(), interval=0.01)
    pod.kill()
    assert not (pod.volume / "restored").exists()

    result = pod.run("restore")
    assert (result["backup"], result["gtids"]) == ("third", history.last_gtids)
    assert pod.log.count("Replaying") == 3
    assert [path.name for path in pod.volume.iterdir()] == ["restored"]
    with pod.restored() as server:
        assert rows(server) == history.last_rows
        assert server.value("SELECT picture = REPEAT('m', 3000000) FROM shop.pictures")


def test_a_point_that_cannot_be_reached_is_refused(history, store):
    other = history.cluster.members[1].uuid
    for variables, reason, words in [
        ({"time": history.before_all.isoformat()}, "OutsideWindow", history.backups["first"]["time"]),
        ({"time": (datetime.now(timezone.utc) + timedelta(hours=1)).isoformat()}, "OutsideWindow", "ends before"),
        ({"time": history.middle.isoformat(), "backup": "second"}, "OutsideWindow", "taken after"),
        ({"before_gtid": f"{other}:999999"}, "OutsideWindow", "no such transaction"),
        ({"before_gtid": history.lost_gtid}, "OutsideWindow", "no such transaction"),
        ({"before_gtid": f"{other}:1-2"}, "InvalidRequest", "one GTID"),
        ({"time": "yesterday"}, "InvalidRequest", "not a time"),
        ({"backup": "../first"}, "InvalidRequest", "not the name"),
        ({"backup": "fourth"}, "BackupNotFound", "fourth"),
        ({"source_id": "0" * 16}, "BackupNotFound", "no backup"),
        ({"settings": '{"lower_case_table_names": "1"}'}, "InvalidRequest", "lower_case_table_names = 0"),
        ({"settings": '{"innodb_page_size": "8K"}'}, "InvalidRequest", "innodb_page_size = 16384"),
    ]:
        got, message = store.pod(**variables).refusal()
        assert got == reason and words in message, (variables, got, message)

    pod = store.pod()
    (pod.volume / "data").mkdir()
    (pod.volume / "data/ibdata1").write_text("somebody's")
    assert "already holds" in pod.run("restore", status=2)["message"]
    assert (pod.volume / "data/ibdata1").read_text() == "somebody's"


@pytest.mark.parametrize("damage, named", [
    (lambda store: flip_bit(store.piece("third"), 100000), "data-"),
    (lambda store: flip_bit(store.piece("third"), -1), "data-"),
    (lambda store: store.piece("third").write_bytes(b"short"), "wrong size"),
    (lambda store: store.piece("third").unlink(), "is missing"),
    (lambda store: flip_bit(store.source / "backups/third/manifest.json", 200), "manifest.json"),
    (lambda store: flip_bit(store.segments()[-1], 100), ".zst"),
], ids=["data", "checksum", "short", "missing", "manifest", "header"])
def test_a_damaged_object_fails_the_restore(store, damage, named):
    store.keep_merged_only()
    damage(store)
    reason, message = store.pod().refusal()
    assert reason == "BackupDamaged" and named in message


def test_a_damaged_or_missing_segment_stops_only_the_restores_that_need_it(history, store):
    segment = store.segment_at(history.middle)
    flip_bit(segment, -1)  # in the checksum: some compressed bits can change and still unpack to the same bytes
    reason, message = store.pod(time=history.middle.isoformat()).refusal()
    assert reason == "BackupDamaged" and segment.name in message

    segment.unlink()
    assert store.pod(time=history.middle.isoformat()).refusal()[0] == "ArchiveGap"
    assert len(store.pod().catalog()["holes"]) == 1
    assert store.pod(backup="second").run("restore")["gtids"] == history.backups["second"]["gtids"]


def test_an_idle_primary_costs_no_objects_and_stays_restorable(history, store):
    with store.pod(Archiver) as archiver:
        archiver.wait_current()
        wait_for(lambda: store.segments() == sorted((store.source / "binlogs").iterdir()))

        def a_period_without_a_reconnection():
            """On a loaded machine the archiver can lose its connection, and it then does write a segment."""
            connections = archiver.log.count("Streaming binlogs")
            objects, time = store.segments(), now(history.cluster.primary)
            archiver.wait_current()
            seen = time, objects, store.segments(), moment(store.pod().catalog()["windows"][0]["until"])
            archiver.wait_current()
            return archiver.log.count("Streaming binlogs") == connections and seen

        time, objects_before, objects_after, until = wait_for(a_period_without_a_reconnection)
        assert objects_after == objects_before
        assert until < time, "the store alone cannot show that the primary was idle"

        pod = Pod(history.cluster, VIA_ARCHIVER, archiver=archiver.address, time=time.isoformat())
        assert moment(pod.catalog()["windows"][0]["until"]) > time
        assert pod.run("restore")["gtids"] == history.cluster.primary.gtids()
        assert moment(json.load(archiver.request("GET", "/v1/catalog"))["sources"][0]["windows"][0]["until"]) > time
    assert moment(store.pod().catalog()["windows"][0]["until"]) > time, "a stopping archiver stores the time"


def test_retention_keeps_what_the_window_needs_and_the_last_backup(history, store):
    third = moment(history.backups["third"]["time"])
    before = store.segments()

    def prune(retention, left):
        with store.pod(Archiver, retention=retention) as archiver:
            wait_for(lambda: archiver.status()["backups"] == left)
            return archiver.wait_current()

    prune("1h", ["first", "second", "third"])
    assert before[1].exists(), "only the empty segment with which the archive began may go"

    status = prune("1ms", ["third"])
    assert (status["needsBackup"], moment(status["restorableFrom"])) == (False, third)
    assert not (store.source / "backups/first").exists() and not before[1].exists()
    assert store.pod(time=history.middle.isoformat()).refusal()[0] == "OutsideWindow"
    assert store.pod(time=third.isoformat()).run("restore")["gtids"] == history.backups["third"]["gtids"]


def test_only_the_daemon_deletes_and_a_job_changes_only_its_own_backups(history, store):
    cluster = history.cluster
    daemon = cluster.authority.issue(store.path.parent / "daemon", "mysqlopd", "DNS:mysqlopd")
    with store.pod(Archiver) as archiver:
        archiver.wait_current()
        for method, path, status in [
            ("DELETE", "/v1/backup?name=first", 403),
            ("PUT", f"/v1/store/object?key={'0' * 16}/backups/x/manifest.json", 403),
            ("DELETE", f"/v1/store/object?key={cluster.source_id}/binlogs/{store.segments()[0].name}", 403),
            ("GET", f"/v1/store/object?key={cluster.source_id}/../../daemon/tls.key&size=100", 400),
            ("GET", "/v1/store/folder?folder=../", 400),
        ]:
            assert archiver.request(method, path).status == status, path

        assert archiver.request("DELETE", "/v1/backup?name=first", identity=daemon).status == 202
        wait_for(lambda: archiver.status()["backups"] == ["second", "third"])
        assert archiver.status()["restorableFrom"] == history.backups["second"]["time"]

        cluster.authority.issue(archiver.root / "etc/mysqlop", "member", "DNS:mysqlop-agent")
        wait_for(lambda: "has been renewed" in archiver.log)
        assert archiver.status()["state"] == "Archiving"

    store.pod().run("delete", "second")
    assert names(store.pod().catalog()) == ["third"]
    assert store.pod().run("delete", status=2)["reason"] == "InvalidRequest"
    store.pod().run("delete", "--all")
    assert [path.name for path in store.path.iterdir()] == ["lost+found"]


def test_an_archiver_answers_only_its_own_cluster(history, store):
    def answer(method, path, **caller):
        try:
            return archiver.request(method, path, **caller).status
        except (ssl.SSLError, ConnectionError):
            return 403

    other = Authority(store.path.parent / "other")  # a CA of the same name
    impostor = other.issue(store.path.parent / "impostor", "mysqlopd", "DNS:mysqlopd")
    manifest = f"/v1/store/object?key={history.cluster.source_id}/backups/first/manifest.json"
    reads = [("GET", "/v1/status"), ("GET", "/v1/catalog"), ("GET", f"{manifest}&size=100")]
    with store.pod(Archiver) as archiver:
        archiver.wait_current()
        for method, path in [*reads, ("PUT", manifest), ("DELETE", manifest), ("DELETE", "/v1/backup?name=first")]:
            assert answer(method, path, anonymous=True) in (401, 403), path
            assert answer(method, path, identity=impostor) in (401, 403), path
        assert [answer(*read) for read in reads] == [200] * len(reads)
    assert names(store.pod().catalog()) == ["first", "second", "third"]


@pytest.mark.long
def test_a_replay_that_fails_names_the_transaction_and_quotes_nothing(tmp_path):
    with LoopbackCluster("8.4.2", 1) as cluster:
        server, directory = cluster.primary, {"directory": str(tmp_path)}
        with Archiver(cluster, directory) as archiver:
            server.sql("CREATE DATABASE shop")
            archiver.wait_current()
            Pod(cluster, VIA_ARCHIVER, archiver=archiver.address, backup="first").run("snapshot")
            with server.connect() as connection:
                connection.rows("SET sql_log_bin = 0")
                connection.rows("CREATE TABLE shop.unlogged (id INT PRIMARY KEY)")
            server.sql("ALTER TABLE shop.unlogged COMMENT 'confidential'")
            archiver.wait_current()

        pod = Pod(cluster, directory)
        reason, message = pod.refusal()
        assert reason == "ReplayFailed" and message.endswith(f"error 1146, and has not applied {server.uuid}:2")
        assert "confidential" not in message + pod.log


def test_no_restore_replays_what_a_forced_promotion_abandoned(history, store):
    """The old primary returns. Crash recovery commits its last transaction, and it lacks every transaction of its
    successor."""
    cluster, old = history.cluster, history.cluster.members[0]
    old.boot()
    try:
        assert LOST in rows(old)
        cluster.elect(old)
        with store.pod(Archiver) as archiver:
            wait_for(lambda: "no primary that accepts writes" in archiver.log)
            holds(lambda: "archivedGTIDs" not in archiver.status(), 1)
            old.open()
            add_rows(old, 3)
            status = archiver.wait_current()
            assert not status["needsBackup"] and "hole" not in status

        assert store.pod().transactions("--grep", "DROP") == []
        pod = store.pod()
        result = pod.run("restore")
        assert (result["backup"], result["gtids"]) == ("first", old.gtids())
    finally:
        old.kill()


def test_a_hole_is_reported_and_no_restore_crosses_it(history, store):
    """This test purges the primary's binlogs, so it must be the last that uses `history`."""
    primary = history.cluster.primary
    add_rows(primary, 3)
    inside = now(primary)
    primary.sql("FLUSH LOCAL BINARY LOGS")
    primary.sql("PURGE BINARY LOGS TO %s", primary.sql("SHOW BINARY LOGS")[-1][0])

    with store.pod(Archiver) as archiver:
        add_rows(primary, 3)
        past = now(primary)
        archiver.wait_current()
        status = wait_for(lambda: (status := archiver.status())["hole"] and status)
        assert status["needsBackup"] and "restorableFrom" not in status and "until" not in status["hole"]
        assert moment(history.last_status["archivedUntil"]) <= moment(status["hole"]["from"]) < inside

        for variables in ({}, {"time": inside.isoformat()}, {"time": past.isoformat()}):
            reason, message = store.pod(**variables).refusal()
            assert reason == "ArchiveGap" and status["hole"]["from"] in message

        fourth = store.pod(archiver=archiver.address, backup="fourth").run("snapshot")
        status = wait_for(lambda: not (status := archiver.status())["needsBackup"] and status)
        assert status["restorableFrom"] == status["hole"]["until"] == fourth["time"]
        archiver.wait_current()
    assert len(store.pod().catalog()["windows"]) == 2
