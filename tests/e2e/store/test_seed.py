# SPDX-License-Identifier: Apache-2.0
"""The verb seed copies a running server exactly, whatever happens to either meanwhile. mysqld runs on loopback."""

import itertools
import json
import os
import random
import re
import signal
import socket
import ssl
import struct
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress

import pymysql
import pytest

from harness import awkward, exact, wait_for
from harness.backup_program import SETTINGS
from harness.loopback_cluster import Mysqld, mysql_programs
from harness.pki import Authority
from harness.seed_program import LoopbackSource, SeedPod
from harness.source import PASSWORD, RDS_RIGHTS, USER

AWKWARD = "-my.sh`op é"
ROWS = 120_000  # more than a chunk

# None of these may shorten or change the copy.
SOURCE_SETTINGS = {"character_set_server": "utf8mb4", "collation_server": "utf8mb4_0900_ai_ci",
                   "default_time_zone": "+05:30", "plugin_load_add": "mysql_clone.so",
                   "show_gipk_in_create_table_and_information_schema": "OFF"}
CLUSTER_SETTINGS = SETTINGS | {"sql_require_primary_key": "ON", "max_allowed_packet": "1M", "sql_mode": "ANSI",
                               "default_time_zone": "Europe/Berlin",
                               "show_gipk_in_create_table_and_information_schema": "OFF"}

NUMBERS = f"WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {ROWS})"
APP = [
    f"SET cte_max_recursion_depth = {ROWS}",
    "CREATE DATABASE app", "USE app",
    "CREATE TABLE accounts (id INT AUTO_INCREMENT PRIMARY KEY, balance INT, note CHAR(32), "
    "KEY `by balance` (balance), KEY (note)) AUTO_INCREMENT = 500000",
    f"INSERT INTO accounts {NUMBERS} SELECT n, 0, MD5(n) FROM s",
    "CREATE TABLE words (word VARCHAR(9) CHARSET latin1, n INT, PRIMARY KEY (word, n))",
    f"INSERT INTO words {NUMBERS} SELECT CONCAT(IF(n % 2, 'é', 'É'), n % 999), n FROM s",
    "CREATE TABLE transfers (payer INT, payee INT)",
    "CREATE TABLE slow (id INT PRIMARY KEY) SELECT 1 AS id",
    "CREATE TABLE parent (id INT PRIMARY KEY) SELECT 1 AS id",
    "CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)",
    "INSERT INTO child VALUES (1)", "INSERT INTO transfers VALUES (0, 0)",
    "CREATE TABLE twin LIKE slow", "INSERT INTO twin VALUES (77)",
    "ANALYZE TABLE accounts, words",
]
# A table with JSON is loaded by INSERT, and one without by LOAD DATA.
WITHOUT_JSON = [
    "SET sql_mode = 'ALLOW_INVALID_DATES', foreign_key_checks = 0",
    "CREATE TABLE plain_kinds LIKE kinds", "INSERT INTO plain_kinds SELECT * FROM kinds",
    "ALTER TABLE plain_kinds DROP doc",
    "CREATE TABLE texts (a TEXT, b VARBINARY(9), c CHAR(5) CHARSET sjis, d SET('a', 'b') CHARSET utf16, e BIT(9), "
    "f TIMESTAMP(3) NULL, g MEDIUMTEXT CHARSET utf32)",
    r"INSERT INTO texts VALUES ('\\N', 'NULL', X'955c', 'a,b', 0x09, 0, '\t\n\\ '), (' \t\r\n', X'5c4e', '', '', 0x5c, "
    "'2030-01-01 00:00:00.123', ''), (NULL, NULL, NULL, NULL, NULL, NULL, NULL), ('', '', ' a', 'b', 0, NULL, '🙂')",
    "CREATE TABLE blank (a TEXT)", "INSERT INTO blank VALUES (''), (NULL), ('')",
]
ODD = [
    "CREATE DATABASE odd", "USE odd",
    "CREATE TABLE zoned (at TIMESTAMP PRIMARY KEY, day DATE AS (DATE(at)) STORED)",
    "INSERT INTO zoned (at) VALUES ('2030-01-01 01:00:00')",
    "CREATE SPATIAL REFERENCE SYSTEM 100001 NAME 'it''s small' ORGANIZATION 'é' IDENTIFIED BY 7 DEFINITION '"
    'GEOGCS["g",DATUM["d",SPHEROID["s",1000,0]],PRIMEM["p",0],UNIT["degree",0.017453292519943278],'
    'AXIS["a",NORTH],AXIS["o",EAST]]' "'",
    "CREATE TABLE places (p POINT SRID 100001) SELECT ST_GeomFromText('POINT(1 2)', 100001) AS p",
    "CREATE TABLESPACE shared", "CREATE TABLE spaced (id INT PRIMARY KEY) TABLESPACE shared",
    "CREATE TABLE mysql.rds_heartbeat2 (id INT PRIMARY KEY) SELECT 1 AS id",
    "SET sql_generate_invisible_primary_key = ON", "CREATE TABLE hidden (n INT)",
    "INSERT INTO hidden VALUES (1), (2), (3)", "DELETE FROM hidden WHERE n = 1",
    "CREATE USER app IDENTIFIED BY 'secret'", "GRANT SELECT ON odd.* TO app",
    "CREATE DEFINER = app VIEW lower_view AS SELECT n FROM hidden",
    "CREATE DEFINER = app VIEW a_view AS SELECT SUM(n) AS total FROM lower_view",
    "CREATE TABLE gone (n INT)", "CREATE VIEW broken AS SELECT n FROM gone", "DROP TABLE gone",
    "SET NAMES latin1", "CREATE FUNCTION legacy() RETURNS TEXT DETERMINISTIC RETURN 'é'",
    "ALTER DATABASE odd READ ONLY = 1",
]


