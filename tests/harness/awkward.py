# SPDX-License-Identifier: Apache-2.0
"""A database with all that a dump could get wrong, and a way to tell whether a copy of it is the same."""

from .sql import Server

STATEMENTS = [
    "SET time_zone = '+05:30', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'",
    "CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, note VARCHAR(50) CHARSET utf8mb4, price DECIMAL(30, 10),"
    " doubled DECIMAL(31, 10) AS (price * 2) STORED, hidden INT INVISIBLE, both_ INT AS (hidden + 1) INVISIBLE,"
    " placed TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6))",
    "CREATE TABLE items (id INT PRIMARY KEY, order_id INT,"
    " FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)",
    "CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY, order_id INT)",
    "CREATE TRIGGER second AFTER INSERT ON orders FOR EACH ROW BEGIN INSERT INTO audit (order_id) VALUES (NEW.id); END",
    "CREATE TRIGGER first AFTER INSERT ON orders FOR EACH ROW PRECEDES second SET @seen = 'é;'",
    "INSERT INTO orders (id, note, price, hidden) VALUES (0, '🙂 \\' \\\\ \" \\0 \\r\\n \\Z ;',"
    " 12345678901234567890.0123456789, 7), (1, '\\n-- Dump completed\\n', NULL, NULL), (2, '', -1, 8)",
    "INSERT INTO items VALUES (1, 0), (2, 2)",
    "CREATE TABLE kinds (id BIGINT UNSIGNED PRIMARY KEY, f FLOAT, g FLOAT(10, 3), d DOUBLE, bits BIT(64), raw LONGBLOB,"
    " fixed BINARY(4), latin VARCHAR(9) CHARSET latin1, japanese VARCHAR(9) CHARSET cp932, wide CHAR(3) CHARSET utf16,"
    " doc JSON, place GEOMETRY SRID 4326, choice ENUM('2', '1', 'é'), flags SET('a', 'b'), y YEAR, day DATE,"
    " span TIME(3), filled INT(5) ZEROFILL, legacy ENUM('2', '1') CHARSET cp1251)",
    "INSERT INTO kinds VALUES (18446744073709551615, 1.2345678, 1234.567, 0.1e0 + 0.2e0, 0xff00000000000027,"
    " 0x005c27ff0d0a1a, 0x01, X'e981', X'ed40', '🙂', '{\"a\": [1, 2.5, \"🙂\\\\n\"]}',"
    " ST_GeomFromText('POINT(52.5 13.4)', 4326), '1', 'a,b', 0, '2030-02-31', '-838:59:59', 42, '1')",
    "INSERT INTO kinds (id, f, d, raw, choice, flags, day) VALUES (1, 3.4028234e38, '-0', '',"
    " 'none', '', '0000-00-00'),"
    " (2, 16777216, 5e-324, REPEAT(0xe25c27000d0af09f, 200000), 'é', NULL, NULL)",
    "INSERT INTO kinds (id, doc) VALUES (3, CAST(1.10 AS JSON)), (4, JSON_OBJECT('k\\'\\\\\"🙂', JSON_ARRAY("
    "12345678901234567890.0123456789, -0e0, 1e100, 0.1e0 + 0.2e0, 1000000000000000.0, TRUE, NULL, ',]: ', '\\0',"
    " JSON_OBJECT(), JSON_ARRAY(), 18446744073709551615, RAND(1), RAND(2), RAND(3) / 1e9)))",
    *(f"CREATE TABLE `{name}` (`{name}` INT PRIMARY KEY) SELECT 1 AS `{name}`"
      for name in ("a.b", "-x", "tick``; DROP TABLE audit; --", "it's 100% \\ é_")),
    "ALTER DATABASE COLLATE latin1_bin",
    "CREATE TRIGGER `odd``one` BEFORE INSERT ON `-x` FOR EACH ROW SET @seen = 1",
    "CREATE EVENT early ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 00:00:00' DO SET @seen = 3",
    "ALTER DATABASE COLLATE utf8mb4_unicode_ci",
    "CREATE TABLE moods (id BINARY(2) DEFAULT 0xff27 PRIMARY KEY,"
    " mood ENUM('🙂', '', 'it''s \\\\?', '🙁') DEFAULT '🙁',"
    " several SET('🙂', '🙁', '?') NOT NULL DEFAULT '🙁', note CHAR(3) DEFAULT '🙂' CHECK (note != '🙁é'),"
    " longer VARCHAR(9) AS (CONCAT(note, 'é🙂')), usual TEXT DEFAULT ('é🙂')) COLLATE utf8mb4_bin",
    "INSERT INTO moods (id, mood, several) VALUES (DEFAULT, DEFAULT, DEFAULT), (1, 3, 7), (2, 2, 0), (3, 0, 0)",
    "CREATE TABLE keyless (n INT)",
    "INSERT INTO keyless VALUES (5), (5)",
    "CREATE TABLE parted (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2",
    "SET sql_mode = 'ANSI_QUOTES'",
    "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * \"n\"",
    "SET sql_mode = DEFAULT",
    "CREATE PROCEDURE tidy() BEGIN DELETE FROM audit; SELECT 'é'; END",
    "CREATE VIEW z_base AS SELECT twice(id) AS n FROM orders",
    "CREATE VIEW a_top AS SELECT SUM(n) AS total FROM z_base",
    "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 00:00:00' DO CALL tidy()",
]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def create(server: Server, database: str) -> None:
    with server.connect() as connection:
        connection.rows(f"CREATE DATABASE {quoted(database)} COLLATE utf8mb4_unicode_ci")
        connection.select_db(database)
        for statement in STATEMENTS:
            connection.rows(statement)
        connection.rows(f"CREATE TRIGGER {quoted(database)}.qualified BEFORE DELETE ON {quoted(database)}.items "
                        "FOR EACH ROW SET @seen = 2")


def contents(server: Server, database: str) -> dict[str, object]:
    """Everything in the database but the status of its events, in a form that does not depend on its name."""
    with server.connect() as connection:
        connection.select_db(database)
        found: dict[str, object] = {"collation": connection.value("SELECT @@collation_database")}
        for name, kind in connection.rows("SHOW FULL TABLES"):
            columns = [row[0] for row in connection.rows(f"SHOW COLUMNS FROM {quoted(name)}")]
            values = ", ".join(f"SHA2(CAST({quoted(column)} AS BINARY), 256)" for column in columns)
            found[name] = [connection.rows(f"SHOW FULL COLUMNS FROM {quoted(name)}"),
                           sorted(connection.rows(f"SELECT {values} FROM {quoted(name)}"), key=repr)]
            if kind != "VIEW":
                found[name].append(connection.rows(f"CHECKSUM TABLE {quoted(name)}")[0][1])
        for table, schema, columns in [
            ("triggers", "trigger_schema", "trigger_name, action_order, action_statement, sql_mode, definer"),
            ("routines", "routine_schema", "routine_name, routine_definition, sql_mode, definer"),
            ("events", "event_schema", "event_name, event_definition, time_zone, starts"),
            ("referential_constraints", "constraint_schema", "constraint_name, referenced_table_name, delete_rule"),
        ]:
            found[table] = connection.rows(f"SELECT {columns} FROM information_schema.{table} "
                                           f"WHERE {schema} = DATABASE() ORDER BY 1")
        return found
