# SPDX-License-Identifier: Apache-2.0
"""Follows docs/moving.md: in from a plain server under load, and out to it again."""

import pytest

from harness import Cluster, holds, wait_for
from harness.load import TABLE, Writers, assert_same_data
from harness.source import Source
from harness.walkthrough import Page, kubeconfig_for


@pytest.mark.parametrize("version", ["8.0.33", pytest.param("8.4.2", marks=pytest.mark.long)])
def test_in_and_out_again(namespace, daemon, tmp_path, version):
    old, cluster = Source(namespace, version=version).wait_ready(), Cluster(namespace, "my-db")
    page = Page("moving.md", tmp_path, kubeconfig_for(namespace.name), replacements={
        "old-db.example.org": old.host, "my-db.example.org": f"my-db.{namespace.name}.svc"})
    page.fit_cluster("my-db.yaml", version=version)
    (tmp_path / "ca.pem").write_text(old.primary.file("ca.pem"))

    with Writers(old) as before:
        page.run_sql(old, page.take("CREATE USER"))
        assert "Standby" in page.run(page.take("apply -f my-db.yaml"))
        before.wait_progress()
        page.run_sql(old, page.take("super_read_only"))
        page.run(page.take("mysqlopctl cutover"))
    before.assert_kept(cluster)

    with Writers(cluster) as after:
        epoch = cluster.status["topology"]["epoch"]
        page.run("kubectl apply -f my-db.yaml && kubectl replace -f my-db.yaml")
        password = page.run(page.take("apply -f way-back.yaml")).splitlines()[-1]
        page.run_sql(old, page.take("CHANGE REPLICATION SOURCE").replace("the-password", password))
        after.wait_progress()
        assert cluster.wait_healthy().status["phase"] == "Running" and cluster.status["topology"]["epoch"] == epoch
        page.run(page.take("mysqlopctl demote"))

    page.run_sql(old, page.take("STOP REPLICA"))  # as its own root, whose password has stayed
    for writers in (before, after):
        writers.assert_kept(old)

    old.sql(f"INSERT INTO {TABLE} VALUES ('back')")
    wait_for(lambda: cluster.sql(f"SELECT * FROM {TABLE} WHERE id = 'back'"), "the cluster to follow again")
    holds(lambda: cluster.value("SELECT @@super_read_only"), 1)
    assert_same_data(cluster.wait_healthy())
    assert not page.scripts