def run_all(server, statements):
    with server.connect() as connection:
        for statement in statements:
            connection.rows(statement)


@contextmanager
def filled(version):
    with LoopbackSource(version, **SOURCE_SETTINGS) as server:
        awkward.create(server, AWKWARD)
        run_all(server, [f"USE {awkward.quoted(AWKWARD)}", *WITHOUT_JSON])
        run_all(server, APP)
        run_all(server, ODD)
        run_all(server, exact.STATEMENTS)
        yield server


@pytest.fixture(scope="module")
def shared():
    with filled("8.4.2") as server:
        yield server


@pytest.fixture
def source(shared):
    shared.grant(RDS_RIGHTS)
    return shared


def app_contents(server):
    with server.connect(database="app", init_command="SET time_zone = '+00:00'") as connection:
        return {name: (connection.rows(f"CHECKSUM TABLE {name}"), connection.rows(f"SHOW CREATE TABLE {name}"))
                for name, in connection.rows("SHOW TABLES")}


@contextmanager
def caught_up(pod, source, result):
    """Opens the copy, has it follow the source to its end, and compares the two. A copy that is not exactly that of
    its GTID set would stop replicating, or differ."""
    data = pod.volume / "restored/data"
    assert [path.name for path in pod.volume.iterdir()] == ["restored"]
    assert not [path for pattern in ("auto.cnf", "binlog*", "*relay*") for path in data.glob(pattern)]

    # The cluster's root may not set up replication.
    start = pod.root / "start.sql"
    start.write_text("SET sql_log_bin = 0;\nGRANT ALL ON *.* TO root;\n")
    copy = pod.restored().start(skip_networking="ON", server_id=2, init_file=start, default_time_zone="+05:30",
                                event_scheduler="OFF")
    try:
        assert copy.gtids() == result["gtids"] and copy.sql("SHOW REPLICA STATUS") == []
        assert copy.sql("SHOW TABLES FROM mysql LIKE 'mysqlop_seed%'") == []
        copy.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_USER = %s, SOURCE_PASSWORD = %s, "
                 "SOURCE_SSL = 1, SOURCE_AUTO_POSITION = 1", source.address, USER, PASSWORD)
        copy.sql("START REPLICA")
        assert copy.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 50)", source.gtids()) == 0, \
            copy.log.read_text()[-2000:]
        assert copy.gtids() == source.gtids() and app_contents(copy) == app_contents(source)
        yield copy
    finally:
        copy.kill()


@contextmanager
def transfers(source, writers=6):
    """Transactions that overlap, and that own their GTIDs from the start, as those of a busy replica do. Yields a list
    of how long each took."""
    stop, durations = threading.Event(), []

    def write():
        origin = uuid.uuid4()
        with source.connect(database="app") as connection:
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(1)):
                payer, payee = sorted(random.sample(range(1, ROWS), 2))
                start = time.monotonic()
                connection.rows("SET gtid_next = %s", f"{origin}:{number}")
                connection.begin()
                connection.rows("UPDATE accounts SET balance = balance + IF(id = %s, -1, 1) WHERE id IN (%s, %s)",
                                payer, payer, payee)
                connection.rows("INSERT INTO transfers VALUES (%s, %s)", payer, payee)
                connection.rows("DO SLEEP(%s)", random.uniform(0.02, 0.06))
                connection.commit()
                durations.append(time.monotonic() - start)

    with ThreadPoolExecutor(writers) as pool:
        running = [pool.submit(write) for _ in range(writers)]
        try:
            yield durations
        finally:
            stop.set()
    for writer in running:
        writer.result()


