# SPDX-License-Identifier: Apache-2.0
"""MySQLDatabases, MySQLUsers, Secrets, and mysqlopctl as it runs on a laptop."""

import base64
import os
import subprocess
from pathlib import Path
from typing import Any, Optional

import pymysql

from . import lab, logs
from .cluster import API_VERSION, Member
from .kube import condition
from .loopback_cluster import mysql_programs
from .namespace import Namespace
from .sql import Server
from .wait import wait_for


def read_secret(namespace: Namespace, name: str) -> dict[str, str]:
    return {key: base64.b64decode(value).decode() for key, value in namespace.get("Secret", name)["data"].items()}


def write_secret(namespace: Namespace, name: str, data: dict[str, Any]) -> None:
    """Creates the Secret, or changes these keys in it. A value is text or bytes."""
    encoded = {key: base64.b64encode(value if isinstance(value, bytes) else value.encode()).decode()
               for key, value in data.items()}
    if namespace.find("Secret", name):
        namespace.patch("Secret", name, {"data": encoded})
    else:
        namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": encoded})


def error_of(server: Server, statement: str = "SELECT 1", **options: Any) -> Optional[int]:
    """Runs the statement on a new connection. Returns MySQL's error number, or None if both steps succeed."""
    try:
        server.sql(statement, **options)
    except pymysql.MySQLError as error:
        return error.args[0]
    return None


def plain_login(member: Member, user: str, password: bytes, public_key: Optional[Path] = None) -> str:
    """Logs in as a client that has no TLS and does not ask for the server's key. Returns its error, or nothing."""
    command = [mysql_programs("8.4.2") / "mysql", "--no-defaults", "--ssl-mode=DISABLED", "-h", member.ip, "-u", user,
               *([f"--server-public-key-path={public_key}"] if public_key else []), "-e", "DO 1"]
    return subprocess.run(command, env={"MYSQL_PWD": password}, capture_output=True, text=True, timeout=60).stderr


class Account:
    """Creates a MySQLDatabase or a MySQLUser, without waiting for it."""

    def __init__(self, namespace: Namespace, kind: str, resource: str, **spec: Any):
        self.namespace, self.kind, self.name = namespace, kind, resource
        namespace.create({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": resource},
                          "spec": {"cluster": "db"} | spec})

    def patch(self, **spec: Any) -> "Account":
        self.namespace.patch(self.kind, self.name, {"spec": spec})
        return self

    @property
    def ready(self) -> dict:
        """The condition Ready. Asserts that the status is about the current spec."""
        item = self.namespace.get(self.kind, self.name)
        assert item["status"]["observedGeneration"] == item["metadata"]["generation"], "an old status"
        return condition(item, "Ready")

    @property
    def status(self) -> dict:
        return self.namespace.get(self.kind, self.name)["status"]

    def wait(self, reason: str = "Applied", timeout: float = 120) -> "Account":
        __tracebackhide__ = True

        def reached() -> bool:
            ready = self.ready
            assert ready.get("reason") == reason, ready
            return True

        wait_for(reached, f"{self.kind} {self.name} to be {reason}", timeout)
        return self

    def delete(self) -> None:
        """Deletes the resource, and waits until it is gone."""
        self.namespace.delete(self.kind, self.name)
        wait_for(lambda: not self.namespace.find(self.kind, self.name), f"{self.kind} {self.name} to go")

    @property
    def secret(self) -> dict[str, str]:
        return read_secret(self.namespace, f"{self.name}-connection")

    @property
    def login(self) -> dict[str, Any]:
        """Options for Server.connect(), from the connection Secret."""
        secret = self.secret
        return {"user": secret["username"], "password": secret["password"].encode()}


def ctl_command(namespace: Namespace, *arguments: "str | Path", kubeconfig: Optional[Path] = None) -> list:
    return [lab.BUILD / "mysqlopctl", "--kubeconfig", kubeconfig or os.environ["KUBECONFIG"], "-n", namespace.name,
            *arguments]


def ctl(namespace: Namespace, *arguments: "str | Path", stdin: bytes = b"", status: int = 0,
        kubeconfig: Optional[Path] = None) -> subprocess.CompletedProcess:
    """Runs mysqlopctl with only a kubeconfig: it has no bus, and no other program on its PATH. Asserts the exit
    status, and returns stdout and stderr as text."""
    __tracebackhide__ = True
    result = subprocess.run(ctl_command(namespace, *arguments, kubeconfig=kubeconfig), env={"PATH": "/nonexistent"},
                            input=stdin, capture_output=True, timeout=300)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert not logs.sanitizer_report(result.stderr), result.stderr
    assert result.returncode == status, result.stderr
    return result
