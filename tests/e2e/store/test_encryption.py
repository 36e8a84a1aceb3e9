# SPDX-License-Identifier: Apache-2.0
"""Encrypted stores, with mysqld on loopback.

The fixture `history` begins a store without encryption, switches it on, and rotates the key, with the mistakes that
people make on the way. Each test gets a copy of the resulting store.
"""

import json
import secrets
import shutil
import subprocess
import threading
from types import SimpleNamespace

import pytest

from harness import lab, wait_for
from harness.backup_program import Archiver, Pod
from harness.logs import sanitizer_report
from harness.loopback_cluster import LoopbackCluster
from harness.seaweed import Seaweed

from .test_s3 import Gateway, pod as s3_pod

OLD, NEW, WRONG = (secrets.token_hex(32) + "\n" for _ in range(3))
KEYS = {"key": NEW, "2029": OLD}
MARKER = "confidential"


def contents(store):
    return {str(path.relative_to(store)): path.read_bytes() for path in store.rglob("*") if path.is_file()}


def is_encrypted(data):
    return data.startswith(b"MYOPENC")


def key_id(data):
    return data[8:16].hex()


def notes(server):
    return [text for text, in server.sql("SELECT text FROM shop.notes ORDER BY id")]


def wait_state(archiver, state, words=""):
    def the_state():
        status = archiver.status()
        assert status["state"] == state and words in status.get("message", ""), status
        assert state != "Stalled" or status["reason"] == "KeyUnavailable"
        return status

    return wait_for(the_state)


@pytest.fixture(scope="module")
def history():
    with LoopbackCluster("8.4.2", 1) as cluster:
        history = SimpleNamespace(cluster=cluster, store=cluster.directory / "store")
        history.store.mkdir()
        volume, server = {"directory": str(history.store)}, cluster.primary

        def note(text):
            server.sql("INSERT INTO shop.notes (text) VALUES (%s)", text)

        def job(name):
            return Pod(cluster, {"archiver": {}}, archiver=archiver.address, backup=name)

        server.sql("CREATE DATABASE shop")
        server.sql("CREATE TABLE shop.notes (id INT AUTO_INCREMENT PRIMARY KEY, text TEXT)")
        with Archiver(cluster, volume) as archiver:
            job("plain").run("snapshot")
            note("public")
            archiver.wait_current()
        history.plain = contents(history.store)

        # The Secret is named before it exists.
        note(f"{MARKER} 1")
        with Archiver(cluster, volume).with_keys({}) as archiver:
            wait_state(archiver, "Stalled", "Secret backup-keys is missing or empty")
            assert job("early").with_keys({}).run("snapshot", status=2)["reason"] == "KeyUnavailable"
            assert contents(history.store).items() <= history.plain.items()
            archiver.with_keys({"key": OLD}).wait_current()
            history.old_id = key_id((history.store / cluster.source_id / "source.json").read_bytes())

            # The only key is overwritten, and then put back.
            archiver.with_keys({"key": WRONG})
            note(f"{MARKER} 2")
            wait_state(archiver, "Stalled", f"key {history.old_id}, which is not in Secret backup-keys")
            archiver.with_keys({"key": OLD}).wait_current()

            # A backup's pod sees the rotation before the archiver does, which goes on archiving meanwhile.
            job("encrypted").with_keys(KEYS).run("snapshot")
            wait_state(archiver, "Stalled", "backups/encrypted/manifest.json is encrypted with key")
            note(f"{MARKER} 3")
            archiver.wait_current()
            archiver.with_keys(KEYS)
            assert wait_state(archiver, "Archiving")["backups"] == ["plain", "encrypted"]
            note(f"{MARKER} 4")
            archiver.wait_current()

        history.notes = notes(server)
        history.new_id = key_id((history.store / cluster.source_id / "source.json").read_bytes())
        yield history


@pytest.fixture
def store(history, tmp_path):
    return shutil.copytree(history.store, tmp_path / "store")


