# SPDX-License-Identifier: Apache-2.0
"""The verbs export and dump give back tables exactly as they were. mysqld runs on loopback."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import awkward, exact
from harness.backup_program import SETTINGS, Archiver, Pod
from harness.loopback_cluster import ROOT_PASSWORD, LoopbackCluster, mysql_programs

DATABASE = "-my.sh`op é"

# A cluster may have these, and a dump must not be shortened by them.
LIMITS = {"sql_select_limit": "1", "max_join_size": "1", "max_execution_time": "1", "sql_mode": "ANSI",
          "default_time_zone": "-08:00", "max_allowed_packet": "16M", "sql_require_primary_key": "ON"}

# What the settings of the loading server could spoil. In the zone Autumn, 02:30 came twice on 27 October 2024.
SETTINGS_MATTER = [
    "INSERT INTO mysql.time_zone VALUES (9999, 'N')",
    "INSERT INTO mysql.time_zone_name VALUES ('Autumn', 9999)",
    "INSERT INTO mysql.time_zone_transition_type VALUES (9999, 0, 3600, 0, 'CET'), (9999, 1, 7200, 1, 'CEST')",
    "INSERT INTO mysql.time_zone_transition VALUES (9999, 1711846800, 1), (9999, 1729990800, 0)",
    "SET time_zone = 'Autumn', sql_mode = '', sql_generate_invisible_primary_key = OFF",
    "CREATE DATABASE touchy",
    "CREATE TABLE touchy.zoned (at TIMESTAMP DEFAULT '2030-01-01' PRIMARY KEY, day DATE AS (DATE(at)) STORED)",
    "INSERT INTO touchy.zoned (at) VALUES (DEFAULT), (0), ('2024-10-27 00:30:00+00:00'), ('2024-10-27 01:30:00+00:00')",
    "CREATE TABLE touchy.wide (id INT PRIMARY KEY, a LONGBLOB, b LONGTEXT, c LONGTEXT CHARSET latin1)",
    "INSERT INTO touchy.wide VALUES (1, '', NULL, ''),"
    " (2, REPEAT(X'00', 2000000), REPEAT('🙂''é', 280000), REPEAT('€', 2000000)), (3, 'a', 'b', 'c')",
    "CREATE TABLE touchy.keyless SELECT 1 AS n",
    "USE touchy", *exact.SEASONS, *exact.INEXACT,
]


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def cluster(request):
    with LoopbackCluster(request.param, 1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def history(cluster):
    """The store, the contents of the database before a table was dropped, and the GTID of that mistake."""
    server, store = cluster.primary, {"directory": str(cluster.directory / "store")}
    (cluster.directory / "store").mkdir()
    with Archiver(cluster, store) as archiver:
        archiver.wait_current()
        Pod(cluster, {"archiver": {}}, archiver=archiver.address, backup="first").run("snapshot")
        server.sql("SET GLOBAL sql_generate_invisible_primary_key = ON")
        awkward.create(server, DATABASE)
        for statement in ["CREATE DATABASE other", "CREATE TABLE other.gone (id INT PRIMARY KEY)",
                          "CREATE VIEW other.broken AS SELECT id FROM other.gone", "DROP TABLE other.gone",
                          "CREATE TABLE other.big (id INT PRIMARY KEY, filler TEXT)", "CREATE DATABASE vacant"]:
            server.sql(statement)
        server.sql("INSERT INTO other.big WITH RECURSIVE n (i) AS "
                   "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) SELECT i, REPEAT('x', 8000) FROM n")
        with server.connect() as connection:
            for statement in SETTINGS_MATTER + exact.STATEMENTS:
                connection.rows(statement)
        before = awkward.contents(server, DATABASE)
        server.sql(f"DROP TABLE {awkward.quoted(DATABASE)}.orders", init_command="SET foreign_key_checks = 0")
        archiver.wait_current()
    mistake, = Pod(cluster, store).transactions("--grep", "`orders` /* generated")
    return store, before, mistake["gtid"]


def exporting(cluster, store, **variables):
    return Pod(cluster, store, settings=json.dumps(SETTINGS | LIMITS), **variables).exporting()


@pytest.fixture(scope="module")
def pod(cluster, history):
    store, _, mistake = history
    with exporting(cluster, store, before_gtid=mistake) as pod:
        yield pod


def load(server, database, text, status=0):
    result = subprocess.run([mysql_programs(server.version) / "mysql", "--no-defaults", "-uroot", "-S", server.socket,
                             "--default-character-set=utf8mb4", f"--database={database}"],
                            input=text, env={"MYSQL_PWD": ROOT_PASSWORD}, capture_output=True)
    assert result.returncode == status, result.stderr
    return result.stderr.decode()


@contextmanager
def global_setting(server, name, value):
    before = server.value(f"SELECT @@GLOBAL.{name}")
    server.sql(f"SET GLOBAL {name} = %s", value)
    try:
        yield
    finally:
        server.sql(f"SET GLOBAL {name} = %s", before)


def test_a_dropped_table_comes_back_and_the_others_stay_as_they_are(cluster, history, pod):
    text, log = pod.dump(DATABASE, "orders", "orders")
    assert "1 table with 3 rows" in log and b"GTID_PURGED" not in text.upper() and b"SQL_LOG_BIN" not in text.upper()
    for _ in range(2):  # the second time it replaces a table that others refer to
        load(cluster.primary, DATABASE, text)
        assert awkward.contents(cluster.primary, DATABASE) == history[1]


def test_a_database_loads_under_another_name(cluster, history, pod):
    text, _ = pod.dump(DATABASE)
    cluster.primary.sql("CREATE DATABASE copy COLLATE utf8mb4_unicode_ci")
    load(cluster.primary, "copy", text)
    assert awkward.contents(cluster.primary, "copy") == history[1]
    assert cluster.primary.sql("SELECT DISTINCT table_schema FROM information_schema.view_table_usage "
                               "WHERE view_schema = 'copy'") == [("copy",)]
    assert cluster.primary.sql("SELECT status FROM information_schema.events "
                               "WHERE event_schema = 'copy'") == [("ENABLED",)] * 2


def test_odd_names_stay_names(cluster, history, pod):
    names = ["a.b", "-x", "tick`; DROP TABLE audit; --", "it's 100% \\ é_"]
    cluster.primary.sql("CREATE DATABASE odd")
    load(cluster.primary, "odd", pod.dump(DATABASE, *names)[0])
    loaded = awkward.contents(cluster.primary, "odd")
    assert [loaded[name] for name in names] == [history[1][name] for name in names]
    assert len(cluster.primary.sql("SHOW TABLES FROM odd")) == 4
    assert [row[0] for row in loaded["triggers"]] == ["odd`one"]


def test_an_older_trigger_leaves_the_collation_of_each_database_alone(cluster, pod):
    server, query = cluster.primary, "SELECT * FROM information_schema.schemata ORDER BY schema_name"
    server.sql("CREATE DATABASE beside COLLATE utf8mb4_bin")
    server.sql(f"ALTER DATABASE {awkward.quoted(DATABASE)} COLLATE utf8mb4_general_ci")
    before = server.sql(query)
    load(server, "beside", pod.dump(DATABASE, "-x")[0])
    assert f"ALTER DATABASE {awkward.quoted(DATABASE)}".encode() not in pod.dump(DATABASE)[0]
    after = server.sql(query)
    server.sql(f"ALTER DATABASE {awkward.quoted(DATABASE)} COLLATE utf8mb4_unicode_ci")
    assert after == before


def test_timestamps_and_what_is_generated_from_them_survive_the_servers_time_zone(cluster, pod):
    server, query = cluster.primary, "SELECT UNIX_TIMESTAMP(at), day, at = DEFAULT(at) FROM touchy.zoned"
    before = server.sql(query)
    with global_setting(server, "time_zone", "Autumn"):
        load(server, "touchy", pod.dump("touchy", "zoned")[0])
    assert server.sql(query) == before and len(before) == 4


def test_generated_columns_that_span_a_change_of_the_servers_zone(cluster, pod):
    server, names = cluster.primary, ("seasons", "spans", "indexed")
    server.sql("CREATE DATABASE seasons")
    with global_setting(server, "time_zone", "Autumn"), global_setting(server, "sql_generate_invisible_primary_key", 0):
        load(server, "seasons", pod.dump("touchy", *names)[0])
        assert server.value(exact.MIDNIGHTS, database="seasons") == 2
    for name in names:
        assert len({row[1] for row in server.sql(f"CHECKSUM TABLE touchy.{name}, seasons.{name}")}) == 1


def test_a_row_may_be_larger_than_max_allowed_packet_and_a_larger_value_is_an_error(cluster, pod):
    server, (text, _) = cluster.primary, pod.dump("touchy", "wide")
    before = server.sql("CHECKSUM TABLE touchy.wide")
    with global_setting(server, "max_allowed_packet", 1 << 20):
        assert "a value is larger than max_allowed_packet" in load(server, "touchy", text, status=1)
    with global_setting(server, "max_allowed_packet", 2 << 20):
        load(server, "touchy", text)
    assert server.sql("CHECKSUM TABLE touchy.wide") == before


def test_a_table_that_the_server_would_not_create_again_is_not_dropped(cluster, pod):
    server, (text, _) = cluster.primary, pod.dump("touchy", "keyless")
    with global_setting(server, "sql_require_primary_key", 1):
        with global_setting(server, "sql_generate_invisible_primary_key", 0):
            assert "has no primary key" in load(server, "touchy", text, status=1)
        assert server.sql("SELECT n FROM touchy.keyless") == [(1,)]
        load(server, "touchy", text)


def test_documents_generated_columns_and_labels_come_back_exactly(cluster, pod):
    server, (text, _) = cluster.primary, pod.dump("exact")
    server.sql("CREATE DATABASE again")
    with global_setting(server, "time_zone", "Autumn"), global_setting(server, "sql_generate_invisible_primary_key", 0):
        load(server, "again", text)
    assert exact.contents(server, "again") == exact.contents(server)
    assert all(row.encode() in text for row in ("('paid, é','m0,m2')", "('1','m63')", "(0,0,''),\n(1,1,'a')"))


def test_generated_columns_that_differ_fail_the_load_at_its_end(cluster, pod):
    server, (text, _) = cluster.primary, pod.dump("touchy", "cut", "swapped", "zoned")
    server.sql("CREATE DATABASE differs")
    assert "other values than they had, in `cut`, `swapped`'" in load(server, "differs", text, status=1)
    assert server.value("SELECT COUNT(*) FROM differs.zoned") == 4


def test_what_did_not_exist_or_work_is_named(pod):
    assert "there was no database `absent`" in pod.dump("absent", status=2)[1]
    assert "there was no table `other`.`gone`" in pod.dump("other", "big", "gone", status=2)[1]
    assert "there was no table `other`.`b%`" in pod.dump("other", "b%", status=2)[1]
    assert "view `broken` did not work" in pod.dump("other", "broken", status=2)[1]
    assert "MySQL's own" in pod.dump("mysql", "user", status=2)[1]

    text, log = pod.dump("other")
    assert "View `broken` is left out" in log and "500 rows" in log and b"broken" not in text
    assert "0 tables" in pod.dump("vacant")[1]


def test_a_time_outside_the_window_is_refused(cluster, history):
    pod = Pod(cluster, history[0], time="2001-02-03T04:05:06Z")
    assert pod.run("export", status=2)["reason"] == "OutsideWindow"


def test_an_export_that_nobody_reads_ends_and_its_dump_is_not_whole(cluster, history):
    with exporting(cluster, history[0], export_idle="3s") as pod:
        process = pod.start_dump("other")
        assert "Nothing was read for 3s" in pod.finish()["message"]
    assert list(Path(pod.root, "var/lib/mysqlop-scratch").iterdir()) == list(Path(pod.root, "tmp").iterdir()) == []

    text, log = process.communicate(timeout=60)
    assert process.returncode == 1 and b"INSERT INTO `big`" in text and b"Dump completed" not in text, log
