# SPDX-License-Identifier: Apache-2.0
"""What an application sees of a cluster, on each MySQL version. Five members are in cluster/test_lifecycle.py."""

import ssl
from contextlib import suppress

import pymysql
import pytest

from harness import Namespace, wait_for

ACCESS_DENIED = {1044, 1045, 1142, 1227}
READ_ONLY = 1290
ENGINE_DISABLED = 3161

CONFIG = {"innodbBufferPoolSize": "256M", "maxConnections": 77,
          "parameters": {"long_query_time": "7", "default_time_zone": "Europe/Berlin", "clone_max_concurrency": 4}}


@pytest.fixture(scope="module", params=[("8.0.33", 2), ("8.4.2", 1), ("9.6.0", 3)], ids=lambda p: f"{p[0]}x{p[1]}")
def cluster(kube, request):
    version, replicas = request.param
    with Namespace(f"mysql-{version}") as namespace:
        namespace.daemon()
        yield namespace.cluster(version=version, replicas=replicas, config=CONFIG)


@pytest.fixture(autouse=True)
def healthy(cluster):
    cluster.wait_healthy()
    cluster.sql("CREATE DATABASE IF NOT EXISTS app")


def error_of(server, statement, **options):
    with server.connect(**options) as connection:
        try:
            connection.rows(statement)
        except pymysql.MySQLError as error:
            return error.args[0]
    return None


def global_status(server, name):
    return server.sql("SHOW GLOBAL STATUS LIKE %s", name)[0][1]


def test_status_tells_what_runs(cluster):
    version = cluster.get()["spec"]["version"]
    assert cluster.status["phase"] == "Running"
    cluster.assert_condition("Ready")
    assert [entry["name"] for entry in cluster.status["members"]] == [member.name for member in cluster.members]
    for member in cluster.members:
        assert member.value("SELECT VERSION()").startswith(version)
        assert member.status["version"].startswith(version)
        assert member.status["role"] == ("Primary" if member == cluster.primary else "Replica")
        assert member.status["node"] == member.node
        assert member.restarts == 0
    assert len({member.node for member in cluster.members}) == len(cluster.members)


def test_a_write_is_read_through_the_other_service(cluster):
    cluster.sql("CREATE TABLE app.greetings (id INT PRIMARY KEY, text TEXT)")
    cluster.sql("INSERT INTO app.greetings VALUES (1, 'hello')")
    wait_for(lambda: cluster.ro.sql("SELECT text FROM app.greetings") == [("hello",)])

    readers = {member.name for member in cluster.replicas or [cluster.primary]}
    wait_for(lambda: {cluster.ro.value("SELECT @@hostname") for _ in range(20)} == readers)


def test_replicas_refuse_writes(cluster):
    if not cluster.replicas:
        pytest.skip("one member")
    for replica in cluster.replicas:
        assert error_of(replica, "CREATE DATABASE stray") == READ_ONLY
        assert replica.value("SELECT @@super_read_only") == 1


def test_everyday_statements_do_not_make_a_replica_diverge(cluster):
    if not cluster.replicas:
        pytest.skip("one member")
    cluster.sql("CREATE TABLE app.notes (id INT PRIMARY KEY, text TEXT)")
    cluster.wait_replicated()
    for replica in cluster.replicas[:1]:
        with replica.connect() as client:
            for statement in ("FLUSH TABLES", "FLUSH PRIVILEGES", "FLUSH STATUS", "ANALYZE TABLE app.notes",
                              "OPTIMIZE TABLE app.notes", "REPAIR LOCAL TABLE app.notes",
                              "ANALYZE LOCAL TABLE app.notes UPDATE HISTOGRAM ON text",
                              "CREATE TEMPORARY TABLE app.scratch (id INT)", "INSERT INTO app.scratch VALUES (1)",
                              "DROP TEMPORARY TABLE IF EXISTS app.scratch", "DROP TABLE IF EXISTS app.absent",
                              "XA START 'x'", "XA END 'x'", "XA PREPARE 'x'", "XA ROLLBACK 'x'"):
                with suppress(pymysql.OperationalError):
                    client.rows(statement)
                assert client.value("SELECT @@server_uuid") not in client.value("SELECT @@gtid_executed"), statement
            assert client.rows("SELECT user_password FROM mysql.slave_master_info") == [("",)]


def test_commits_are_acknowledged_over_tls(cluster):
    if not cluster.replicas:
        pytest.skip("one member")
    acknowledged = int(global_status(cluster, "Rpl_semi_sync_source_yes_tx"))
    cluster.sql("CREATE TABLE app.acknowledged (id INT PRIMARY KEY)")
    assert int(global_status(cluster, "Rpl_semi_sync_source_yes_tx")) > acknowledged
    assert int(global_status(cluster, "Rpl_semi_sync_source_clients")) == len(cluster.replicas)
    assert cluster.value("SELECT @@rpl_semi_sync_source_timeout") > 30 * 24 * 3600 * 1000
    assert cluster.value("SELECT @@rpl_semi_sync_source_wait_point") == "AFTER_SYNC"

    with cluster.primary.admin() as admin:
        streams = admin.rows("SELECT connection_type FROM performance_schema.threads"
                             " WHERE processlist_command = 'Binlog Dump GTID'")
    assert streams == [("SSL/TLS",)] * len(cluster.replicas)