@pytest.fixture
def folder(history, store):
    return store / history.cluster.source_id


@pytest.fixture
def pod(history, store):
    return lambda kind=Pod, **variables: kind(history.cluster, {"directory": str(store)}, **variables)


@pytest.fixture
def key_files(tmp_path):
    """The options for the two keys, as an editor on Windows saves them."""
    for name, text in KEYS.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return [option for name in KEYS for option in ("--key", tmp_path / name)]


def decrypt(*arguments, status=0, environment=None, text=""):
    result = subprocess.run([lab.BUILD / "mysqlop-backup", "decrypt", *arguments], env=environment or {},
                            input=text, capture_output=True, text=True, timeout=120)
    assert result.returncode == status and not sanitizer_report(result.stderr), result.stderr
    return result.stderr


def test_all_that_was_written_with_a_secret_is_encrypted(history):
    written = {key: data for key, data in contents(history.store).items() if history.plain.get(key) != data}
    assert {key.split("/")[1] for key in written} == {"source.json", "backups", "binlogs"}
    assert all(map(is_encrypted, written.values()))
    assert set(map(key_id, written.values())) == {history.old_id, history.new_id} and history.old_id != history.new_id
    for text in (MARKER, history.cluster.name, history.cluster.primary.uuid):
        assert not any(text.encode() in data for data in written.values())


def test_a_restore_leads_from_the_plain_backup_through_both_keys(history, pod):
    last = pod().with_keys(KEYS).transactions()[-1]["gtid"]
    job = pod(backup="plain", before_gtid=last).with_keys(KEYS)
    job.run("restore")
    assert "Not encrypted, and so not authenticated: the backup and 1 segment of the archive." in job.log
    with job.restored() as server:
        assert notes(server) == history.notes[:-1] and len(history.notes) == 5


def test_a_restore_stops_at_a_segment_whose_key_was_dropped_too_early(history, pod):
    last = pod().with_keys(KEYS).transactions()[-1]["gtid"]
    reason, message = pod(backup="plain", before_gtid=last).with_keys({"key": NEW}).refusal()
    assert reason == "KeyUnavailable" and f".zst is encrypted with key {history.old_id}" in message


def test_a_plain_backup_that_was_deleted_and_brought_back_is_listed_again_as_its_error_says(folder, pod, tmp_path):
    def listed():
        with pod(Archiver).with_keys(KEYS) as archiver:
            return archiver.wait_current()["backups"]

    (folder / "backups/plain").rename(tmp_path / "aside")
    assert listed() == ["encrypted"]
    (tmp_path / "aside").rename(folder / "backups/plain")
    reason, message = pod(backup="plain").with_keys(KEYS).refusal()
    assert reason == "BackupDamaged" and f"delete {folder.name}/source.json" in message

    (folder / "source.json").unlink()
    assert listed() == ["plain", "encrypted"]
    assert pod(backup="plain").with_keys(KEYS).run("restore")["backup"] == "plain"


@pytest.mark.long
def test_a_backup_that_starts_without_keys_during_the_switch_is_either_listed_or_refused(history):
    def hold(method, ending):
        """Makes the gateway hold the first such request until `release` is set."""
        arrived, release = threading.Event(), threading.Event()

        def inject(request_method, path):
            if request_method == method and ending in path and not arrived.is_set():
                arrived.set()
                release.wait(120)

        gateway.inject = inject
        return arrived, release

    def pod(kind=Pod, held=False, **variables):
        settings = {"prefix": prefix} | ({"endpoint": gateway.endpoint} if held else {})
        return s3_pod(history.cluster, s3, kind, settings=settings, **variables)

    with Seaweed() as s3:
        gateway = Gateway(s3)

        # The archiver makes its list before the Job has written started.json.
        prefix = "job-held"
        arrived, release = hold("PUT", "late/started.json")
        job = pod(held=True, backup="late").start("snapshot")
        assert arrived.wait(60)
        with pod(Archiver).with_keys(KEYS) as archiver:
            archiver.wait_current()
        release.set()
        result = job.finish(2)
        assert result["reason"] == "KeyUnavailable" and "switched on" in result["message"]
        assert not [key for key in s3.keys() if "/backups/" in key]

        # A whole Job runs just before the archiver's first write.
        prefix = "archiver-held"
        s3.put(f"{prefix}/{history.cluster.source_id}/source.json",
               history.plain[f"{history.cluster.source_id}/source.json"])
        arrived, release = hold("PUT", "/source.json")
        with pod(Archiver, held=True).with_keys(KEYS) as archiver:
            assert arrived.wait(60)
            pod(backup="early").run("snapshot")
            release.set()
            archiver.wait_current()
        catalog = pod().with_keys(KEYS).catalog()
        assert [backup["name"] for backup in catalog["backups"]] == ["early"] and catalog["damage"] == []
        gateway.server.shutdown()