@contextmanager
def stuck_at_slow(pod, source):
    """Starts the seed, and holds it at the table `slow`. Yields the session that has the lock."""
    with source.connect(database="app") as holder:
        holder.rows("LOCK TABLES slow WRITE, twin WRITE")
        pod.start("seed")
        try:
            source.wait_blocked("slow")
            yield holder
        except BaseException:
            pod.kill()
            raise


def check_dump(source, version):
    pod = SeedPod(source, version, settings=json.dumps(CLUSTER_SETTINGS))
    with transfers(source) as durations:
        result = pod.run("seed")
    assert result["method"] == "Dump" and "Held the source's writers up" in pod.log and max(durations) < 5
    assert [note for note in result["notes"] if "`odd`.`broken`" in note]
    assert pod.run("seed") == result

    # A replica finds a row of a table without a key by all of its values.
    run_all(source, ["USE exact", "UPDATE documents SET n = -n", "SET binlog_row_value_options = PARTIAL_JSON",
                     "UPDATE documents SET doc = JSON_REPLACE(doc, '$.a', 2.20) WHERE ABS(n) = 9"])
    with caught_up(pod, source, result) as copy:
        ours, theirs = awkward.contents(copy, AWKWARD), awkward.contents(source, AWKWARD)
        assert ours == theirs
        assert copy.sql("SELECT my_row_id, n FROM odd.hidden") == [(2, 2), (3, 3)]
        for query in ("SELECT * FROM odd.zoned", "SELECT odd.legacy()", "SHOW CREATE TABLE odd.spaced",
                      "SHOW CREATE DATABASE odd", "SHOW CREATE VIEW odd.a_view", "SELECT * FROM odd.a_view",
                      "SELECT * FROM mysql.rds_heartbeat2", "SELECT ST_Distance(p, ST_SwapXY(p)) FROM odd.places",
                      "SELECT * FROM information_schema.st_spatial_reference_systems WHERE srs_id = 100001"):
            assert copy.sql(query) == source.sql(query)
        assert copy.value("SELECT CONVERT_TZ('2030-01-01', 'UTC', 'Asia/Tokyo')").hour == 9
        with pytest.raises(pymysql.MySQLError, match="1356"):
            copy.sql("SELECT * FROM odd.broken")
        assert exact.contents(copy) == exact.contents(source)


def test_dump_with_the_rights_of_rds_under_load(source):
    run_all(source, ["SET gtid_next = 'AUTOMATIC:tagged'", "INSERT INTO app.transfers VALUES (0, 0)"])
    check_dump(source, "8.4.2")


@pytest.mark.long
@pytest.mark.parametrize("version", ["8.0.33", "8.4.2"])
def test_dump_of_8_0(version):
    with filled("8.0.33") as source:
        source.grant(RDS_RIGHTS)
        check_dump(source, version)


def rows_read(server):
    return int(server.sql("SHOW GLOBAL STATUS LIKE 'Innodb_rows_read'")[0][1])


