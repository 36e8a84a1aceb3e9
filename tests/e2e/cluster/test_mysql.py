# SPDX-License-Identifier: Apache-2.0
"""What an application sees of a cluster, on each MySQL version. Five members are in cluster/test_lifecycle.py."""

import os
import ssl
import subprocess
from contextlib import ExitStack, suppress

import pymysql
import pytest

from harness import Namespace, frozen, wait_for
from harness.access import Account
from harness.binlog import BinlogReader, read_event, request_binlog
from harness.failover import CLONED, assert_failed, kill, protected, wait_new_primary, waiting_commit
from harness.load import in_background
from harness.loopback_cluster import mysql_programs

ACCESS_DENIED = {1044, 1045, 1142, 1227}
READ_ONLY = 1290
ENGINE_DISABLED = 3161
USING_OTHER_ENGINE = 1266
COM_REFRESH, REFRESH_BINLOG = 7, b"\x80"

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


def run_tool(cluster, server, program, *arguments):
    """Runs one of the cluster's own version of MySQL's programs as root, and returns its output."""
    result = subprocess.run([mysql_programs(cluster.get()["spec"]["version"]) / program, "--no-defaults",
                             f"--host={server.ip}", "--user=root", *arguments], capture_output=True, text=True,
                            errors="replace", env=os.environ | {"MYSQL_PWD": cluster.password.decode()})
    assert result.returncode == 0, result.stderr
    return result.stdout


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
            for statement in ("FLUSH TABLES", "FLUSH HOSTS", "FLUSH HOSTS, STATUS", "FLUSH TABLES WITH READ LOCK",
                              "UNLOCK TABLES", "ANALYZE TABLE app.notes",
                              "OPTIMIZE TABLE app.notes", "REPAIR LOCAL TABLE app.notes",
                              "ANALYZE LOCAL TABLE app.notes UPDATE HISTOGRAM ON text",
                              "CREATE TEMPORARY TABLE app.scratch (id INT)", "INSERT INTO app.scratch VALUES (1)",
                              "DROP TEMPORARY TABLE IF EXISTS app.scratch", "DROP TABLE IF EXISTS app.absent",
                              "XA START 'x'", "XA END 'x'", "XA PREPARE 'x'", "XA ROLLBACK 'x'"):
                with suppress(pymysql.OperationalError, pymysql.ProgrammingError):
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
        "RESET REPLICA ALL",
        "FLUSH LOGS",
        "FLUSH LOCAL BINARY LOGS",
        "INSTALL PLUGIN auth_socket SONAME 'auth_socket.so'",
        "INSTALL COMPONENT 'file://component_validate_password'",
        "UNINSTALL COMPONENT 'file://component_validate_password'",
        "CREATE FUNCTION service_release_locks RETURNS INT SONAME 'locking_service.so'",
        "CLONE LOCAL DATA DIRECTORY = '/var/lib/mysql/copy'",
    ]
    for server in (cluster, cluster.ro):
        with server.connect() as client:
            before = client.value("SELECT @@gtid_executed")
            for statement in statements:
                with pytest.raises(pymysql.MySQLError) as refusal:
                    client.rows(statement)
                assert refusal.value.args[0] in ACCESS_DENIED | {READ_ONLY}, statement
            with pytest.raises(pymysql.MySQLError, match="COM_REFRESH"):
                client._execute_command(COM_REFRESH, REFRESH_BINLOG)
                client._read_ok_packet()
            assert client.value("SELECT GTID_SUBSET(%s, @@gtid_executed) AND @@gtid_purged = ''", before)


