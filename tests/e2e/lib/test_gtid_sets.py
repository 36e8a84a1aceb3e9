# SPDX-License-Identifier: Apache-2.0
"""Our GTID sets against a real server's GTID_SUBSET and GTID_SUBTRACT, on seeded random sets."""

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

QUESTION = """SELECT GTID_SUBSET(%(a)s, %(b)s), GTID_SUBSET(%(a)s, %(b)s) AND GTID_SUBSET(%(b)s, %(a)s),
    GTID_SUBTRACT(%(a)s, %(b)s), GTID_SUBTRACT(%(a)s, GTID_SUBTRACT(%(a)s, %(b)s)),
    GTID_SUBTRACT(CONCAT(%(a)s, ',', %(b)s), '')"""


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long),
                                        pytest.param("9.6.0", marks=pytest.mark.long)])
def server(request):
    with LoopbackCluster(request.param, 1) as cluster:
        yield cluster.primary


def draw(dice, tagged):
    """Out of order and overlapping, and from so few numbers that intervals often touch."""
    def interval():
        first, last = sorted(dice.choice([0, 0, 0, 2**32 - 9, LARGEST - 16]) + dice.randint(1, 16) for _ in range(2))
        return dice.choice([f"{first}", f"{first}-{last}", f"{first}-{min(first + 2, LARGEST)}"])

    def source():
        pieces = [dice.choice(UUIDS[:dice.randint(1, 4)])]
        for _ in range(dice.randint(1, 5)):
            pieces += [dice.choice(TAGS)] * (tagged and dice.random() < 0.2) + [interval()]
        return dice.choice([str.lower, str.upper])(":".join(pieces))

    return dice.choice([",", ", "]).join(source() for _ in range(dice.randint(0, 4)))


def ours(pairs):
    lines = "".join(f"{a}|{b}\n" for a, b in pairs)
    output = subprocess.run([PROBE], input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def theirs(connection, a, b):
    try:
        with connection.cursor() as cursor:
            cursor.execute(QUESTION, {"a": a, "b": b})
            subset, equal, *sets = cursor.fetchone()
    except pymysql.MySQLError as error:
        assert "Malformed GTID" in str(error)
        return None
    return {"subset": bool(subset), "equal": bool(equal)} | {
        name: text.replace("\n", "") for name, text in zip(("difference", "intersection", "union"), sets)}


def test_sets_come_out_as_the_servers_do(server):
    dice, tagged, pairs = random.Random(1), server.version != "8.0.33", []
    for _ in range(PAIRS):
        a, b = draw(dice, tagged), draw(dice, tagged)
        pairs.append((a, f"{b},{a}" if dice.random() < 0.2 else b))

    answers = ours(pairs)
    assert 0.2 < sum(answer["subset"] for answer in answers) / PAIRS < 0.8
    with server.connect() as connection:
        for (a, b), answer in zip(pairs, answers, strict=True):
            assert answer == theirs(connection, a, b), (a, b)


def test_what_the_server_refuses_is_refused(server):
    endings = [":0", ":0-1", ":-1", ":1-2-3", ":1x", f":{LARGEST + 1}", f":1-{LARGEST + 2}", f":{2**64 + 1}", "0:1",
               ":1a:1", ":a-b:1", f":{'z' * 33}:1", ":1;2"]
    pairs = [(UUIDS[0] + ending, "") for ending in endings]

    with server.connect() as connection:
        for (a, b), answer in zip(pairs, ours(pairs), strict=True):
            assert (answer, theirs(connection, a, b)) == (None, None), a