def test_tables_that_would_differ_are_refused_until_they_are_mended():
    with LoopbackSource("8.4.2") as source:
        source.grant(RDS_RIGHTS)
        run_all(source, [
            "CREATE DATABASE app", "USE app", *exact.INEXACT,
            "CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES cut (id))",
            "CREATE TABLE kept (at TIMESTAMP, hour INT AS (HOUR(at)) STORED)", "INSERT INTO kept (at) VALUES (NOW())",
            f"SET cte_max_recursion_depth = {ROWS}", "UPDATE cut SET whole = DEFAULT",
            f"INSERT INTO cut (id) {NUMBERS} SELECT n + 1 FROM s",
            "SET sql_mode = TIME_TRUNCATE_FRACTIONAL", "INSERT INTO cut (id) VALUES (1000000)", "ANALYZE TABLE cut",
            "CREATE TABLE asked (answer ENUM('yes', '?'))",
            # These rows pass their checks only in their writer's zone.
            "CREATE TABLE loaded (at TIMESTAMP CHECK (HOUR(at) = 0))", "CREATE TABLE inserted LIKE loaded",
            "ALTER TABLE inserted ADD doc JSON", "SET time_zone = '+03:00'", "INSERT INTO loaded VALUES ('2030-01-01')",
            "INSERT INTO inserted VALUES ('2030-01-01', JSON_ARRAY(1.5, REPEAT('x', 300000)))",
            "SET GLOBAL sql_require_primary_key = ON"])
        pod = SeedPod(source)
        result = pod.run("seed", status=2)
        assert result["reason"] == "SourceUnfit" and "Copied table `app`.`kept`" in pod.log
        mends = re.findall(r"run (UPDATE .*? = DEFAULT)\.", result["message"])
        assert [mend.split()[1] for mend in mends] == ["`app`.`cut`", "`app`.`swapped`"]
        assert all(f"In `app`.`{name}`, some of its rows break" in result["message"] for name in ("loaded", "inserted"))

        # Another try reads only the chunk that was refused, and rolls the other tables forward.
        run_all(source, [mends[1], "DROP TABLE app.loaded, app.inserted",
                         "SET time_zone = '+03:07'", "INSERT INTO app.kept (at) VALUES (NOW())"])
        before = rows_read(source)
        message = pod.run("seed", status=2)["message"]
        assert "`cut`" in message and "`swapped`" not in message and rows_read(source) - before < ROWS
        assert re.findall(r"Copied table `app`.`(\w+)`", pod.log) == ["swapped"]

        source.sql(mends[0])
        result = pod.run("seed")
        assert re.findall(r"Copied table `app`.`(\w+)`", pod.log) in (["cut", "child"], ["child", "cut"])
        with caught_up(pod, source, result):
            pass


def test_killed_dump_keeps_complete_tables_and_ddl_spoils_none(source):
    pod = SeedPod(source)
    with stuck_at_slow(pod, source):
        for table in ("accounts", "words", "transfers", "parent", "child"):
            pod.wait_log(f"Copied table `app`.`{table}`")
        pod.wait_log("`.`a.b`")
        pod.kill()

    run_all(source, ["SET binlog_transaction_compression = ON", f"USE {awkward.quoted(AWKWARD)}", "BEGIN",
                     "INSERT INTO `a.b` VALUES (2)", "INSERT INTO orders (note) VALUES ('later')",
                     "DELETE FROM orders WHERE id = 2", "COMMIT"])
    run_all(source, ["USE app", "UPDATE accounts SET note = 'later' WHERE id % 1000 = 0",
                     "SET gtid_next = 'AUTOMATIC:later'", "INSERT INTO transfers VALUES (1, 1)",
                     "SET gtid_next = 'AUTOMATIC'", "DELETE FROM parent", "CREATE USER newcomer",
                     "ALTER TABLE words ADD extra INT DEFAULT 7", "ALTER TABLE parent ADD extra INT",
                     "CREATE TABLE fresh SELECT 1 AS n"])

    # The swap leaves both definitions as they were.
    with stuck_at_slow(pod, source) as holder:
        source.sql("KILL %s", source.wait_blocked("twin"))
        pod.wait_log("Cannot read table `app`.`twin`")
        holder.rows("RENAME TABLE slow TO swap, twin TO slow, swap TO twin")
    result = pod.finish()

    first, second = pod.log.split("Taking another snapshot")
    assert "Copied table `app`.`accounts`" not in pod.log and "Copied table `app`.`transfers`" not in pod.log
    assert "Copied table `app`.`words`" in first and "Copied table `app`.`words`" not in second
    assert "Copied table `app`.`child`" in first and "Copied table `app`.`slow`" in second
    with caught_up(pod, source, result) as copy:
        assert copy.value("SELECT COUNT(*) FROM mysql.user WHERE user = 'newcomer'") == 1
        assert "`.`a.b`" not in pod.log and awkward.contents(copy, AWKWARD) == awkward.contents(source, AWKWARD)