def test_the_database_mysql_can_be_read_but_not_written(cluster):
    refused = [
        "DELETE FROM mysql.user WHERE user = ''",
        "REPLACE mysql.global_grants SELECT * FROM mysql.global_grants",
        "REPLACE mysql.gtid_executed VALUES (UUID(), 1, 1)",
        "INSERT IGNORE INTO mysql.slave_worker_info SELECT * FROM mysql.slave_worker_info",
        "UPDATE mysql.slave_master_info SET port = 1",
        "DELETE FROM mysql.slave_relay_log_info",
        "TRUNCATE mysql.gtid_executed",
        "LOAD DATA LOCAL INFILE '/dev/null' INTO TABLE mysql.db",
        "UPDATE seen, mysql.user SET max_questions = 1",
        "DELETE account FROM seen, mysql.user AS account",
        "UPDATE accounts SET max_questions = 1",
        "CALL tidy()",
        "EXECUTE prepared",
        "CREATE DATABASE /*!32312 IF NOT EXISTS*/ `mysql`",
        "CREATE TABLE mysql.mine (id INT)",
        "/*!40000 ALTER TABLE `mysql`.`user` DISABLE KEYS */",
        "DROP TABLE IF EXISTS absent, mysql.help_topic",
        "RENAME TABLE mysql.user TO mine",
        "ALTER TABLE seen RENAME TO mysql.mine",
        "CREATE INDEX mine ON mysql.db (host)",
        "DROP INDEX User ON mysql.db",
        "CREATE VIEW mysql.mine AS SELECT 1",
        "DROP VIEW IF EXISTS mysql.mine",
        "CREATE PROCEDURE mysql.mine() DO 1",
        "ALTER PROCEDURE mysql.mine COMMENT ''",
        "DROP PROCEDURE IF EXISTS mysql.mine",
        "CREATE FUNCTION mysql.mine() RETURNS INT RETURN 1",
        "ALTER FUNCTION mysql.mine COMMENT ''",
        "DROP FUNCTION IF EXISTS mysql.mine",
    ]
    with cluster.connect(database="app") as root:
        for statement in ("CREATE TABLE seen AS SELECT user FROM mysql.user",
                          "INSERT INTO seen VALUES ((SELECT MAX(user) FROM mysql.user))",
                          "DELETE FROM seen WHERE user IN (SELECT user FROM mysql.db)",
                          "CREATE VIEW accounts AS SELECT * FROM mysql.user",
                          "CREATE PROCEDURE tidy() DELETE FROM mysql.db",
                          "PREPARE prepared FROM 'DROP TABLE mysql.help_topic'"):
            root.rows(statement)
        for statement in refused:
            with pytest.raises(pymysql.MySQLError, match="keeps the database mysql read-only"):
                root.rows(statement)

        # As in a dump of all databases.
        root.rows("USE mysql")
        with pytest.raises(pymysql.MySQLError, match="keeps the database mysql read-only"):
            root.rows("DROP TABLE IF EXISTS `user`")
        root.rows("DROP TABLE app.seen")


def test_writing_everywhere_gives_no_power_over_accounts(cluster):
    cluster.sql("CREATE USER loader IDENTIFIED BY 'first'")
    cluster.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON *.* TO loader")
    with cluster.connect(user="loader", password=b"first") as loader:
        for statement in ("CREATE USER mine", "DROP USER root", "RENAME USER root TO mine",
                          "REVOKE ALL, GRANT OPTION FROM root", "ALTER USER root IDENTIFIED BY 'mine'",
                          "ALTER USER loader, root ACCOUNT LOCK", "SET PASSWORD FOR root = 'mine'",
                          "SET DEFAULT ROLE NONE TO root", "GRANT ROLE_ADMIN ON *.* TO loader",
                          "REVOKE ROLE_ADMIN ON *.* FROM root"):
            with pytest.raises(pymysql.MySQLError, match="CREATE USER privilege"):
                loader.rows(statement)
        for statement in ("SET PASSWORD = 'second'", "SET DEFAULT ROLE NONE TO loader",
                          "ALTER USER USER() IDENTIFIED BY 'third'"):
            loader.rows(statement)
    assert cluster.value("SELECT CURRENT_USER()", user="loader", password=b"third") == "loader@%"


def test_root_can_grant_what_it_has_and_no_more(cluster):
    cluster.sql("CREATE USER deputy")
    with cluster.connect() as root:
        def held(name):
            return {privilege for privilege, in root.rows(
                "SELECT privilege_type FROM information_schema.user_privileges WHERE grantee = %s", f"'{name}'@'%'")}

        known = {name.upper() for name, *_ in root.rows("SHOW PRIVILEGES")} - {"GRANT OPTION", "PROXY"}
        for privilege in known:
            for spelling in (privilege, f"SELECT, `{privilege.lower()}`"):
                with suppress(pymysql.MySQLError):
                    root.rows(f"GRANT {spelling} ON *.* TO deputy")
        assert held("deputy") == held("root") | {name for name in known if name.startswith("FLUSH_")} < known
        root.rows("CREATE TABLE app.columns (first_name TEXT)")
        root.rows("GRANT SELECT (first_name) ON app.columns TO deputy")
        root.rows("DROP USER deputy")


def test_an_account_that_mysql_would_log_wrongly_is_refused(cluster):
    with pytest.raises(pymysql.MySQLError, match="would stop the replicas"):
        cluster.sql("CREATE USER certified REQUIRE SUBJECT %s", "/CN=O'Hara")
    cluster.sql("CREATE USER certified REQUIRE SUBJECT '/CN=OHara'")
    cluster.wait_replicated()


