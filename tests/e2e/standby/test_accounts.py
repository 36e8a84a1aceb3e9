# SPDX-License-Identifier: Apache-2.0
"""The accounts and events of a plain server, through a seed, a failover, the cutover and the way back. The tests
of one class share a source and a cluster, and run in order."""

import pytest

from harness import Namespace, holds, wait_for
from harness.access import Account, ctl, error_of, write_secret
from harness.source import ALL_RIGHTS, RDS_RIGHTS, ROOT_PASSWORD, Source

DENIED, TABLE_DENIED, LOCKED = 1045, 1142, 3118
LONG = pytest.mark.long
APP, ADMIN = {"user": "app", "password": b"app's"}, {"user": "admin", "password": b"admin's"}

SEEDED = (
    "CREATE DATABASE shop",
    "CREATE TABLE shop.orders (id INT PRIMARY KEY, who TEXT, secret TEXT)",
    "CREATE TABLE shop.runs (id SERIAL, event VARCHAR(20), server INT UNSIGNED)",
    "CREATE DEFINER = root@localhost VIEW shop.seeded AS SELECT COUNT(*) FROM shop.orders",
    "CREATE DEFINER = root@localhost TRIGGER shop.sign BEFORE INSERT ON shop.orders FOR EACH ROW "
    "SET NEW.who = CURRENT_USER()",
    "CREATE ROLE rds_superuser_role",
    "GRANT SELECT, INSERT, CREATE, PROCESS, CREATE USER ON *.* TO rds_superuser_role WITH GRANT OPTION",
    "CREATE USER admin IDENTIFIED BY 'admin''s' DEFAULT ROLE rds_superuser_role",
    "CREATE USER rdsadmin@localhost IDENTIFIED BY 'x', ''@'10.%', backup IDENTIFIED BY 'x'",
    "GRANT ALL ON *.* TO rdsadmin@localhost",
    "GRANT SELECT, SUPER, FILE, BINLOG_ADMIN, SHOW_ROUTINE ON *.* TO backup",
    "CREATE DEFINER = rdsadmin@localhost VIEW shop.serviced AS SELECT COUNT(*) FROM shop.orders",
    "CREATE USER app IDENTIFIED BY 'app''s' WITH MAX_USER_CONNECTIONS 50",
    "GRANT SELECT (id, who), INSERT ON shop.orders TO app",
    "DROP USER ''@'10.%'",
    "CREATE USER ''@localhost",
)


def event(name, status="ENABLE", schedule="EVERY 1 SECOND"):
    return (f"CREATE DEFINER = root@localhost EVENT shop.{name} ON SCHEDULE {schedule} ON COMPLETION PRESERVE "
            f"{status} DO INSERT INTO shop.runs (event, server) VALUES ('{name}', @@server_id)")


def run(server, *statements):
    with server.connect() as connection:
        for statement in statements:
            connection.rows(statement)


def catch_up(cluster, source):
    executed = source.gtids()
    for member in cluster.members:
        def has_all():
            with member.admin() as admin:
                return admin.value("SELECT GTID_SUBSET(%s, @@global.gtid_executed)", executed)

        wait_for(has_all, f"{member} to have the source's transactions")


def grants(server, name):
    return [line.rsplit(" TO ", 1)[0] for line, in server.sql("SHOW GRANTS FOR %s", name)]


def enabled(server):
    return {name for name, in server.sql("SELECT event_name FROM information_schema.events WHERE status = 'ENABLED'")}


def have_run(cluster):
    """The events that have run on a member, and not on the source, whose server_id is 1."""
    return {name for name, in cluster.sql("SELECT DISTINCT event FROM shop.runs WHERE server <> 1")}


def message(cluster):
    return cluster.status["source"].get("message", "")


def change_roots_password(cluster):
    cluster.password = b"the cluster's next"
    write_secret(cluster.namespace, f"{cluster.name}-secret", {"root-password": cluster.password})
    wait_for(lambda: not cluster.sql("SHOW DATABASES LIKE 'mysqlop%'"), "root's new password")


def cut_over(cluster, *options):
    ctl(cluster.namespace, "cutover", cluster.name, *options)
    wait_for(lambda: cluster.value("SELECT NOT @@read_only"), "root to log in to a writable cluster")


