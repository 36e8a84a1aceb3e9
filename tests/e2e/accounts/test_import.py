# SPDX-License-Identifier: Apache-2.0
"""mysqlopctl import, sql and credentials."""

import base64
import gzip
import json
import lzma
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
    "CREATE USER gone IDENTIFIED BY 'word', kept", "GRANT ALL ON shop.* TO gone, kept",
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

# It ends with an error, so the import never gets to finish the event.
BROKEN_OFF = b"""
CREATE TABLE shop.tick (id SERIAL);
CREATE EVENT shop.early ON SCHEDULE EVERY 1 SECOND DO INSERT INTO shop.tick VALUES ();
SELEKT;
"""

ACCOUNTS = [
    "CREATE DATABASE crm_live", "CREATE TABLE crm_live.lead (id INT PRIMARY KEY, name TEXT)",
    "CREATE PROCEDURE crm_live.tidy() DO 1",
    "CREATE ROLE crm_reader", "GRANT SELECT ON crm_live.lead TO crm_reader",
    # The salt of this hash has a NUL, a quote, a backslash, a carriage return and a line feed.
    "CREATE USER crm_odd IDENTIFIED WITH caching_sha2_password AS 0x"
    + (b"$A$005$" + b"\0'\\\r\n\x1a\"%_;" * 2 + b"a" * 43).hex(),
    "CREATE USER crm IDENTIFIED BY 'old' DEFAULT ROLE crm_reader COMMENT 'it''s é'",
    "ALTER USER crm IDENTIFIED BY 'new' RETAIN CURRENT PASSWORD",
    "GRANT INSERT, UPDATE (name) ON crm_live.lead TO crm", "GRANT EXECUTE ON PROCEDURE crm_live.tidy TO crm",
    "GRANT PROCESS ON *.* TO crm", "GRANT SHOW_ROUTINE ON *.* TO crm WITH GRANT OPTION",
    "CREATE DEFINER = crm VIEW crm_live.total AS SELECT COUNT(*) AS n FROM crm_live.lead",
    "CREATE USER crm_strict@'10.%' IDENTIFIED WITH sha256_password BY 'word' REQUIRE SUBJECT '/CN=a' AND ISSUER '/CN=b'"
    " WITH MAX_USER_CONNECTIONS 3 PASSWORD EXPIRE INTERVAL 30 DAY PASSWORD HISTORY 2 FAILED_LOGIN_ATTEMPTS 4"
    " PASSWORD_LOCK_TIME UNBOUNDED ACCOUNT LOCK",
    "GRANT SELECT, DELETE ON `crm\\_%`.* TO crm_strict@'10.%' WITH GRANT OPTION",
    "CREATE USER crm_expired IDENTIFIED BY 'word' REQUIRE SSL PASSWORD EXPIRE",
    "CREATE USER crm_kept IDENTIFIED BY 'old'",
]

