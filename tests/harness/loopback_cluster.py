# SPDX-License-Identifier: Apache-2.0
"""A cluster of plain mysqld processes on loopback addresses, for testing mysqlop-backup without Kubernetes.

A stub stands in for each agent, and only answers GET /v1/orders with the topology record and the member's identity.
The test does what the daemon would do: it elects the primary and sets up replication.
"""

import hmac
import json
import secrets
import shutil
import ssl
import subprocess
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Optional

from . import lab
from .pki import Authority
from .sql import Connection, Server
from .wait import wait_for

SMALL = {"innodb_buffer_pool_size": "64M", "innodb_redo_log_capacity": "16M", "performance_schema": "OFF",
         "innodb_doublewrite": "OFF", "innodb_flush_log_at_trx_commit": 2, "auto_generate_certs": "OFF",
         "loose_sha256_password_auto_generate_rsa_keys": "OFF", "caching_sha2_password_auto_generate_rsa_keys": "OFF",
         "user": "root", "loose_mysqlx": "OFF", "skip_name_resolve": "ON"}
GTIDS = {"gtid_mode": "ON", "enforce_gtid_consistency": "ON", "skip_replica_start": "ON"}
ROOT_PASSWORD = "the source's"


def mysql_programs(version: str) -> Path:
    return lab.STATE / f"tools/mysql-{version}/bin"


class Mysqld(Server):
    """A server on a data directory, reached through its socket."""

    def __init__(self, version: str, data: Path, password: str = ROOT_PASSWORD):
        self.version, self.data, self.password = version, data, password
        self.socket, self.log = data.with_suffix(".sock"), data.with_suffix(".log")
        self.process: Optional[subprocess.Popen] = None

    def command(self, **options: object) -> list[str]:
        options = SMALL | {"datadir": self.data, "socket": self.socket, "log_error": self.log} | options
        return [str(mysql_programs(self.version) / "mysqld"), "--no-defaults",
                *(f"--{name}={value}" for name, value in options.items())]

    def start(self, **options: object) -> "Mysqld":
        self.process = subprocess.Popen(self.command(**GTIDS, **options), stderr=subprocess.DEVNULL)

        def mysqld_to_answer() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"mysqld has ended:\n{self.log.read_text()[-2000:]}")
            return self.socket.exists() and self.value("SELECT 1")

        try:
            wait_for(mysqld_to_answer, interval=0.1)
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(120)
        self.process = None

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None
            self.socket.unlink(missing_ok=True)

    def __enter__(self) -> "Mysqld":
        return self.start(skip_networking="ON")

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def connect(self, **options: Any) -> Connection:
        return Connection(None, self.password.encode(), unix_socket=str(self.socket), **options)

    def gtids(self) -> str:
        return self.value("SELECT @@gtid_executed").replace("\n", "")


class LoopbackMember(Mysqld):
    def __init__(self, cluster: "LoopbackCluster", ordinal: int):
        super().__init__(cluster.version, cluster.directory / f"member{ordinal}")
        self.cluster, self.ordinal, self.uuid = cluster, ordinal, str(uuid.uuid4())
        self.address = f"{cluster.network}.{ordinal + 1}"
        self.member_password = hmac.new(cluster.key.encode(), self.uuid.encode(), "sha256").hexdigest()[:32]
        self.upstream: Optional[Mysqld] = None  # the server that the agent of a standby's primary can look at
        self.agent = self._start_agent()

    def look_at_upstream(self) -> dict:
        if not self.upstream:
            return {}
        time = self.upstream.value("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))")
        return {"upstream": {"timeUSec": time, "executed": self.upstream.gtids()}}

    def _start_agent(self) -> ThreadingHTTPServer:
        member = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                me = {"member": member.ordinal, "uuid": member.uuid, "ready": member.process is not None}
                me |= member.look_at_upstream()
                body = json.dumps({"version": 1, "record": member.cluster.record, "self": me}).encode()
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

        server = ThreadingHTTPServer((self.address, 9443), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cluster.secrets / "tls.crt", self.cluster.secrets / "tls.key")
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.handle_error = lambda *arguments: None  # a client hangs up once another agent has answered
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server

    def boot(self) -> None:
        """Starts mysqld read-only and in offline mode, as an agent does."""
        tls = self.cluster.secrets
        (self.data / "auto.cnf").write_text(f"[auto]\nserver-uuid={self.uuid}\n")
        accounts = self.data.with_suffix(".sql")
        accounts.write_text(
            "SET sql_log_bin = 0;\nDROP USER IF EXISTS 'mysqlop-member';\n"
            f"CREATE USER 'mysqlop-member' IDENTIFIED BY '{self.member_password}' REQUIRE X509;\n"
            "GRANT REPLICATION SLAVE, BACKUP_ADMIN, CONNECTION_ADMIN, SERVICE_CONNECTION_ADMIN ON *.* "
            "TO 'mysqlop-member';\n")
        server_id = int(self.uuid[:8], 16) % (2**31 - 1) + 1  # as options_server_id()
        self.start(server_id=server_id, bind_address=self.address, admin_address=self.address,
                   ssl_ca=tls / "ca.crt", ssl_cert=tls / "tls.crt", ssl_key=tls / "tls.key", init_file=accounts,
                   plugin_load="semisync_source.so;semisync_replica.so;mysql_clone.so", log_bin="binlog",
                   relay_log="relay", rpl_semi_sync_source_timeout=10**12, super_read_only="ON", offline_mode="ON")

    def open(self, acknowledged: bool = False) -> None:
        """Makes the member accept writes. With `acknowledged`, each commit waits for a replica."""
        self.sql("STOP REPLICA")
        self.sql("SET GLOBAL rpl_semi_sync_source_enabled = %s, read_only = 0, offline_mode = 0", int(acknowledged))

    def follow(self, source: "LoopbackMember", channel: str = "") -> None:
        tls = self.cluster.secrets
        self.sql("SET GLOBAL rpl_semi_sync_replica_enabled = 1, offline_mode = 0")
        self.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = 33062, SOURCE_USER = 'mysqlop-member', "
                 "SOURCE_PASSWORD = %s, SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1, SOURCE_SSL_CERT = %s, "
                 "SOURCE_SSL_KEY = %s FOR CHANNEL %s", source.address, source.member_password, str(tls / "tls.crt"),
                 str(tls / "tls.key"), channel)
        self.sql("START REPLICA")


