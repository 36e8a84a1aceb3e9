# SPDX-License-Identifier: Apache-2.0
"""What becomes of members in which a backup finds a damaged page."""

import pytest

from harness import wait_for
from harness.backups import TEST_BACKUP, Backups
from harness.pages import GARBAGE, PAGE_SIZE, flush_table, overwrite


def table_file(member):
    return member.volume / "data/app/pages.ibd"


def damage(member):
    with member.admin() as admin:
        flush_table(admin, "app.pages")
    overwrite(table_file(member), 10 * PAGE_SIZE + 5000)


@pytest.mark.long
def test_damaged_replicas_are_reported_and_rebuilt_from_an_undamaged_member(namespace, daemon):
    """Left to itself, the first to be rebuilt would clone the other."""
    cluster = namespace.cluster(replicas=3).wait_healthy(timeout=600)
    cluster.sql("CREATE DATABASE app")
    # A recalculation of the statistics would read the damaged page, and crash mysqld before a backup could clone it.
    cluster.sql("CREATE TABLE app.pages (id INT PRIMARY KEY, text TEXT) STATS_AUTO_RECALC = 0")
    cluster.sql("INSERT INTO app.pages WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) "
                "SELECT i, REPEAT('x', 1000) FROM n")
    cluster.wait_replicated()
    primary, replicas = cluster.primary, cluster.replicas
    for replica in replicas:
        damage(replica)

    backups = Backups(cluster.patch(backup=TEST_BACKUP))
    name, = wait_for(backups.objects, timeout=300)
    status = backups.wait(name, timeout=600)
    assert {finding["name"]: finding["message"] for finding in status["damagedMembers"]} == \
        {replica.name: "app/pages.ibd: page 10 fails its checksum" for replica in replicas}
    assert status["donor"] == primary.name and status["pages"] > 0
    wait_for(lambda: [event for event in namespace.events(name)
                      if (event["type"], event["reason"]) == ("Warning", "MemberDamaged")])

    def operations():
        return sorted((item["spec"]["type"], item["spec"]["member"], item.get("status", {}).get("phase"))
                      for item in namespace.list("MySQLOperation"))

    expected = sorted(("Rebuild", replica.name, "Succeeded") for replica in replicas)
    wait_for(lambda: operations() == expected, "both replicas to be rebuilt", timeout=600, interval=1)
    cluster.wait_healthy()
    for replica in replicas:
        assert GARBAGE not in table_file(replica).read_bytes()
        assert replica.value("SELECT SUM(LENGTH(text)) FROM app.pages") == 500000
    assert operations() == expected
