# SPDX-License-Identifier: Apache-2.0
"""Trouble that an application can make with no more than its own account: held locks, and maintenance on replicas."""

from contextlib import ExitStack, contextmanager, suppress
from typing import Iterator

import pymysql

from harness import Cluster, Connection, Member, wait_for

from . import observe
from .target import Injector, Target

TABLE = "ledger.notes"
LOGIN = {"user": "application", "password": b"chaos"}

LOCKS = (
    ("BEGIN", f"SELECT * FROM {TABLE}"),
    (f"LOCK TABLES {TABLE} READ",),
    (f"HANDLER {TABLE} OPEN",),
)

# None of these changes any data. A replica may refuse them.
MAINTENANCE = (
    f"REPAIR TABLE {TABLE}",
    f"REPAIR TABLE {TABLE} QUICK",
    "REPAIR TABLE ledger.absent",
    f"OPTIMIZE TABLE {TABLE}",
    f"ANALYZE TABLE {TABLE}",
    f"ANALYZE TABLE {TABLE} UPDATE HISTOGRAM ON text",
    f"ANALYZE TABLE {TABLE} DROP HISTOGRAM ON text",
    f"CHECK TABLE {TABLE}",
    f"CHECKSUM TABLE {TABLE}",
    f"FLUSH TABLES {TABLE}",
    "FLUSH STATUS",
    "FLUSH PRIVILEGES",
    "CREATE TEMPORARY TABLE ledger.scratch (id INT PRIMARY KEY)",
    "DROP TEMPORARY TABLE IF EXISTS ledger.scratch",
    "DROP TABLE IF EXISTS ledger.absent",
)


def prepare(cluster: Cluster) -> None:
    with cluster.connect() as root:
        root.rows("CREATE DATABASE IF NOT EXISTS ledger")
        root.rows(f"CREATE TABLE {TABLE} (id INT PRIMARY KEY, text VARCHAR(40))")
        root.rows(f"INSERT INTO {TABLE} VALUES (1, 'one'), (2, 'two')")
        root.rows("CREATE USER %s IDENTIFIED BY %s", LOGIN["user"], LOGIN["password"].decode())
        root.rows("GRANT ALL ON ledger.* TO %s", LOGIN["user"])


def _reader(cluster: Cluster, replica: Member) -> Connection:
    """A connection through <name>-ro that has reached this replica."""
    def connect() -> Connection:
        with ExitStack() as stack:
            connection = stack.enter_context(cluster.ro.connect(connect_timeout=0.5, **LOGIN))
            assert connection.value("SELECT @@hostname") == replica.name, "another member answers"
            stack.pop_all()
        return connection

    return wait_for(connect, f"{cluster.ro.name} to lead to {replica}", interval=0.02)


def _wait_blocked(replica: Member) -> None:
    with replica.admin() as admin:
        wait_for(lambda: admin.rows("SELECT 1 FROM information_schema.processlist"
                                    " WHERE state = 'Waiting for table metadata lock'"),
                 f"the applier of {replica} to wait for its reader", timeout=60, interval=0.05)


@contextmanager
def _blocked_appliers(target: Target) -> Iterator[list[Connection]]:
    """An idle reader on each replica holds a lock that the applier needs for a DDL statement."""
    with ExitStack() as stack:
        readers = [stack.enter_context(_reader(target.cluster, replica)) for replica in target.replicas]
        for reader in readers:
            for statement in target.rng.choice(LOCKS):
                reader.rows(statement)
        target.primary.sql(f"ALTER TABLE {TABLE} COMMENT '{target.rng.random()}'", **LOGIN)
        for replica in target.replicas:
            _wait_blocked(replica)
        yield readers


@contextmanager
def hold_locks(target: Target) -> Iterator[None]:
    with _blocked_appliers(target) as readers:
        yield
        for reader in readers:
            try:
                reader.rows("SELECT 1")
            except pymysql.MySQLError as error:
                raise AssertionError(f"a reader was ended though no election was due: {error}") from error


def with_locks_held(inject: Injector) -> Injector:
    """The readers keep their locks until writes have resumed with the fault in place."""
    @contextmanager
    def inject_with_locks_held(target: Target) -> Iterator[None]:
        with _blocked_appliers(target), inject(target):
            yield

    return inject_with_locks_held


@contextmanager
def maintain(target: Target) -> Iterator[None]:
    """The statements must cost neither a clone, which would bring a new server UUID, nor an election."""
    cluster, term = target.cluster, observe.term(target.cluster)
    uuids = {replica: replica.value("SELECT @@server_uuid") for replica in target.replicas}
    for replica in target.replicas:
        with _reader(cluster, replica) as reader:
            for statement in target.shuffled(MAINTENANCE):
                with suppress(pymysql.MySQLError):
                    reader.rows(statement)
    yield

    def holds_nothing_of_its_own(replica: Member) -> bool:
        return target.primary.value("SELECT GTID_SUBSET(%s, @@global.gtid_executed)", replica.gtids(), timeout=5)

    for replica in target.replicas:
        wait_for(lambda: holds_nothing_of_its_own(replica), f"{replica} to hold only the primary's GTIDs")
        assert replica.value("SELECT @@server_uuid") == uuids[replica], f"maintenance statements had {replica} cloned"
    assert observe.term(cluster) == term, "maintenance statements caused an election"
