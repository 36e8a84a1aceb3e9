# SPDX-License-Identifier: Apache-2.0
"""Follows docs/getting-started.md, with the manifests and commands that the page gives after the installation."""

import os
import re
import subprocess

import pytest
import yaml

from harness import Cluster, lab, logs, wait_for
from harness.access import read_secret
from harness.apps import allow_root
from harness.backups import TEST_BACKUP
from harness.cluster import TEST_SPEC
from harness.ctl import Ctl


class Page:
    """Saves the page's manifests in the directory, and runs its blocks of commands there."""

    def __init__(self, namespace, directory):
        text = (lab.SOURCE / "docs/getting-started.md").read_text().split("\n## 2. ")[1]
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
        self.scripts = [block for language, block in blocks if language == "sh"]
        self.directory = directory

        for language, block in blocks:
            if language == "yaml":
                (directory / re.match(r"# (\S+)\n", block)[1]).write_text(block)

        # The restore copies this spec, so that both clusters fit the lab's nodes.
        cluster = yaml.safe_load((directory / "my-db.yaml").read_text())
        cluster["spec"] |= {"replicas": 2, "storage": TEST_SPEC["storage"], "resources": TEST_SPEC["resources"]}
        cluster["spec"]["backup"] = TEST_BACKUP | cluster["spec"]["backup"]
        (directory / "my-db.yaml").write_text(yaml.safe_dump(cluster))

        config = yaml.safe_load((lab.RUN / "admin.conf").read_text())
        config["contexts"][0]["context"]["namespace"] = namespace.name
        (directory / "kubeconfig").write_text(yaml.safe_dump(config))
        self.environment = Ctl(kubeconfig=directory / "kubeconfig").environment | {
            "PATH": f"{lab.BUILD}:{os.environ['PATH']}"}

    def take(self, command):
        """The next block of commands, which must contain this one."""
        script = self.scripts.pop(0)
        assert command in script
        return script

    def run(self, script, **variables):
        result = subprocess.run(["bash", "-euc", script], cwd=self.directory, env=self.environment | variables,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0 and not logs.sanitizer_report(result.stderr), script + result.stderr
        return result.stdout

    def wait_output(self, script, pattern):
        """Repeats the commands until their output matches, and returns the match."""
        def matching():
            output = self.run(script)
            match = re.search(pattern, output)
            assert match, output
            return match

        return wait_for(matching, f"the output to match {pattern}", interval=1)


@pytest.mark.long
def test_from_a_new_cluster_to_an_application_on_restored_data(namespace, daemon, tmp_path):
    allow_root(namespace)  # the page's application has no securityContext
    page = Page(namespace, tmp_path)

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
