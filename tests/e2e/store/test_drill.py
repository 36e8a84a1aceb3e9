# SPDX-License-Identifier: Apache-2.0
"""A drill passes on a good store, and finds and names each kind of fault. mysqld runs on loopback."""

import json
import shutil

import pytest

from harness import wait_for
from harness.backup_program import Archiver, Pod, moment
from harness.loopback_cluster import LoopbackCluster
from harness.pages import overwrite

VIA_ARCHIVER = {"archiver": {}}
ODD = "shop.`it's ``odd``; é`"


def change(server, step):
    """Writes of many kinds, none of which may make a replay differ from a clone."""
    server.sql("INSERT INTO shop.orders (note, doc, price, flags, at) VALUES (%s, JSON_OBJECT('a', REPEAT('x', 200)), "
               "RAND(), b'101', POINT(1, 2)), (NULL, NULL, NULL, NULL, NULL)", f"step {step} \N{SNOWMAN}")
    server.sql("UPDATE shop.orders SET doc = JSON_SET(doc, '$.a', %s)", step)
    server.sql(f"ALTER TABLE shop.orders ADD COLUMN extra{step} INT DEFAULT {step}, ALGORITHM = INSTANT")
    server.sql(f"CREATE TABLE shop.made{step} (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2")
    server.sql(f"INSERT INTO {ODD} VALUES (%s, UUID())", step)


def take_backup(cluster, archiver, name):
    archiver.wait_current()
    return Pod(cluster, VIA_ARCHIVER, archiver=archiver.address, backup=name).run("snapshot")


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def cluster(request):
    """Its store has the backups "one" and "two", with changes before, between and after them. While the second is
    taken, an XA transaction is prepared."""
    with LoopbackCluster(request.param, 2) as cluster:
        server = cluster.primary
        server.sql("CREATE DATABASE shop")
        server.sql("CREATE TABLE shop.orders (id INT AUTO_INCREMENT PRIMARY KEY, note TEXT, doc JSON, price FLOAT, "
                   "flags BIT(3), at POINT, made TIMESTAMP(6) DEFAULT NOW(6), twice FLOAT AS (price * 2))")
        server.sql(f"CREATE TABLE {ODD} (id INT PRIMARY KEY, code CHAR(36))")
        server.sql("CREATE TABLE shop.tagged (id INT PRIMARY KEY, tags JSON, KEY ((CAST(tags AS UNSIGNED ARRAY))))")
        server.sql("INSERT INTO shop.tagged VALUES (1, '[1, 2]'), (2, NULL)")
        (cluster.directory / "store").mkdir()
        with Archiver(cluster, {"directory": str(cluster.directory / "store")}) as archiver:
            change(server, 1)
            take_backup(cluster, archiver, "one")
            for step in (2, 3):
                change(server, step)
                archiver.wait_current()
            with server.connect() as connection:
                for statement in ("XA START 'x'", "INSERT INTO shop.made1 VALUES (1)", "XA END 'x'", "XA PREPARE 'x'"):
                    connection.rows(statement)
                take_backup(cluster, archiver, "two")
                connection.rows("XA COMMIT 'x'")
            change(server, 4)
            archiver.wait_current()
            archiver.kill()  # if it were stopped, it would merge the segments
        yield cluster


@pytest.fixture
def store(cluster, tmp_path):
    """A copy of the cluster's folder, for a test to spoil."""
    shutil.copytree(cluster.directory / "store", tmp_path, dirs_exist_ok=True)
    return tmp_path / cluster.source_id


def pod(cluster, store, **variables):
    return Pod(cluster, {"directory": str(store.parent)}, **variables)


def failure(cluster, store, *arguments, **variables):
    result = pod(cluster, store, **variables).run("drill", *arguments, status=2)
    assert result["reason"] == "DrillFailed", result
    return result["message"]


def spoil(path):
    """Returns the path's name."""
    overwrite(path, path.stat().st_size - 100, bytes(range(64)))
    return path.name


def piece(store, backup):
    return next(store.glob(f"backups/{backup}/data-*"))


def segments_between(store, catalog):
    """The segments whose transactions are in the second backup only."""
    def microseconds(text):
        return int(moment(text).timestamp() * 1e6)

    one, two = catalog["backups"]
    return [path for path in sorted(store.glob("binlogs/*"))
            if microseconds(one["completionTime"]) < int(path.stem.split("-")[2]) < microseconds(two["startTime"])]


def verified(catalog):
    return {backup["name"]: backup["verified"] for backup in catalog["backups"]}


