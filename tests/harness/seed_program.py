# SPDX-License-Identifier: Apache-2.0
"""Runs `mysqlop-backup seed` as a plain process, against a plain mysqld on a loopback address."""

import copy
import json
import subprocess
from contextlib import contextmanager
from typing import Iterator

from .backup_program import Pod
from .loopback_cluster import ROOT_PASSWORD, LoopbackCluster, Mysqld
from .source import PASSWORD, USER
from .wait import wait_for


class LoopbackSource(Mysqld):
    """Has the certificates that MySQL generates. Keywords are further options of mysqld. Use it in a `with`."""

    def __init__(self, version: str, **options: object):
        self.site = LoopbackCluster(version, 0)  # lends its folder, its addresses and its CA
        super().__init__(version, self.site.directory / "source")
        self.address = f"{self.site.network}.1"
        self.options = {"server_id": 1, "bind_address": self.address, "auto_generate_certs": "ON", "sync_binlog": 0,
                        "caching_sha2_password_auto_generate_rsa_keys": "ON", "loose_mysqlx": "ON",
                        "loose_mysqlx_bind_address": self.address,
                        "loose_mysqlx_socket": self.site.directory / "x.sock"} | options

    def __enter__(self) -> "LoopbackSource":
        accounts = self.site.directory / "root.sql"
        accounts.write_text(f'SET sql_log_bin = 0;\nALTER USER root@localhost IDENTIFIED BY "{ROOT_PASSWORD}";\n')
        fixed = {name: value for name, value in self.options.items() if name == "lower_case_table_names"}
        try:
            subprocess.run(self.command(initialize_insecure="ON", init_file=accounts, **fixed), check=True)
            return self.start(**self.options)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        self.kill()
        self.site.__exit__()

    @contextmanager
    def restarted(self, **options: object) -> Iterator[None]:
        """Runs with these further options for a while."""
        self.stop()
        self.start(**self.options | options)
        try:
            yield
        finally:
            self.stop()
            self.start(**self.options)

    def grant(self, rights: str) -> None:
        """Gives the seed's account exactly these global rights."""
        with self.connect() as root:
            root.rows("DROP USER IF EXISTS %s", USER)
            root.rows("CREATE USER %s IDENTIFIED BY %s", USER, PASSWORD)
            root.rows(f"GRANT {rights} ON *.* TO %s", USER)

    def wait_blocked(self, table: str) -> int:
        """Waits until a session of the seed waits for a lock on the table, and returns its ID."""
        return wait_for(lambda: self.sql(
            "SELECT id FROM information_schema.processlist WHERE user = %s AND state LIKE %s AND LOCATE(%s, info)",
            USER, "%metadata lock", table), f"the seed to read {table}", timeout=90)[0][0]


class SeedPod(Pod):
    """The Secrets are saved as an editor on Windows would."""

    def __init__(self, source: LoopbackSource, version: str = "", tls: str = "Verify", host: str = "",
                 **variables: object):
        site = copy.copy(source.site)
        site.version = version or source.version
        upstream = json.dumps({"host": host or source.address, "port": 3306, "tls": tls})
        super().__init__(site, {}, **{"store": None, "upstream": upstream, "address": f"{site.network}.2"} | variables)

        self.secrets = self.root / "etc/mysqlop-upstream"
        self.secrets.mkdir()
        self.write("username", USER + "\n")
        self.write("password", PASSWORD + "\n")
        self.write("ca.crt", (source.data / "ca.pem").read_text())

    def write(self, key: str, text: str) -> None:
        (self.secrets / key).write_text(text, encoding="utf-8-sig", newline="\r\n")

    def wait_log(self, text: str) -> None:
        wait_for(lambda: text in self.log or self.process.poll() is not None, f"the seed to log '{text}'", timeout=90)
        assert text in self.log, self.log
