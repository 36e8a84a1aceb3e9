# SPDX-License-Identifier: Apache-2.0
"""The cluster's failover, logins and sample data, and a stock mysqld to serve as an outside replica."""

import signal
import socket
from contextlib import contextmanager
from typing import Any, Iterator

from harness import Cluster, Connection, wait_for
from harness.access import Account
from harness.failover import protected, wait_new_primary
from harness.sql import Server

from .programs import Login, Programs


def fail_over(cluster: Cluster) -> None:
    """Kills the primary's mysqld, and waits until another member is the primary and the cluster is whole again."""
    old = protected(cluster).primary
    old.signal_mysqld(signal.SIGKILL)
    wait_new_primary(cluster, old)
    cluster.wait_healthy()


def root(cluster: Cluster, read_only: bool = False) -> Login:
    return Login((cluster.ro if read_only else cluster.rw).ip, "root", cluster.password.decode())


def declare_user(cluster: Cluster, name: str, **spec: Any) -> Login:
    secret = Account(cluster.namespace, "MySQLUser", name, **spec).wait().secret
    return Login(cluster.rw.ip, secret["username"], secret["password"])


def declare_application(cluster: Cluster, name: str, *more_databases: str) -> Login:
    """A database, and an account of the same name that has every privilege on it."""
    Account(cluster.namespace, "MySQLDatabase", name).wait()
    return declare_user(cluster, name, grants=[{"database": database, "privileges": ["ALL"]}
                                               for database in (name, *more_databases)])


def create_shop(server: Server, database: str, rows: int = 1000) -> None:
    server.sql(f"CREATE DATABASE {database}")
    with server.connect(database=database) as connection:
        connection.rows("CREATE TABLE orders (id INT PRIMARY KEY AUTO_INCREMENT, note VARCHAR(40), total INT)")
        connection.rows(f"SET cte_max_recursion_depth = {rows}")
        connection.rows("INSERT INTO orders WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                        f"WHERE i < {rows}) SELECT i, CONCAT('é', i), i FROM n")


def checksum(server: Server, table: str) -> int:
    value = server.sql(f"CHECKSUM TABLE {table}")[0][1]
    assert value is not None, f"there is no table {table}"
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Stock(Server):
    """A mysqld on loopback that mysqlop has no part in. It has GTIDs, and its root has every privilege."""

    def __init__(self) -> None:
        self.login = Login("127.0.0.1", "root", "stock", free_port())

    def connect(self, **options: Any) -> Connection:
        return Connection(self.login.host, self.login.password.encode(), port=self.login.port, **options)


@contextmanager
def stock_server(programs: Programs) -> Iterator[Stock]:
    server, directory = Stock(), programs.directory
    (directory / "stock.sql").write_text(f"ALTER USER root@localhost IDENTIFIED BY '{server.login.password}';\n")
    mysqld = "mysqld", "--no-defaults", "--user=root", f"--datadir={directory}/stock", "--innodb-redo-log-capacity=16M"
    programs(*mysqld, "--initialize-insecure", f"--init-file={directory}/stock.sql")
    with programs.background("stock.log", *mysqld, "--bind-address=127.0.0.1", f"--port={server.login.port}",
                             "--socket=stock.sock", "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency"):
        wait_for(lambda: server.value("SELECT 1"), "the stock server to start")
        yield server
