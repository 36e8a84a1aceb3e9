# SPDX-License-Identifier: Apache-2.0
"""A store of which one of three keys is missing, with mysqld on loopback."""

import os
import secrets
import shutil
import time
from types import SimpleNamespace

import pytest

from harness import wait_for
from harness.backup_program import Archiver, Pod
from harness.loopback_cluster import LoopbackCluster
from harness.seaweed import Seaweed

from .test_drill import reported
from .test_encryption import contents, key_id
from .test_s3 import Gateway, pod as s3_pod

KEYS = {name: secrets.token_hex(32) for name in ("first", "second", "key")}


def without(name):
    return {entry: key for entry, key in KEYS.items() if entry != name}


def rows(job):
    with job.restored() as server:
        return server.value("SELECT COUNT(*) FROM shop.notes")


@pytest.fixture(scope="module")
def history():
    """Each key encrypts a part of the archive. Backup "one" has the first key, and "two" has the current one."""
    with LoopbackCluster("8.4.2", 1) as cluster:
        history = SimpleNamespace(cluster=cluster, store=cluster.directory / "store", ids={})
        history.store.mkdir()
        volume = {"directory": str(history.store)}
        cluster.primary.sql("CREATE DATABASE shop")
        cluster.primary.sql("CREATE TABLE shop.notes (id INT AUTO_INCREMENT PRIMARY KEY)")

        for name, backup in (("first", "one"), ("second", None), ("key", "two")):
            keys = KEYS | {"key": KEYS[name]}
            with Archiver(cluster, volume).with_keys(keys) as archiver:
                archiver.wait_current()
                if backup:
                    Pod(cluster, volume, backup=backup).with_keys(keys).run("snapshot")
                cluster.primary.sql("INSERT INTO shop.notes VALUES ()")
                archiver.wait_current()
                archiver.kill()  # if it were stopped, it would leave merged segments for the next one to delete
            history.ids[name] = key_id((history.store / cluster.source_id / "source.json").read_bytes())
        yield history


@pytest.fixture
def folder(history, tmp_path):
    return shutil.copytree(history.store, tmp_path / "store") / history.cluster.source_id


@pytest.fixture
def pod(history, folder):
    def make(keys, kind=Pod, **variables):
        return kind(history.cluster, {"directory": str(folder.parent)}, **variables).with_keys(keys)

    return make


def test_a_restore_needs_only_the_keys_of_what_it_reads(history, pod):
    current, first = {"key": KEYS["key"]}, {"key": KEYS["first"]}
    job = pod(current)
    assert job.run("restore")["backup"] == "two" and rows(job) == 3 and "Not encrypted" not in job.log
    job = pod(first, backup="one")
    assert job.run("restore")["backup"] == "one" and rows(job) == 0

    catalog = pod(current).catalog()
    assert catalog["damage"] == [] and [backup["name"] for backup in catalog["backups"]] == ["two"]
    assert len(catalog["lockedObjects"]) == 2

    one = pod(KEYS).catalog()["backups"][0]
    for job, name, missing in ((pod(current, backup="one"), "one", "first"), (pod(without("key")), "two", "key"),
                               (pod(current, time=one["time"]), "one", "first")):
        reason, message = job.refusal()
        assert reason == "KeyUnavailable"
        assert f"{name}/manifest.json is encrypted with key {history.ids[missing]}" in message


def test_a_drill_finds_a_key_missing_from_the_middle_and_verify_finds_it_back(history, pod):
    before = pod(KEYS).catalog()
    with pod(without("second"), Archiver) as archiver:
        archiver.wait_current()
        result = pod(without("second"), archiver=archiver.address).run("drill", status=2)
        assert result["reason"] == "DrillFailed"
        assert f".zst is encrypted with key {history.ids['second']}" in result["message"]
        reported(archiver, state="Archiving", needsBackup=True, restorableFrom=before["backups"][1]["time"])

    pod(KEYS).run("drill", "--all")
    after = pod(KEYS).catalog()
    assert [window["from"] for window in after["windows"]] == [before["backups"][0]["time"]] and not after["holes"]


