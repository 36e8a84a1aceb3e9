# SPDX-License-Identifier: Apache-2.0
"""Compares our GTID sets with a real server's GTID_SUBSET and GTID_SUBTRACT, on seeded random sets."""

import json
import random
import subprocess

import pymysql
import pytest

from harness import lab
from harness.loopback_cluster import LoopbackCluster

PROBE = lab.BUILD / "tests/probe/gtid-probe"
PAIRS = 2000
UUIDS = ["3e11fa47-71ca-11e1-9e33-c80aa9429562", "3e11fa47-71ca-11e1-9e33-c80aa9429563",
         "0000000a-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"]
TAGS = ["a", "a1", "a_", "_b", "z" * 32]
LARGEST = 2**63 - 2

QUERY = """SELECT GTID_SUBSET(%(a)s, %(b)s), GTID_SUBSET(%(a)s, %(b)s) AND GTID_SUBSET(%(b)s, %(a)s),
    GTID_SUBTRACT(%(a)s, %(b)s), GTID_SUBTRACT(%(a)s, GTID_SUBTRACT(%(a)s, %(b)s)),
    GTID_SUBTRACT(CONCAT(%(a)s, ',', %(b)s), '')"""


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def server(request):
    with LoopbackCluster(request.param, 1) as cluster:
        yield cluster.primary


def random_set(rng, tagged):
    """Returns a set whose intervals are unsorted, overlap, and use so few numbers that they are often adjacent."""
    def interval():
        first, last = sorted(rng.choice([0, 0, 0, 2**32 - 9, LARGEST - 16]) + rng.randint(1, 16) for _ in range(2))
        return rng.choice([f"{first}", f"{first}-{last}", f"{first}-{min(first + 2, LARGEST)}"])

    def source():
        pieces = [rng.choice(UUIDS[:rng.randint(1, 4)])]
        for _ in range(rng.randint(1, 5)):
            pieces += [rng.choice(TAGS)] * (tagged and rng.random() < 0.2) + [interval()]
        return rng.choice([str.lower, str.upper])(":".join(pieces))

    return rng.choice([",", ", "]).join(source() for _ in range(rng.randint(0, 4)))


def probe_results(pairs):
    lines = "".join(f"{a}|{b}\n" for a, b in pairs)
    output = subprocess.run([PROBE], input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def server_result(connection, a, b):
    try:
        with connection.cursor() as cursor:
            cursor.execute(QUERY, {"a": a, "b": b})
            subset, equal, *sets = cursor.fetchone()
    except pymysql.MySQLError as error:
        assert "Malformed GTID" in str(error)
        return None
    return {"subset": bool(subset), "equal": bool(equal)} | {
        name: text.replace("\n", "") for name, text in zip(("difference", "intersection", "union"), sets)}


def test_set_operations_match_the_server(server):
    rng, tagged, pairs = random.Random(1), server.version != "8.0.33", []
    for _ in range(PAIRS):
        a, b = random_set(rng, tagged), random_set(rng, tagged)
        pairs.append((a, f"{b},{a}" if rng.random() < 0.2 else b))

    results = probe_results(pairs)
    assert 0.2 < sum(result["subset"] for result in results) / PAIRS < 0.8
    with server.connect() as connection:
        for (a, b), result in zip(pairs, results, strict=True):
            assert result == server_result(connection, a, b), (a, b)


def test_what_the_server_refuses_is_refused(server):
    endings = [":0", ":0-1", ":-1", ":1-2-3", ":1x", f":{LARGEST + 1}", f":1-{LARGEST + 2}", f":{2**64 + 1}", "0:1",
               ":1a:1", ":a-b:1", f":{'z' * 33}:1", ":1;2"]
    pairs = [(UUIDS[0] + ending, "") for ending in endings]

    with server.connect() as connection:
        for (a, b), result in zip(pairs, probe_results(pairs), strict=True):
            assert (result, server_result(connection, a, b)) == (None, None), a
