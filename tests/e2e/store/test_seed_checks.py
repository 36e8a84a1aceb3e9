# SPDX-License-Identifier: Apache-2.0
"""The seed of a source that encrypts its data, or is no MySQL 8. test_seed.py has the other obstacles."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from harness import lab, wait_for
from harness.loopback_cluster import mysql_programs
from harness.seed_program import LoopbackSource, SeedPod
from harness.source import ALL_RIGHTS, PASSWORD, RDS_RIGHTS, USER


def refusal(pod):
    result = pod.run("seed", status=2)
    assert result["reason"] == "SourceUnfit" and not list(pod.volume.glob("*/data")), result
    return result["message"]


class SourceWithKeyring(LoopbackSource):
    """mysqld reads its list of components from beside the program, so this one runs a copy."""

    def __init__(self, version, **options):
        super().__init__(version, **options)
        shared, self.prefix = mysql_programs(version).parent, self.site.directory / "prefix"
        programs, plugins = self.prefix / "bin", self.prefix / "plugin"
        programs.mkdir(parents=True)
        plugins.mkdir()
        (self.prefix / "lib").symlink_to(shared / "lib")
        shutil.copy(shared / "bin/mysqld", programs)
        for name in ("component_keyring_file.so", "mysql_clone.so"):
            shutil.copy(shared / "lib/plugin" / name, plugins)
        (programs / "mysqld.my").write_text(json.dumps({"components": "file://component_keyring_file"}))
        (plugins / "component_keyring_file.cnf").write_text(
            json.dumps({"path": str(self.prefix / "keys"), "read_only": False}))

    def command(self, **options):
        options |= {"basedir": mysql_programs(self.version).parent, "plugin_dir": self.prefix / "plugin"}
        return [str(self.prefix / "bin/mysqld"), *super().command(**options)[1:]]


@pytest.mark.parametrize("version", ["8.4.2", pytest.param("8.0.33", marks=pytest.mark.long)])
def test_all_that_is_encrypted_is_named(version):
    with SourceWithKeyring(version, default_table_encryption="ON") as source:
        source.grant(RDS_RIGHTS)
        for statement in ("CREATE DATABASE vault", "CREATE DATABASE shop ENCRYPTION = 'N'",
                          "CREATE TABLE shop.plain (n INT)", "CREATE TABLE shop.cards (n INT) ENCRYPTION = 'y'",
                          "CREATE TABLE shop.parts (n INT) ENCRYPTION = 'Y' PARTITION BY HASH (n) PARTITIONS 2",
                          "CREATE TABLESPACE safe", "CREATE TABLESPACE unused",
                          "CREATE TABLE shop.kept (n INT) TABLESPACE safe ENCRYPTION = 'Y'"):
            source.sql(statement)
        message = refusal(SeedPod(source))

    for obstacle in ("no keyring", "vault", "shop.cards", "shop.parts", "shop.kept", "safe", "unused",
                     "default_table_encryption"):
        assert obstacle in message
    assert "shop.plain" not in message


@pytest.mark.long
@pytest.mark.parametrize("statement", [
    "ALTER TABLESPACE mysql ENCRYPTION = 'Y'",
    "SET GLOBAL innodb_redo_log_encrypt = ON",
    "SET GLOBAL innodb_undo_log_encrypt = ON",
], ids=["mysql", "redo", "undo"])
def test_a_source_that_encrypts_only_its_own_files_is_dumped(statement):
    with SourceWithKeyring("8.4.2", plugin_load_add="mysql_clone.so", binlog_encryption="ON") as source:
        source.grant(ALL_RIGHTS)
        source.sql(statement)
        source.sql("CREATE DATABASE shop")
        source.sql("CREATE TABLE shop.orders (id INT PRIMARY KEY) SELECT 7 AS id")
        assert "encrypted" in refusal(SeedPod(source, seed="Clone"))

        pod = SeedPod(source)
        assert pod.run("seed")["method"] == "Dump"
        with pod.restored() as copy:
            assert copy.sql("SELECT id FROM shop.orders") == [(7,)] and copy.gtids() == source.gtids()


def mysql_5_7(data):
    prefix = lab.tool("mysql=5.7.20")
    command = [prefix / "bin/mysqld", "--no-defaults", "--user=root", f"--basedir={prefix}", f"--datadir={data}"]
    subprocess.run([*command, "--initialize-insecure"], check=True)
    return command


def mariadb(data):
    root = lab.unpacked("mariadb-server-core")
    libraries = ":".join(str(path) for path in root.glob("usr/lib/*-linux-gnu"))
    command = ["env", f"LD_LIBRARY_PATH={libraries}", root / "usr/sbin/mariadbd", "--no-defaults", "--user=root",
               f"--basedir={root}/usr", f"--datadir={data}"]
    tables, = root.glob("usr/share/*/m*_system_tables.sql")
    data.mkdir()
    subprocess.run([*command, "--bootstrap"], input=b"CREATE DATABASE mysql;\nUSE mysql;\n" + tables.read_bytes(),
                   check=True)
    return command


@contextmanager
def serving(command, address, folder):
    account = folder / "account.sql"
    account.write_text("SET sql_mode = 'NO_BACKSLASH_ESCAPES';\n"
                       f'GRANT ALL ON *.* TO {USER} IDENTIFIED BY "{PASSWORD}";\n')
    process = subprocess.Popen([*command, f"--bind-address={address}", f"--socket={folder}/socket",
                                f"--init-file={account}", "--skip-name-resolve"])

    def the_server_to_greet():
        assert process.poll() is None
        with socket.create_connection((address, 3306), 30) as stream:
            return stream.recv(1)

    try:
        wait_for(the_server_to_greet)
        yield
    finally:
        process.kill()
        process.wait()


@pytest.mark.long
@pytest.mark.parametrize("install, name", [(mysql_5_7, "5.7.20"), (mariadb, "MariaDB")], ids=["5.7", "mariadb"])
def test_another_server_is_refused_as_such_whatever_its_tls(install, name):
    with LoopbackSource("8.4.2") as lender:  # of an address, and of the certificates that MySQL generates
        lender.stop()
        command = install(lender.site.directory / "other")
        certificates = [f"--ssl-{option}={lender.data / file}.pem"
                        for option, file in (("ca", "ca"), ("cert", "server-cert"), ("key", "server-key"))]

        for options in (["--skip-ssl"], certificates):
            with serving(command + options, lender.address, lender.site.directory):
                for tls in ("Verify", "Unverified", "Disabled"):
                    message = refusal(SeedPod(lender, tls=tls))
                    assert name in message and "mysqlopctl import" in message
