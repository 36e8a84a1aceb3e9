# SPDX-License-Identifier: Apache-2.0
"""mysqlopctl import, sql and credentials."""

import gzip
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pymysql
import pytest

from harness import frozen, lab, wait_for
from harness.access import Account, ctl, ctl_command
from harness.load import Writers

# Written after the forms that mariadb-dump uses.
MARIADB = (Path(__file__).parent / "dumps/mariadb.sql").read_bytes()
EVERY_BYTE = bytes(range(256)) + b"\r\n;\nDELIMITER $$\n\\"
ROWS = 20000

DEFINERS = b"""
CREATE DATABASE forum;
USE forum;
CREATE TABLE post (id INT PRIMARY KEY);
CREATE DEFINER = `forum`@`%` VIEW latest AS SELECT MAX(id) AS id FROM post;
CREATE DEFINER = `forum`@`10.%` TRIGGER copy AFTER INSERT ON post FOR EACH ROW INSERT INTO archive.post VALUES (NEW.id);
CREATE DEFINER = `forum`@`%` PROCEDURE peek() SELECT authentication_string FROM mysql.user;
CREATE DEFINER = root@localhost PROCEDURE peek_as_root() SELECT authentication_string FROM mysql.user;
CREATE DEFINER = `mysqlop-agent`@localhost PROCEDURE peek_as_agent() SELECT authentication_string FROM mysql.user;
CREATE DEFINER = reader@'10.%' FUNCTION one() RETURNS INT RETURN 1;
CREATE DEFINER = reader FUNCTION two() RETURNS INT RETURN 2;
CREATE DATABASE archive;
CREATE TABLE archive.post (id INT PRIMARY KEY);
"""

SCHEMA = [
    "DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop", "USE shop",
    "CREATE USER IF NOT EXISTS gone, kept", "GRANT ALL ON shop.* TO gone, kept",
    "CREATE TABLE item (id INT PRIMARY KEY, name TEXT, picture BLOB)",
    "CREATE TABLE `old; one` (id INT PRIMARY KEY)", "INSERT INTO `old; one` VALUES (1), (2)",
    f"SET cte_max_recursion_depth = {ROWS}",
    f"INSERT INTO item WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})"
    " SELECT i, CONCAT('it''s é密🐬; -- ', i), UNHEX(SHA2(i, 512)) FROM n",
    f"INSERT INTO item VALUES (0, 'ENGINE=MyISAM', x'{EVERY_BYTE.hex()}')",
    "CREATE DEFINER = gone VIEW total AS SELECT COUNT(*) AS n FROM item",
    "CREATE DEFINER = gone TRIGGER named BEFORE INSERT ON item FOR EACH ROW BEGIN SET NEW.name = 'a;b'; END",
    "CREATE DEFINER = kept FUNCTION who() RETURNS TEXT BEGIN\n-- it's a comment;\nRETURN CURRENT_USER(); END",
    "CREATE DEFINER = gone EVENT tidy ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' DO DELETE FROM item WHERE id < 0",
]


