# SPDX-License-Identifier: Apache-2.0
"""What an administrator does on a busy server: sessions, kill, queries, sql without a free connection, and report."""

import json
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pymysql
import pytest
import yaml

from harness import wait_for
from harness.access import Account, ctl as ctl_with_input, error_of
from harness.ctl import IDLE, through_api

APP = {"user": "app", "password": b"canary-app-password"}
LOST = (2006, 2013)


@pytest.fixture(scope="module")
def cluster(shared_namespace):
    shared_namespace.daemon()
    cluster = shared_namespace.cluster(
        replicas=2, version=os.environ.get("E2E_MYSQL", "8.4.2"),
        pod={"annotations": {"example.com/a": "canary-pod"}, "env": [{"name": "A", "value": "canary-env"}],
             "sidecars": [{"name": "backup", "image": "busybox", "imagePullPolicy": "Never", "command": [
                 "sh", "-c", 'date -u "+%FT%TZ info: canary-sidecar"; trap exit TERM; sleep inf & wait']}]},
        config={"logValues": True, "parameters": {"max_connections": 40, "init_connect": "SET @a = 'canary-setting'"}})
    with cluster.wait_healthy().connect() as root:
        root.rows("CREATE DATABASE shop")
        root.rows("CREATE TABLE shop.t (id INT PRIMARY KEY, note LONGTEXT)")
        root.rows("INSERT INTO shop.t VALUES (1, 'canary-row')")
        root.rows("CREATE USER app IDENTIFIED BY %s", APP["password"].decode())
        root.rows("GRANT SELECT, INSERT, UPDATE, EXECUTE ON *.* TO app")
    cluster.wait_replicated()
    return cluster


@pytest.fixture(scope="module")
def ctl(shared_namespace):
    return through_api(shared_namespace)


@contextmanager
def running(server, statement, **login):
    """Yields the ID of a session that is in the statement, and a future for its rows or its error's number."""
    def run():
        try:
            return connection.rows(statement)
        except pymysql.MySQLError as error:
            return error.args[0]

    with server.connect(**login) as connection, ThreadPoolExecutor() as pool:
        number, result = connection.thread_id(), pool.submit(run)
        try:
            wait_for(lambda: server.value("SELECT state REGEXP 'sleep|updating' FROM performance_schema.processlist "
                                          "WHERE id = %s", number))
            yield number, result
        finally:
            connection.interrupt()


@contextmanager
def full(member):
    """Holds every connection that root or an application can get."""
    with ExitStack() as connections:
        with pytest.raises(pymysql.MySQLError, match="1040"):
            for _ in range(50):
                last = connections.enter_context(member.connect(**APP))
        yield last


def test_sessions_and_kill_on_each_member(cluster, ctl):
    text = "SELECT SLEEP(100), '\x1b[2J\x9b\\\\n'\nFROM shop.t"
    for member, name in ((cluster.primary, "db"), (cluster.replicas[0], cluster.replicas[0].name)):
        with running(member, text, **APP) as (number, result):
            sessions = ctl.json("sessions", name)
            assert {session["user"] for session in sessions} <= {"app", "root"}
            assert sessions[0].items() >= {
                "id": number, "user": "app", "member": member.name, "command": "Query", "blockedBy": [],
                "statement": "SELECT SLEEP(100), '\\x1b[2J\\xc2\\x9b\\\\n' FROM shop.t"}.items()
            status, shown = ctl.on_terminal("sessions", name, "-o", "wide", NO_COLOR="1")
            assert status == 0 and "SLEEP(100)" in shown and "\x1b" not in shown and "\x9b" not in shown

            assert ctl.json("kill", name, str(number)) == {"member": member.name, "id": number, "killed": "connection"}
            assert result.result(10) in LOST
    cluster.wait_replicated()


def test_a_blocked_statement_names_its_blocker(cluster, ctl):
    with cluster.connect(**APP) as holder:
        holder.begin()
        holder.rows("INSERT INTO shop.t VALUES (2, '')")
        with running(cluster, "UPDATE shop.t SET note = 'x' WHERE id = 2", **APP) as (number, result):
            def by_id():
                return {session["id"]: session for session in ctl.json("sessions", "db")}

            wait_for(lambda: by_id()[number]["blockedBy"] == [holder.thread_id()])
            assert by_id()[holder.thread_id()]["transactionSeconds"] >= 0
            ctl("kill", "db", str(number), "--query")
            assert result.result(10) == 1317
            assert by_id()[number]["command"] == "Sleep"