def test_the_keys_that_are_still_needed_are_listed(history, store, pod):
    rows = json.loads(pod().with_keys({"key": NEW}).lines("keys", "--json")[0])["keys"]
    assert {row["id"]: row.get("entry") for row in rows} == {"none": None, history.old_id: None, history.new_id: "key"}
    assert sum(row["objects"] for row in rows) == len(contents(store))
    assert any(history.old_id in line and line.endswith("(missing)") for line in pod().lines("keys"))


@pytest.mark.parametrize("entries, words", [
    (None, "no Secret with keys is named"), ({}, "Secret backup-keys is missing or empty"),
    ({"key": WRONG}, "which is not in Secret backup-keys"), ({"key": "hunter2"}, "'key' is shorter than 32"),
], ids=["off", "missing", "wrong", "weak"])
def test_without_the_key_nothing_is_restored_written_or_pruned(history, store, pod, entries, words):
    def locked(kind=Pod, **variables):
        return pod(kind, **variables) if entries is None else pod(kind, **variables).with_keys(entries)

    before = contents(store)
    reason, message = locked().refusal()
    assert reason == "KeyUnavailable" and words in message and history.new_id in message
    assert locked(backup="new").run("snapshot", status=2)["reason"] == "KeyUnavailable"
    with locked(Archiver, retention="1s") as archiver:
        wait_state(archiver, "Stalled")
    assert contents(store) == before


def test_without_source_json_a_wrong_key_is_not_taken_for_a_new_one(store, folder, pod):
    (folder / "source.json").unlink()
    before = contents(store)
    assert pod(backup="new").with_keys({"key": WRONG}).run("snapshot", status=2)["reason"] == "KeyUnavailable"
    with pod(Archiver, retention="1s").with_keys({"key": WRONG}) as archiver:
        wait_state(archiver, "Stalled")
    assert contents(store) == before


def test_a_changed_or_swapped_object_is_named_as_damaged(folder, pod):
    piece, = folder.glob("backups/encrypted/data-*")
    data = piece.read_bytes()
    plain, = folder.glob("backups/plain/data-*")
    for changed in (data[:5000] + bytes(64) + data[5064:], data[:65536], data + b"x",
                    plain.read_bytes().ljust(len(data), b"\0")[:len(data)]):
        piece.write_bytes(changed)
        reason, message = pod(backup="encrypted").with_keys(KEYS).refusal()
        assert reason == "BackupDamaged" and piece.name in message

    # A flipped bit in a key's ID costs one backup, and not the catalog.
    manifest = folder / "backups/encrypted/manifest.json"
    data = manifest.read_bytes()
    manifest.write_bytes(data[:9] + bytes([data[9] ^ 1]) + data[10:])
    catalog = pod().with_keys(KEYS).catalog()
    assert [backup["name"] for backup in catalog["backups"]] == ["plain"]
    assert "backups/encrypted/manifest.json is damaged" in catalog["damage"][0]