@pytest.mark.long
def test_a_copy_with_a_prepared_xa_transaction_is_not_kept(source):
    pod = SeedPod(source)
    with stuck_at_slow(pod, source):
        pod.wait_log("Copied table `app`.`accounts`")
        pod.kill()

    # What a kill in the middle of a roll-forward leaves.
    copy = Mysqld(source.version, pod.volume / "seeding/data")
    copy.socket = source.site.directory / "copy.sock"
    copy.start(skip_grant_tables="ON", skip_log_bin="ON")
    try:
        run_all(copy, ["XA START 'x'", "UPDATE app.accounts SET note = 'no' LIMIT 1", "XA END 'x'", "XA PREPARE 'x'"])
    finally:
        copy.stop()

    result = pod.run("seed")
    assert "Starting over" in pod.log
    with caught_up(pod, source, result) as copy:
        assert not copy.sql("XA RECOVER")


def test_clone_is_kept_once_complete(source):
    source.grant("ALL")
    pod = SeedPod(source)
    with transfers(source, writers=1):
        pod.start("seed")
        wait_for((pod.volume / "seeding/cloned").exists, "the clone to be complete", timeout=90, interval=0.01)
        pod.kill()
        result = pod.run("seed")
    assert result["method"] == "Clone" and "Kept the earlier copy" in pod.log
    with caught_up(pod, source, result) as copy:
        assert awkward.contents(copy, AWKWARD) == awkward.contents(source, AWKWARD)


@pytest.mark.long
def test_clone_checks_the_ca_itself(source):
    source.grant("ALL")
    pod = SeedPod(source, seed="Clone").start("seed")
    pod.wait_log("Cloning the source")
    pod.write("ca.crt", source.site.authority.certificate.read_text())
    assert "certificate verify failed" in pod.finish(status=2)["message"]


@pytest.mark.long
def test_clone_without_tls_of_8_0():
    with filled("8.0.33") as source:
        source.grant("ALL")
        pod = SeedPod(source, tls="Disabled")
        result = pod.run("seed")
        assert result["method"] == "Clone"
        with caught_up(pod, source, result):
            pass


@pytest.mark.long
def test_chunks_of_odd_keys():
    """The rows are so wide that each table has several chunks."""
    keys = {
        "BIGINT UNSIGNED, PRIMARY KEY (k DESC)": "18446744073709551615 - n",
        "DECIMAL(40, 20), PRIMARY KEY (k)": "(n - 2000) * 0.00000000000000000001 - 1",
        "DATE, PRIMARY KEY (k, n)": "ELT(1 + n % 3, '0000-00-00', '2030-02-31', '2030-00-00')",
        "DATETIME(6), PRIMARY KEY (k DESC, n)": "'2030-01-01' + INTERVAL n DIV 7 MICROSECOND",
        "CHAR(4) COLLATE utf8mb4_0900_ai_ci, PRIMARY KEY (k, n)": r"ELT(1 + n % 5, 'a', 'a\t', 'Á', 'a\0', 'ß')",
        "VARCHAR(4) COLLATE latin1_german2_ci, PRIMARY KEY (k, n)": r"ELT(1 + n % 5, 'ä', 'ae ', 'ae\t', '', 'af')",
        "CHAR(4) CHARSET utf16, PRIMARY KEY (k DESC, n)": r"ELT(1 + n % 4, '🙂', 'a\t', 'A', '')",
        "VARBINARY(4), PRIMARY KEY (k, n)": "ELT(1 + n % 4, '', 0x00, 0x0020, 0xff)",
    }
    with LoopbackSource("8.4.2", character_set_server="utf8mb4", collation_server="utf8mb4_0900_ai_ci") as source:
        source.grant(RDS_RIGHTS)
        run_all(source, ["CREATE DATABASE app"])
        for number, (key, value) in enumerate(keys.items()):
            run_all(source, [
                "USE app", "SET sql_mode = 'ALLOW_INVALID_DATES', cte_max_recursion_depth = 5000",
                f"CREATE TABLE t{number} (n INT, filler VARBINARY(8000), k {key}) PARTITION BY KEY (k) PARTITIONS "
                f"{1 + number % 2}",
                f"INSERT INTO t{number} {NUMBERS.replace(str(ROWS), '5000')} SELECT n, REPEAT('x', 8000), {value} "
                "FROM s", f"ANALYZE TABLE t{number}"])
        pod = SeedPod(source)
        with caught_up(pod, source, pod.run("seed")):
            assert pod.log.count("with 5000 rows") == len(keys)