def test_no_session_of_mysqlop_or_the_server_can_be_killed(cluster, ctl):
    seen = set()
    for member in cluster.members:
        ours = member.sql("SELECT MIN(processlist_id), IF(name LIKE '%/one_connection', processlist_user, "
                          "SUBSTRING_INDEX(name, '/', -1)) AS who FROM performance_schema.threads "
                          "WHERE processlist_id IS NOT NULL GROUP BY who "
                          "HAVING who NOT IN ('root', 'app', 'mysqlop-console', 'mysqlop-steward')")
        for number, user in ours:
            seen.add(user)
            assert "belongs to mysqlop" in ctl("kill", member.name, str(number), status=1).stderr
            assert error_of(member, f"CALL mysql.mysqlop_kill_query({number})") == 1095
    assert seen >= {"mysqlop-agent", "mysqlop-member", "replica_io", "replica_sql", "replica_worker", "event_scheduler"}

    assert "no session 4000000000" in ctl("kill", "db", "4000000000", status=4).stderr
    assert "no member" in ctl("sessions", "db-7", status=4).stderr
    ctl("kill", "db", "1; DO 1", status=2)


def test_the_procedure_is_for_administrators_and_outlasts_a_restart(cluster):
    replica, helper = cluster.replicas[0], {"user": "helper", "password": b"h"}
    cluster.sql("CREATE USER helper IDENTIFIED BY 'h', root@'192.0.2.%'")  # the second must not hold root back
    cluster.sql("GRANT EXECUTE ON PROCEDURE mysql.mysqlop_kill TO helper")
    cluster.wait_replicated()
    old = replica.mysqld_pid
    replica.signal_mysqld(9)
    wait_for(lambda: replica.mysqld_pid != old and replica.value("SELECT 1"))

    for member in cluster.members:
        for login in ({}, helper):
            with running(member, "SELECT SLEEP(100)", **APP) as (number, result):
                assert error_of(member, f"CALL mysql.mysqlop_kill({number})", **APP) == 1227
                member.sql(f"CALL mysql.mysqlop_kill({number})", **login)
                assert result.result(10) in LOST

    for statement in ("DROP PROCEDURE mysql.mysqlop_kill", "DROP USER 'mysqlop-kill'@localhost",
                      "ALTER USER 'mysqlop-console' IDENTIFIED BY 'x'", "GRANT 'mysqlop-console' TO app"):
        assert error_of(cluster, statement), statement
    cluster.sql("REVOKE EXECUTE ON PROCEDURE mysql.mysqlop_kill FROM helper")
    cluster.wait_healthy().wait_replicated()


def test_sql_and_kill_get_in_when_connections_are_full(cluster, ctl, shared_namespace):
    primary = cluster.primary
    script = (f"INSERT INTO shop.t VALUES (10, '{'x' * 1000000}');\n"
              "SELECT CURRENT_USER(), instrumented FROM performance_schema.threads "
              "WHERE processlist_id = CONNECTION_ID();\n").encode()
    with full(primary) as last:
        result = ctl_with_input(shared_namespace, "sql", "db", "--no-legend", stdin=script)
        assert result.stdout == "mysqlop-console@%\tYES\n" and "ERROR" not in result.stderr
        for statement in ("SET sql_log_bin = 0", "SET GLOBAL max_connections = 99"):
            assert "ERROR 1227" in ctl("sql", "db", statement, status=1).stderr
        status, shown = ctl.on_terminal("sql", "db", typed=b"SELECT 6 * 7;\nquit\n")
        assert status == 0 and "42 |" in shown, shown

        assert len(ctl.json("sessions", "db")) > 20
        ctl("sql", "db", f"KILL QUERY {last.thread_id()}")
        ctl("kill", "db", str(last.thread_id()))
        wait_for(lambda: ctl("sql", "db", "--no-legend", "SELECT CURRENT_USER()").stdout == "root@%\n")

    # A statement that fails with such an error has run, and so must not run again.
    script = b"UPDATE shop.t SET id = id + 1 WHERE id >= 10; SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1040;"
    assert "ERROR 1040" in ctl_with_input(shared_namespace, "sql", "db", stdin=script, status=1).stderr
    assert cluster.sql("SELECT id, LENGTH(note) FROM shop.t WHERE id >= 10") == [(11, 1000000)]
    assert cluster.primary == primary


