# SPDX-License-Identifier: Apache-2.0
"""Accounts as 0.1.0 stored them, with partial revokes and literal names in grants: none gains or loses a right."""

import pytest

from harness import wait_for
from harness.access import Account, error_of
from harness.backups import Backups, wait_restore
from harness.changes import SLOW_FAILOVER
from harness.failover import kill

DENIED = {1044, 1142, 1227}
WRITES = ("INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, CREATE VIEW, CREATE ROUTINE, "
          "ALTER ROUTINE, TRIGGER")


def login(user):
    return {"user": user, "password": b"word"}


def store_released_accounts(cluster):
    for member in cluster.members:
        with member.admin() as admin:
            admin.rows("SET GLOBAL partial_revokes = ON")
    with cluster.primary.admin() as admin:
        admin.rows("REVOKE RELOAD, REPLICATION SLAVE, BACKUP_ADMIN ON *.* FROM root")
        admin.rows(f"REVOKE {WRITES} ON mysql.* FROM root")
    add_accounts(cluster)


def add_accounts(cluster):
    with cluster.connect() as root:
        for name in ("shop_live", "shopXlive", "scratch_1", "private"):
            root.rows(f"CREATE DATABASE {name}")
        for name in ("shop", "hopeful", "loader", "limited"):
            root.rows(f"CREATE USER {name} IDENTIFIED BY 'word'")
        for statement in ("GRANT ALL ON shop_live.* TO shop", r"GRANT ALL ON `shop\_live`.* TO shop, hopeful",
                          "GRANT ALL ON `scratch%`.* TO hopeful", "GRANT SELECT, INSERT, UPDATE ON *.* TO loader"):
            root.rows(statement)


def assert_same_rights(server):
    assert error_of(server, "USE shop_live", **login("shop")) is None
    for user, statement in (("shop", "USE shopXlive"), ("hopeful", "USE shop_live"), ("hopeful", "USE scratch_1"),
                            ("loader", "UPDATE mysql.user SET max_questions = 1"),
                            ("loader", "ALTER USER shop IDENTIFIED BY 'mine'")):
        assert error_of(server, statement, **login(user)) in DENIED | {1290}, (user, statement)


def wait_migrated(cluster):
    wait_for(lambda: not any(member.value("SELECT @@partial_revokes") for member in cluster.members),
             "partial_revokes to be off")
    cluster.wait_healthy()
    for server in (cluster.rw, cluster.ro):
        assert_same_rights(server)
        server.sql("FLUSH LOCAL PRIVILEGES")


def restart_mysqlds(cluster):
    """An agent looks for accounts to migrate after each start of mysqld."""
    for member in [*cluster.replicas, cluster.primary]:
        pid = member.mysqld_pid
        kill(member)
        wait_for(lambda: member.mysqld_pid != pid and member.value("SELECT 1"), f"{member} to be back")
        cluster.wait_healthy()


def test_a_users_own_partial_revoke_holds_the_migration_up(namespace, daemon):
    cluster = namespace.cluster(replicas=2, failover=SLOW_FAILOVER).wait_healthy()
    store_released_accounts(cluster)
    cluster.sql("GRANT SELECT ON *.* TO limited")
    cluster.sql("REVOKE SELECT ON private.* FROM limited")
    declared = Account(namespace, "MySQLUser", "till", database="till_1").wait()
    cluster.wait_replicated()
    restart_mysqlds(cluster)

    wait_for(lambda: "limited@% has a partial revoke on private" in cluster.primary.log())
    assert cluster.value("SELECT @@partial_revokes")
    assert error_of(cluster, "USE private", **login("limited")) in DENIED
    assert_same_rights(cluster)
    cluster.sql("FLUSH PRIVILEGES")

    cluster.sql("DROP USER limited")
    wait_migrated(cluster)
    cluster.sql("CREATE DATABASE till_1", **declared.login)
    assert error_of(cluster, "CREATE DATABASE tillX1", **declared.login) in DENIED
    cluster.sql("REVOKE INSERT ON *.* FROM loader")
    cluster.sql(r"GRANT ALL ON `fresh\_%`.* TO shop")
    cluster.sql("CREATE DATABASE fresh_1", **login("shop"))
    cluster.wait_replicated()


@pytest.mark.long
def test_a_restore_from_before_and_across_the_migration(namespace, daemon):
    cluster = namespace.cluster(replicas=1, backup={"enabled": True}).wait_healthy()
    backups = Backups(cluster).wait_current()
    store_released_accounts(cluster)
    backups.wait(backups.start("released"))

    restart_mysqlds(cluster)
    wait_migrated(cluster)
    wait_for(lambda: "FLUSH PRIVILEGES" in str(cluster.sql(
        "SHOW BINLOG EVENTS IN %s", cluster.sql("SHOW BINARY LOGS")[-1][0])), "the reload to be logged")
    for statement in (r"GRANT ALL ON `fresh\_%`.* TO shop", "GRANT SELECT ON private.* TO loader",
                      "REVOKE SELECT ON private.* FROM loader", "GRANT DELETE ON *.* TO loader"):
        cluster.sql(statement)
    backups.wait_archived()

    for name, point in (("before", {"backup": "released"}), ("across", {})):
        restored = backups.restore(name, **point)
        wait_restore(restored)
        wait_migrated(restored.wait_healthy())
        assert (error_of(restored, "CREATE DATABASE fresh_1", **login("shop")) is None) == (name == "across")