def test_generated_columns_that_span_a_change_of_the_systems_zone(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    with LoopbackSource("8.4.2") as source:
        source.grant(RDS_RIGHTS)
        run_all(source, ["CREATE DATABASE app", "USE app", *exact.SEASONS])
        assert source.sql("SELECT MAX(UNIX_TIMESTAMP(b) - UNIX_TIMESTAMP(a)) FROM app.spans") == [(25 * 3600,)]
        pod = SeedPod(source)
        with caught_up(pod, source, pod.run("seed")) as copy:
            assert copy.value(exact.MIDNIGHTS, database="app", init_command="SET time_zone = 'Europe/Berlin'") == 2


@pytest.mark.long
def test_generated_columns_of_both_seasons():
    with LoopbackSource("8.4.2") as source:
        source.grant(RDS_RIGHTS)
        run_all(source, [
            "USE mysql", "INSERT INTO time_zone VALUES (1, 'N')", "INSERT INTO time_zone_name VALUES ('Seasons', 1)",
            "INSERT INTO time_zone_transition_type VALUES (1, 0, 3600, 0, 'W'), (1, 1, 7200, 1, 'S')",
            "INSERT INTO time_zone_transition VALUES (1, UNIX_TIMESTAMP() - 86400 * 30, 1)",
            "SET GLOBAL time_zone = 'Seasons'", "SET time_zone = 'Seasons'", "CREATE DATABASE app",
            "CREATE TABLE app.visits (at TIMESTAMP, hour INT AS (HOUR(at)) STORED)",
            "INSERT INTO app.visits (at) VALUES (NOW()), (NOW() - INTERVAL 100 DAY)"])
        pod = SeedPod(source)
        with caught_up(pod, source, pod.run("seed")):
            pass


@pytest.mark.long
@pytest.mark.parametrize("from_replica", [False, True])
def test_snapshot_among_group_commits(from_replica):
    """Each transaction adds one row, so the copy must have as many rows as it has GTIDs from the writers."""
    stop = threading.Event()

    def write(number):
        with primary.connect(database="app") as connection:
            while not stop.is_set():
                connection.rows(f"INSERT INTO t{number} VALUES (1)")

    def count_transactions(gtids):
        return int(re.search(primary.value("SELECT @@server_uuid") + r":1-(\d+)(,|$)", gtids)[1])

    with LoopbackSource("8.4.2", binlog_order_commits="OFF", binlog_group_commit_sync_delay=2000) as primary, \
            LoopbackSource("8.4.2", server_id=3) if from_replica else nullcontext(primary) as source:
        primary.grant(RDS_RIGHTS)
        run_all(primary, ["CREATE DATABASE app", *(f"CREATE TABLE app.t{number} (n INT)" for number in range(4))])
        before = count_transactions(primary.gtids())
        if from_replica:
            source.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_USER = %s, SOURCE_PASSWORD = %s, "
                       "SOURCE_SSL = 1, SOURCE_AUTO_POSITION = 1", primary.address, USER, PASSWORD)
            source.sql("START REPLICA")
            assert source.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 50)", primary.gtids()) == 0

        pod = SeedPod(source)
        with ThreadPoolExecutor(4) as pool:
            running = pool.map(write, range(4))
            try:
                result = pod.run("seed")
            finally:
                stop.set()
        list(running)
        with pod.restored() as copy:
            rows = sum(copy.value(f"SELECT COUNT(*) FROM app.t{number}") for number in range(4))
        assert 0 < rows == count_transactions(result["gtids"]) - before


@pytest.mark.long
def test_large_values():
    """MySQL cuts off a document beyond max_allowed_packet, with a warning that this source does not show."""
    with LoopbackSource("8.4.2", max_error_count=0) as source:
        source.grant(RDS_RIGHTS)
        run_all(source, [
            "CREATE DATABASE app", "USE app", "CREATE TABLE plain (a LONGBLOB, b LONGTEXT CHARSET latin1)",
            "INSERT INTO plain VALUES (REPEAT(0x5c00, 20000000), REPEAT(_latin1 0xe9, 30000000))",
            "CREATE TABLE mixed (a LONGBLOB, doc JSON)",
            "INSERT INTO mixed VALUES (REPEAT(0x5c00, 20000000), JSON_ARRAY(REPEAT('x', 17000000)))"])
        source.sql("SET GLOBAL max_allowed_packet = 10485760")
        pod = SeedPod(source)
        assert "max_allowed_packet" in pod.run("seed", status=2)["message"]
        source.sql("SET GLOBAL max_allowed_packet = DEFAULT")
        with caught_up(pod, source, pod.run("seed")):
            pass


