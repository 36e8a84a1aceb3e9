# SPDX-License-Identifier: Apache-2.0
"""Backups in S3, and what they are for: the loss of all else."""

import os
import re
import subprocess
import textwrap

import pytest
import yaml

from harness import Cluster, Namespace, lab, wait_for
from harness.backups import TEST_BACKUP, Backups, ctl, wait_restore
from harness.cluster import TEST_SPEC
from harness.load import Writers
from harness.seaweed import HUB, Seaweed


@pytest.fixture
def s3():
    with Seaweed(HUB) as server:
        yield server


def trust(namespace, s3):
    namespace.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3-ca"},
                     "stringData": {"ca.crt": s3.ca}})


class WalkThrough:
    """The numbered steps of docs/restore.md, on the example with the lab's store and sizes."""

    def __init__(self, namespace, s3, directory):
        text = (lab.SOURCE / "docs/restore.md").read_text().split("## Recovering from the loss of a site")[1]
        self.steps = [textwrap.dedent(block) for block in re.findall(r"```sh\n(.*?) *```", text, re.S)]
        self.directory = directory

        manifest = yaml.safe_load((lab.SOURCE / "examples/mysqlcluster-s3.yaml").read_text())
        manifest["spec"] |= TEST_SPEC | {"replicas": 1, "deletionPolicy": "Delete"}
        manifest["spec"]["backup"] |= TEST_BACKUP
        self.store = manifest["spec"]["backup"]["store"]
        self.store["s3"] |= {"endpoint": s3.tls_endpoint, "bucket": s3.bucket, "caSecret": "s3-ca"}
        (directory / "my-db.yaml").write_text(yaml.safe_dump(manifest))
        (directory / "s3.env").write_text("".join(f"{key}={value}\n" for key, value in s3.credentials.items()))

        config = yaml.safe_load((lab.RUN / "admin.conf").read_text())
        config["contexts"][0]["context"]["namespace"] = namespace.name
        (directory / "kubeconfig").write_text(yaml.safe_dump(config))
        trust(namespace, s3)

    def step(self, number, **variables):
        environment = os.environ | {"KUBECONFIG": str(self.directory / "kubeconfig")} | variables
        result = subprocess.run(["bash", "-euc", self.steps[number - 1]], cwd=self.directory, env=environment,
                                capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout


def test_the_loss_of_a_site(namespace, daemon, s3, tmp_path):
    walk = WalkThrough(namespace, s3, tmp_path)
    assert len(walk.steps) == 4

    walk.step(1)
    lost = Cluster(namespace, "my-db").wait_healthy()
    with Writers(lost, count=1, timeout=5) as writers:
        pass
    Backups(lost).wait_archived()
    assert "only copy" not in ctl(namespace, "backups", "my-db").stdout
    old_password, old = lost.password, lost.status["backup"]

    lost.delete()
    assert old["lastBackup"] in ctl(namespace, "backups", "my-db", status=3).stdout
    namespace.delete("MySQLBackup", old["lastBackup"])
    namespace.delete("Secret", "s3-credentials")
    wait_for(lambda: not namespace.list("PersistentVolumeClaim") and not namespace.list("MySQLBackup"))
    assert [secret["metadata"]["name"] for secret in namespace.list("Secret")] == ["s3-ca"]

    advice = walk.step(2)
    assert f'spec.restore.sourceID to "{old["sourceID"]}"' in advice and f"start-afresh={old['sourceID']}" in advice
    assert not namespace.list("StatefulSet")

    assert f"Restored backup {old['lastBackup']}" in walk.step(3, SOURCE_ID=old["sourceID"])
    cluster = Cluster(namespace, "my-db").wait_healthy()
    assert cluster.password != old_password
    writers.assert_kept(cluster)

    walk.step(4)
    new_id = cluster.status["backup"]["sourceID"]
    assert new_id != old["sourceID"]

    # Its own backups go with it, and its predecessor's stay.
    cluster.patch(backup={"deletionPolicy": "Delete"}).delete()
    wait_for(lambda: not [key for key in s3.keys() if new_id in key], "its backups to be deleted")

    with Namespace("elsewhere") as elsewhere:
        elsewhere.daemon()
        trust(elsewhere, s3)
        store = f"s3://{s3.bucket}?endpoint={s3.tls_endpoint}&pathStyle&credentialsSecret=keys&caSecret=s3-ca"
        elsewhere.daemons[0].stop()  # until the new cluster has the lab's sizes
        ctl(elsewhere, "restore", "my-db", "--as", "copy", "--store", store, "--replicas", "1", "--no-block")
        copy = Cluster(elsewhere, "copy").patch(**TEST_SPEC)
        elsewhere.daemons[0].start()

        # Without its credentials the restore fails, and it goes on by itself once they are there.
        assert "AWS_ACCESS_KEY_ID" in wait_restore(copy, "Failed", "StoreUnavailable")["message"]
        elsewhere.kubectl("create", "secret", "generic", "keys", "--from-env-file", tmp_path / "s3.env")
        wait_for(lambda: copy.status["restore"]["phase"] == "Succeeded", timeout=300)
        assert wait_restore(copy)["sourceID"] == old["sourceID"]
        writers.assert_kept(copy.wait_healthy())

    # A store that cannot be read keeps a new cluster from starting. Nor does it start if the annotation
    # names another predecessor.
    distrusting = {"s3": {key: value for key, value in walk.store["s3"].items() if key != "caSecret"}}
    fresh = namespace.cluster("my-db", replicas=1, backup=TEST_BACKUP | {"store": distrusting})
    assert "certificate" in fresh.wait_condition("Ready", "False", "StoreUnchecked")["message"]
    namespace.kubectl("annotate", "mysqlcluster", "my-db", f"database.example.com/start-afresh={new_id}")
    fresh.patch(backup={"store": walk.store})
    command = fresh.wait_condition("Ready", "False", "PredecessorFound")["message"].split("kubectl ")[1]
    namespace.kubectl(*command.split())
    assert fresh.wait_healthy().sql("SHOW DATABASES LIKE 'ledger'") == []

    # With the store down, its error is in status, and nothing waits for it without end.
    s3.stop()
    fresh.sql("CREATE DATABASE unarchived")
    assert s3.address in fresh.wait_condition("BackedUp", "False", "StoreUnavailable")["message"]
    fresh.patch(backup={"deletionPolicy": "Delete"})
    namespace.delete("MySQLCluster", "my-db")
    wait_for(lambda: not namespace.find("MySQLCluster", "my-db"))
    wait_for(lambda: [event for event in fresh.events() if event["reason"] == "CleanupIncomplete"])
    namespace.kubectl("delete", "jobs", "--all")


@pytest.mark.long
def test_the_minimal_example_is_backed_up(namespace, daemon):
    namespace.kubectl("apply", "-f", lab.SOURCE / "examples/mysqlcluster-minimal.yaml")
    backups = Backups(Cluster(namespace, "my-db").wait_healthy()).wait_current()
    assert len(backups.stored()) == 1
