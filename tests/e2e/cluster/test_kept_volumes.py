# SPDX-License-Identifier: Apache-2.0
"""What outlives a cluster, and the clusters that are later made from it: over its volumes, over copies of them, or
from its backups."""

import subprocess
from pathlib import Path

import pytest

from harness import wait_for
from harness.backups import TEST_BACKUP, Backups, wait_restore

PROTECTION = {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
              "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
              "kustomize.toolkit.fluxcd.io/prune": "disabled", "helm.sh/resource-policy": "keep"}
SOURCE_ANNOTATION = "database.example.com/backup-source"
SHARED = TEST_BACKUP | {"store": {"volume": {"claimName": "db-backups"}}}


def annotate(namespace, kind, name, annotations):
    namespace.patch(kind, name, {"metadata": {"annotations": annotations}})


def directory_of(namespace, claim):
    volume = namespace.get("PersistentVolumeClaim", claim)["spec"]["volumeName"]
    return Path(namespace.get("PersistentVolume", volume)["spec"]["local"]["path"])


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def source_of(cluster):
    Backups(cluster).wait_current()
    return cluster.status["backup"]["sourceID"]


def copy_volume(namespace, origin, name):
    """Makes the first claim of the cluster `name`, as a tool would that copies annotations along, and its Secrets."""
    claim = namespace.get("PersistentVolumeClaim", f"data-{origin}-0")
    annotations = {key: value for key, value in claim["metadata"]["annotations"].items()
                   if key in (SOURCE_ANNOTATION, "volume.kubernetes.io/selected-node")}
    namespace.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim",
                      "metadata": {"name": f"data-{name}-0", "annotations": annotations},
                      "spec": {key: claim["spec"][key] for key in ("accessModes", "resources")}})
    target = wait_for(lambda: directory_of(namespace, f"data-{name}-0"), "a volume for the copy")
    subprocess.run(["cp", "-a", f"{directory_of(namespace, claim['metadata']['name'])}/.", target], check=True)
    for suffix in ("secret", "internal"):
        namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"{name}-{suffix}"},
                          "data": namespace.get("Secret", f"{origin}-{suffix}")["data"]})


def test_retained_objects_are_protected_and_reused_by_the_next_cluster(namespace, daemon):
    cluster = namespace.cluster(replicas=1, version="8.0.33", backup=TEST_BACKUP).wait_healthy()
    source, pod = source_of(cluster), cluster.member(0).pod["metadata"]["uid"]
    kept = [(kind, item["metadata"]["name"]) for kind in ("PersistentVolumeClaim", "Secret", "MySQLBackup")
            for item in namespace.list(kind) if not item["metadata"].get("ownerReferences")]
    assert len(kept) == 5

    def protected():
        return all(PROTECTION.items() <= namespace.get(*item)["metadata"]["annotations"].items() for item in kept)

    assert protected()
    for item in kept:
        annotate(namespace, *item, dict.fromkeys(PROTECTION))
    wait_for(protected, "the annotations to be put back")
    assert cluster.member(0).pod["metadata"]["uid"] == pod
    assert namespace.get("PersistentVolumeClaim", "data-db-0")["metadata"]["labels"]["app.kubernetes.io/instance"]

    # Nothing but the volume itself and the MySQLBackup is left to go by.
    cluster.delete()
    annotate(namespace, "PersistentVolumeClaim", "data-db-0", {SOURCE_ANNOTATION: None})
    annotate(namespace, "Secret", "db-internal", {"database.example.com/version": None})
    cluster.create(replicas=1, version=None, backup=TEST_BACKUP).wait_healthy()
    assert cluster.value("SELECT VERSION()") == cluster.status["version"] == "8.0.33"
    assert source_of(cluster) == source


@pytest.mark.long
def test_a_copy_on_the_same_claim_has_backups_of_its_own(namespace, daemon):
    original = namespace.cluster(replicas=1, backup=TEST_BACKUP).wait_healthy()
    source = source_of(original)
    original.patch(stopped=True).wait_condition("Ready", "False", "Stopped")
    wait_for(lambda: not original.pods(), "the archiver to stop")
    store = directory_of(namespace, "db-backups")
    before = files_in(store / source)

    copy_volume(namespace, "db", "copy")
    copy = namespace.cluster("copy", replicas=1, version=None, backup=SHARED).wait_healthy()
    own = source_of(copy)
    assert copy.status["version"] == "8.4.2"
    assert copy.status["topology"]["cluster"] == source != own
    copy.sql("CREATE DATABASE only_here")
    Backups(copy).wait_archived()
    assert files_in(store / source) == before

    # The claim was made for the original, and nothing but a folder shows that the copy has used it.
    copy.delete()
    original.patch(backup={"deletionPolicy": "Delete"}).delete()
    wait_for(lambda: not (store / source).exists(), "the original's backups to go")
    assert "deletionTimestamp" not in namespace.get("PersistentVolumeClaim", "db-backups")["metadata"]

    copy.create(replicas=1, backup=SHARED).wait_healthy()
    assert source_of(copy) == own and len(Backups(copy).stored()) == 1


@pytest.mark.long
def test_a_restore_left_in_the_manifest_does_not_skip_newer_backups(namespace, daemon):
    manifest = {"replicas": 1, "backup": TEST_BACKUP, "deletionPolicy": "Delete"}
    cluster = namespace.cluster(**manifest).wait_healthy()
    cluster.sql("CREATE DATABASE newer")
    source = source_of(cluster)
    Backups(cluster).wait_archived()
    cluster.delete()
    wait_for(lambda: not namespace.find("PersistentVolumeClaim", "data-db-0"))

    # As the manifest of a cluster that was once restored from another source has it.
    cluster = namespace.cluster(restore={"sourceID": "0123456789abcdef"}, **manifest)
    assert source in wait_restore(cluster, "Failed", "NewerBackupsFound")["message"]
    assert not namespace.find("PersistentVolumeClaim", "data-db-0")

    cluster.patch(restore={"sourceID": source})
    assert cluster.wait_healthy().sql("SHOW DATABASES LIKE 'newer'")


@pytest.mark.long
def test_a_claim_that_nobody_else_has_used_goes_with_the_backups(namespace, daemon):
    cluster = namespace.cluster(replicas=1, backup=TEST_BACKUP | {"deletionPolicy": "Delete"}).wait_healthy()
    source_of(cluster)
    cluster.delete()
    wait_for(lambda: not namespace.find("PersistentVolumeClaim", "db-backups"), "the claim to go")
