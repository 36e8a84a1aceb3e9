# SPDX-License-Identifier: Apache-2.0
"""No backup holds a damaged page, and a good page is never taken for damaged. mysqld runs on loopback."""

import hashlib
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import lab
from harness.backup_program import Pod
from harness.loopback_cluster import ROOT_PASSWORD, Mysqld, LoopbackCluster
from harness.pages import GARBAGE, PAGE_SIZE, flush_table, overwrite

INDEX, UNDO_LOG, LOB_DATA, COMPRESSED = 17855, 2, 23, 14  # types of pages
TABLES = {
    "plain": "", "redundant": "ROW_FORMAT=REDUNDANT", "zlib": "COMPRESSION='zlib'", "lz4": "COMPRESSION='lz4'",
    "zip1": "ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=1", "zip4": "ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=4",
    "shared": "TABLESPACE=general", "in_system": "TABLESPACE=innodb_system",
    "parts": "PARTITION BY HASH (id) PARTITIONS 2",
}


def create_table(server, name, options="", rows=900):
    """Without a recalculation of statistics, which could read a page that a test has damaged, and crash mysqld."""
    server.sql(f"CREATE TABLE shop.{name} (id INT PRIMARY KEY, code CHAR(64) CHARSET ascii, picture LONGBLOB, "
               f"KEY (code)) STATS_AUTO_RECALC = 0 {options}")
    server.sql(f"INSERT INTO shop.{name} WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %s) "
               "SELECT i, SHA2(i, 256), REPEAT(SHA2(i, 256), IF(i = 1, 4000, 2)) FROM n", rows)


def fill(server, page_size=PAGE_SIZE):
    server.sql("CREATE DATABASE shop")
    server.sql("CREATE TABLESPACE general ADD DATAFILE 'general.ibd'")
    server.sql("CREATE UNDO TABLESPACE spare ADD DATAFILE 'spare.ibu'")
    for name, options in TABLES.items():
        unsupported = "KEY_BLOCK_SIZE" if page_size > PAGE_SIZE else "COMPRESSION" if page_size == 4096 else None
        if not unsupported or unsupported not in options:
            create_table(server, name, options)
    server.sql("CREATE TABLE shop.places (name TEXT, at POINT NOT NULL SRID 0, FULLTEXT (name), SPATIAL KEY (at))")
    server.sql("INSERT INTO shop.places SELECT code, POINT(id, id) FROM shop.plain")
    if page_size <= PAGE_SIZE:  # more pages than the first page can describe, and then many that are freed
        server.sql("INSERT INTO shop.zip1 SELECT id + 1000, code, CONCAT(RANDOM_BYTES(1000), RANDOM_BYTES(1000)) "
                   "FROM shop.plain")
        server.sql("DELETE FROM shop.zip1 WHERE id BETWEEN 1100 AND 1500")
    server.sql("ALTER TABLE shop.redundant DROP KEY code, ADD KEY (code, id)")


def check(directory):
    return subprocess.run([lab.BUILD / "tests/probe/tablespace-probe", directory], stdout=subprocess.PIPE, text=True,
                          check=True).stdout.strip()