def test_grants_mean_what_they_mean_on_a_stock_server(cluster):
    declared = Account(cluster.namespace, "MySQLUser", "till", database="till_1")
    with cluster.connect() as root:
        for statement in ("CREATE DATABASE store_live", "CREATE DATABASE storeXlive",
                          "CREATE USER store IDENTIFIED BY 'first', auditor IDENTIFIED BY 'second'",
                          r"GRANT ALL ON `store\_live`.* TO store", r"GRANT ALL ON `scratch\_%`.* TO store",
                          "GRANT SELECT, INSERT ON *.* TO auditor", "REVOKE INSERT ON *.* FROM auditor",
                          "FLUSH PRIVILEGES"):
            root.rows(statement)

    store = {"user": "store", "password": b"first"}
    cluster.sql("CREATE TABLE store_live.stock (id INT PRIMARY KEY)", **store)
    cluster.sql("CREATE DATABASE scratch_1", **store)
    assert error_of(cluster, "USE storeXlive", **store) in ACCESS_DENIED
    cluster.wait_replicated()
    assert cluster.ro.sql("SELECT * FROM store_live.stock", **store) == []
    assert cluster.ro.sql("SHOW GRANTS FOR auditor") == [("GRANT SELECT ON *.* TO `auditor`@`%`",)]

    # In a MySQLUser a name is never a pattern.
    till = declared.wait().login
    cluster.sql("CREATE DATABASE till_1", **till)
    assert error_of(cluster, "CREATE DATABASE tillX1", **till) in ACCESS_DENIED


def test_flush_and_mysqldump_work_through_both_services(cluster):
    cluster.sql("CREATE TABLE app.dumped AS SELECT 'in the dump' AS text")
    cluster.wait_replicated()
    clones = sum(member.log().count(CLONED) for member in cluster.members)

    for service in (cluster.rw, cluster.ro):
        dump = run_tool(cluster, service, "mysqldump", "--single-transaction", "app", "dumped")
        assert "in the dump" in dump and "GTID_PURGED" in dump and cluster.value("SELECT @@server_uuid") in dump
        for statement in ("FLUSH PRIVILEGES", "FLUSH TABLES", "FLUSH STATUS", "FLUSH SLOW LOGS",
                          "LOCK INSTANCE FOR BACKUP"):
            service.sql(statement)

    # What a replica has logged, the primary logs too.
    cluster.wait_replicated()
    cluster.wait_healthy()
    assert sum(member.log().count(CLONED) for member in cluster.members) == clones


def test_other_engines_become_innodb(cluster):
    with cluster.connect(database="app") as client:
        for statement in ("CREATE TABLE words (page INT NOT NULL, body TEXT, UNIQUE (page), FULLTEXT (body)) "
                          "ENGINE = MyISAM", "CREATE TEMPORARY TABLE picked (page INT) ENGINE = MEMORY",
                          "CREATE TEMPORARY TABLE copied ENGINE = MEMORY AS SELECT 1 AS page"):
            client.rows(statement)
            assert USING_OTHER_ENGINE in {number for _, number, _ in client.rows("SHOW WARNINGS")}, statement
        client.rows("ALTER TABLE words ENGINE = MyISAM")
        client.rows("INSERT INTO words VALUES (1, 'found')")

        client.rows("SET sql_mode = 'NO_ENGINE_SUBSTITUTION'")
        with pytest.raises(pymysql.MySQLError, match=str(ENGINE_DISABLED)):
            client.rows("CREATE TABLE insisted (id INT) ENGINE = MyISAM")

    cluster.wait_replicated()
    for member in cluster.members:
        assert member.sql("SELECT engine FROM information_schema.tables WHERE table_name = 'words'") == [("InnoDB",)]
        assert member.value("SELECT page FROM app.words WHERE MATCH (body) AGAINST ('found')") == 1


def test_older_tools_find_the_position_the_replicas_and_their_lag(cluster):
    def replica_status(replica):
        return replica.sql("show slave status;", cursorclass=pymysql.cursors.DictCursor)

    cluster.sql("CREATE TABLE app.lagging (id INT PRIMARY KEY)")
    cluster.wait_replicated()
    assert cluster.sql("SHOW MASTER STATUS")[0][4] == cluster.value("SELECT @@gtid_executed")
    assert len(cluster.sql("SHOW SLAVE HOSTS")) == len(cluster.replicas)
    assert replica_status(cluster.primary) == []

    for replica in cluster.replicas[:1]:
        with replica.connect() as reader:
            reader.rows("LOCK TABLES app.lagging READ")
            cluster.sql("INSERT INTO app.lagging VALUES (1)")
            wait_for(lambda: 1 <= replica_status(replica)[0]["Seconds_Behind_Master"] < 100)
        wait_for(lambda: replica_status(replica)[0].items() >= {
            "Master_Host": cluster.primary.ip, "Slave_IO_Running": "Yes", "Slave_SQL_Running": "Yes",
            "Seconds_Behind_Master": 0, "Last_SQL_Errno": 0, "Auto_Position": 1}.items())