@pytest.fixture(scope="class", params=[("Dump", "8.0.33"), ("Clone", "8.4.2")], ids=lambda param: "-".join(param))
def move(kube, request):
    """A source, and a standby of MySQL 8.4."""
    method, version = request.param
    with Namespace("source-accounts") as site:
        site.daemon()
        source = Source(site, version=version).wait_ready()
        run(source, *SEEDED, event("seeded_on"), event("seeded_off", "DISABLE"), event("turned_off"),
            event("turned_on", "DISABLE"), event("single", schedule="AT NOW() + INTERVAL 1 DAY"))
        spec = source.spec(ALL_RIGHTS if method == "Clone" else RDS_RIGHTS, seed=method)
        if method == "Clone":
            run(source, "INSTALL COMPONENT 'file://component_validate_password'",
                "SET GLOBAL validate_password.policy = LOW, GLOBAL validate_password.length = 4",
                "INSTALL PLUGIN rpl_semi_sync_master SONAME 'semisync_master.so'",
                "SET GLOBAL partial_revokes = ON", "REVOKE INSERT ON mysql.* FROM root, rds_superuser_role")
        else:
            run(source, "CREATE USER native IDENTIFIED WITH mysql_native_password BY 'word'", "SET sql_log_bin = 0",
                "CREATE TABLE mysql.rds_heartbeat2 (id INT PRIMARY KEY, value BIGINT)")

        yield source, site.cluster(version="8.4.2", replicas=2, source=spec).wait_healthy(timeout=600)


