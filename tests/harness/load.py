# SPDX-License-Identifier: Apache-2.0
"""Clients that keep writing through faults, and remember which writes were acknowledged."""

import threading
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Optional

import pymysql

from .cluster import Cluster
from .sql import Connection, Server
from .wait import wait_for

TABLE = "ledger.entries"


def create_ledger(server: Server) -> None:
    server.sql("CREATE DATABASE IF NOT EXISTS ledger")
    server.sql(f"CREATE TABLE IF NOT EXISTS {TABLE} (id VARCHAR(48) CHARACTER SET ascii PRIMARY KEY)")


class Writers:
    """Threads that write during a `with` block. Each inserts one new key at a time, and logs it once the server says
    OK.

    Like a connection pool with short time-outs, a thread gives up a connection that has been quiet for `timeout`
    seconds. With timeout=None, a commit waits for its answer however long that takes.
    """

    def __init__(self, server: Server, count: int = 4, pause: float = 0.02, timeout: Optional[float] = 0.5):
        self.server = server
        self.pause = pause
        self.timeout = timeout
        self._log: list[tuple[float, str]] = []
        self.begun_at: dict[str, float] = {}  # for each key, by the wall clock, like a restore's target time
        self.acknowledged_at: dict[str, float] = {}
        self._connections: dict[threading.Thread, Connection] = {}
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._write, daemon=True) for _ in range(count)]

    def __enter__(self) -> "Writers":
        wait_for(lambda: create_ledger(self.server) is None, "the ledger to be created")
        for thread in self._threads:
            thread.start()
        self.wait_progress()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(1 if self.timeout is None else None)
            while thread.is_alive():
                if connection := self._connections.get(thread):
                    connection.interrupt()
                thread.join(0.1)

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
                    key = f"{prefix}-{number:09}"
                    self.begun_at[key] = time.time()
                    connection.rows(f"INSERT INTO {TABLE} VALUES (%s)", key)
                    self.acknowledged_at[key] = time.time()
                    self._log.append((time.monotonic(), key))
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
        enough = len(self._log) + len(self._threads) + 1
        wait_for(lambda: len(self._log) >= enough, "writes to be acknowledged", timeout, interval=0.05)

    def wait_each(self, timeout: float = 120) -> None:
        """Waits until every thread has had a write acknowledged since this call, so that none is stuck."""
        __tracebackhide__ = True
        start = len(self._log)
        wait_for(lambda: len({key.partition("-")[0] for _, key in self._log[start:]}) == len(self._threads),
                 "every client to get an answer", timeout, interval=0.05)

    def longest_gap(self, since: float) -> float:
        """The most seconds between two consecutive acknowledgements, of which the later came after `since`. That is
        a value of time.monotonic()."""
        times = self.times
        return max(later - earlier for earlier, later in zip(times, times[1:]) if later > since)

    def assert_kept(self, server: Optional[Server] = None) -> None:
        """Asserts that the server has every acknowledged write."""
        __tracebackhide__ = True
        expected = self.acknowledged
        rows = wait_for(lambda: (server or self.server).sql(f"SELECT id FROM {TABLE}"), "the ledger to be read")
        lost = expected - {key for key, in rows}
        assert not lost, f"{len(lost)} of {len(expected)} acknowledged writes are lost, such as {min(lost)}"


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
