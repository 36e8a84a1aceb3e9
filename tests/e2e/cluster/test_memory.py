# SPDX-License-Identifier: Apache-2.0
"""mysqld fits a small pod, and a kill for lack of memory is named as that."""

import os
import re
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import pymysql
import pytest

from harness import wait_for

MIB = 1 << 20
SMALL = {"requests": {"cpu": "500m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}}
ROWS = 20000
CLIENTS = 90

# Each returns the number of rows.
GROUP_BY = "SELECT COUNT(*) FROM (SELECT LEFT(name, 16), COUNT(*) FROM item GROUP BY 1) AS grouped"
OTHERS = [
    "SELECT COUNT(*) FROM (SELECT name, COUNT(*), MAX(note) FROM item GROUP BY name) AS grouped",
    f"SELECT {ROWS}, name, note FROM item ORDER BY note LIMIT {ROWS - 1}, 1",
    "SELECT COUNT(*), MAX(a.note), MAX(b.note) FROM item AS a JOIN item AS b USING (name)",
    "SELECT COUNT(DISTINCT name, note) FROM item",
    "SELECT COUNT(*) FROM (SELECT DISTINCT name, note FROM item) AS different",
    "SELECT MAX(n) FROM (SELECT ROW_NUMBER() OVER (ORDER BY name) AS n FROM item) AS numbered",
]


@pytest.fixture(scope="module")
def site(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace


@pytest.fixture(scope="module", params=[
    "8.4.2", pytest.param("8.0.33", marks=pytest.mark.long), pytest.param("9.6.0", marks=pytest.mark.long)])
def started(site, request):
    cluster = site.cluster("db" + request.param.replace(".", ""), replicas=1, version=request.param, resources=SMALL,
                           failover={"timeout": "20s"})
    yield cluster
    cluster.delete()


@pytest.fixture
def member(started):
    return started.wait_healthy().primary


def resident(pid, field="VmRSS"):
    return int(re.search(field + r":\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def fill(member):
    if member.sql("SHOW DATABASES LIKE 'shop'"):
        return
    with member.connect() as root:
        root.rows("CREATE DATABASE shop")
        root.rows("CREATE TABLE shop.item (id INT PRIMARY KEY, name VARCHAR(100), note VARCHAR(100))")
        root.rows(f"SET cte_max_recursion_depth = {ROWS}")
        root.rows("INSERT INTO shop.item WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
                  f" WHERE i < {ROWS}) SELECT i, SHA2(i, 256), SHA2(-i, 256) FROM n")


def run_at_once(member, statement, clients=CLIENTS):
    """Each client's first value, or the number of its error. Prints the peak of mysqld's memory that is not files."""
    def run(client):
        try:
            return client.value(statement)
        except pymysql.MySQLError as error:
            return error.args[0]

    with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
        connections = [stack.enter_context(member.connect(database="shop", timeout=600)) for _ in range(clients)]
        mysqld, peak = member.mysqld_pid, 0
        answers = [pool.submit(run, connection) for connection in connections]
        while wait(answers, timeout=0.02).not_done:
            peak = max(peak, resident(mysqld, "RssAnon"))
    print(f"peak: {peak // MIB} MiB")
    wait_for(lambda: member.value("SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'root'") == 1)
    return [answer.result() for answer in answers]


def test_an_idle_server_takes_less_than_half(member):
    size = resident(member.mysqld_pid)
    print(f"idle: {size // MIB} MiB")
    assert size <= 250 * MIB
    assert member.value("SELECT COUNT(*) FROM performance_schema.metadata_locks") > 0
    assert member.value("SELECT @@replica_parallel_workers") > 1


@pytest.mark.parametrize("statement", [GROUP_BY, *(pytest.param(other, marks=pytest.mark.long) for other in OTHERS)],
                         ids=["group", "wide-group", "sort", "join", "count-distinct", "distinct", "window"])
def test_ninety_clients_get_their_answers(member, statement):
    fill(member)
    mysqld = member.mysqld_pid
    assert run_at_once(member, statement) == [ROWS] * CLIENTS
    assert member.mysqld_pid == mysqld


def test_a_parameter_overrides_a_sized_default_until_it_is_removed(started, member):
    def limit():
        return member.value("SELECT @@temptable_max_ram")

    mysqld, sized = member.mysqld_pid, limit()
    assert sized < 64 * MIB
    started.patch(config={"parameters": {"temptable-max-ram": "70M"}}).wait_healthy()
    assert limit() == 70 * MIB
    started.patch(config={"parameters": None, "maxConnections": 20}).wait_healthy()
    assert limit() not in (sized, 70 * MIB)
    started.patch(config=None).wait_healthy()
    assert (limit(), member.mysqld_pid) == (sized, mysqld)


def test_temporary_files_are_on_the_volume_and_a_kill_for_memory_is_named(started, member):
    assert member.value("SELECT @@tmpdir") == "/var/lib/mysql/tmp"
    leftover = member.volume / "tmp/left-behind"
    leftover.touch()
    assert "lastOutOfMemoryTime" not in member.status

    mysqld = member.mysqld_pid
    with pytest.raises(pymysql.OperationalError), member.connect() as client:
        for number in range(20):
            client.rows(f"SET @a{number} = REPEAT('x', {50 * MIB})")

    wait_for(lambda: member.status["lastOutOfMemoryTime"])
    wait_for(lambda: [event for event in started.events()
                      if event["reason"] == "OutOfMemory" and member.name in event["message"]])
    started.wait_healthy()
    assert not os.path.exists(f"/proc/{mysqld}") and not leftover.exists()
    assert member.restarts > 0 or "killed for lack of memory, with a limit of 512Mi" in member.log()