def test_a_locked_base_fails_one_drill_and_a_backup_is_still_taken(history, pod):
    keys = without("first")
    result = pod(keys).run("drill", status=2)
    assert result["reason"] == "DrillFailed"
    assert f"one/manifest.json is encrypted with key {history.ids['first']}" in result["message"]
    assert "already a backup" in pod(keys, backup="one").run("snapshot", status=2)["message"]

    pod(keys, backup="fresh").run("snapshot")
    assert "Backup two and" in pod(keys | {"spare": secrets.token_hex(32)}).run("drill")["message"]
    assert [backup["name"] for backup in pod(KEYS).catalog()["backups"]] == ["one", "two", "fresh"]


@pytest.mark.long
def test_a_backup_whose_data_has_an_earlier_key_than_its_manifest_is_locked_and_not_damaged(history):
    def pod(keys, **variables):
        return s3_pod(history.cluster, s3, **variables).with_keys(keys)

    def verdicts():
        return {backup["name"]: backup["verified"] for backup in pod(KEYS).catalog()["backups"]}

    def rotate(method, path):
        if "/data-" in path and method == "PUT":
            job.with_keys(KEYS)

    with Seaweed() as s3:
        with pod(KEYS, kind=Archiver) as archiver:
            archiver.wait_current()
        gateway = Gateway(s3)
        gateway.inject = rotate
        job = pod(KEYS | {"key": KEYS["first"], "third": KEYS["key"]}, backup="both",
                  settings={"endpoint": gateway.endpoint})
        job.run("snapshot")
        gateway.server.shutdown()
        pod(KEYS, backup="later").run("snapshot")

        result = pod(without("first")).run("drill", status=2)
        assert result["reason"] == "DrillFailed"
        assert f".000000 is encrypted with key {history.ids['first']}" in result["message"]
        assert verdicts() == {"both": False, "later": True}
        pod(KEYS).run("drill", "--all")
        assert verdicts() == {"both": True, "later": True}


@pytest.mark.long
def test_a_locked_newest_backup_is_first_waited_for_and_then_replaced(folder, pod):
    pod(KEYS | {"key": secrets.token_hex(32), "third": KEYS["key"]}, backup="lost").run("snapshot")
    with pod(KEYS, Archiver, retention="4s") as archiver:
        reported(archiver, state="Stalled", reason="KeyUnavailable", needsBackup=None)

        # Without the others, the locked backup can be made older and still be the newest.
        for name in ("one", "two"):
            shutil.rmtree(folder / "backups" / name)
        segments = sorted(folder.glob("binlogs/*"))
        for path in folder.glob("backups/lost/*"):
            os.utime(path, (time.time() - 600,) * 2)
        reported(archiver, state="Archiving", needsBackup=True, backups=["lost"])
        archiver.wait_current()
    assert all(path.exists() for path in segments)


@pytest.mark.long
def test_an_idle_archive_whose_end_is_locked_gets_a_segment_with_the_current_key(folder, pod):
    rotated = {"key": secrets.token_hex(32)}
    with pod(rotated | {"third": KEYS["key"]}, Archiver, retention="1h") as archiver:
        archiver.wait_current()
        pod(rotated | {"third": KEYS["key"]}, backup="idle").run("snapshot")
        assert pod(rotated).refusal()[0] == "KeyUnavailable"

        archiver.with_keys(rotated).request("POST", "/v1/catalog").close()
        wait_for(lambda: pod(rotated).catalog()["windows"])
        reported(archiver, state="Archiving", needsBackup=False)
    assert pod(rotated).run("restore")["backup"] == "idle"


@pytest.mark.parametrize("missing", [pytest.param("first", marks=pytest.mark.long), "second"])
def test_locked_objects_stay_until_they_expire_and_the_archive_goes_on(history, folder, pod, missing):
    def used_keys():
        return set(map(key_id, contents(folder).values()))

    before = contents(folder)
    old = [path.name for path in folder.glob("binlogs/*") if key_id(path.read_bytes()) != history.ids["key"]]
    with pod(without(missing), Archiver) as archiver:
        assert archiver.wait_current()["backups"] == ["one", "two"]
    assert before.items() <= contents(folder).items()

    with pod(without(missing), Archiver, retention="1s") as archiver:
        reported(archiver, backups=["two"])
        wait_for(lambda: not any(path.name <= max(old) for path in folder.glob("binlogs/*")))
        history.cluster.primary.sql("INSERT INTO shop.notes VALUES ()")
        assert archiver.wait_current()["state"] == "Archiving"
    assert used_keys() == {history.ids["key"]}

    job = pod(without(missing))
    job.run("restore")
    assert rows(job) == history.cluster.primary.value("SELECT COUNT(*) FROM shop.notes")