def test_a_good_store_passes(cluster, store):
    job = pod(cluster, store)
    result = job.run("drill", "--all")
    assert result["backup"] == "two" and result["milliseconds"] > 0
    assert "Restored backup two and 6 later transactions" in result["message"]
    assert "Backup one and 11 transactions of the archive give the same 6 tables" in result["message"]
    assert not list((job.root / "var/lib/mysqlop-scratch").glob("*/data"))

    catalog = pod(cluster, store).catalog()
    assert catalog["drills"]["success"]["message"] == result["message"] and "failure" not in catalog["drills"]
    assert all(backup["restoredTime"] for backup in catalog["backups"])
    assert [window["from"] for window in catalog["windows"]] == [catalog["backups"][0]["time"]]


def test_with_every_backup_overwritten_nothing_is_shown_as_restorable(cluster, store):
    names = [spoil(piece(store, backup)) for backup in ("one", "two")]
    message = failure(cluster, store)
    assert all(name in message for name in names)

    catalog = pod(cluster, store).catalog()
    assert verified(catalog) == {"one": False, "two": False} and catalog["windows"] == []


def test_a_restore_passes_over_a_backup_that_a_drill_has_found_damaged(cluster, store):
    name = spoil(piece(store, "two"))
    assert name in failure(cluster, store)
    assert verified(pod(cluster, store).catalog()) == {"one": True, "two": False}

    restore = pod(cluster, store)
    assert restore.run("restore")["backup"] == "one"
    with restore.restored() as server:
        assert server.value("SELECT COUNT(*) FROM shop.orders") == 8


def test_a_damaged_segment_cuts_the_window_until_it_is_repaired(cluster, store):
    before = pod(cluster, store).catalog()
    segment = segments_between(store, before)[-1]
    original = segment.read_bytes()
    assert spoil(segment) in failure(cluster, store)

    catalog = pod(cluster, store).catalog()
    one, two = catalog["backups"]
    assert [window["from"] for window in catalog["windows"]] == [one["time"], two["time"]]
    hole, = catalog["holes"]
    assert (hole["from"], hole["until"]) == (catalog["windows"][0]["until"], two["time"])
    assert segment.name in hole["message"]

    segment.write_bytes(original)
    pod(cluster, store).run("drill", "--all")
    assert pod(cluster, store).catalog()["windows"] == before["windows"]


def test_a_missing_segment_fails_one_drill_and_is_then_known(cluster, store):
    before = pod(cluster, store).catalog()
    lost, following, *_ = segments_between(store, before)
    lost.rename(store / "aside")
    assert f"lost what came before {cluster.source_id}/binlogs/{following.name}" in failure(cluster, store, "--all")
    assert "not compared" in pod(cluster, store).run("drill")["message"]

    (store / "aside").rename(lost)
    assert "give the same" in pod(cluster, store).run("drill")["message"]
    assert pod(cluster, store).catalog()["windows"] == before["windows"]


def test_an_archive_that_has_lost_its_start_fails(cluster, store):
    last = segments_between(store, pod(cluster, store).catalog())[-1]
    for segment in store.glob("binlogs/*"):
        if segment <= last:
            segment.unlink()
    assert "lost what followed backup one" in failure(cluster, store, "--all")


def test_a_damaged_end_of_the_archive_is_got_over_by_a_fresh_backup(cluster, store):
    newest = max(store.glob("binlogs/*"))
    overwrite(newest, 20, bytes(64))
    assert newest.name in failure(cluster, store)
    assert "until" not in pod(cluster, store).catalog()["holes"][-1]

    pod(cluster, store, backup="fresh").run("snapshot")
    pod(cluster, store).run("drill")
    assert pod(cluster, store).run("restore")["backup"] == "fresh"


def test_retention_keeps_the_proven_backup_until_a_newer_one_is_proven(cluster, store):
    pod(cluster, store, backup="one").run("drill")
    with Archiver(cluster, {"directory": str(store.parent)}, retention="1s", drills="1") as archiver:
        assert archiver.wait_current()["backups"] == ["one", "two"]
        assert "give the same" in Pod(cluster, VIA_ARCHIVER, archiver=archiver.address).run("drill")["message"]
        wait_for(lambda: archiver.status()["backups"] == ["two"])


def test_a_drill_that_cannot_run_records_nothing(cluster, store):
    settings = json.dumps({"character_set_server": "nonsense"})
    assert "nonsense" in pod(cluster, store, settings=settings).run("drill", status=1)["message"]
    assert pod(cluster, store, backup="three").run("drill", status=2)["reason"] == "BackupNotFound"
    assert not (store / "drills.json").exists()