def test_queries_has_only_the_statements_of_clients(cluster, ctl):
    for member in cluster.members:
        member.sql("TRUNCATE performance_schema.events_statements_summary_by_digest")
    with cluster.connect(database="shop", **APP) as app:
        for _ in range(3):
            app.rows("SELECT SLEEP(0.4) FROM t WHERE id = 1 AND note <> 'canary-digest'")
    ctl("sessions", "db")

    top, *others = ctl.json("queries", "db")
    assert top["statement"] == "SELECT `SLEEP` (?) FROM `t` WHERE `id` = ? AND `note` != ?"
    assert (top["database"], top["calls"], top["rowsSent"]) == ("shop", 3, 3) and top["totalMicroseconds"] >= 1200000
    others += ctl.json("queries", cluster.replicas[0].name)
    assert {query["statement"].split()[0] for query in others} <= {"SET", "TRUNCATE"}, others
    assert not any("sql_mode" in query["statement"] for query in others)
    assert len(ctl("queries", "db", "--sort", "calls", "--limit", "1", "--no-legend").stdout.splitlines()) == 1
    ctl("queries", "db", "--sort", "size", status=2)


def test_a_report_has_no_secret_and_no_row_and_says_what_is_missing(cluster, ctl, shared_namespace, tmp_path):
    shared_namespace.cluster("idle", **IDLE)
    user = Account(shared_namespace, "MySQLUser", "reader").wait()
    shared_namespace.patch("MySQLCluster", "db", {"metadata": {"annotations": {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"password": "canary-applied"})}}})
    with cluster.connect(database="shop") as root:
        root.rows("SET long_query_time = 0")
        root.rows("SELECT 'canary-slow\n2020-01-01T00:00:00.000000Z info: canary-forged\n' FROM t")
        root.rows("CREATE EVENT fails ON SCHEDULE AT NOW() "
                  "DO SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'canary-event'")
    assert error_of(cluster, "SELECT * FROM shop.t WHERE note = canary_unquoted") == 1054
    wait_for(lambda: "canary-forged" in cluster.primary.log() and "canary-event" in cluster.primary.log())
    wait_for(lambda: shared_namespace.find("Pod", "idle-0"))

    path = tmp_path / "report.tar.gz"
    with running(cluster, "SELECT SLEEP(100), 'canary-running'", **APP) as (number, _):
        result = ctl.json("report", "--file", path)
    with tarfile.open(path) as archive:
        files = {entry.name.split("/", 1)[1]: archive.extractfile(entry).read().decode() for entry in archive}

    secrets = ["canary", "PRIVATE KEY", cluster.password.decode(), user.secret["password"],
               cluster.secret("internal")["replication-key"].decode()]
    assert not [(name, secret) for name, text in files.items() for secret in secrets if secret in text]
    assert path.stat().st_mode & 0o077 == 0

    def read(name):
        return yaml.safe_load(files[f"db/{name}.yaml"])

    primary, replica = cluster.primary.name, cluster.replicas[0].name
    assert read("mysqlcluster")["spec"]["config"]["parameters"] == {"max_connections": 40, "init_connect": "(left out)"}
    assert len(read("pods")) == 2 and read("events") and read("mysqlusers")[0]["metadata"]["name"] == "reader"
    assert read(f"members/{primary}/server")["variables"]["max_connections"] == "40"
    assert number in [session["id"] for session in read(f"members/{primary}/sessions")]
    assert any("SELECT ? FROM `t`" == query["statement"] for query in read(f"members/{primary}/queries"))
    assert read(f"members/{replica}/replication")[0]["state"] == "ON"
    assert "ready for connections" in files[f"db/logs/{primary}.mysql.log"]
    assert "[shop.fails] ..." in files[f"db/logs/{primary}.mysql.log"]

    assert "Unschedulable" in files["idle/pods.yaml"]
    missing = [part["what"] for part in result["missing"]]
    assert "idle/members/idle-0" in missing and all(what.startswith("idle/") for what in missing), result
    assert "idle/members/idle-0: " in files["summary.txt"]

    assert "File exists" in ctl("report", "db", "--file", path, status=1).stderr and path.exists()