@pytest.mark.long
def test_source_without_transactions():
    with LoopbackSource("8.4.2") as source:
        source.grant(RDS_RIGHTS)
        source.sql("RESET BINARY LOGS AND GTIDS")
        pod = SeedPod(source)
        assert pod.run("seed")["gtids"] == ""
        with pod.restored() as copy:
            assert copy.gtids() == ""


def test_failed_clone_falls_back_and_a_broken_link_keeps_the_tables(source):
    source.grant("ALL")
    source.sql("SET GLOBAL max_allowed_packet = 1800000")  # too little for CLONE
    try:
        assert "max_allowed_packet" in SeedPod(source, seed="Clone").run("seed", status=2)["message"]
        pod = SeedPod(source)
        with stuck_at_slow(pod, source):
            pod.wait_log("Copied table `app`.`accounts`")
            assert "Falling back to a dump" in pod.log
            for session, in source.sql("SELECT id FROM information_schema.processlist WHERE user = %s", USER):
                source.sql("KILL %s", session)
            assert pod.finish(status=1)["reason"] == "SourceUnavailable"
    finally:
        source.sql("SET GLOBAL max_allowed_packet = DEFAULT")

    source.sql("DELETE FROM app.accounts WHERE id = 7")
    result = pod.run("seed")
    assert result["method"] == "Dump" and "Copied table `app`.`accounts`" not in pod.log
    with caught_up(pod, source, result):
        pass


@pytest.mark.long
def test_purged_binlog_keeps_no_table(source):
    pod = SeedPod(source)
    with stuck_at_slow(pod, source):
        pod.wait_log("Copied table `app`.`accounts`")
        pod.kill()
    run_all(source, ["DELETE FROM app.accounts WHERE id = 8", "FLUSH BINARY LOGS"])
    source.sql("PURGE BINARY LOGS TO %s", source.sql("SHOW BINARY LOGS")[-1][0])

    result = pod.run("seed")
    assert "has purged the binlog" in pod.log and "Copied table `app`.`accounts`" in pod.log
    with caught_up(pod, source, result):
        pass


@pytest.mark.long
def test_long_query_holds_up_no_writer(source):
    """The query keeps WRITE locks from being granted, and the writers starve READ locks."""
    pod = SeedPod(source)
    with source.connect() as reader, transfers(source) as durations:
        reader.begin()
        reader.rows("SELECT * FROM app.accounts LIMIT 1")
        pod.start("seed").wait_log("has not granted WRITE locks")
        reader.rollback()
        result = pod.finish()
    assert max(durations) < 5
    with caught_up(pod, source, result):
        pass


@pytest.mark.long
def test_ddl_does_not_wait_for_a_stalled_dump(source):
    pod = SeedPod(source)
    with stuck_at_slow(pod, source) as holder:
        for table in ("accounts", "words"):
            pod.wait_log(f"Copied table `app`.`{table}`")
        mysqld = int(next(pod.root.glob("tmp/mysqld-*/pid")).read_text())
        source.wait_blocked("twin")
        os.kill(mysqld, signal.SIGSTOP)
        holder.rows("UNLOCK TABLES")
        holder.rows("ALTER TABLE twin COMMENT 'altered'")
        os.kill(mysqld, signal.SIGCONT)
    result = pod.finish()
    assert "DDL was waiting" in pod.log and "Taking another snapshot" in pod.log
    with caught_up(pod, source, result):
        pass


def test_every_obstacle_is_named_at_once():
    with LoopbackSource("8.4.2", lower_case_table_names=1, binlog_format="MIXED", binlog_ignore_db="x",
                        log_replica_updates="OFF", partial_revokes="ON") as source:
        source.grant("SELECT, XA_RECOVER_ADMIN")
        run_all(source, [
            "CREATE DATABASE old", "CREATE TABLE old.log (n INT) ENGINE = MyISAM", "CREATE TABLE old.t (n INT)",
            "CREATE ROLE monitor", "GRANT REPLICATION CLIENT ON *.* TO monitor", f"GRANT monitor TO {USER}",
            f"SET DEFAULT ROLE monitor TO {USER}", f"REVOKE SELECT ON secret.* FROM {USER}",
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'never.invalid'", "SET GLOBAL gtid_mode = ON_PERMISSIVE",
            "XA START 'x'", "INSERT INTO old.t VALUES (1)", "XA END 'x'", "XA PREPARE 'x'"])

        pod = SeedPod(source, "8.0.33")
        pod.wrapper = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=50m none {pod.volume} && exec "$@"',
                       "sh"]
        pod.environment["PATH"] = f"{mysql_programs('8.0.33')}:{os.environ['PATH']}"
        result = pod.run("seed", status=2)

    assert result["reason"] == "SourceUnfit"
    for obstacle in ("gtid_mode is ON_PERMISSIVE", "binlog_format is MIXED", "binlog_ignore_db", "log_replica_updates",
                     "lacks PROCESS, REPLICATION SLAVE:", "lacks SHOW VIEW, TRIGGER, EVENT, LOCK TABLES:",
                     "takes SELECT ON `secret`.*", 'set spec.version to "8.4"', "old.log (MyISAM)", "XA RECOVER",
                     "lower_case_table_names is 1 there and 0 here", "raise spec.storage"):
        assert obstacle in result["message"]


