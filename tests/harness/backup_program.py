# SPDX-License-Identifier: Apache-2.0
"""Runs mysqlop-backup against a LoopbackCluster, each time in a folder that stands for a pod's root."""

import http.client
import itertools
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Iterator, Mapping, Optional

from . import lab
from .logs import sanitizer_report
from .loopback_cluster import Mysqld, LoopbackCluster, mysql_programs
from .wait import wait_for

NEW_PASSWORD = "the new cluster's \\ $ # é\n"
SETTINGS = {"innodb_buffer_pool_size": "64M", "performance_schema": "OFF"}

_numbers = itertools.count()


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


class Pod:
    """A run of mysqlop-backup. Keywords become environment variables: `backup="x"` sets MYSQLOP_BACKUP, and the
    value None leaves a variable unset."""

    def __init__(self, cluster: LoopbackCluster, store: dict, s3_files: Optional[dict] = None, /, **variables: object):
        self.cluster, self.number = cluster, next(_numbers)
        self.root = cluster.directory / f"pod{self.number}"
        self.volume = self.root / "var/lib/mysql"
        for folder in ("tmp", "dev", "var/lib/mysql", "var/lib/mysqlop-scratch", "etc/mysqlop-s3"):
            (self.root / folder).mkdir(parents=True)
        shutil.copytree(cluster.secrets, self.root / "etc/mysqlop")
        (self.root / "etc/mysqlop/root-password").write_text(NEW_PASSWORD)
        for name, text in (s3_files or {}).items():
            (self.root / "etc/mysqlop-s3" / name).write_text(text)

        self.variables = {"root": self.root, "store": json.dumps(store), "source_id": cluster.source_id,
                          "cluster": cluster.name, "settings": json.dumps(SETTINGS),
                          "peer_domain": ",".join(member.address for member in cluster.members) or "127.0.0.1",
                          } | variables
        self.environment: dict[str, str] = {}  # further variables, by their full names
        self.wrapper: list[str] = []  # a command that executes the program
        self.process: Optional[subprocess.Popen] = None

    def with_keys(self, entries: Mapping[str, str]) -> "Pod":
        """Names a Secret with encryption keys, and mounts or updates it as the kubelet does."""
        folder = self.root / "etc/mysqlop-keys"
        version = folder / f"..{next(_numbers)}"
        version.mkdir(parents=True)
        for name, text in entries.items():
            (version / name).write_text(text)
        (folder / "..next").symlink_to(version.name)
        (folder / "..next").rename(folder / "..data")
        self.variables["key_secret"] = "backup-keys"
        return self

    def start(self, *arguments: str) -> "Pod":
        environment = {f"MYSQLOP_{name.upper()}": str(value) for name, value in self.variables.items()
                       if value is not None}
        (self.root / "dev/termination-log").write_text("")
        with open(self.root / "output", "wb") as output, open(self.root / "log", "wb") as log:
            self.process = subprocess.Popen(
                [*self.wrapper, lab.BUILD / "mysqlop-backup", *arguments], stdout=output, stderr=log,
                env=environment | {"PATH": str(mysql_programs(self.cluster.version))} | self.environment,
                start_new_session=True)
        return self

    @property
    def log(self) -> str:
        return (self.root / "log").read_text(errors="replace")

    def kill(self) -> None:
        """Kills the program and any mysqld that it has started, as the end of a container would."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)
            children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
            for child in children.read_text().split() if children.exists() else []:
                with suppress(ProcessLookupError):
                    os.kill(int(child), signal.SIGKILL)
            self.process.kill()
        self.process.wait()

    def finish(self, status: int = 0) -> dict:
        """Waits for the program to exit with this status, and returns its termination message."""
        try:
            self.process.wait(300)
        finally:
            self.kill()
        assert not sanitizer_report(self.log)
        assert self.process.returncode == status, self.log
        return json.loads((self.root / "dev/termination-log").read_text() or "{}")

    def run(self, *arguments: str, status: int = 0) -> dict:
        return self.start(*arguments).finish(status)

    def lines(self, *arguments: str) -> list[str]:
        self.run(*arguments)
        return (self.root / "output").read_text().splitlines()

    def catalog(self) -> dict:
        source, = json.loads(self.lines("list", "--json")[0])["sources"]
        return source

    def transactions(self, *arguments: str) -> list[dict]:
        return [json.loads(line) for line in self.lines("transactions", "--json", *arguments)]

    def refusal(self) -> tuple[str, str]:
        """Runs a restore that must be refused and leave the volume empty. Returns the reason and the message."""
        result = self.run("restore", status=2)
        assert list(self.volume.iterdir()) == []
        return result["reason"], result["message"]

    @contextmanager
    def exporting(self) -> Iterator["Pod"]:
        self.start("export")
        try:
            wait_for(lambda: "Ready to dump" in self.log or self.process.poll() is not None, "the export")
            assert self.process.poll() is None, self.log
            yield self
        finally:
            self.kill()

    def start_dump(self, database: str, *tables: str) -> subprocess.Popen:
        return subprocess.Popen(
            [lab.BUILD / "mysqlop-backup", "dump", f"--database={database}", *(f"--table={table}" for table in tables)],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={"MYSQLOP_ROOT": self.root, "PATH": mysql_programs(self.cluster.version)})

    def dump(self, database: str, *tables: str, status: int = 0) -> tuple[bytes, str]:
        """Returns a dump from the running export, which must be whole or else empty, and the notes about it."""
        process = self.start_dump(database, *tables)
        text, log = process.communicate(timeout=120)
        assert process.returncode == status and not sanitizer_report(log.decode()), log
        if status == 0:
            assert text.endswith(b"\n-- Dump completed\n") and text.count(b"\n-- Dump completed") == 1
        else:
            assert text == b""
        return text, log.decode()

    def restored(self) -> Mysqld:
        return Mysqld(self.cluster.version, self.volume / "restored/data", NEW_PASSWORD)


class Archiver(Pod):
    def __enter__(self) -> "Archiver":
        self.address = self.variables["address"] = f"{self.cluster.network}.{20 + self.number % 230}"
        return self.start("archive")

    def __exit__(self, failure: Optional[type], *exception: object) -> None:
        if failure:
            print(self.log)
            self.kill()
        elif self.process.poll() is None:
            self.process.terminate()
            self.finish()

    def request(self, method: str, path: str, body: Optional[bytes] = None,
                identity: Optional[Path] = None, anonymous: bool = False) -> http.client.HTTPResponse:
        identity = identity or self.cluster.secrets
        context = ssl.create_default_context(cafile=self.cluster.secrets / "ca.crt")
        if not anonymous:
            context.load_cert_chain(identity / "tls.crt", identity / "tls.key")
        connection = http.client.HTTPConnection("mysqlop-agent")
        connection.sock = context.wrap_socket(socket.create_connection((self.address, 9443), 60),
                                              server_hostname="mysqlop-agent")
        connection.request(method, path, body)
        return connection.getresponse()

    def statuses(self) -> Iterator[dict]:
        with self.request("GET", "/v1/status") as response:
            yield from map(json.loads, response)

    def status(self) -> dict:
        if self.process.poll() is not None:
            raise RuntimeError(f"the archiver has ended:\n{self.log}")
        return next(self.statuses())

    def wait_current(self) -> dict:
        """Waits until the status says that everything committed so far is archived, and returns that status."""
        now = moment(self.cluster.primary.value("SELECT UTC_TIMESTAMP(6)").isoformat() + "Z")

        def the_archive_to_be_current() -> dict:
            status = self.status()
            assert moment(status["archivedUntil"]) >= now and "backups" in status, status
            return status

        return wait_for(the_archive_to_be_current)
