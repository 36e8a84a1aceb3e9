# SPDX-License-Identifier: Apache-2.0
"""Clients that keep writing through faults, and remember which writes were acknowledged."""

import ctypes
import os
import socket
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, Optional

import pymysql
from pymysql.constants import ER

from . import lab
from .cluster import Cluster
from .sql import Connection, Server
from .wait import wait_for

TABLE = "ledger.entries"
CLONE_NEWNET = 0x40000000

_libc = ctypes.CDLL(None, use_errno=True)


def create_ledger(server: Server) -> None:
    server.sql("CREATE DATABASE IF NOT EXISTS ledger")
    server.sql(f"CREATE TABLE IF NOT EXISTS {TABLE} (id VARCHAR(48) CHARACTER SET ascii PRIMARY KEY)")


def join_network(pid: int) -> None:
    """Moves the calling thread, and no other, into the network namespace of that process."""
    with open(f"/proc/{pid}/ns/net") as network:
        if _libc.setns(network.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def threads_in(pid: int, count: int = 1) -> ThreadPoolExecutor:
    """Threads whose sockets are in the network namespace of that process."""
    return ThreadPoolExecutor(count, initializer=join_network, initargs=(pid,))


def longest_gap(times: list[float], since: float) -> float:
    """The most seconds between two consecutive times, of which the later is after `since`."""
    times = sorted(times)
    return max(later - earlier for earlier, later in zip(times, times[1:]) if later > since)


class Writers:
    """Threads that write during a `with` block. Each inserts one new key at a time, and logs it once the server says
    OK.

    Like a connection pool with short time-outs, a thread gives up a connection that has been quiet for `timeout`
    seconds. With timeout=None, a commit waits for its answer however long that takes.
    """

    def __init__(self, server: Server, count: int = 4, pause: float = 0.02, timeout: Optional[float] = 0.5):
        self.server = server
        self.count = count
        self.pause = pause
        self.timeout = timeout
        self._log: list[tuple[float, str]] = []
        self.begun_at: dict[str, float] = {}  # for each key, by the wall clock, like a restore's target time
        self.acknowledged_at: dict[str, float] = {}
        self._connections: dict[threading.Thread, Connection] = {}
        self._stopping = threading.Event()
        self._stopped_at: Optional[float] = None
        self._threads = [threading.Thread(target=self._write, daemon=True) for _ in range(count)]

    def __enter__(self) -> "Writers":
        wait_for(lambda: create_ledger(self.server) is None, "the ledger to be created")
        for thread in self._threads:
            thread.start()
        try:
            self.wait_progress()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.monotonic()
        self._stopping.set()
        deadline = time.monotonic() + 1
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()) if self.timeout is None else None)
            while thread.is_alive():
                self._interrupt(thread)
                thread.join(0.1)

    def _interrupt(self, thread: threading.Thread) -> None:
        if connection := self._connections.get(thread):
            connection.interrupt()

    def _insert(self, connection: Connection, key: str) -> None:
        self.begun_at[key] = time.time()
        connection.rows(f"INSERT INTO {TABLE} VALUES (%s)", key)
        self.acknowledged_at[key] = time.time()
        self._log.append((time.monotonic(), key))

    def _connect(self) -> Connection:
        if self.timeout is None:
            connection = self.server.connect(timeout=5, connect_timeout=1)
            connection.drop_timeouts()
            self._connections[threading.current_thread()] = connection
            return connection

        # A SYN that went to a lost pod is retransmitted to the same pod, so a new attempt is quicker than waiting.
        return self.server.connect(timeout=self.timeout, connect_timeout=self.timeout / 5)

    def _write(self) -> None:
        prefix, number = uuid.uuid4().hex, 0
        while not self._stopping.is_set():
            with suppress(pymysql.MySQLError, OSError), self._connect() as connection:
                while not self._stopping.is_set():
                    number += 1
                    self._insert(connection, f"{prefix}-{number:09}")
                    self._stopping.wait(self.pause)
            self._stopping.wait(0.05)

    @property
    def acknowledged(self) -> set[str]:
        return {key for _, key in list(self._log)}

    @property
    def times(self) -> list[float]:
        return sorted(moment for moment, _ in list(self._log))

    def wait_progress(self, timeout: float = 120) -> None:
        """Waits for writes that began after this call."""
        __tracebackhide__ = True
        enough = len(self._log) + self.count + 1
        wait_for(lambda: len(self._log) >= enough, "writes to be acknowledged", timeout, interval=0.05)

    def wait_each(self, timeout: float = 120) -> None:
        """Waits until every thread has had a write acknowledged since this call, so that none is stuck."""
        __tracebackhide__ = True
        start = len(self._log)
        wait_for(lambda: len({key.partition("-")[0] for _, key in self._log[start:]}) == self.count,
                 "every client to get an answer", timeout, interval=0.05)

    def longest_gap(self, since: float) -> float:
        """The most seconds between two consecutive acknowledgements, of which the later came after `since`. That is
        a value of time.monotonic(). A gap that has not ended counts until now, or until the clients were stopped."""
        return longest_gap([*self.times, self._stopped_at or time.monotonic()], since)

    def longest_wait(self, since: float) -> float:
        """As longest_gap(), but for each thread by itself. It shows a client that hangs while others write."""
        end = self._stopped_at or time.monotonic()
        threads: dict[str, list[float]] = {}
        for moment, key in list(self._log):
            threads.setdefault(key.partition("-")[0], [end]).append(moment)
        if len(threads) < self.count:
            return end - since
        return max(longest_gap(times, since) for times in threads.values())

    def assert_kept(self, server: Optional[Server] = None) -> None:
        """Asserts that the server has every acknowledged write."""
        __tracebackhide__ = True
        expected = self.acknowledged
        rows = wait_for(lambda: (server or self.server).sql(f"SELECT id FROM {TABLE}"), "the ledger to be read")
        lost = expected - {key for key, in rows}
        assert not lost, f"{len(lost)} of {len(expected)} acknowledged writes are lost, such as {min(lost)}"