# In the forms of mariadb-dump --system=users, pt-show-grants and mysqldump --users.
ACCOUNT_STATEMENTS = rb"""
CREATE USER `old`@`%` IDENTIFIED VIA ed25519 USING 'SECRET';
CREATE ROLE 'old_role';
GRANT `old_role` TO `old`@`%`;
GRANT SELECT ON `old\_data`.* TO `old`@`%`;
DROP USER 'root'@'%';
CREATE USER `root`@`%` IDENTIFIED BY 'SECRET';
CREATE USER IF NOT EXISTS `ops`@`%`;
ALTER USER `ops`@`%` IDENTIFIED BY 'SECRET' REQUIRE NONE PASSWORD EXPIRE DEFAULT ACCOUNT UNLOCK;
GRANT SELECT, PROCESS, SUPER ON *.* TO `ops`@`%`;
REVOKE SELECT ON `payroll`.* FROM `ops`@`%`;
GRANT SELECT ON `old_data`.`missing` TO `ops`@`%`;
CREATE USER `bad`@`%` IDENTIFIED WITH 'caching_sha2_password' AS 'SECRET';
CREATE USER `quoted`@`%` IDENTIFIED BY 'SECRET' REQUIRE SUBJECT '/CN=O''Hare';
"""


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
    cluster.sql("CREATE DATABASE own")
    cluster.sql("CREATE EVENT own.running ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' DO DO 1")

    assert "ERROR 1227" in ctl(site, "sql", "db", stdin=dump, status=1).stderr
    assert not cluster.sql("SHOW DATABASES LIKE 'shop'")

    path = tmp_path / "all.sql.gz"
    path.write_bytes(gzip.compress(dump, 1))
    with Writers(cluster, count=1, pause=0.1) as writers:
        result = ctl(site, "import", "db", path, "-o", "json")
        cluster.wait_replicated()  # a primary whose replicas have a long backlog would stay
        old = cluster.primary
        with frozen(old.agent_pid):  # so that it records no event as disabled
            ctl(site, "import", "db", stdin=BROKEN_OFF, status=1)
            with frozen(old.mysqld_pid, then=signal.SIGKILL):
                wait_for(lambda: cluster.primary != old)
        writers.wait_progress()
    writers.assert_kept()

    assert "Importing: " in result.stderr and "% of " in result.stderr
    counts = json.loads(result.stdout)
    assert (counts["engines"], counts["definers"], counts["systemDatabases"]) == (1, 0, True)
    assert (counts["accounts"], counts["lockedAccounts"]) == (["`gone`@`%`"], [])
    cluster.wait_healthy().wait_replicated()
    assert [checksums(member) for member in cluster.members] == [wanted] * 3
    assert cluster.sql("SELECT n, shop.who() FROM shop.total") == [(ROWS + 1, "kept@%")]
    assert "it's a comment;" in cluster.sql("SHOW CREATE FUNCTION shop.who")[0][2]
    assert cluster.value("SELECT picture FROM shop.item WHERE id = 0") == EVERY_BYTE
    assert cluster.value("SELECT n FROM shop.total", user="gone", password=b"word") == ROWS + 1

    def event(name):
        return cluster.sql("SELECT status, definer, event_comment FROM information_schema.events"
                           " WHERE event_name = %s", name)[0]

    wait_for(lambda: event("running")[0] == "ENABLED" and cluster.sql(
        "SELECT 1 FROM mysql.mysqlop_disabled_events WHERE name = '`shop`.`early`'"))
    assert "DISABLED" in event("tidy")[0] and "DISABLED" in event("early")[0]
    assert cluster.sql("SELECT * FROM shop.tick") == []
    tidy, = counts["disabledEvents"]
    assert tidy["enableWith"] in result.stderr
    cluster.sql(tidy["enableWith"])
    assert event("tidy") == ("ENABLED", "gone@%", "")

    cluster.sql("INSERT INTO shop.item (id) VALUES (-1)")
    assert cluster.value("SELECT name FROM shop.item WHERE id = -1") == "a;b"


