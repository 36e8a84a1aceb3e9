# SPDX-License-Identifier: Apache-2.0
"""Encryption of a cluster's backups in S3, from the Secret to the stored objects."""

import base64
import os
import re
import secrets
import subprocess

import pytest
import yaml

from harness import lab, wait_for
from harness.backups import TEST_BACKUP, Backups, wait_restore
from harness.seaweed import HUB, Seaweed

OLD, NEW, WRONG = (base64.b64encode(secrets.token_bytes(32)).decode() + "\n" for _ in range(3))
MARKER = "confidential"


def put_secret(namespace, name, entries):
    namespace.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries})


def readable(data):
    """The object, and as much as zstd gets out of it."""
    return data + subprocess.run(["zstd", "-dc"], input=data, capture_output=True).stdout


def test_the_documented_commands_lose_no_key_when_they_are_run_again(namespace, tmp_path):
    page = (lab.SOURCE / "docs/backup-encryption.md").read_text()
    create, rotate = re.findall(r"```sh\n(.*?)```", page, re.S)[:2]
    config = yaml.safe_load((lab.RUN / "admin.conf").read_text())
    config["contexts"][0]["context"]["namespace"] = namespace.name
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))

    def run(commands):
        """As in a terminal, where a command that fails does not stop the next."""
        return subprocess.run(["bash", "-c", commands], cwd=tmp_path, capture_output=True, text=True, timeout=60,
                              env=os.environ | {"KUBECONFIG": str(tmp_path / "kubeconfig")})

    def entries():
        secret = namespace.find("Secret", "backup-keys")
        assert "annotations" not in secret["metadata"]
        return {name: base64.b64decode(value) for name, value in secret["data"].items()}

    def files():
        return {path.read_bytes(): path.stat().st_mode & 0o777 for path in tmp_path.glob("backup.key*")}

    run(create)
    run(create)
    for count in (2, 3):
        before = entries()
        result = run(rotate)
        assert result.returncode == 0, result.stderr
        after = entries()
        assert set(after.values()) - set(before.values()) == {after["key"]} and len(after) == count
        assert files() == dict.fromkeys(after.values(), 0o600) and len(files()) == count


@pytest.mark.long
def test_encryption_is_switched_on_and_its_key_is_rotated(namespace, daemon):
    with Seaweed(HUB) as s3:
        put_secret(namespace, "s3", s3.credentials)
        store = {"s3": {"endpoint": s3.endpoint, "bucket": s3.bucket, "credentialsSecret": "s3"}}
        cluster = namespace.cluster("db", replicas=1, backup=TEST_BACKUP | {"store": store}).wait_healthy()
        backups = Backups(cluster).wait_current()
        plain, = backups.stored()
        source = f"{cluster.status['backup']['sourceID']}/source.json"

        def note(text):
            cluster.sql("INSERT INTO shop.notes VALUES (%s)", text)
            backups.wait_archived()

        cluster.sql("CREATE DATABASE shop")
        cluster.sql("CREATE TABLE shop.notes (text VARCHAR(40) PRIMARY KEY)")
        note("public")

        cluster.patch(backup={"encryption": {"secretName": "keys"}})
        message = cluster.wait_condition("BackedUp", "False", "KeyUnavailable")["message"]
        assert "Secret keys is missing or empty" in message
        archiver, = backups.pods("archive")

        def update_keys(entries):
            """A change of the pod makes the kubelet update its files at once, and not within a minute."""
            put_secret(namespace, "keys", entries)
            namespace.patch("Pod", archiver["metadata"]["name"],
                            {"metadata": {"annotations": {"keys": str(len(entries))}}})

        update_keys({"key": OLD})
        wait_for(lambda: s3.get(source).startswith(b"MYOPENC"), "the archiver to encrypt", 120)
        note(f"{MARKER} 1")
        old_id = s3.get(source)[8:16]

        update_keys({"key": NEW, "old": OLD})
        backups.wait(backups.start("rotated"))
        wait_for(lambda: s3.get(source)[8:16] != old_id, "the archiver to take the new key", 180)
        note(f"{MARKER} 2")
        backups.wait_current()
        same, = backups.pods("archive")
        assert same["metadata"]["uid"] == archiver["metadata"]["uid"]
        assert same["status"]["containerStatuses"][0]["restartCount"] == 0

        drills = source.replace("source", "drills")
        wait_for(lambda: s3.get(drills)[:16] == s3.get(source)[:16], "the drills' findings to be encrypted", 180)
        stored = b"".join(readable(s3.get(key)) for key in s3.keys(source.split("/")[0] + "/"))
        assert b"public" in stored and MARKER.encode() not in stored

        put_secret(namespace, "wrong", {"key": WRONG})
        point = {"backup": plain, "time": backups.archived_until().isoformat()}
        copy = backups.restore("copy", encryption={"secretName": "wrong"}, **point)
        message = wait_restore(copy, "Failed", "KeyUnavailable")["message"]
        assert f"key {s3.get(source)[8:16].hex()}, which is not in Secret wrong" in message

        # Without a Secret of its own, a restore uses that of the cluster that it names.
        copy.patch(restore={"encryption": None})
        assert wait_restore(copy)["backup"] == plain
        rows = copy.wait_healthy().sql("SELECT text FROM shop.notes ORDER BY text")
        assert [text for text, in rows] == [f"{MARKER} 1", f"{MARKER} 2", "public"]
