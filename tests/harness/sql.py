# SPDX-License-Identifier: Apache-2.0
"""A MySQL client connection, with shortcuts for running a statement and reading its result."""

import socket
import ssl
from contextlib import suppress
from typing import Any, Optional

import pymysql

_UNVERIFIED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_UNVERIFIED.check_hostname = False
_UNVERIFIED.verify_mode = ssl.CERT_NONE

DEAD_HOST_SECONDS = 12


class Connection(pymysql.Connection):
    """A connection with autocommit, over TLS unless it uses a Unix socket. `timeout` bounds each read and write. Use
    it in a `with`, or close it."""

    def __init__(self, host: Optional[str], password: bytes, user: str = "root", timeout: float = 60,
                 **options: Any):
        defaults = {"ssl": _UNVERIFIED if host else None, "autocommit": True, "charset": "utf8mb4",
                    "connect_timeout": min(timeout, 5), "read_timeout": timeout, "write_timeout": timeout}
        super().__init__(host=host, user=user, password=password, **(defaults | options))

    def drop_timeouts(self) -> None:
        """From now on, a statement waits for as long as the server's host answers TCP keep-alives."""
        self._read_timeout = self._write_timeout = None
        self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in ((socket.TCP_KEEPIDLE, 1), (socket.TCP_KEEPINTVL, 1),
                              (socket.TCP_USER_TIMEOUT, DEAD_HOST_SECONDS * 1000)):
            self._sock.setsockopt(socket.IPPROTO_TCP, option, value)

    def interrupt(self) -> None:
        """Breaks the connection, so that a statement that another thread is waiting for fails."""
        if stream := self._sock:
            with suppress(OSError):
                socket.socket.shutdown(stream, socket.SHUT_RDWR)  # SSLSocket.shutdown() is not thread-safe

    def rows(self, statement: str, *values: object) -> list[tuple]:
        with self.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall())

    def value(self, statement: str, *values: object) -> Any:
        return self.rows(statement, *values)[0][0]


class Server:
    """The base class of anything that can be connected to. Each call of sql() or value() opens a new connection."""

    def connect(self, **options: Any) -> Connection:
        raise NotImplementedError

    def sql(self, statement: str, *values: object, **options: Any) -> list[tuple]:
        with self.connect(**options) as connection:
            return connection.rows(statement, *values)

    def value(self, statement: str, *values: object, **options: Any) -> Any:
        return self.sql(statement, *values, **options)[0][0]