class Failure(NamedTuple):
    """An error that one of the DefaultWriters got."""

    client: str
    connection: int  # counts the client's attempts to connect
    error: str


class DefaultWriters(Writers):
    """Writers that behave like an application on its driver's defaults, and run on `node`.

    They have no time-out for connecting, reading or writing, so only an answer or a reset ends a wait. Their sockets
    are in the node's network namespace, where the node's kube-proxy and router serve them. A client whose connection
    has broken connects again at once, and after a failed attempt it waits only for `pause`. As in a pool, an error that
    leaves the connection usable, such as "read only", does not end the connection.

    With `reconnect`, a client opens a connection for each write, as a PHP page does. The node must stay on.

    `failed_connects` has each failed attempt to connect and log in, and `errors` has each failed statement.
    """

    def __init__(self, cluster: Cluster, node: str, count: int = 4, pause: float = 0.02, reconnect: bool = False):
        super().__init__(cluster, count, pause, timeout=None)
        self.cluster = cluster
        self.node = node
        self.reconnect = reconnect
        self.failed_connects: list[Failure] = []
        self.errors: list[Failure] = []
        self._sockets: dict[threading.Thread, socket.socket] = {}
        self._lock = threading.Lock()  # for _sockets

    def __enter__(self) -> "DefaultWriters":
        if not (init := lab.init_of(self.node)):
            raise ValueError(f"the lab has no node {self.node!r} that is on")
        self._init = init
        super().__enter__()
        return self

    def most_errors(self) -> int:
        """The most errors that any one connection has had."""
        return max(Counter((failure.client, failure.connection) for failure in self.errors).values(), default=0)

    def _interrupt(self, thread: threading.Thread) -> None:
        with self._lock, suppress(KeyError, OSError):
            self._sockets[thread].shutdown(socket.SHUT_RDWR)  # this also ends a connect()

    def _open_socket(self) -> socket.socket:
        stream = socket.socket()
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            self._sockets[threading.current_thread()] = stream.dup()  # TLS takes the original's descriptor away
        return stream

    def _close_socket(self, stream: socket.socket) -> None:
        stream.close()
        with self._lock:
            self._sockets.pop(threading.current_thread()).close()

    def _note(self, failures: list[Failure], client: str, attempt: int, error: Exception) -> None:
        if not self._stopping.is_set():  # stop() causes errors itself
            failures.append(Failure(client, attempt, repr(error)))

    def _write(self) -> None:
        client, attempt, number = uuid.uuid4().hex, 0, 0
        address, password = self.cluster.rw.ip, self.cluster.password
        join_network(self._init)
        while not self._stopping.is_set():
            stream = self._open_socket()
            attempt += 1
            connection = Connection(address, password, defer_connect=True, read_timeout=None, write_timeout=None)
            try:
                stream.connect((address, connection.port))
                connection.connect(stream)
            except (pymysql.MySQLError, OSError) as error:
                self._note(self.failed_connects, client, attempt, error)
                self._close_socket(stream)
                self._stopping.wait(self.pause)
                continue

            with connection:
                while not self._stopping.is_set():
                    number += 1
                    try:
                        self._insert(connection, f"{client}-{number:09}")
                    except pymysql.MySQLError as error:
                        self._note(self.errors, client, attempt, error)
                        if not connection.open or error.args[0] == ER.SERVER_SHUTDOWN:
                            break
                    if self.reconnect:
                        break
                    self._stopping.wait(self.pause)
            self._close_socket(stream)
            if self.reconnect:
                self._stopping.wait(self.pause)


def assert_same_data(cluster: Cluster) -> None:
    """Asserts that all members have the same rows in the Writers' table. Call it after the writes have stopped."""
    __tracebackhide__ = True
    cluster.wait_replicated()
    sums = {member: member.sql(f"CHECKSUM TABLE {TABLE}")[0][1] for member in cluster.members}
    assert len(set(sums.values())) == 1 and None not in sums.values(), sums


def in_background(connection: Connection, statement: str) -> "Future[list[tuple]]":
    """Runs a statement that is expected to block, on a thread of its own."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(connection.rows, statement)
    executor.shutdown(wait=False)
    return future
