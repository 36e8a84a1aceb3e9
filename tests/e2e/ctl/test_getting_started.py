# SPDX-License-Identifier: Apache-2.0
"""Follows docs/getting-started.md, with the manifests and commands that the page gives after the installation."""

import re

import pytest

from harness import Cluster
from harness.access import read_secret
from harness.apps import allow_root
from harness.backups import TEST_BACKUP
from harness.walkthrough import Page, kubeconfig_for


@pytest.mark.long
def test_from_a_new_cluster_to_an_application_on_restored_data(namespace, daemon, tmp_path):
    allow_root(namespace)  # the page's application has no securityContext
    page = Page("getting-started.md", tmp_path, kubeconfig_for(namespace.name), after="\n## 2. ")
    page.fit_cluster("my-db.yaml", backup=TEST_BACKUP)  # the restore copies this spec

    assert "accepted, through Service my-db" in page.run(page.take("apply -f my-db.yaml"))
    original = Cluster(namespace, "my-db").wait_healthy()

    page.run(page.take("apply -f shop.yaml"))
    password = read_secret(namespace, "shop-connection")["password"]

    page.run(page.take("apply -f app.yaml"))
    show_log = page.take("kubectl logs")
    page.wait_output(show_log, rf"^\d+ orders on {original.primary.name}$")

    page.run(page.take("DROP TABLE shop.orders"))
    page.wait_output(show_log, r"Table 'shop\.orders' doesn't exist")
    log = namespace.kubectl("logs", "deployment/shop").stdout
    orders = int(re.findall(r"^(\d+) orders on", log, re.M)[-1])

    heading, mistake = page.run(page.take("mysqlopctl transactions")).splitlines()
    assert heading.split() == ["TIME", "GTID", "SUMMARY"] and "DROP TABLE `shop`.`orders`" in mistake
    assert "my-db2 takes writes" in page.run(page.take("mysqlopctl restore"), GTID=mistake.split()[1])

    # The table may have been dropped between the application's last INSERT and the SELECT that follows it.
    restored = Cluster(namespace, "my-db2").wait_healthy()
    restored_orders = restored.value("SELECT COUNT(*) FROM shop.orders")
    assert restored_orders in (orders, orders + 1)

    page.run(page.take("rollout restart"))
    counted = page.wait_output(page.take("kubectl logs"), rf"^(\d+) orders on {restored.primary.name}$")
    assert int(counted[1]) > restored_orders
    assert read_secret(namespace, "shop-connection")["password"] == password
    assert not original.sql("SHOW TABLES FROM shop")
    assert not page.scripts
