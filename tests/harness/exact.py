# SPDX-License-Identifier: Apache-2.0
"""Tables whose values a dump gets wrong unless it takes care, and a way to compare them."""

from .loopback_cluster import Mysqld

BINARY = "b, t, m, l, f, bits"
NUMBERS = ("1.5, 1.5e0, 1.10, 7., 7, CAST(7 AS UNSIGNED), 5000000000, CAST(5000000000 AS UNSIGNED), "
           "-9223372036854775808, 18446744073709551615, 18446744073709551616, 1.7976931348623157e308, 5e-324, -0e0, "
           "1e14, 1e15, RAND(1)")
TIMES = ", ".join(f"TIME'{hours}:59:59'" for hours in (-838, -31, 0, 32, 55, 56, 63, 64, 100, 831))
MEMBERS = ", ".join(f"'m{number}'" for number in range(64))
CHAIN = ", ".join(f"v{number + 1} INT AS (IF(v{number} > 9, 0, v{number} + 1))" for number in range(40))
SERIES = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {}) "

STATEMENTS = [
    "CREATE DATABASE exact", "USE exact",
    "SET sql_mode = 'ALLOW_INVALID_DATES', cte_max_recursion_depth = 100000, sql_generate_invisible_primary_key = OFF",

    "CREATE TABLE typed (b BLOB, t TINYBLOB, m MEDIUMBLOB, l LONGBLOB, f BINARY(3), bits BIT(9), at TIMESTAMP(2))",
    "INSERT INTO typed VALUES (REPEAT(0xff, 99), '', 0x27, 0x5c, 0x01, 300, '2030-01-01 00:00:00.12')",
    "CREATE TABLE documents (n INT, doc JSON, v JSON)",
    f"INSERT INTO documents SELECT 1, JSON_ARRAY({BINARY}, at, X'00ff'), JSON_ARRAY({NUMBERS}) FROM typed",
    f"INSERT INTO documents VALUES (2, JSON_ARRAY({TIMES}), JSON_ARRAY(DATE'0000-00-00', DATE'2030-02-31'))",
    "INSERT INTO documents VALUES (3, CAST(DATE'2030-01-01' AS JSON), '\"2030-01-01\"'), (4, 'null', NULL)",
    "INSERT INTO documents VALUES (5, JSON_OBJECT("
    "'2030-01-01', JSON_ARRAY(JSON_OBJECT(), JSON_ARRAY(), '2030-01-01', DATE'2030-01-01', 'base64:type15:qg=='), "
    r"'a', JSON_OBJECT('b', NOW(), 'é', '01:00:00.000000'), 'a.b', CONCAT(NOW(6)), '\\\".[', ',]}', '', 0x01), "
    """'[5000000000, 4294967295, -5000000000, 0.1, 123456.789012345, {"a": [null, true]}]')""",
    # Each of these prints like a document that has only the types of JSON's text.
    "INSERT INTO documents VALUES (6, JSON_OBJECT('price', 19.99), JSON_ARRAY(CAST(1 AS UNSIGNED), 5000000000))",
    f"INSERT INTO documents VALUES (7, {'JSON_ARRAY(' * 99}1.5{')' * 99}, '{'[' * 99}1.5{']' * 99}')",
    f"INSERT INTO documents SELECT 8, JSON_ARRAY({', '.join([BINARY] * 120)}), NULL FROM typed",
    f"INSERT INTO documents {SERIES.format(25000)} SELECT 9, JSON_OBJECT('a', 1.10, 'b', JSON_ARRAY(1, "
    "JSON_ARRAYAGG(JSON_ARRAY(n / 7, RAND(n), DATE'2030-01-01' + INTERVAL n DAY)), REPEAT('\"', 300000), X'00'), "
    "'c', NOW()), JSON_OBJECTAGG(n, n + 0.5) FROM s",
    "INSERT INTO documents VALUES (10, JSON_ARRAY(REPEAT('x', 1100000), 1.5e0), JSON_ARRAY(1.5))",

    # No zone has all of these times.
    "CREATE TABLE ends (at TIMESTAMP(6) NULL)", "SET time_zone = '+00:00'",
    "INSERT INTO ends VALUES (0), ('1970-01-01 00:00:01'), ('2038-01-19 03:14:07.999999'), ('2024-03-31 02:30:00')",
    *(statement for zone in ("-13:59", "+00:00", "+14:00") for statement in (
        f"SET time_zone = '{zone}'",
        "INSERT INTO documents SELECT 11, JSON_ARRAY(1, at, 2), CAST(at AS JSON) FROM ends")),

    "CREATE TABLE days (`a``t` TIMESTAMP NULL, day DATE AS (DATE(`a``t`)) STORED, "
    r"said VARCHAR(60) AS (CONCAT('`a``t` it\'s é)', HOUR(`a``t`))) STORED)",
    "CREATE TABLE moments (id INT AUTO_INCREMENT PRIMARY KEY, at TIMESTAMP(3), wall DATETIME AS (at) STORED UNIQUE)",
    "CREATE TABLE epochs (n INT, wall DATETIME AS (FROM_UNIXTIME(n)), minute TIME AS (TIME(wall)) STORED)",
    "CREATE TABLE stamps (wall DATETIME, doc JSON, at TIMESTAMP AS (wall) STORED)",
    *(statement for zone in ("+00:00", "+05:30", "-09:00", "+05:45", "+12:45", "-03:30") for statement in (
        f"SET time_zone = '{zone}'",
        "INSERT INTO days (`a``t`) VALUES ('2030-01-01 01:00:00'), ('2030-01-01 23:00:00'), (NULL)",
        "INSERT INTO moments (at) VALUES ('2030-01-01 00:00:00.7+00:00')",
        "INSERT INTO epochs (n) VALUES (1900000000)",
        "INSERT INTO stamps (wall, doc) VALUES ('2030-01-01', JSON_ARRAY(1.5))")),
    # Each of these columns rounds what its expression gives.
    "CREATE TABLE rounded (at TIMESTAMP, d DECIMAL(6, 2) UNSIGNED AS (HOUR(at) / 7) STORED, "
    "f FLOAT AS (HOUR(at) / 7) STORED, i INT AS (HOUR(at) * 10 / 7) STORED)",
    "INSERT INTO rounded (at) VALUES ('2030-01-01 01:00:00')",
    "SET time_zone = DEFAULT",

    # Written out, the last expression would have 2 ** 40 terms.
    f"CREATE TABLE chain (v0 INT, {CHAIN}, last INT AS (v40) STORED)", "INSERT INTO chain (v0) VALUES (1)",

    # ALTER TABLE does not round, and with so many decimals, rounding twice may change the last bit.
    "CREATE TABLE numbers (a DOUBLE, f FLOAT, b DOUBLE(30, 15), c DOUBLE(22, 16), g FLOAT(10, 3), h DOUBLE(6, 2), "
    "rate FLOAT DEFAULT 1.2345678, top FLOAT NOT NULL DEFAULT 16777215)",
    "INSERT INTO numbers (a, f) VALUES (1.23456, -1.23456), (1e9, 1e9), ('-0', '-0'), (999.99, NULL), (1.5, 0.1)",
    "ALTER TABLE numbers MODIFY a DOUBLE(5, 2), MODIFY f FLOAT(5, 2)",
    f"INSERT INTO numbers (b, c, g, h) {SERIES.format(5000)} SELECT x + 0, x + 0, x + 0, x + 0 FROM "
    "(SELECT (RAND(n * n) - 0.5) * POW(10, n MOD 9 - 5) AS x FROM s) AS t",

    # The two labels of each column are equal in its collation.
    "CREATE TABLE labels (e ENUM('a', 'A'), s SET('e', 'é'), g INT AS (e + s) STORED) COLLATE utf8mb4_0900_ai_ci",
    "INSERT INTO labels (e, s) VALUES (1, 1), (2, 2), (0, 3), (NULL, NULL)",
    "CREATE TABLE blanks (e ENUM('a', '') NOT NULL, s SET('', 'a'), raw ENUM('a', 'A') CHARSET binary)",
    "INSERT INTO blanks VALUES (0, 0, 0), (1, 1, 1), (2, 3, 2)",
    f"CREATE TABLE states (e ENUM('2', '1', 'paid, é') CHARSET latin1, s SET({MEMBERS}) CHARSET utf16 NOT NULL)",
    "INSERT INTO states VALUES (0, 0), (1, ~0), (2, 1 << 63), (3, 5), (NULL, 1)",
]