@LONG
class TestMove:
    def test_accounts_come_along_as_in_an_import(self, move):
        source, cluster = move
        assert cluster.sql("SELECT host FROM mysql.user WHERE user IN ('root', '')") == [("%",)]
        assert error_of(cluster, password=ROOT_PASSWORD.encode()) == DENIED
        assert not cluster.sql("SELECT user FROM mysql.user WHERE super_priv = 'Y' AND user NOT LIKE 'mysql%'")
        assert grants(cluster, "backup") == ["GRANT SELECT ON *.*", "GRANT SHOW_ROUTINE ON *.*"]
        assert grants(cluster, "app") == grants(source, "app")
        assert error_of(cluster, "SELECT id FROM shop.orders", **APP) is None
        assert error_of(cluster, "SELECT secret FROM shop.orders", **ADMIN) is None
        assert cluster.sql("SELECT * FROM shop.seeded JOIN shop.serviced") == [(0, 0)]
        assert cluster.value("SELECT account_locked FROM mysql.user WHERE user = 'rdsadmin'") == "Y"
        assert cluster.sql("SELECT @@partial_revokes, (SELECT COUNT(*) FROM mysql.plugin), "
                           "(SELECT COUNT(*) FROM mysql.component)") == [(0, 0, 0)]
        assert not cluster.sql("SHOW TABLES FROM mysql LIKE 'mysqlop%'")

    def test_statements_about_accounts_that_were_left_out_are_skipped(self, move):
        source, cluster = move
        if source.version == "8.0.33":
            assert error_of(cluster, user="native", password=b"word") in (DENIED, LOCKED)
            run(source, "INSERT INTO mysql.rds_heartbeat2 VALUES (1, 1)",
                "ALTER USER native IDENTIFIED WITH mysql_native_password BY 'other'",
                "CREATE USER late IDENTIFIED WITH mysql_native_password BY 'word'", "GRANT SELECT ON shop.* TO late")
        run(source, "ALTER USER root@localhost IDENTIFIED BY 'a new password'",
            "GRANT SELECT ON shop.* TO root@localhost", "REVOKE SELECT ON shop.* FROM root@localhost",
            "REVOKE SUPER ON *.* FROM backup", "DROP USER ''@localhost", "INSERT INTO shop.orders (id) VALUES (1)")

        catch_up(cluster, source)
        assert cluster.ro.sql("SELECT id FROM shop.orders") == [(1,)]
        wait_for(lambda: "DROP USER for ``@`localhost`" in message(cluster))
        assert "which cannot be applied here: ALTER USER for `root`@`localhost`" in cluster.primary.log()

    def test_the_cutover_confines_accounts_and_enables_events_after_a_failover(self, move):
        source, cluster = move

        # A scheduler that is starting an event writes its status back, which would undo the DISABLE.
        run(source, "SET GLOBAL event_scheduler = OFF", event("late_on"), event("late_off", "DISABLE"),
            "ALTER DEFINER = root@localhost EVENT shop.turned_off DISABLE",
            "ALTER DEFINER = root@localhost EVENT shop.turned_on ENABLE",
            "CREATE DEFINER = root@localhost VIEW shop.late AS SELECT COUNT(*) FROM shop.orders",
            "CREATE USER dba IDENTIFIED BY 'the dba''s'", "GRANT ALL ON *.* TO dba, root WITH GRANT OPTION",
            "CREATE USER root@'192.0.2.%' IDENTIFIED BY 'elsewhere'")
        catch_up(cluster, source)

        first = cluster.primary
        first.delete_pod()
        wait_for(lambda: cluster.primary != first, "another primary")
        cluster.wait_healthy()
        assert not have_run(cluster)

        run(source, f"ALTER USER root IDENTIFIED BY '{ROOT_PASSWORD}'", event("last_moment"))
        source.set_read_only()
        with cluster.connect(user="dba", password=b"the dba's") as session:
            session.rows("LOCK TABLES mysql.user READ")
            cut_over(cluster)
            wait_for(lambda: not cluster.sql("SELECT 1 FROM performance_schema.threads WHERE processlist_id = %s",
                                             session.thread_id()), "the session that has SUPER to end")
        before_opening = cluster.primary.log().partition("Next: opening to writers")[0]
        assert "Revoked what the source has granted to `dba`" in before_opening
        assert "Dropped `root`@`192.0.2.%`" in before_opening

        running = {"seeded_on", "turned_on", "late_on", "last_moment"}
        wait_for(lambda: have_run(cluster) == running)
        wait_for(lambda: enabled(cluster) == running | {"single"})
        assert not {"SUPER", "FILE", "SYSTEM_USER", "SYSTEM_VARIABLES_ADMIN"} & {
            name for name, in cluster.sql("SELECT privilege_type FROM information_schema.user_privileges "
                                          "WHERE grantee IN (\"'dba'@'%'\", \"'root'@'%'\")")}
        assert error_of(cluster, "DELETE FROM mysql.db", user="dba", password=b"the dba's") == TABLE_DENIED
        assert cluster.sql("SELECT host FROM mysql.user WHERE user = 'root'") == [("%",)]
        assert "Restored root" not in cluster.primary.log()

        cluster.sql("INSERT INTO shop.orders (id) VALUES (2)", **APP)
        assert cluster.value("SELECT who FROM shop.orders WHERE id = 2") == "root@%"
        assert cluster.value("SELECT * FROM shop.late") == 2

    def test_the_old_server_follows_and_keeps_its_administrators(self, move):
        source, cluster = move
        site = cluster.namespace
        reader = Account(site, "MySQLUser", "way-back", binlogReader=True).wait().secret
        source.sql("CHANGE REPLICATION FILTER REPLICATE_IGNORE_DB = (mysqlop_local)")
        source.primary.follow(reader["host"], reader["username"], reader["password"])

        app = Account(site, "MySQLUser", "app", adopt=True, database="shop").wait()
        Account(site, "MySQLUser", "late", database="shop").wait()
        change_roots_password(cluster)

        first = cluster.primary
        assert cluster.wait_operation(cluster.operation("Switchover"))["phase"] == "Succeeded"
        cluster.wait_healthy()
        assert cluster.primary != first
        wait_for(lambda: enabled(cluster) == {"seeded_on", "turned_on", "late_on", "last_moment", "single"})
        cluster.sql("INSERT INTO shop.orders (id) VALUES (3)", **app.login)

        def follows():
            assert not source.sql("SELECT last_error_message FROM performance_schema."
                                  "replication_applier_status_by_worker WHERE last_error_number")
            return source.sql("SELECT id FROM shop.orders WHERE id = 3", **app.login)

        wait_for(follows, "the old server to have the new row")
        source.primary.wait_executed(cluster.primary.gtids())
        assert source.sql("SELECT user FROM mysql.user WHERE super_priv = 'Y' AND user IN ('dba', 'root') "
                          "AND host = '%' ORDER BY user") == [("dba",), ("root",)]
        for server in (source, cluster):
            assert not server.sql("SHOW DATABASES LIKE 'mysqlop%'")
        run(source, "STOP REPLICA", "SET GLOBAL read_only = OFF")


