# SPDX-License-Identifier: Apache-2.0
"""Follows docs/standby.md with two Kubernetes clusters: site a is in this lab, and site b in the second."""

import base64

import pytest

from harness import holds, wait_for
from harness.failover import switch_over
from harness.far_site import FarService, FarSite
from harness.load import TABLE, Writers
from harness.seaweed import HUB
from harness.standby import wait_source
from harness.walkthrough import Page

pytestmark = pytest.mark.two_labs


def has(server, key):
    return bool(server.sql(f"SELECT * FROM {TABLE} WHERE id = %s", key))


def test_a_swap_there_and_back_and_the_loss_of_a_site(namespace, daemon, tmp_path):
    a = namespace.cluster("my-db", replicas=2)
    with FarSite() as far:
        to_a = far.offer((a.wait_healthy().rw.ip, 3306))
        page = Page("standby.md", tmp_path, far.kubeconfig(namespace), after="## Setting up",
                    replacements={"host: db.site-a.example.org": f"host: {HUB}, port: {to_a.port}"})
        page.fit_cluster("site-b.yaml")

        with Writers(a) as first:
            page.run(page.take("apply -f site-b.yaml"))
            to_b = far.reach((far.get("Service", "my-db")["spec"]["clusterIP"], 3306))
            b = FarService(to_b, "root", base64.b64decode(far.get("Secret", "my-db-secret")["data"]["root-password"]))

            pods = {pod["metadata"]["uid"] for pod in a.pods()}
            address = f'"{HUB}", "port": {to_b.port}'
            page.run(page.take("patch mysqlcluster").replace('"db.site-b.example.org"', address))
            wait_source(a, "Unused", "mysqlopctl demote")
            switch_over(a)
            first.wait_progress()
            swap = page.take("demote")
            page.run(swap)
        first.assert_kept(b)

        with Writers(b) as second:
            wait_source(a, "Following")
            page.run(swap.replace("context a", "context c").replace("context b", "context a")
                     .replace("context c", "context b"))
        for writers in (first, second):
            writers.assert_kept(a)
        assert {pod["metadata"]["uid"] for pod in a.pods()} == pods

        a.sql(f"INSERT INTO {TABLE} VALUES ('on-both')")
        wait_for(lambda: has(b, "on-both"), "b to follow again")

        to_a.fail_now()
        a.sql(f"INSERT INTO {TABLE} VALUES ('only-on-a')")
        page.run(page.take("--accept-data-loss").rstrip() + " --yes")
        b.sql(f"INSERT INTO {TABLE} VALUES ('only-on-b')")

        to_a.mend()
        page.run(page.take("demote"))
        wait_source(a, "Diverged", a.primary.value("SELECT @@server_uuid"))
        holds(lambda: all(has(member, "only-on-a") and not has(member, "only-on-b") for member in a.members), 3)
        assert a.value("SELECT @@super_read_only") and not has(b, "only-on-a")
        assert not page.scripts