# The server's SQL mode rounds a second's fraction, and no zone in use has such an offset.
INEXACT = [
    "CREATE TABLE cut (id INT PRIMARY KEY, span TIME(1) DEFAULT '00:00:00.9', whole TIME AS (span) STORED)",
    "SET sql_mode = TIME_TRUNCATE_FRACTIONAL", "INSERT INTO cut (id) VALUES (1)",
    # The two errors would cancel out in a sum over the generated column alone.
    "CREATE TABLE swapped (at TIMESTAMP, minute INT AS (MINUTE(at)) STORED)",
    "SET time_zone = '+00:07'", "INSERT INTO swapped (at) VALUES ('2030-01-01 00:00:00+00:00')",
    "SET time_zone = '-00:07'", "INSERT INTO swapped (at) VALUES ('2030-01-01 00:07:00+00:00')",
    "SET time_zone = DEFAULT, sql_mode = DEFAULT",
]

# For a session in Berlin's zone. No one offset from UTC gives the second row or the third. That zone lacks the time
# in the documents, and has that of the last row twice.
SEASONS = [
    "CREATE TABLE seasons (at TIMESTAMP, until TIMESTAMP AS (at + INTERVAL 30 DAY) STORED, doc JSON)",
    "SET @zone = @@time_zone, time_zone = '+00:00'",
    "CREATE TABLE gap (at TIMESTAMP) SELECT '2024-03-31 02:30:00' AS at",
    "CREATE TABLE noted SELECT JSON_ARRAY(at) AS doc FROM gap", "SET time_zone = @zone",
    *(f"INSERT INTO seasons (at, doc) SELECT '{at}', doc FROM noted"
      for at in ("2024-06-01", "2024-03-15", "2024-10-15", "2024-10-27 01:30:00+00:00")),
    "CREATE TABLE indexed (at TIMESTAMP, doc JSON, KEY hour ((HOUR(at))))",
    "INSERT INTO indexed SELECT at, doc FROM noted, (SELECT '2024-01-01' AS at UNION SELECT '2024-06-01') AS t",
    "CREATE TABLE spans (a TIMESTAMP, b TIMESTAMP, hours INT AS (TIMESTAMPDIFF(HOUR, a, b)) STORED)",
    "INSERT INTO spans (a, b) VALUES ('2024-03-31', '2024-04-01'), ('2024-10-27', '2024-10-28')",
]
MIDNIGHTS = "SELECT COUNT(*) FROM indexed FORCE INDEX (hour) WHERE HOUR(at) = 0"


def contents(server: Mysqld, database: str = "exact") -> dict[str, object]:
    """The rows, and the type that the server gives each value in a document."""
    with server.connect(database=database) as connection:
        connection.rows("SET time_zone = '+00:00', group_concat_max_len = 100000000")
        found: dict[str, object] = {name: connection.rows(f"CHECKSUM TABLE {name}")[0][1]
                                    for name, in connection.rows("SHOW TABLES")}
        found["defaults"] = connection.rows("SELECT DEFAULT(rate) + 0e0, DEFAULT(top) + 0e0 FROM numbers LIMIT 1")
        for column in ("doc", "v"):
            for path in ("$", "$**.*", "$**[*]"):
                found[column + path] = sorted(connection.rows(
                    f"SELECT n, CRC32({column}), (SELECT CRC32(GROUP_CONCAT(JSON_TYPE(x) ORDER BY i)) FROM JSON_TABLE("
                    f"{column}, '{path}' COLUMNS (i FOR ORDINALITY, x JSON PATH '$')) AS t) FROM documents"),
                    key=repr)
        return found
