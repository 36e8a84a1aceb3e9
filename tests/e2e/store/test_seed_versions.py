# SPDX-License-Identifier: Apache-2.0
"""A dump into MySQL 9, of what that version has dropped and of what it has added."""

import pytest

from harness import awkward
from harness.seed_program import LoopbackSource, SeedPod
from harness.source import RDS_RIGHTS

pytestmark = pytest.mark.long


@pytest.mark.parametrize("version", ["8.4.2", "9.6.0"])
def test_awkward_data_is_the_same_in_mysql_9(version):
    with LoopbackSource(version, loose_mysql_native_password="ON") as source:
        source.grant(RDS_RIGHTS)
        awkward.create(source, "shop")
        if version == "8.4.2":
            source.sql("CREATE USER old IDENTIFIED WITH mysql_native_password BY 'secret'")

        pod = SeedPod(source, "9.6.0")
        notes = pod.run("seed")["notes"]
        assert ("Accounts locked until they get a password: `old`@`%`" in notes) == (version == "8.4.2")
        with pod.restored() as copy:
            assert awkward.contents(copy, "shop") == awkward.contents(source, "shop")
            assert copy.gtids() == source.gtids()


def test_what_mysql_9_has_added_is_copied_or_refused():
    with LoopbackSource("9.6.0") as source:
        source.grant(RDS_RIGHTS)
        source.sql("CREATE DATABASE shop")
        with source.connect(database="shop") as root:
            for statement in (
                "CREATE TABLE vectors (id INT PRIMARY KEY, v VECTOR(3))",
                "INSERT INTO vectors VALUES (1, STRING_TO_VECTOR('[1, 2.5, -3e10]')), (2, NULL), (3, X'5c090a27')",
                "CREATE TABLE with_json (v VECTOR(3), doc JSON)", "INSERT INTO with_json SELECT v, '1' FROM vectors",
                "CREATE TABLE items (id INT PRIMARY KEY)", "INSERT INTO items VALUES (1)",
                "CREATE JSON DUALITY VIEW documents AS SELECT JSON_DUALITY_OBJECT(WITH (DELETE) '_id': id) FROM items",
                "CREATE FUNCTION same(n INT) RETURNS INT DETERMINISTIC LANGUAGE JAVASCRIPT AS $$ return n; $$",
                "CREATE LIBRARY tools LANGUAGE JAVASCRIPT AS $$ export function one() { return 1; } $$",
            ):
                root.rows(statement)

        pod = SeedPod(source)
        result = pod.run("seed", status=2)
        assert result["reason"] == "SourceUnfit" and "libraries (shop.tools)" in result["message"]

        source.sql("DROP LIBRARY shop.tools")
        pod.run("seed")
        with pod.restored() as copy:
            for query in ("SELECT id, HEX(v) FROM shop.vectors", "SELECT HEX(v) FROM shop.with_json ORDER BY 1",
                          "SELECT * FROM shop.documents", "SHOW CREATE VIEW shop.documents",
                          "SHOW CREATE FUNCTION shop.same"):
                assert copy.sql(query) == source.sql(query) != []
