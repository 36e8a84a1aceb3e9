# SPDX-License-Identifier: Apache-2.0
"""Dumps through both Services, before and after a failover."""

import re

import pytest

from harness import wait_for
from harness.access import ctl
from harness.load import TABLE, Writers

from .servers import checksum, create_shop, declare_user, fail_over, root


def recorded_gtids(dump):
    return re.search(r"GTID_PURGED=(?:/\*.*?\*/ )?'([^']+)'", dump)[1].replace("\n", "")


@pytest.mark.parametrize("options", [[], ["--single-transaction"]], ids=["defaults", "single-transaction"])
def test_mysqldump_records_its_gtids_and_comes_back(cluster, programs, options):
    name = f"dumped{len(options)}"
    create_shop(cluster, name)
    cluster.sql(f"CREATE VIEW {name}.large AS SELECT * FROM {name}.orders WHERE total > 900")
    cluster.sql(f"CREATE TRIGGER {name}.doubles BEFORE INSERT ON {name}.orders "
                "FOR EACH ROW SET NEW.total = 2 * NEW.total")

    def dump_through_both():
        for read_only in (False, True):
            cluster.wait_replicated()
            before = cluster.primary.gtids()
            dump = programs("mysqldump", *root(cluster, read_only).options, *options, name).stdout
            # Its own FLUSH TABLES gets a GTID, even on a replica. The other members then take that over.
            assert cluster.value("SELECT GTID_SUBSET(%s, %s)", before, recorded_gtids(dump))
            wait_for(lambda: cluster.value("SELECT GTID_SUBSET(%s, @@gtid_executed)", recorded_gtids(dump)),
                     "the primary to have each GTID that the dump records")
        return dump

    dump_through_both()
    fail_over(cluster)
    dump, before = dump_through_both(), checksum(cluster, f"{name}.orders")

    cluster.sql(f"DROP DATABASE {name}")
    ctl(cluster.namespace, "import", "db", stdin=dump.encode())
    assert checksum(cluster, f"{name}.orders") == before and cluster.value(f"SELECT COUNT(*) FROM {name}.large") == 100


def test_mysqldump_under_load_seeds_an_outside_replica(cluster, programs, stock):
    """A GTID set that is off by one transaction would leave the replica with a duplicate key, or without a row."""
    reader = declare_user(cluster, "seeded", binlogReader=True)
    with Writers(cluster) as writers:
        dump = programs("mysqldump", *root(cluster, read_only=True).options, "--single-transaction", "--databases",
                        "ledger").stdout
        programs("mysql", *stock.login.options, stdin=dump)
        stock.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_USER = %s, SOURCE_PASSWORD = %s, "
                  "SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 600",
                  reader.host, reader.user, reader.password)
        stock.sql("START REPLICA")
        wait_for(lambda: stock.value("SELECT @@gtid_executed").replace("\n", "") != recorded_gtids(dump))
        fail_over(cluster)
        writers.wait_progress()
    writers.assert_kept()

    def caught_up():
        assert stock.value("SELECT @@gtid_executed").replace("\n", "") == cluster.primary.gtids(), \
            programs.read("stock.log")[-2000:]
        return True

    wait_for(caught_up, "the outside replica to have what the cluster has, and no more")
    assert checksum(stock, TABLE) == checksum(cluster, TABLE)


def test_mydumper_and_myloader(cluster, programs):
    create_shop(cluster, "mydumped")

    def dump(folder, login):
        """mydumper ends with 0 even if it could not get a consistent snapshot, so it must also be silent."""
        cluster.wait_replicated()
        assert programs("mydumper", *login.options, "--database=mydumped", f"--outputdir={folder}").stderr == ""
        assert f"GTID:{cluster.primary.gtids()}" in programs.read(f"{folder}/metadata").replace("\n", "")

    def dump_through_both(when):
        for read_only in (False, True):
            dump(f"{when}-{read_only}", root(cluster, read_only))

    dump_through_both("before")
    fail_over(cluster)
    dump_through_both("after")

    for number, folder in enumerate(("before-False", "before-True", "after-False", "after-True")):
        result = programs("myloader", *root(cluster).options, f"--directory={folder}", f"--database=myloaded{number}")
        assert result.stderr == ""
        assert checksum(cluster, f"myloaded{number}.orders") == checksum(cluster, "mydumped.orders")