def test_clients_can_verify_the_server(cluster):
    context = ssl.create_default_context(cadata=cluster.secret("internal")["ca.crt"].decode())
    context.check_hostname = False  # the hub connects by address
    with cluster.connect(ssl=context) as connection:
        names = {name for _, name in connection._sock.getpeercert()["subjectAltName"]}
    assert {f"{service}.{cluster.namespace.name}.svc" for service in ("db", "db-ro")} <= names


def test_no_member_has_gtids_of_its_own(cluster):
    cluster.wait_replicated()
    everything = cluster.value("SELECT @@server_uuid") + ":1-1000000"
    for member in cluster.members:
        assert member.value("SELECT GTID_SUBTRACT(@@global.gtid_executed, %s)", everything) == ""
    assert len({member.value("SELECT @@server_uuid") for member in cluster.members}) == len(cluster.members)


def test_time_zones_are_loaded(cluster):
    for member in cluster.members:
        assert str(member.value("SELECT CONVERT_TZ('2024-07-01 12:00', 'UTC', 'Europe/Zurich')")) \
            == "2024-07-01 14:00:00"


def test_text_is_utf8mb4(cluster):
    cluster.sql("CREATE TABLE app.texts (id INT PRIMARY KEY, text TEXT)")
    cluster.sql("INSERT INTO app.texts VALUES (1, %s)", "🐬 é")
    cluster.wait_replicated()
    for member in cluster.members:
        assert member.sql("SELECT text, CHARSET(text), @@character_set_server FROM app.texts") \
            == [("🐬 é", "utf8mb4", "utf8mb4")]


def test_config_reaches_every_member(cluster):
    for member in cluster.members:
        assert member.sql("SELECT @@innodb_buffer_pool_size, @@max_connections, @@long_query_time") \
            == [(256 << 20, 77, 7)]


def test_lost_and_found_is_left_alone(cluster):
    for member in cluster.members:
        assert (member.volume / "lost+found").stat().st_uid == 0
        assert member.sql("SHOW DATABASES LIKE '%lost%'") == []


def test_root_manages_data_and_accounts(cluster):
    with cluster.connect(database="app") as root:
        root.rows("CREATE TABLE orders (id INT PRIMARY KEY, total INT)")
        root.rows("CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n")
        root.rows("CREATE TRIGGER total BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = twice(NEW.id)")
        root.rows("CREATE USER shop IDENTIFIED BY 'till'")
        root.rows("GRANT ALL ON app.* TO shop")
    shop = {"user": "shop", "password": b"till"}
    cluster.sql("INSERT INTO app.orders (id) VALUES (21)", **shop)
    wait_for(lambda: cluster.ro.sql("SELECT total FROM app.orders", **shop) == [(42,)])


def test_root_cannot_undermine_durability_or_replication(cluster):
    statements = [
        "SET sql_log_bin = 0",
        "SET gtid_next = '11111111-1111-1111-1111-111111111111:1'",
        "SET GLOBAL sync_binlog = 0",
        "SET GLOBAL super_read_only = 0",
        "SET PERSIST innodb_flush_log_at_trx_commit = 0",
        "STOP REPLICA",
        "CHANGE REPLICATION SOURCE TO SOURCE_AUTO_POSITION = 0",
        "PURGE BINARY LOGS BEFORE NOW()",
        "RESET MASTER" if cluster.value("SELECT VERSION()").startswith("8.0") else "RESET BINARY LOGS AND GTIDS",
        "UNINSTALL PLUGIN rpl_semi_sync_source",
        "GRANT SUPER ON *.* TO CURRENT_USER",
        "UPDATE mysql.user SET Super_priv = 'Y' WHERE user = 'root'",
        "INSERT INTO mysql.global_grants VALUES ('root', '%', 'SYSTEM_VARIABLES_ADMIN', 'Y')",
        "SHUTDOWN",
    ]
    for statement in statements:
        assert error_of(cluster, statement) in ACCESS_DENIED, statement


def test_root_needs_its_password(cluster):
    for password in (b"", b"wrong"):
        with pytest.raises(pymysql.OperationalError, match="Access denied"):
            cluster.connect(password=password)


def test_myisam_is_refused(cluster):
    assert error_of(cluster, "CREATE TABLE app.old (id INT PRIMARY KEY) ENGINE = MyISAM") == ENGINE_DISABLED


def test_a_new_member_is_cloned(cluster):
    cluster.sql("CREATE TABLE app.early (id INT PRIMARY KEY)")
    cluster.sql("INSERT INTO app.early VALUES (1)")
    cluster.wait_replicated()
    for member in cluster.members:
        member.purge_binary_logs()

    cluster.patch(replicas=len(cluster.members) + 1).wait_healthy()
    cluster.sql("INSERT INTO app.early VALUES (2)")
    cluster.wait_replicated()
    assert cluster.members[-1].sql("SELECT id FROM app.early") == [(1,), (2,)]
    wait_for(lambda: int(global_status(cluster, "Rpl_semi_sync_source_clients")) == len(cluster.replicas))