def test_root_kills_other_accounts_sessions_but_not_mysqlops(cluster):
    cluster.sql("CREATE USER sleeper IDENTIFIED BY 'word'")
    with cluster.connect(user="sleeper", password=b"word") as sleeper, cluster.connect() as root:
        slept = in_background(sleeper, "SELECT SLEEP(600)")
        wait_for(lambda: root.rows("SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'"))
        root.rows("kill query %s", str(sleeper.thread_id()))
        assert slept.result(60) == [(1,)]

        with pytest.raises(pymysql.OperationalError, match="not owner"):
            sleeper.rows(f"KILL {root.thread_id()}")
        agent = root.value("SELECT MIN(id) FROM information_schema.processlist WHERE user = 'mysqlop-agent'")
        with pytest.raises(pymysql.OperationalError, match="belongs to mysqlop"):
            root.rows(f"KILL CONNECTION {agent}")

        root.rows(f"KILL {sleeper.thread_id()}")
        with pytest.raises(pymysql.OperationalError):
            sleeper.rows("SELECT 1")


def test_mysqlbinlog_reads_through_both_services(cluster):
    cluster.sql("CREATE TABLE app.logged (id INT PRIMARY KEY)")
    cluster.wait_replicated()
    for service in (cluster.rw, cluster.ro):
        assert "CREATE TABLE app.logged" in run_tool(cluster, service, "mysqlbinlog", "--read-from-remote-server",
                                                     "--to-last-log", "binlog.000001")


@pytest.mark.parametrize("variable", ["rpl_semi_sync_replica", "rpl_semi_sync_slave"])
def test_an_outsider_cannot_acknowledge(cluster, variable):
    with cluster.connect() as outsider, pytest.raises(pymysql.MySQLError, match="Only the cluster's members"):
        outsider.rows(f"SET @{variable} = 1")
        request_binlog(outsider)
        read_event(outsider)


def test_root_needs_its_password(cluster):
    for password in (b"", b"wrong"):
        with pytest.raises(pymysql.OperationalError, match="Access denied"):
            cluster.connect(password=password)


def test_a_binlog_reader_continues_through_a_failover_and_sees_nothing_that_is_rolled_back(cluster):
    if len(cluster.members) < 3:
        cluster.patch(replicas=3)
    login = Account(cluster.namespace, "MySQLUser", "changes", binlogReader=True).wait().login
    cluster.sql("CREATE TABLE app.changes (id VARCHAR(40) PRIMARY KEY)")
    protected(cluster).wait_replicated()
    old = cluster.primary

    with BinlogReader(cluster.rw, **login) as reader, old.connect() as client:
        client.rows("INSERT INTO app.changes VALUES ('before the failover')")
        wait_for(lambda: b"before the failover" in reader.data)

        cluster.patch(paused=True).wait_condition("FailoverReady", "False", "Paused")
        with ExitStack() as stack:
            for replica in cluster.replicas:
                admin = stack.enter_context(replica.admin())
                stack.enter_context(frozen(replica.agent_pid))
                admin.rows("STOP REPLICA IO_THREAD")
            result = waiting_commit(old, client, "INSERT INTO app.changes VALUES ('never acknowledged')")
            wait_for(lambda: old.value("SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'changes' "
                                       "AND state = 'Sending binlog event to replica'"), "the reader to be held")
            with frozen(old.agent_pid):
                kill(old)
                stack.close()
                cluster.patch(paused=False)
                wait_new_primary(cluster, old)
        assert_failed(result)

        cluster.sql("INSERT INTO app.changes VALUES ('after the failover')")
        wait_for(lambda: b"after the failover" in reader.data)

    assert b"never acknowledged" not in reader.data and reader.data.count(b"before the failover") == 1
    assert len(cluster.sql("SELECT id FROM app.changes")) == 2
    assert cluster.value("SELECT GTID_SUBSET(%s, @@gtid_executed) AND GTID_SUBSET(@@gtid_executed, %s)",
                         reader.gtids(), reader.gtids())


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

    # With four members a commit needs two replicas, so one alone may hold what a failover rolls back.
    def refused():
        with cluster.replicas[0].connect() as outsider:
            request_binlog(outsider)
            try:
                read_event(outsider)
            except pymysql.OperationalError as error:
                return "through the primary's Service" in error.args[1]

    wait_for(refused, "a replica to refuse readers of its binlog")
