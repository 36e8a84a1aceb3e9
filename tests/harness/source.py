# SPDX-License-Identifier: Apache-2.0
"""A plain MySQL server with no mysqlop in it, for spec.source to name.

    source = Source(namespace, version="8.0.33").wait_ready()
    source.sql("CREATE DATABASE app")
    cluster = namespace.cluster(source=source.spec(RDS_RIGHTS))

    second = source.add_replica()
    source.fail_over(second)        # the Service leads to `second` from now on, and so does source.sql()
"""

import shlex
from functools import cached_property
from typing import Any, Iterable, Optional

from .namespace import Namespace
from .sql import Connection, Server
from .wait import wait_for

ROOT_PASSWORD = "source-root"
USER = "mover"
PASSWORD = "mover's $ecret\\ word"

ALL_RIGHTS = "ALL"
# Those of the master user on Amazon RDS. It lacks SUPER, FILE, and every dynamic privilege, such as BACKUP_ADMIN.
RDS_RIGHTS = ("SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, RELOAD, PROCESS, REFERENCES, INDEX, ALTER, "
              "SHOW DATABASES, CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, REPLICATION SLAVE, REPLICATION CLIENT, "
              "CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, CREATE USER, EVENT, TRIGGER")

SERVER_LABEL = "example.com/plain-mysql"
DATA = "/var/lib/mysql/data"
CERTIFICATE_FILES = ("ca.pem", "server-cert.pem", "server-key.pem")

SMALL = [f"--datadir={DATA}", "--socket=/tmp/mysql.sock", "--pid-file=/tmp/mysql.pid", "--mysqlx=OFF",
         "--innodb-buffer-pool-size=32M", "--innodb-redo-log-capacity=16M", "--innodb-flush-log-at-trx-commit=2",
         "--innodb-doublewrite=OFF", "--innodb-use-native-aio=OFF", "--skip-name-resolve", "--secure-file-priv="]
SERVING = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--log-bin=binlog", "--relay-log=relay",
           "--sync-binlog=0", "--character-set-server=utf8mb4", "--collation-server=utf8mb4_0900_ai_ci"]


class PlainServer(Server):
    """One mysqld in a pod. Its data outlasts a restart of mysqld, and not the pod. SQL goes to the pod, as root."""

    def __init__(self, namespace: Namespace, name: str, version: str, options: Iterable[str],
                 certificates: Optional[str] = None):
        """`certificates` is a Secret with CERTIFICATE_FILES. Without it, mysqld generates them."""
        self.namespace = namespace
        self.name = name
        options = list(options)

        # That option has to be the same when the data is initialised.
        initialize = ["--initialize-insecure", "--skip-log-bin", "--init-file=/tmp/setup.sql", *SMALL,
                      *(option for option in options if "lower-case" in option.replace("_", "-"))]
        setup = f"CREATE USER root IDENTIFIED BY '{ROOT_PASSWORD}';\nGRANT ALL ON *.* TO root WITH GRANT OPTION;"
        script = f"""set -e
            if [ ! -d {DATA} ]; then
                echo {shlex.quote(setup)} >/tmp/setup.sql
                mysqld --no-defaults {shlex.join(initialize)}
                if [ -d /certificates ]; then cp /certificates/*.pem {DATA}; fi
            fi
            exec mysqld --no-defaults {shlex.join([*SMALL, *SERVING, *options])}"""

        volumes = {"/var/lib/mysql": {"name": "data", "emptyDir": {}}, "/tmp": {"name": "tmp", "emptyDir": {}}}
        if certificates:
            volumes["/certificates"] = {"name": "certificates", "secret": {"secretName": certificates}}
        namespace.create({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {SERVER_LABEL: name}},
            "spec": {
                "terminationGracePeriodSeconds": 1,
                "automountServiceAccountToken": False,
                "securityContext": {"runAsNonRoot": True, "runAsUser": 999, "runAsGroup": 999, "fsGroup": 999,
                                    "seccompProfile": {"type": "RuntimeDefault"}},
                "volumes": list(volumes.values()),
                "containers": [{
                    "name": "mysql", "image": f"mysql:{version}", "command": ["sh", "-c", script],
                    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
                    "volumeMounts": [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()],
                }],
            },
        })

    @cached_property
    def ip(self) -> str:
        return self.namespace.get("Pod", self.name)["status"]["podIP"]

    @property
    def node(self) -> str:
        return self.namespace.get("Pod", self.name)["spec"]["nodeName"]

    def connect(self, **options: Any) -> Connection:
        return Connection(self.ip, **({"password": ROOT_PASSWORD.encode()} | options))

    def wait_ready(self) -> "PlainServer":
        wait_for(lambda: self.value("SELECT 1", timeout=5), f"mysqld in {self.name}", timeout=240)
        return self

    def gtids(self) -> str:
        return self.value("SELECT @@global.gtid_executed").replace("\n", "")

    def file(self, name: str) -> str:
        """A text file in the data directory."""
        return self.value("SELECT LOAD_FILE(%s)", f"{DATA}/{name}").decode()

    def follow(self, host: str, user: str, password: str) -> None:
        self.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_USER = %s, SOURCE_PASSWORD = %s, "
                 "SOURCE_SSL = 1, SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1", host, user, password)
        self.sql("START REPLICA")

    def wait_executed(self, gtids: str) -> None:
        wait_for(lambda: self.value("SELECT GTID_SUBSET(%s, @@global.gtid_executed)", gtids),
                 f"{self.name} to execute {gtids}")

    def purge_binary_logs(self) -> None:
        """Purges every binlog so far."""
        executed = self.gtids()

        def purged() -> bool:  # a log that a replica is still reading survives a purge
            self.sql("FLUSH LOCAL BINARY LOGS")
            self.sql("PURGE BINARY LOGS TO %s", self.sql("SHOW BINARY LOGS")[-1][0])
            return self.value("SELECT GTID_SUBSET(%s, @@global.gtid_purged)", executed)

        wait_for(purged, f"{self.name} to purge {executed}", interval=1)

    def remove(self) -> None:
        """Ends the server for good."""
        self.namespace.delete("Pod", self.name)
        wait_for(lambda: not self.namespace.find("Pod", self.name), f"pod {self.name} to go")