def test_a_predecessor_is_found_without_its_key_and_another_cluster_is_not_held_up(history, store, folder, pod):
    def predecessors(**variables):
        result = pod(source_id=None, **variables).with_keys({"key": WRONG}).run("survey")
        return [(source["sourceID"], source["backups"], source["lastBackup"]) for source in result["sources"]]

    expected = [(folder.name, 2, "encrypted")]
    assert predecessors() == expected and predecessors(cluster="other/db") == []

    other = "0" * 16
    (store / other / "backups/new").mkdir(parents=True)
    (store / other / "backups/new/started.json").touch()
    sources = json.loads(pod().with_keys({"key": WRONG}).lines("list", "--all", "--json")[0])["sources"]
    assert {source["sourceID"]: "locked" in source for source in sources} == {folder.name: True, other: False}

    (folder / "source.json").unlink()
    assert predecessors() == expected and predecessors(cluster="other/db") == []
    assert pod(source_id=other).run("delete", "--all")["sourcesLeft"] == 1
    assert pod().run("delete", "--all")["sourcesLeft"] == 0


def test_a_decrypted_store_opens_with_standard_tools_and_restores(history, store, key_files, tmp_path):
    plain = tmp_path / "plain"
    decrypt(*key_files, store, plain)
    assert not any(map(is_encrypted, contents(plain).values())) and plain.stat().st_mode & 0o777 == 0o700

    script = """set -o pipefail; cat backups/encrypted/data-* | zstd -d | tar -xO shop/notes.ibd
                for segment in binlogs/*; do zstd -dc $segment; done"""
    output = subprocess.run(["bash", "-ec", script], cwd=plain / history.cluster.source_id, check=True,
                            stdout=subprocess.PIPE).stdout
    assert all(text.encode() in output for text in history.notes)

    job = Pod(history.cluster, {"directory": str(plain)})
    assert job.run("restore")["backup"] == "encrypted"
    with job.restored() as server:
        assert notes(server) == history.notes


def test_a_store_in_s3_is_decrypted_as_a_directory_is(store, key_files, tmp_path):
    plain = tmp_path / "plain"
    decrypt(*key_files, store, plain)
    with Seaweed() as s3:
        for key, data in contents(store).items():
            s3.put(f"site/{key}", data)
        source = ["--endpoint", s3.endpoint, f"s3://{s3.bucket}/site"]
        assert "AWS_ACCESS_KEY_ID is not set" in decrypt(*key_files, *source, tmp_path / "from-s3", status=2)
        decrypt(*key_files, *source, tmp_path / "from-s3", environment=s3.credentials)

        (tmp_path / "credentials").mkdir()
        for name, text in (s3.credentials | {"ca.crt": s3.ca}).items():
            (tmp_path / "credentials" / name).write_text(text)
        decrypt(*key_files, "--endpoint", s3.tls_endpoint, "--credentials", tmp_path / "credentials", source[-1],
                tmp_path / "with-tls")
    assert contents(tmp_path / "from-s3") == contents(tmp_path / "with-tls") == contents(plain)


def test_decrypt_saves_what_it_can_and_says_what_it_cannot(history, store, folder, key_files, tmp_path):
    assert "is not empty" in decrypt(*key_files, store, store, status=2)
    assert "is not a store" in decrypt(*key_files, folder, tmp_path / "a", status=2)
    assert "cannot read" in decrypt("--key", tmp_path / "none", store, tmp_path / "a", status=2)
    assert "/dev/stdin is empty" in decrypt("--key", "/dev/stdin", store, tmp_path / "a", status=2)

    log = decrypt("--key", "/dev/stdin", store, tmp_path / "a", status=2, text=NEW)
    assert f"key {history.old_id}, which is not in" in log and "Copied 2 backup(s)" in log

    piece, = folder.glob("backups/encrypted/data-*")
    piece.write_bytes(piece.read_bytes()[:-1] + b"xx")
    log = decrypt(*key_files, store, tmp_path / "b", status=2)
    assert f"{piece.name} is damaged" in log and "1 object(s) could not be decrypted" in log
    assert [path.name for path in (tmp_path / "b" / folder.name / "backups").iterdir()] == ["plain"]
