# SPDX-License-Identifier: Apache-2.0
"""MySQL 9 as a standby and as a source."""

import pytest

from harness.failover import protected, switch_over
from harness.load import Writers, assert_same_data
from harness.source import ALL_RIGHTS, RDS_RIGHTS, Source
from harness.standby import cut_over, wait_caught_up

pytestmark = pytest.mark.long

SHOP = [
    "CREATE DATABASE shop",
    "CREATE TABLE shop.orders (id INT PRIMARY KEY)",
    "CREATE TABLE shop.items (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES shop.orders (id) ON DELETE CASCADE)",
    "INSERT INTO shop.orders VALUES (1), (2), (3)",
    "INSERT INTO shop.items VALUES (1), (2), (3)",
    "CREATE EVENT shop.nightly ON SCHEDULE EVERY 1 DAY DO DO 1",
    "CREATE USER clerk IDENTIFIED BY 'secret'",
    "GRANT SELECT, DELETE ON shop.* TO clerk",
]


@pytest.mark.parametrize("version, rights, method", [
    ("8.4.2", ALL_RIGHTS, "Dump"),  # no clone leads from one series to another
    ("9.6.0", RDS_RIGHTS, "Dump"),
    ("9.6.0", ALL_RIGHTS, "Clone"),
], ids=["8.4-dump", "9-dump", "9-clone"])
def test_mysql_9_is_seeded_follows_and_is_cut_over(namespace, daemon, version, rights, method):
    source = Source(namespace, version=version).wait_ready()
    for statement in SHOP:
        source.sql(statement)

    with Writers(source) as writers:
        cluster = namespace.cluster(replicas=2, version="9.6.0", source=source.spec(rights))
        wait_caught_up(cluster, source)
        assert cluster.status["seed"]["method"] == method

        # MySQL 9.6 logs the rows that a foreign key deletes, and earlier versions leave them to the replica.
        source.sql("DELETE FROM shop.orders WHERE id = 1")
        source.sql("CREATE EVENT shop.weekly ON SCHEDULE EVERY 1 WEEK DO DO 1")
        switch_over(protected(cluster))
        wait_caught_up(cluster, source)

    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    writers.assert_kept(cluster)

    with cluster.connect(user="clerk", password=b"secret") as clerk:
        clerk.rows("DELETE FROM shop.orders WHERE id = 2")
        assert clerk.rows("SELECT id FROM shop.items") == [(3,)]
    assert cluster.sql("SELECT status FROM information_schema.events") == [("ENABLED",)] * 2
    assert_same_data(cluster.wait_healthy())