@LONG
def test_events_when_the_source_is_gone(namespace, daemon):
    source = Source(namespace).wait_ready()
    run(source, *SEEDED[:3], event("seeded_on"))
    cluster = namespace.cluster(replicas=1, source=source.spec()).wait_healthy(timeout=600)

    # The agent asks about both in one query, so its doubt about the second shows that it knows the first.
    run(source, event("known"), "CREATE DATABASE hidden",
        "CREATE EVENT hidden.unknown ON SCHEDULE EVERY 1 SECOND DO DO 1", "REVOKE EVENT ON *.* FROM mover",
        "GRANT EVENT ON shop.* TO mover", "DROP USER root@localhost")
    wait_for(lambda: "does not show the event `hidden`.`unknown`" in message(cluster))
    source.sql("DROP USER root")
    with cluster.primary.admin() as admin:
        wait_for(lambda: not admin.rows("SELECT 1 FROM mysql.user WHERE user = 'root'"), "the standby to lose its root")

    source.primary.remove()
    cut_over(cluster, "--accept-data-loss", "--yes")
    wait_for(lambda: have_run(cluster) == {"seeded_on", "known"})
    assert "The event `hidden`.`unknown` stays disabled" in cluster.primary.log()
    holds(lambda: enabled(cluster) == {"seeded_on", "known"}, 3)


@LONG
def test_a_password_change_that_cannot_be_applied_is_not_skipped(namespace, daemon):
    source = Source(namespace, version="8.0.33").wait_ready()
    source.sql("CREATE USER app IDENTIFIED BY 'old'")
    cluster = namespace.cluster(version="8.4.2", replicas=1, source=source.spec()).wait_healthy(timeout=600)

    source.sql("ALTER USER app IDENTIFIED WITH mysql_native_password BY 'new'")
    wait_for(lambda: "would keep its former password" in message(cluster))

    cluster.patch(config={"parameters": {"mysql_native_password": "ON"}})
    wait_for(lambda: cluster.sql("SELECT 1", user="app", password=b"new"), timeout=300)


@LONG
def test_another_cluster_as_the_source(namespace, daemon):
    old = namespace.cluster("old", replicas=1).wait_healthy()
    run(old, *SEEDED[:3], event("seeded_on"), event("seeded_off", "DISABLE"), event("turned_on", "DISABLE"))
    app = Account(namespace, "MySQLUser", "app", cluster="old", database="shop").wait()
    wait_for(lambda: old.value("SELECT COUNT(*) FROM mysql.mysqlop_disabled_events") == 2)

    old.sql("CREATE USER mover IDENTIFIED BY 'word'")
    old.sql(f"GRANT {RDS_RIGHTS}, BACKUP_ADMIN ON *.* TO mover")
    write_secret(namespace, "mover", {"username": "mover", "password": "word"})
    spec = {"host": f"old.{namespace.name}.svc", "credentialsSecret": "mover", "tls": "Unverified"}
    cluster = namespace.cluster(replicas=1, source=spec).wait_healthy(timeout=600)
    assert error_of(cluster, "SELECT * FROM shop.orders", **app.login) is None

    change_roots_password(old)
    run(old, event("late_on"), event("late_off", "DISABLE"), "ALTER EVENT shop.turned_on ENABLE")
    wait_for(lambda: cluster.sql("SELECT name FROM mysql.mysqlop_disabled_events ORDER BY name") ==
             [(b"`shop`.`late_off`",), (b"`shop`.`seeded_off`",)])

    old.patch(source=spec | {"host": f"db.{namespace.name}.svc"})
    ctl(namespace, "demote", "old")
    cut_over(cluster)
    wait_for(lambda: enabled(cluster) == {"seeded_on", "turned_on", "late_on"})
    catch_up(old, cluster.primary)
    assert not old.value("SELECT @@event_scheduler = 'ON'")