class Source(Server):
    """A Service and the servers behind it. SQL goes straight to `primary`, the server that the Service leads to."""

    def __init__(self, namespace: Namespace, name: str = "old-db", version: str = "8.4.2", clone: bool = True,
                 options: Iterable[str] = ()):
        """Does not wait. `clone` loads the clone plugin. The options are mysqld's, and override the defaults here."""
        self.namespace = namespace
        self.name = name
        self.host = f"{name}.{namespace.name}.svc"
        self.version = version
        self.options = [*(["--plugin-load-add=mysql_clone.so"] if clone else []), *options]
        self.servers: list[PlainServer] = []
        self.primary = self._add_server()
        namespace.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
                          "spec": {"selector": {SERVER_LABEL: self.primary.name}, "ports": [{"port": 3306}]}})

    def _add_server(self, certificates: Optional[str] = None) -> PlainServer:
        number = len(self.servers) + 1
        self.servers.append(PlainServer(self.namespace, f"{self.name}-{number}", self.version,
                                        [f"--server-id={number}", *self.options], certificates))
        return self.servers[-1]

    def _secret(self, suffix: str, values: dict[str, str]) -> str:
        name = f"{self.name}-{suffix}"
        self.namespace.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values})
        return name

    def connect(self, **options: Any) -> Connection:
        return self.primary.connect(**options)

    def wait_ready(self) -> "Source":
        self.primary.wait_ready()
        return self

    def gtids(self) -> str:
        return self.primary.gtids()

    def account(self, rights: str = ALL_RIGHTS, user: str = USER, password: str = PASSWORD) -> str:
        """Gives the account exactly these global rights, creating it if need be. Returns the name of its Secret."""
        with self.connect() as root:
            root.rows("CREATE USER IF NOT EXISTS %s", user)
            root.rows("ALTER USER %s IDENTIFIED BY %s", user, password)
            root.rows("REVOKE ALL, GRANT OPTION FROM %s", user)
            root.rows(f"GRANT {rights} ON *.* TO %s WITH GRANT OPTION", user)
        return self._secret(user, {"username": user, "password": password})

    def spec(self, rights: str = ALL_RIGHTS, user: str = USER, **fields: Any) -> dict:
        """Creates the account and both Secrets, and returns spec.source. A field that is None is left out."""
        self.wait_ready()
        spec = {"host": self.host, "credentialsSecret": self.account(rights, user),
                "caSecret": self._secret("ca", {"ca.crt": self.primary.file("ca.pem")})}
        return {key: value for key, value in (spec | fields).items() if value is not None}

    def set_read_only(self, on: bool = True) -> None:
        self.sql("SET GLOBAL super_read_only = ON" if on else "SET GLOBAL read_only = OFF")

    def add_replica(self) -> PlainServer:
        """Starts a read-only server with the primary's certificates, and waits until it has caught up. The primary
        must not have purged any binlog."""
        files = {name: self.primary.file(name) for name in CERTIFICATE_FILES}
        replica = self._add_server(self._secret("certificates", files)).wait_ready()
        replica.sql("SET GLOBAL super_read_only = ON")
        replica.follow(self.primary.ip, "root", ROOT_PASSWORD)
        replica.wait_executed(self.gtids())
        return replica

    def lead_to(self, server: Optional[PlainServer]) -> None:
        """Points the Service at a server or at none, which kube-proxy soon follows. Open connections stay."""
        selector = {SERVER_LABEL: server.name if server else "none"}
        self.namespace.patch("Service", self.name, {"spec": {"selector": selector}})
        self.primary = server or self.primary

    def fail_over(self, replica: PlainServer, catch_up: bool = True) -> None:
        """Puts the replica in place of the primary, which is removed. Without `catch_up`, writes may be lost."""
        if catch_up:
            self.set_read_only()
            replica.wait_executed(self.gtids())
        self.primary.remove()
        for statement in ("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF"):
            replica.sql(statement)
        self.lead_to(replica)