def last_page(path, kind, size=PAGE_SIZE):
    data = path.read_bytes()
    return max(number for number in range(len(data) // size)
               if int.from_bytes(data[number * size + 24:number * size + 26], "big") == kind)


@contextmanager
def damaged(cluster, members, table, offset, data=GARBAGE):
    originals = {}
    for member in members:
        member.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", cluster.primary.gtids())
        with member.connect() as connection:
            flush_table(connection, f"shop.{table}")
        path = member.data / f"shop/{table}.ibd"
        originals[path] = path.read_bytes()[offset:offset + len(data)]
        overwrite(path, offset, data)
    try:
        yield
    finally:
        for path, original in originals.items():
            overwrite(path, offset, original)


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def cluster(request):
    with LoopbackCluster(request.param, 2) as cluster:
        fill(cluster.primary)
        yield cluster


@pytest.fixture(scope="module")
def backup(cluster):
    """Takes a backup while a page of the replica is damaged. Returns the result, and the unpacked data directory."""
    store, data = cluster.directory / "store", cluster.directory / "unpacked"
    store.mkdir()
    data.mkdir()
    with damaged(cluster, cluster.members[1:], "plain", 30 * PAGE_SIZE + 5000):
        result = Pod(cluster, {"directory": str(store)}, backup="first").run("snapshot")
    piece, = store.glob("*/backups/first/data-*")
    subprocess.run(["tar", "--zstd", "-xf", piece, "-C", data], check=True)
    return result, data


def test_a_damaged_donor_is_reported_and_the_backup_comes_from_another_member(backup):
    result, data = backup
    assert result["damagedMembers"] == [
        {"name": "db-1", "volume": f"{1:016x}", "message": "shop/plain.ibd: page 30 fails its checksum"}]
    assert result["donor"] == "db-0" and result["verified"]
    assert result["pages"] == int(check(data)) > 2000


@pytest.mark.parametrize("name, kind, size", [
    ("shop/plain.ibd", INDEX, PAGE_SIZE), ("shop/plain.ibd", LOB_DATA, PAGE_SIZE), ("shop/zip1.ibd", INDEX, 1024),
    ("shop/zip4.ibd", INDEX, 4096), ("shop/zlib.ibd", COMPRESSED, PAGE_SIZE), ("shop/lz4.ibd", COMPRESSED, PAGE_SIZE),
    ("shop/parts#p#p1.ibd", INDEX, PAGE_SIZE), ("general.ibd", INDEX, PAGE_SIZE), ("ibdata1", INDEX, PAGE_SIZE),
    ("mysql.ibd", INDEX, PAGE_SIZE), ("undo_001", UNDO_LOG, PAGE_SIZE), ("spare.ibu", UNDO_LOG, PAGE_SIZE),
])
def test_garbage_is_found_in_each_kind_of_page(backup, tmp_path, name, kind, size):
    path = shutil.copy(backup[1] / name, tmp_path)
    assert int(check(tmp_path)) > 0

    number = last_page(backup[1] / name, kind, size)
    overwrite(path, number * size + 60)
    assert check(tmp_path) == f"{name.split('/')[-1]}: page {number} fails its checksum"


@pytest.mark.parametrize("damage, words", [
    (lambda data: data[:20 * PAGE_SIZE] + bytes(PAGE_SIZE) + data[21 * PAGE_SIZE:], "page 20 is in use, but blank"),
    (lambda data: data[:20 * PAGE_SIZE], "page 20 is in use, but blank or missing"),
    (lambda data: data[:20 * PAGE_SIZE] + data[19 * PAGE_SIZE:], "page 20 holds another page's contents"),
    (lambda data: data[:PAGE_SIZE - 1] + bytes([data[PAGE_SIZE - 1] ^ 1]) + data[PAGE_SIZE:], "page 0 fails"),
    (lambda data: b"\xff" * 64 + data[64:], "page 0 names no valid page size"),
    (lambda data: b"", "page 0 is in use, but blank or missing"),
], ids=["zeroed", "truncated", "misplaced", "torn", "header", "empty"])
def test_damage_other_than_garbage_is_found(backup, tmp_path, damage, words):
    (tmp_path / "plain.ibd").write_bytes(damage((backup[1] / "shop/plain.ibd").read_bytes()))
    assert words in check(tmp_path)


def test_an_error_among_the_rows_fails_a_statement(cluster):
    late_error = "SELECT (SELECT 1 UNION SELECT id) FROM shop.plain ORDER BY id"
    output = subprocess.run([lab.BUILD / "tests/probe/sql-probe", cluster.primary.socket, ROOT_PASSWORD, late_error,
                             "SELECT 1", "DO 1"], stdout=subprocess.PIPE, text=True, check=True).stdout
    assert output.splitlines() == ["Subquery returns more than 1 row (error 1242)", "OK", "OK"]


@pytest.mark.long
def test_there_is_no_backup_when_every_member_is_damaged(cluster, tmp_path):
    """The page is the table's root, so mysqld fails on the copy before any page is checked."""
    with damaged(cluster, cluster.members, "plain", 4 * PAGE_SIZE, bytes(PAGE_SIZE)):
        result = Pod(cluster, {"directory": str(tmp_path)}, backup="first").run("snapshot", status=1)
    assert result["reason"] == "MemberDamaged" and "plain" in result["message"]
    assert [member["name"] for member in result["damagedMembers"]] == ["db-1", "db-0"]
    assert not list(tmp_path.glob("*/backups/first/*"))


@pytest.mark.long
@pytest.mark.parametrize("version", ["8.0.33", "8.4.2"])
def test_a_donor_that_is_busy_with_ddl_is_not_taken_for_damaged(tmp_path, version):
    with LoopbackCluster(version, 1) as cluster, cluster.primary.connect() as unfinished, ThreadPoolExecutor() as pool:
        server = cluster.primary
        server.sql("CREATE DATABASE shop")
        create_table(server, "plain")
        unfinished.rows("BEGIN")
        unfinished.rows("UPDATE shop.plain SET picture = REPEAT('u', 20000)")

        snapshot = pool.submit(Pod(cluster, {"directory": str(tmp_path)}, backup="first").run, "snapshot")
        while not snapshot.done():
            create_table(server, "busy")
            for statement in ("ALTER TABLE {} ADD KEY (code, id)", "DELETE FROM {} WHERE id > 300",
                              "ALTER TABLE {} FORCE", "TRUNCATE TABLE {}", "DROP TABLE {}"):
                server.sql(statement.format("shop.busy"))
        assert "damagedMembers" not in snapshot.result()


def test_a_backup_whose_pages_were_never_checked_is_checked_by_the_restore(cluster, backup, tmp_path):
    store = shutil.copytree(cluster.directory / "store", tmp_path / "store")
    data = shutil.copytree(backup[1], tmp_path / "data")
    piece, = store.glob("*/backups/first/data-*")
    overwrite(data / "shop/plain.ibd", 30 * PAGE_SIZE + 5000)
    subprocess.run(["tar", "--zstd", "-cf", piece, "-C", data, *sorted(path.name for path in data.iterdir())],
                   check=True)

    manifest = json.loads((piece.parent / "manifest.json").read_text())["content"]
    del manifest["pages"]
    manifest["pieces"][0] |= {"size": piece.stat().st_size, "sha256": hashlib.sha256(piece.read_bytes()).hexdigest()}
    content = json.dumps(manifest)
    (piece.parent / "manifest.json").write_text(
        f'{{"sha256": "{hashlib.sha256(content.encode()).hexdigest()}", "content": {content}}}\n')

    assert Pod(cluster, {"directory": str(store)}).refusal() == \
        ("BackupDamaged", "backup first: shop/plain.ibd: page 30 fails its checksum")


@pytest.mark.long
@pytest.mark.parametrize("page_size, algorithm", [(4096, "innodb"), (8192, "crc32"), (32768, "crc32"),
                                                  (65536, "crc32")])
def test_other_page_sizes_and_checksums(tmp_path_factory, page_size, algorithm):
    server = Mysqld("8.4.2", tmp_path_factory.mktemp("sizes") / "data", "")
    options = {"innodb_page_size": page_size, "innodb_checksum_algorithm": algorithm}
    subprocess.run(server.command(initialize_insecure="ON", **options), check=True)
    try:
        fill(server.start(skip_networking="ON", **options), page_size)
        server.stop()
        assert int(check(server.data)) > 500

        number = last_page(server.data / "shop/plain.ibd", INDEX, page_size)
        overwrite(server.data / "shop/plain.ibd", (number + 1) * page_size - 100)
        assert check(server.data) == f"shop/plain.ibd: page {number} fails its checksum"
    finally:
        server.kill()
        shutil.rmtree(server.data)
