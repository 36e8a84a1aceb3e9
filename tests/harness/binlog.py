# SPDX-License-Identifier: Apache-2.0
"""A reader of the binlog that, like Debezium, continues by GTID wherever it connects."""

import struct
import threading
import uuid
from typing import Any, Optional

import pymysql

from .sql import Connection, Server

COM_BINLOG_DUMP_GTID = 30
THROUGH_GTID = 4
GTID_EVENT = 33
HEADER_SIZE = 1 + 19  # the packet's status byte, and the event's header


def request_binlog(connection: Connection, seen: set[tuple[bytes, int]] = frozenset()) -> None:
    """Asks for the transactions after those, which are pairs of a server's UUID and a number."""
    sources = {source for source, _ in seen}
    encoded = struct.pack("<Q", len(sources))
    for source in sources:
        last = max(number for other, number in seen if other == source)
        encoded += source + struct.pack("<QQQ", 1, 1, last + 1)  # one interval

    connection.rows("SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32'")
    server_id = 1000 + connection.thread_id()
    connection._execute_command(COM_BINLOG_DUMP_GTID,
                                struct.pack("<HIIQI", THROUGH_GTID, server_id, 0, 4, len(encoded)) + encoded)


def read_event(connection: Connection) -> bytes:
    return connection._read_packet().get_all_data()


class BinlogReader:
    """Reads on a thread during a `with` block, and connects again after each error."""

    def __init__(self, server: Server, **login: Any):
        self.server, self.login = server, login
        self.seen: set[tuple[bytes, int]] = set()
        self.data = bytearray()
        self._connection: Optional[Connection] = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._read)

    def __enter__(self) -> "BinlogReader":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        while self._thread.is_alive():
            if self._connection:
                self._connection.interrupt()
            self._thread.join(0.1)

    def gtids(self) -> str:
        return ",".join(f"{uuid.UUID(bytes=source)}:{number}" for source, number in sorted(self.seen.copy()))

    def _read(self) -> None:
        while not self._stopping.wait(0.1):
            try:
                self._connection = connection = self.server.connect(connect_timeout=1, **self.login)
                request_binlog(connection, self.seen)
                while len(event := read_event(connection)) >= HEADER_SIZE:
                    self.data += event
                    if event[5] == GTID_EVENT:
                        self.seen.add(struct.unpack_from("<x16sQ", event, HEADER_SIZE))
            except (pymysql.MySQLError, OSError):
                continue