def test_certificates():
    """The seed is refused in any case, either for its certificate or, after logging in, for its rights."""
    with LoopbackSource("8.4.2", mysql_native_password="ON") as source:
        source.grant("USAGE")

        def verdict(tls="Verify", ca=None, **variables):
            pod = SeedPod(source, tls=tls, **variables)
            if ca:
                pod.write("ca.crt", ca.read_text())
            pod.start("seed").process.wait(120)
            message = pod.finish(pod.process.returncode)["message"]
            return "logged in" if "the account lacks SELECT" in message and not variables else message

        def show(authority, names):
            files = authority.issue(source.site.directory / uuid.uuid4().hex, "some server", names)
            source.sql("SET GLOBAL ssl_ca = %s, ssl_cert = %s, ssl_key = %s",
                       *(str(files / name) for name in ("ca.crt", "tls.crt", "tls.key")))
            source.sql("ALTER INSTANCE RELOAD TLS")
            return authority.certificate

        other = source.site.authority
        assert verdict("Disabled") == verdict() == verdict("Unverified", other.certificate) == "logged in"
        assert "must hold the root of its chain" in verdict("VerifyCA", other.certificate)

        ca = show(other, "DNS:elsewhere.example.org")
        assert "is for elsewhere.example.org" in verdict("Verify", ca) and verdict("VerifyCA", ca) == "logged in"
        ca = show(other, f"IP:{source.address}")
        assert verdict("Verify", ca) == "logged in"
        assert "CLONE cannot check the name" in verdict("Verify", ca, seed="Clone")
        ca = show(Authority(source.site.directory / "own", "mysqlop CA of db"), "DNS:db.shop.svc")
        assert verdict("Verify", ca) == "logged in"

        source.sql("ALTER USER %s IDENTIFIED WITH mysql_native_password BY %s", USER, PASSWORD)
        assert verdict("Disabled") == verdict("Verify", ca) == "logged in"


CLIENT_SSL, CLIENT_PLUGIN_AUTH = 1 << 11, 1 << 19


@pytest.mark.parametrize("lacks, complaint", [(0, "does not pass"), (CLIENT_SSL, "offers no TLS"),
                                              (CLIENT_PLUGIN_AUTH, "cannot use the source")])
def test_unproven_server_gets_no_password(shared, lacks, complaint):
    """A stub with the wrong certificate greets the seed, and asks for the password all the same."""
    address = f"{shared.site.network}.3"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(shared.site.secrets / "tls.crt", shared.site.secrets / "tls.key")
    abilities = (0x000fa20f | CLIENT_SSL) & ~lacks
    greeting = b"\n8.4.2\0" + struct.pack("<I8sxHBHHB10x13s", 1, b"12345678", abilities & 0xffff, 45, 2,
                                          abilities >> 16, 21, b"123456789012") + b"mysql_native_password\0"

    with socket.create_server((address, 3306)) as listener:
        listener.settimeout(60)
        pod = SeedPod(shared, host=address).start("seed")
        with listener.accept()[0] as stream:
            stream.sendall(struct.pack("<I", len(greeting)) + greeting)
            login = stream.recv(36, socket.MSG_WAITALL)
            assert login or lacks
            if login:
                with context.wrap_socket(stream, server_side=True) as tls:
                    assert tls.recv(4096)[36:].startswith(USER.encode() + b"\0\0")  # and no scramble
                    request = b"\xfecaching_sha2_password\0" + b"12345678901234567890\0"
                    with suppress(OSError):
                        tls.sendall(struct.pack("<I", len(request) | 3 << 24) + request)
                        assert len(tls.recv(4096)) <= 5
        assert complaint in pod.finish(status=1)["message"]