@pytest.mark.parametrize("name, arguments, dump", [
    ("wiki", [], MARIADB),
    ("a`b c", ["-", "--database", "a`b c"], lzma.compress(b"\xef\xbb\xbf" + MARIADB.replace(b"\n", b"\r\n"))),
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


def test_accounts_come_along_as_they_were(site, cluster):
    def accounts(server):
        with server.connect() as root:
            root.rows("SET print_identified_with_as_hex = ON")
            return {name: [root.value("SHOW CREATE USER %s@%s", *name).removesuffix(" ATTRIBUTE '{}'"),
                           root.rows("SHOW GRANTS FOR %s@%s", *name)]
                    for name in root.rows("SELECT user, host FROM mysql.user WHERE user LIKE 'crm%'")}

    for statement in ACCOUNTS:
        cluster.sql(statement)
    dump = mysqldump(cluster, "--routines", "--databases", "crm_live", "mysql")
    cluster.sql("ALTER USER crm_kept IDENTIFIED BY 'new'")
    wanted = accounts(cluster)
    cluster.sql("DROP DATABASE crm_live")
    cluster.sql("DROP USER crm, crm_odd, crm_reader, crm_strict@'10.%', crm_expired")

    result = ctl(site, "import", "db", stdin=subprocess.check_output(["zstd"], input=dump))
    assert "`crm_kept`@`%`: left out: the cluster has an account" in result.stderr
    assert "$A$" not in result.stdout + result.stderr and "Definer `crm`" not in result.stderr

    # An import gives a role a random password, where MySQL gives it none.
    del wanted["crm_reader", "%"][0]
    cluster.wait_replicated()
    for member in cluster.members:
        found = accounts(member)
        assert "ACCOUNT LOCK" in found["crm_reader", "%"].pop(0)
        assert found == wanted
    for password in b"old", b"new":
        assert cluster.value("SELECT COUNT(*) FROM crm_live.lead", user="crm", password=password) == 0
    assert cluster.value("SELECT n FROM crm_live.total") == 0


def test_what_an_account_cannot_get_is_listed(site, cluster):
    result = ctl(site, "import", "db", "-o", "json", stdin=ACCOUNT_STATEMENTS)
    notes = [(note["account"], note["message"]) for note in json.loads(result.stdout)["accountNotes"]]
    for user, words in (("old", "lacks the plugin ed25519"), ("root", "has its own root"), ("ops", "SUPER ON *.*"),
                        ("ops", "SELECT ON *.*: it was revoked"), ("ops", "`missing`: Table"),
                        ("bad", "stays locked: The password hash"), ("quoted", "cannot replicate")):
        assert [message for account, message in notes if account == f"`{user}`@`%`" and words in message], notes
    assert "SECRET" not in result.stdout + result.stderr

    assert cluster.sql("SHOW GRANTS", user="ops", password=b"SECRET") == [("GRANT PROCESS ON *.* TO `ops`@`%`",)]
    assert cluster.sql("SELECT account_locked FROM mysql.user WHERE user IN ('old', 'bad', 'quoted')") == [("Y",)] * 3

    # Another import finishes an account that was left locked, and it keeps its role.
    wanted = cluster.sql("SHOW GRANTS FOR old")
    assert "old_role" in wanted[-1][0]
    ctl(site, "import", "db", stdin=ACCOUNT_STATEMENTS.replace(b"VIA ed25519 USING", b"BY"))
    assert cluster.sql("SHOW GRANTS", user="old", password=b"SECRET") == wanted
    cluster.wait_replicated()


def test_a_placeholder_has_no_rights_on_a_database_of_a_similar_name(site, cluster):
    cluster.sql("CREATE DATABASE logX1")
    cluster.sql("CREATE TABLE logX1.secret (id INT PRIMARY KEY)")
    for _ in range(2):
        result = ctl(site, "import", "db", "--database", "log_1", stdin=b"""
            CREATE TABLE IF NOT EXISTS entry (id INT PRIMARY KEY);
            CREATE DEFINER = logger PROCEDURE IF NOT EXISTS own() SELECT * FROM entry;
            CREATE DEFINER = logger PROCEDURE IF NOT EXISTS other() SELECT * FROM logX1.secret;""")
        assert "Definer `logger`@`%`" in result.stderr
    assert cluster.sql("CALL log_1.own()") == []
    with pytest.raises(pymysql.OperationalError, match="SELECT command denied"):
        cluster.sql("CALL log_1.other()")

    # The account itself comes later, in a file of its own.
    ctl(site, "import", "db", stdin=b"CREATE USER logger IDENTIFIED BY 'word'; GRANT SELECT ON log_1.entry TO logger;")
    assert cluster.sql("SHOW GRANTS", user="logger", password=b"word")[1:] == [
        ("GRANT SELECT ON `log_1`.`entry` TO `logger`@`%`",)]


def test_settings_that_root_may_not_make_are_left_out(site, cluster):
    refused = set()
    with cluster.connect() as root:
        for name, in root.rows("SELECT variable_name FROM performance_schema.session_variables"):
            try:
                root.rows(f"SET SESSION {name} = @@SESSION.{name}")
            except pymysql.MySQLError as error:
                if error.args[0] == 1227:
                    refused.add(name)
    assert refused >= {"sql_log_bin", "innodb_strict_mode"}

    script = "".join(f"/*!80000 SET @@SESSION.{name} = DEFAULT */;\n" for name in refused) + """
        SET SESSION sql_require_primary_key = 0, time_zone = '+05:00' /*!80013 , GLOBAL max_connections = 1 */;
        CREATE TABLE moment (at TIMESTAMP PRIMARY KEY);
        INSERT INTO moment VALUES ('1970-01-02 05:00:00');"""
    result = ctl(site, "import", "db", "--database", "settings", "-o", "json", stdin=script.encode())
    assert set(json.loads(result.stdout)["leftOutSettings"]) == refused | {"GLOBAL max_connections"}
    assert cluster.value("SELECT UNIX_TIMESTAMP(at) FROM settings.moment") == 86400


def test_a_folder_from_mydumper(site, cluster, tmp_path):
    with cluster.connect() as root:
        for statement in (
                "CREATE DATABASE stock", "USE stock", "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
                "CREATE TABLE part (id SERIAL, name TEXT, picture BLOB, more JSON, seen TIMESTAMP NULL, day DATE)",
                f"INSERT INTO part VALUES (0, 'é密🐬', x'{EVERY_BYTE.hex()}', '[\"é\"]', NOW(), '0000-00-00')",
                "CREATE FUNCTION twice(n INT) RETURNS INT BEGIN DO 1; DO 2;\nRETURN 2 * n;\nEND",
                "CREATE VIEW total AS SELECT twice(COUNT(*)) AS n FROM part", "CREATE VIEW a AS SELECT * FROM total",
                "CREATE TRIGGER named BEFORE INSERT ON part FOR EACH ROW BEGIN\nSET NEW.name = 'new';\nEND",
                "CREATE EVENT runs ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' COMMENT 'it''s é' DO DO 1",
                "CREATE EVENT rests ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' DISABLE DO DO 1"):
            root.rows(statement)
    wanted = cluster.sql("SELECT * FROM stock.part")

    login, folder = tmp_path / "login.cnf", tmp_path / "dump"
    login.write_text(f"[client]\nuser=root\npassword={cluster.password.decode()}\n")
    subprocess.run(["mydumper", "--defaults-file", login, "--host", cluster.primary.ip, "--no-locks", "--compress",
                    "--database=stock", "--routines", "--triggers", "--events", "--outputdir", folder], check=True)

    # It drops nothing, and adds no rows to a table that is there.
    assert "of stock.a-schema.sql.gz: Table 'a' already exists" in ctl(site, "import", "db", folder, status=1).stderr
    cluster.sql("DROP DATABASE stock")

    ctl(site, "import", "db", folder, "--enable-events")
    assert cluster.sql("SELECT * FROM stock.part") == wanted
    cluster.sql("INSERT INTO stock.part (id) VALUES (7)")
    assert cluster.sql("SELECT name, n FROM stock.part, stock.a WHERE id = 7") == [("new", 4)]
    assert cluster.sql("SELECT event_name, status, event_comment FROM information_schema.events"
                       " WHERE event_schema = 'stock' ORDER BY 1") == [
        ("rests", "DISABLED", ""), ("runs", "ENABLED", "it's é")]


def test_a_folder_from_mysql_shell(site, cluster, tmp_path):
    """The files are written after the forms that util.dumpSchemas() uses."""
    rows = b"0\tit's\\t\\n\\\\\t%s\t1970-01-02 00:00:00\n2\t\\N\t\t\\N\n" % base64.b64encode(EVERY_BYTE)
    files = {
        "@.json": {"version": "2.0.1", "schemas": ["art"], "basenames": {"art": "art"}, "tzUtc": True,
                   "defaultCharacterSet": "utf8mb4"},
        "@.done.json": {"chunkFileBytes": {"art@work@@0.tsv.zst": len(rows)}},
        "art.json": {"tables": ["work"], "basenames": {"work": "art@work"}},
        "art.sql": b"CREATE DATABASE /*!32312 IF NOT EXISTS*/ `art`;\nUSE `art`;\n",
        "art@work.json": {"extension": "tsv.zst", "options": {
            "table": "work", "columns": ["id", "name", "picture", "made"],
            "decodeColumns": {"picture": "FROM_BASE64"}}},
        "art@work.sql": b"CREATE TABLE IF NOT EXISTS `work` (id SERIAL, name TEXT, picture BLOB, made TIMESTAMP NULL);",
        "art@work@@0.tsv.zst": subprocess.check_output(["zstd"], input=rows),
    }
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents).encode())

    ctl(site, "import", "db", tmp_path, "--database", "gallery")
    assert cluster.sql("SELECT id, name, picture, UNIX_TIMESTAMP(made) FROM gallery.work ORDER BY id") == [
        (0, "it's\t\n\\", EVERY_BYTE, 86400), (2, None, b"", None)]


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
