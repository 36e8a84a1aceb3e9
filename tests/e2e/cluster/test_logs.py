# SPDX-License-Identifier: Apache-2.0
"""A member's log has no values of rows, unless the manifest asks for them."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness import wait_for

# The word "secret", also in hexadecimal, and the long number are in the values and comments only.
SLOW = [
    ("", "SELECT 'secret', \"secret\", 47114711, x'736563726574' /* secret */ AS plain -- secret\n"),
    ("", "SELECT 'one secret;\n# Time: 2020-01-01T00:00:00Z\nsecret' AS broken, 'it\\'s a secret'"),
    ("NO_BACKSLASH_ESCAPES", "SELECT 1 AS unescaped, 'C:\\', 'secret', 'D:\\'"),
    ("ANSI_QUOTES", "SELECT 1 AS ansi, 2 AS \"it's\", 'secret'"),
    ("", f"SELECT 1 AS too_long, LENGTH('{'secret ' * 1500000}')"),
]


@pytest.fixture(scope="module")
def started(shared_namespace):
    shared_namespace.daemon()
    loud = {"innodb_print_all_deadlocks": "ON", "log_error_verbosity": 3}
    return shared_namespace.cluster(replicas=1, failover={"timeout": "20s"}, config={"parameters": loud})


@pytest.fixture
def member(started):
    return started.wait_healthy().primary


def assert_no_values(member):
    found = [line[:300] for line in member.log().splitlines()
             if any(value in line for value in ("secret", "47114711", "736563726574"))]
    assert not found


def test_slow_queries_are_logged_without_their_values(member):
    with member.connect() as client:
        client.rows("SET long_query_time = 0")
        client.rows("PREPARE prepared FROM 'SELECT ? AS bound'")
        client.rows("SET @value = 'secret'")
        client.rows("EXECUTE prepared USING @value")
        for number, (mode, statement) in enumerate(SLOW):
            if "too_long" in statement:
                wait_for(lambda: f"marker{number - 1}" in member.log())
            client.rows("SET sql_mode = %s", mode)
            client.rows(statement)
            client.rows(f"SELECT 1 AS marker{number}")
        wait_for(lambda: f"marker{number}" in member.log())

    assert_no_values(member)
    for shown in ("SELECT ?, ?, ?, x? AS plain", "? AS broken, ...", "? AS unescaped", "? AS ansi", "? AS bound"):
        assert shown in member.log()


def test_errors_are_logged_without_their_values(member):
    member.sql("CREATE DATABASE shop")
    with member.connect(database="shop") as one, member.connect(database="shop") as other:
        one.rows("CREATE TABLE word (word VARCHAR(20) PRIMARY KEY)")
        one.rows("INSERT INTO word VALUES ('secret a'), ('secret b')")
        one.rows("CREATE EVENT clash ON SCHEDULE AT NOW() DO INSERT INTO word VALUES ('secret a')")
        wait_for(lambda: "[shop.clash] ..." in member.log())

        for client, word in (one, "secret a"), (other, "secret b"):
            client.rows("BEGIN")
            client.rows("DELETE FROM word WHERE word = %s", word)
        with pytest.raises(pymysql.OperationalError, match="Deadlock"), ThreadPoolExecutor() as pool:
            list(pool.map(lambda client: client.rows("DELETE FROM word WHERE word LIKE 'secret%'"), (one, other)))

    member.signal_mysqld(signal.SIGABRT)
    wait_for(lambda: "mysqld got signal 6" in member.log() and member.log().count("is up.") > 1)
    assert_no_values(member)


def test_the_manifest_can_ask_for_values_without_a_restart(started, member):
    def run_slowly(name):
        with member.connect() as client:
            client.rows("SET long_query_time = 0")
            client.rows(f"SELECT 'value of {name}' AS {name}")
        wait_for(lambda: f"AS {name}" in member.log())
        return f"value of {name}" in member.log()

    mysqld = member.mysqld_pid
    started.patch(config={"logValues": True}).wait_healthy()
    assert run_slowly("asked")
    started.patch(config={"logValues": None}).wait_healthy()
    assert not run_slowly("unasked")
    assert member.mysqld_pid == mysqld
