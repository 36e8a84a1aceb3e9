# SPDX-License-Identifier: Apache-2.0
"""A mysqlop cluster is dumped through its Service, with the MySQLUser that docs/seed.md shows."""

import pytest

from harness import wait_for
from harness.load import Writers
from harness.standby import wait_caught_up

RIGHTS = ["SELECT", "SHOW VIEW", "TRIGGER", "EVENT", "LOCK TABLES", "PROCESS"]
DISABLED = "SELECT COUNT(*) FROM mysql.mysqlop_disabled_events"


@pytest.mark.long
def test_under_load_and_with_the_agents_tables(namespace, daemon):
    first = namespace.cluster("first", replicas=2).wait_healthy()
    namespace.create({"apiVersion": "database.example.com/v1", "kind": "MySQLUser", "metadata": {"name": "mover"},
                      "spec": {"cluster": "first", "binlogReader": True,
                               "grants": [{"database": "*", "privileges": RIGHTS}]}})
    first.sql("CREATE DATABASE app")
    first.sql("CREATE EVENT app.one ON SCHEDULE EVERY 1 DAY DISABLE DO DO 1")
    wait_for(lambda: first.value(DISABLED) == 1, "the disabled event to be listed")

    # The certificate does not name the address.
    source = {"host": first.rw.ip, "credentialsSecret": "mover-connection", "caSecret": "mover-connection"}
    with Writers(first, count=8, pause=0.005, timeout=None) as writers:
        second = namespace.cluster("second", replicas=1, source=source)
        wait_caught_up(second, first.primary)
    assert second.status["seed"]["method"] == "Dump"

    first.sql("ALTER EVENT app.one ENABLE")
    wait_for(lambda: first.value(DISABLED) == 0, "the event to leave the list")
    wait_caught_up(second, first.primary)
    writers.assert_kept(second)
    assert second.primary.gtids() == first.primary.gtids()