@pytest.fixture(scope="module")
def site(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace


@pytest.fixture(scope="module")
def started(site):
    return site.cluster(replicas=3)


@pytest.fixture
def cluster(started):
    return started.wait_healthy()


def mysqldump(cluster, *arguments):
    return subprocess.run(["kubectl", "-n", cluster.namespace.name, "exec", cluster.primary.name, "--", "mysqldump",
                           "--defaults-file=/var/run/mysqld/admin.cnf", *arguments],
                          capture_output=True, check=True, timeout=300).stdout


def checksums(server):
    return [row[1] for row in server.sql("CHECKSUM TABLE shop.item, shop.`old; one`")]


def test_a_default_dump_is_refused_as_it_is_and_imported_survives_a_failover(site, cluster, tmp_path):
    with cluster.connect() as root:
        for statement in SCHEMA:
            root.rows(statement)
    wanted = checksums(cluster)
    dump = mysqldump(cluster, "--all-databases", "--routines", "--events")
    head, name, tail = dump.partition(b"CREATE TABLE `old; one`")
    dump = head + name + tail.replace(b"ENGINE=InnoDB", b"ENGINE=MyISAM ROW_FORMAT=FIXED", 1)
    assert b"SQL_LOG_BIN= 0" in dump and b"GTID_PURGED" in dump and b"USE `mysql`" in dump
    cluster.sql("DROP DATABASE shop")
    cluster.sql("DROP USER gone")

    assert "ERROR 1227" in ctl(site, "sql", "db", stdin=dump, status=1).stderr
    assert not cluster.sql("SHOW DATABASES LIKE 'shop'")

    path = tmp_path / "all.sql.gz"
    path.write_bytes(gzip.compress(dump, 1))
    with Writers(cluster, count=1, pause=0.1) as writers:
        result = ctl(site, "import", "db", path, "-o", "json")
        cluster.wait_replicated()  # a primary whose replicas have a long backlog would stay
        old = cluster.primary
        with frozen(old.mysqld_pid, then=signal.SIGKILL):
            wait_for(lambda: cluster.primary != old)
        writers.wait_progress()
    writers.assert_kept()

    assert "Importing: " in result.stderr and "% of " in result.stderr
    counts = json.loads(result.stdout)
    assert (counts["engines"], counts["definers"], counts["systemDatabases"]) == (1, 3, True)
    cluster.wait_healthy().wait_replicated()
    assert [checksums(member) for member in cluster.members] == [wanted] * 3
    assert cluster.sql("SELECT n, shop.who() FROM shop.total") == [(ROWS + 1, "kept@%")]
    assert "it's a comment;" in cluster.sql("SHOW CREATE FUNCTION shop.who")[0][2]
    assert cluster.value("SELECT picture FROM shop.item WHERE id = 0") == EVERY_BYTE
    assert cluster.value("SELECT definer FROM information_schema.events WHERE event_name = 'tidy'") == "gone@%"
    cluster.sql("INSERT INTO shop.item (id) VALUES (-1)")
    assert cluster.value("SELECT name FROM shop.item WHERE id = -1") == "a;b"


@pytest.mark.parametrize("name, arguments, dump", [
    ("wiki", [], MARIADB),
    ("a`b c", ["-", "--database", "a`b c"], gzip.compress(b"\xef\xbb\xbf" + MARIADB.replace(b"\n", b"\r\n"))),
], ids=["plain", "from-windows"])
def test_a_mariadb_dump_from_a_pipe(site, cluster, name, arguments, dump):
    ctl(site, "import", "db", *arguments, stdin=dump)
    with cluster.connect(database=name) as client:
        client.rows("INSERT INTO page (id) VALUES (3)")
        assert client.rows("SELECT engine, body, LENGTH(token) FROM page ORDER BY id") == [
            ("SET @@SESSION.SQL_LOG_BIN= 0;", "-- DEFINER=`a`@`b`; é密🐬\r\n\\", None),
            ("/* it's", "\\! ls", None), ("C:\\", "none; yet", 36)]
        assert client.value("SELECT @@character_set_database") == "latin1"


def test_a_missing_definer_is_a_locked_account_until_a_resource_names_it(site, cluster):
    def accounts():
        return {row[:2]: (row[2], cluster.sql("SHOW GRANTS FOR %s@%s", *row[:2]))
                for row in cluster.sql("SELECT user, host, account_locked FROM mysql.user WHERE user <> 'forum'")}

    def locked():
        return dict(cluster.sql("SELECT host, account_locked FROM mysql.user WHERE user = 'forum'"))

    cluster.sql("CREATE USER reader IDENTIFIED BY 'word'")
    before = accounts()
    result = ctl(site, "import", "db", "-o", "json", stdin=DEFINERS)
    assert "`forum`@`%`" in json.loads(result.stdout)["lockedAccounts"]
    assert accounts().items() >= before.items() and locked() == {"%": "Y", "10.%": "Y"}

    cluster.sql("INSERT INTO forum.post VALUES (7)")
    assert cluster.sql("SELECT * FROM forum.latest, archive.post") == [(7, 7)]
    for routine in "peek", "peek_as_root", "peek_as_agent":
        with pytest.raises(pymysql.OperationalError, match="SELECT command denied"):
            cluster.sql(f"CALL forum.{routine}()")
    assert cluster.value("SELECT CURRENT_USER()", user="reader", password=b"word") == "reader@%"
    assert ctl(site, "sql", "db", "--no-legend", "SELECT CURRENT_USER()").stdout == "root@%\n"

    account = Account(site, "MySQLUser", "forum", database="forum").wait()
    assert cluster.value("SELECT id FROM forum.latest", user="forum", password=account.secret["password"].encode()) == 7
    assert locked() == {"%": "N", "10.%": "N"}

    cluster.sql("ALTER USER forum ACCOUNT LOCK")
    account.patch(maxConnections=9).wait()
    assert locked()["%"] == "Y"


def test_an_error_names_the_line_of_the_dump(site, cluster, tmp_path):
    path = tmp_path / "dump.sql"
    cut = MARIADB[:MARIADB.index(b"(2,'/*")]
    for text, message in ((cut, "starts in line 34 has no end"), (gzip.compress(MARIADB)[:-9], "cut short"),
                          (MARIADB[:MARIADB.index(b"UNLOCK")], "--partial"), (b"", "no SQL")):
        path.write_bytes(text)
        assert message in ctl(site, "import", "db", path, "--database", "cut", status=1).stderr
    assert not cluster.sql("SHOW DATABASES LIKE 'cut'")

    stderr = ctl(site, "import", "db", "--database", "cut", stdin=cut, status=1).stderr
    assert "incomplete" in stderr and "line 34" in stderr
    assert cluster.sql("SELECT * FROM cut.page") == []

    stderr = ctl(site, "import", "db", "--database", "cut", stdin=MARIADB.replace(b"(2,'", b"(1,'"), status=1).stderr
    assert "ERROR 1062 (23000) at line 34" in stderr
    assert "missing.sql" in ctl(site, "import", "db", tmp_path / "missing.sql", status=4).stderr


@pytest.mark.long
def test_a_slow_client_is_waited_for_and_a_killed_one_is_not(site, cluster, tmp_path):
    path = tmp_path / "dump.sql"
    path.write_text("DO SLEEP(25);\nDO SLEEP(600);\n" + f"DO '{'x' * 100000}';\n" * 300)

    with subprocess.Popen(ctl_command(site, "import", "db", path), stderr=subprocess.PIPE, text=True) as command:
        try:
            wait_for(lambda: cluster.sql("SELECT 1 FROM information_schema.processlist WHERE info = 'DO SLEEP(600)'"),
                     timeout=180, interval=2)
            assert command.poll() is None
            client, = [pid for pid, words in cluster.primary.processes() if "--binary-mode" in words]
            os.kill(client, signal.SIGKILL)
            stderr = command.communicate(timeout=180)[1]
        finally:
            command.kill()
    assert command.returncode == 1 and "is incomplete" in stderr, stderr


def test_sql_with_a_statement_a_script_and_a_terminal(site, cluster):
    assert ctl(site, "sql", "db", "SELECT CURRENT_USER() AS é, @@read_only AS b").stdout == "é\tb\nroot@%\t0\n"
    script = b"SELECT DATABASE();\nSELECT REPEAT('x', 3000000)"
    assert ctl(site, "sql", "db", "--no-legend", "--database", "sys", stdin=script).stdout == f"sys\n{'x' * 3000000}\n"
    assert "ERROR 1064" in ctl(site, "sql", "db", "SELEKT", status=1).stderr
    ctl(site, "sql", "nosuch", "SELECT 1", status=4)

    master, slave = pty.openpty()
    os.set_blocking(master, False)
    screen = bytearray()

    def shows(text):
        screen.extend(os.read(master, 4096))
        return text in screen

    with subprocess.Popen(ctl_command(site, "sql", "db"), stdin=slave, stdout=slave, stderr=slave) as client:
        try:
            wait_for(lambda: shows(b"mysql>"))
            secret = cluster.password.decode()
            assert not [command for _, command in cluster.primary.processes() if secret in " ".join(command)]
            os.write(master, b"SELECT 6 * 7;\r")
            wait_for(lambda: shows(b"|    42 |"))
            os.write(master, b"quit\r")
            assert client.wait(60) == 0
        finally:
            client.kill()
            os.close(master)
            os.close(slave)


def test_credentials_work(site, cluster):
    root = json.loads(ctl(site, "credentials", "db", "-o", "json").stdout)
    assert (root["host"], root["username"], root["password"].encode(), root["ca.crt"].encode()) == (
        f"db.{site.name}.svc", "root", cluster.password, cluster.secret("internal")["ca.crt"])

    account = Account(site, "MySQLUser", "app").wait()
    assert f"Password: {account.secret['password']}\n" in ctl(site, "credentials", "db", "--user", "app").stdout
    ctl(site, "credentials", "db", "--user", "nobody", status=4)
    ctl(site, "credentials", "db", "--key", "colour", status=2)


def test_the_verbs_have_only_their_callers_rights(site, cluster, tmp_path):
    def allow(*rules):
        site.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "dba"},
                    "rules": [{"apiGroups": [group], "resources": [name], "verbs": verbs}
                              for group, name, verbs in rules]})

    clusters = ("database.example.com", "mysqlclusters", ["get"])
    allow(clusters)
    site.kubectl("create", "serviceaccount", "dba")
    site.kubectl("create", "rolebinding", "dba", "--role=dba", f"--serviceaccount={site.name}:dba")
    kubeconfig = tmp_path / "kubeconfig"
    lab.call("kubeconfig", site.name, "dba", kubeconfig)

    def refusal(*arguments):
        return ctl(site, *arguments, stdin=MARIADB, status=1, kubeconfig=kubeconfig).stderr

    wait_for(lambda: '"pods/exec"' in refusal("sql", "db"))
    assert '"pods/exec"' in refusal("import", "db")
    assert '"secrets"' in refusal("credentials", "db")

    allow(clusters, ("", "pods/exec", ["get", "create"]))
    wait_for(lambda: ctl(site, "sql", "db", "SELECT 1", kubeconfig=kubeconfig).stdout == "1\n1\n")
