# SPDX-License-Identifier: Apache-2.0
"""Damages InnoDB's files as a failing disk would."""

from pathlib import Path

from .sql import Connection

PAGE_SIZE = 16384
GARBAGE = bytes(range(1, 65))


def overwrite(path: Path, offset: int, data: bytes = GARBAGE) -> None:
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def flush_table(admin: Connection, table: str) -> None:
    """Writes the table's dirty pages to disk, so that the server will not later overwrite the damage with them."""
    admin.rows(f"FLUSH LOCAL TABLES {table} FOR EXPORT")
    admin.rows("UNLOCK TABLES")
