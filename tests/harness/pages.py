# SPDX-License-Identifier: Apache-2.0
"""Damage to InnoDB's files, as a failing disk would do it."""

from pathlib import Path

from .sql import Connection

PAGE_SIZE = 16384
GARBAGE = bytes(range(1, 65))


def overwrite(path: Path, offset: int, data: bytes = GARBAGE) -> None:
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def flush_table(admin: Connection, table: str) -> None:
    """Afterwards the server has no reason to write the table's pages again, which would undo the damage."""
    admin.rows(f"FLUSH LOCAL TABLES {table} FOR EXPORT")
    admin.rows("UNLOCK TABLES")
