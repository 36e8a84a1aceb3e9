# SPDX-License-Identifier: Apache-2.0
"""The verbs export and dump give back tables exactly as they were. mysqld runs on loopback."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import awkward, lab, wait_for
from harness.backup_program import SETTINGS, Archiver, Pod
from harness.logs import sanitizer_report
from harness.loopback_cluster import ROOT_PASSWORD, LoopbackCluster, mysql_programs

DATABASE = "-my.sh`op é"
TRAILER = b"\n-- Dump completed\n"

# A cluster may have these, and a dump must not be shortened by them.
LIMITS = {"sql_select_limit": "1", "max_join_size": "1", "max_execution_time": "1", "sql_mode": "ANSI",
          "default_time_zone": "-08:00", "max_allowed_packet": "16M", "sql_require_primary_key": "ON"}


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
        before = awkward.contents(server, DATABASE)
        server.sql(f"DROP TABLE {awkward.quoted(DATABASE)}.orders", init_command="SET foreign_key_checks = 0")
        archiver.wait_current()
    mistake, = Pod(cluster, store).transactions("--grep", "`orders` /* generated")
    return store, before, mistake["gtid"]


@contextmanager
def exporting(cluster, store, **variables):
    pod = Pod(cluster, store, settings=json.dumps(SETTINGS | LIMITS), **variables).start("export")
    try:
        wait_for(lambda: "Ready to dump" in pod.log or pod.process.poll() is not None, "the export")
        assert pod.process.poll() is None, pod.log
        yield pod
    finally:
        pod.kill()


@pytest.fixture(scope="module")
def pod(cluster, history):
    store, _, mistake = history
    with exporting(cluster, store, before_gtid=mistake) as pod:
        yield pod


def start_dump(pod, database, *tables):
    return subprocess.Popen([lab.BUILD / "mysqlop-backup", "dump", f"--database={database}",
                             *(f"--table={table}" for table in tables)], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            env={"MYSQLOP_ROOT": pod.root, "PATH": mysql_programs(pod.cluster.version)})


def dump(pod, database, *tables, status=0):
    process = start_dump(pod, database, *tables)
    text, log = process.communicate(timeout=120)
    assert process.returncode == status and not sanitizer_report(log.decode()), log
    assert (text.endswith(TRAILER) and text.count(b"\n-- Dump completed") == 1) if status == 0 else text == b""
    return text, log.decode()


def load(server, database, text):
    result = subprocess.run([mysql_programs(server.version) / "mysql", "--no-defaults", "-uroot", "-S", server.socket,
                             "--default-character-set=utf8mb4", f"--database={database}"],
                            input=text, env={"MYSQL_PWD": ROOT_PASSWORD}, capture_output=True)
    assert result.returncode == 0, result.stderr


def test_a_dropped_table_comes_back_and_the_others_stay_as_they_are(cluster, history, pod):
    text, log = dump(pod, DATABASE, "orders", "orders")
    assert "1 table with 3 rows" in log and b"GTID_PURGED" not in text.upper() and b"SQL_LOG_BIN" not in text.upper()
    for _ in range(2):  # the second time it replaces a table that others refer to
        load(cluster.primary, DATABASE, text)
        assert awkward.contents(cluster.primary, DATABASE) == history[1]


def test_a_database_loads_under_another_name(cluster, history, pod):
    text, _ = dump(pod, DATABASE)
    cluster.primary.sql("CREATE DATABASE copy COLLATE utf8mb4_unicode_ci")
    load(cluster.primary, "copy", text)
    assert awkward.contents(cluster.primary, "copy") == history[1]
    assert cluster.primary.sql("SELECT DISTINCT table_schema FROM information_schema.view_table_usage "
                               "WHERE view_schema = 'copy'") == [("copy",)]
    assert cluster.primary.sql("SELECT status FROM information_schema.events "
                               "WHERE event_schema = 'copy'") == [("ENABLED",)]


def test_odd_names_stay_names(cluster, history, pod):
    names = ["a.b", "-x", "tick`; DROP TABLE audit; --", "it's 100% \\ é_"]
    cluster.primary.sql("CREATE DATABASE odd")
    load(cluster.primary, "odd", dump(pod, DATABASE, *names)[0])
    loaded = awkward.contents(cluster.primary, "odd")
    assert [loaded[name] for name in names] == [history[1][name] for name in names]
    assert len(cluster.primary.sql("SHOW TABLES FROM odd")) == 4
    assert [row[0] for row in loaded["triggers"]] == ["odd`one"]


def test_what_did_not_exist_or_work_is_named(pod):
    assert "there was no database `absent`" in dump(pod, "absent", status=2)[1]
    assert "there was no table `other`.`gone`" in dump(pod, "other", "big", "gone", status=2)[1]
    assert "there was no table `other`.`b%`" in dump(pod, "other", "b%", status=2)[1]
    assert "view `broken` did not work" in dump(pod, "other", "broken", status=2)[1]
    assert "MySQL's own" in dump(pod, "mysql", "user", status=2)[1]

    text, log = dump(pod, "other")
    assert "View `broken` is left out" in log and "500 rows" in log and b"broken" not in text
    assert "0 tables" in dump(pod, "vacant")[1]


def test_a_time_outside_the_window_is_refused(cluster, history):
    pod = Pod(cluster, history[0], time="2001-02-03T04:05:06Z")
    assert pod.run("export", status=2)["reason"] == "OutsideWindow"


def test_an_export_that_nobody_reads_ends_and_its_dump_is_not_whole(cluster, history):
    with exporting(cluster, history[0], export_idle="3s") as pod:
        process = start_dump(pod, "other")
        assert "Nothing was read for 3s" in pod.finish()["message"]
    assert list(Path(pod.root, "var/lib/mysqlop-scratch").iterdir()) == list(Path(pod.root, "tmp").iterdir()) == []

    text, log = process.communicate(timeout=60)
    assert process.returncode == 1 and b"INSERT INTO `big`" in text and b"Dump completed" not in text, log