class LoopbackCluster:
    """Member 0 is the primary at first, and waits for an acknowledgement if it has a replica."""

    name = "shop/db"

    def __init__(self, version: str, size: int):
        self.version, self.size = version, size
        self.directory = Path(tempfile.mkdtemp(prefix="loopback-"))
        self.network = f"127.{1 + secrets.randbelow(250)}.{secrets.randbelow(250)}"
        self.source_id, self.key = secrets.token_hex(8), secrets.token_hex(32)
        self.authority = Authority(self.directory / "ca")
        self.secrets = self.authority.issue(self.directory / "secrets", "member", "DNS:mysqlop-agent")
        (self.secrets / "replication-key").write_text(self.key)
        self.members: list[LoopbackMember] = []
        self.record: dict = {"epoch": 0}

    def __enter__(self) -> "LoopbackCluster":
        try:
            self._bootstrap()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        for member in self.members:
            member.kill()
            member.agent.shutdown()
            member.agent.server_close()
        shutil.rmtree(self.directory)

    def _bootstrap(self) -> None:
        self.members += [LoopbackMember(self, ordinal) for ordinal in range(self.size)]
        if not self.members:
            return
        first, *others = self.members
        accounts = self.directory / "root.sql"
        accounts.write_text('SET sql_log_bin = 0;\nRENAME USER root@localhost TO root@"%";\n'
                            f'ALTER USER root@"%" IDENTIFIED BY "{ROOT_PASSWORD}";\n')
        subprocess.run(first.command(initialize_insecure="ON", init_file=accounts), check=True)
        for member in others:
            shutil.copytree(first.data, member.data)
        for member in self.members:
            member.boot()
        self.elect(first)
        first.open(acknowledged=bool(others))
        for member in others:
            member.follow(first)

    def restart(self, replica: LoopbackMember) -> None:
        """Restarts the replica with a clean shutdown, which an upgrade needs."""
        replica.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", self.primary.gtids())
        replica.stop()
        replica.boot()
        replica.follow(self.primary)

    def switch_over(self, new: LoopbackMember) -> None:
        old = self.primary
        old.sql("SET GLOBAL super_read_only = 1, rpl_semi_sync_source_enabled = 0")
        new.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s)", old.gtids())
        self.elect(new)
        new.open()
        if old.version == new.version:
            old.follow(new)

    def elect(self, member: LoopbackMember) -> None:
        """Names the member as the primary in a new record, and changes nothing on any server."""
        self.primary = member
        self.record = {
            "version": 1, "epoch": self.record["epoch"] + 1, "cluster": self.source_id, "state": "Serving",
            "base": member.gtids(),
            "primary": {"member": member.ordinal, "uuid": member.uuid, "address": member.address},
            "members": [{"member": other.ordinal, "standing": "Full", "volume": f"{other.ordinal:016x}", "since": 1}
                        for other in self.members],
        }
