# SPDX-License-Identifier: Apache-2.0
"""mysqlbinlog follows a cluster as a program for change data capture does. test_dumps.py has an outside replica."""

import re
from collections import Counter

from harness import wait_for
from harness.load import TABLE, Writers

from .servers import declare_user, fail_over

TRANSACTION = re.compile(r"GTID_NEXT= '([0-9a-f-]+:\d+)'((?:(?!GTID_NEXT).)*?)^COMMIT/", re.M | re.S)


def test_mysqlbinlog_continues_by_gtid_and_sees_each_committed_row_once(cluster, programs):
    login = declare_user(cluster, "follower", binlogReader=True)

    def follow(log, known):
        # mysqlbinlog does not flush its output when it waits for events.
        return programs.background(
            log, "stdbuf", "-oL", "mysqlbinlog", *login.options, "--read-from-remote-source=BINLOG-DUMP-GTIDS",
            f"--exclude-gtids={known}", "--stop-never", "--verbose", "")

    def transactions(*logs):
        return [found for log in logs for found in TRANSACTION.findall(programs.read(log))]

    def keys(*logs):
        return Counter(key for _, events in transactions(*logs)
                       for key in re.findall(r"^###   @1='(.*)'", events, re.M))

    cluster.sql("DROP DATABASE IF EXISTS ledger")
    start = cluster.primary.gtids()
    with follow("first", start) as first, Writers(cluster) as writers:
        wait_for(lambda: keys("first"), "mysqlbinlog to print a row")
        fail_over(cluster)
        first.wait(30)

        with follow("second", ",".join([start, *(gtid for gtid, _ in transactions("first"))])):
            writers.wait_progress()
            writers.stop()
            committed = Counter(key for key, in cluster.sql(f"SELECT id FROM {TABLE}"))
            wait_for(lambda: keys("first", "second").keys() >= committed.keys(), "mysqlbinlog to print every row")

    writers.assert_kept()
    assert keys("second") and keys("first", "second") == committed