def diverge(member, statement):
    with member.connect() as connection:
        for each in ("SET GLOBAL super_read_only = 0", "SET sql_log_bin = 0", statement):
            connection.rows(each)


def drill(cluster, archiver, status):
    return Pod(cluster, VIA_ARCHIVER, archiver=archiver.address).run("drill", status=status)["message"]


def reported(archiver, **expected):
    def the_archiver_to_report():
        status = archiver.status()
        assert {key: status.get(key) for key in expected} == expected
        return status

    return wait_for(the_archiver_to_report)


def test_a_diverged_donor_is_found_and_a_backup_of_another_member_settles_the_dispute(cluster, store):
    """It is the last to use the cluster, since it spoils the replica."""
    pod(cluster, store).run("drill")
    diverge(cluster.members[1], f"UPDATE {ODD} SET code = 'diverged' WHERE id = 1")
    diverge(cluster.members[1], "UPDATE shop.tagged SET tags = '[]' WHERE id = 2")

    with Archiver(cluster, {"directory": str(store.parent)}) as archiver:
        assert [take_backup(cluster, archiver, name)["donor"] for name in ("skipped", "three")] == ["db-1", "db-1"]
        reported(archiver, needsDrill=True, needsBackup=False)
        assert "backup three, from db-1, differs in table `shop`.`it's ``odd``; é`, `shop`.`tagged` from what backup " \
            "two" in drill(cluster, archiver, 2)
        faulty = ["skipped", "three"]
        reported(archiver, needsDrill=False, needsBackup=True, faultyBackups=faulty, lastBackup="two",
                 restorableFrom=None)
        assert "Check the data" in pod(cluster, store).run("restore")["message"]
        with pod(cluster, store).exporting() as export:
            assert "Check the data: a drill has found that" in export.dump("shop", "tagged")[1]

        assert take_backup(cluster, archiver, "four")["donor"] == "db-0"
        assert "So backup three is wrong: rebuild db-1" in drill(cluster, archiver, 0)
        first = pod(cluster, store).catalog()["backups"][0]
        status = reported(archiver, needsBackup=False, faultyBackups=faulty, restorableFrom=first["time"], hole=None)
        assert "failure" not in status["drills"] and status["drills"]["success"]["divergedMember"] == "db-1"


@pytest.mark.long
def test_a_member_that_only_agrees_with_itself_settles_no_dispute(tmp_path):
    with LoopbackCluster("8.4.2", 2) as cluster, Archiver(cluster, {"directory": str(tmp_path)}) as archiver:
        primary, replica = cluster.members
        primary.sql("CREATE DATABASE shop")
        diverge(replica, "DO WAIT_FOR_EXECUTED_GTID_SET('" + primary.gtids() + "')")
        diverge(replica, "CREATE TABLE shop.stray (id INT PRIMARY KEY)")
        assert take_backup(cluster, archiver, "one")["donor"] == "db-1"
        drill(cluster, archiver, 0)

        replica.stop()
        assert take_backup(cluster, archiver, "two")["donor"] == "db-0"
        assert "`shop`.`stray`" in drill(cluster, archiver, 2)

        replica.boot()
        replica.follow(primary)
        primary.kill()
        assert Pod(cluster, {"directory": str(tmp_path)}, backup="three").run("snapshot")["donor"] == "db-1"
        message = drill(cluster, archiver, 2)
        assert "`shop`.`stray`" in message and "rebuild" not in message


@pytest.mark.long
@pytest.mark.parametrize("statement, words", [("CREATE USER reader", "give the same"),
                                              ("GRANT SET_USER_ID ON *.* TO root", "does not replay on backup one")])
def test_a_drill_across_an_upgrade(tmp_path, statement, words):
    with LoopbackCluster("8.0.33", 2) as cluster, Archiver(cluster, {"directory": str(tmp_path)}) as archiver:
        first, second = cluster.members
        first.sql("CREATE DATABASE shop")
        first.sql("CREATE TABLE shop.orders (id INT PRIMARY KEY, note TEXT)")
        take_backup(cluster, archiver, "one")
        first.sql("INSERT INTO shop.orders VALUES (1, 'before')")
        first.sql(statement)

        cluster.version = second.version = "8.4.2"
        cluster.restart(second)
        cluster.switch_over(second)
        first.kill()
        take_backup(cluster, archiver, "two")
        assert words in drill(cluster, archiver, 0 if words == "give the same" else 2)
