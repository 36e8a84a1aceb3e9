# SPDX-License-Identifier: Apache-2.0
"""Runs the programs that tests/apps/run has unpacked, as if they were installed."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple

from harness import lab
from harness.loopback_cluster import mysql_programs

ROOT = lab.STATE / "tools/apps"

# Those that Debian enables for MediaWiki and WordPress, in an order in which they load.
PHP_EXTENSIONS = "ctype fileinfo gd iconv intl mbstring mysqlnd mysqli posix tokenizer xml dom simplexml xmlreader " \
    "xmlwriter".split()


class Login(NamedTuple):
    host: str
    user: str
    password: str
    port: int = 3306

    @property
    def options(self) -> list[str]:
        """For MySQL's own programs, and for those that imitate them."""
        return [f"--host={self.host}", f"--port={self.port}", f"--user={self.user}", f"--password={self.password}"]

    def dsn(self, **more: str) -> str:
        """For Percona Toolkit."""
        parts = {"h": self.host, "P": self.port, "u": self.user, "p": self.password} | more
        return ",".join(f"{key}={value}" for key, value in parts.items())


class Programs:
    """The programs have `directory` as their home and working directory. MySQL's own are those of `version`."""

    def __init__(self, directory: Path, version: str):
        self.directory = directory
        (extensions,) = ROOT.glob("usr/lib/php/2*")
        (directory / "php.ini").write_text(
            f"extension_dir={extensions}\n" + "".join(f"extension={name}\n" for name in PHP_EXTENSIONS))
        # Debian's settings, which keep the tools from asking Percona for a newer version.
        shutil.copy(ROOT / "etc/percona-toolkit/percona-toolkit.conf", directory / ".percona-toolkit.conf")

        path = os.environ["APPS_BIN"], ROOT / "usr/bin", mysql_programs(version), "/usr/bin", "/bin"
        self.environment = {
            "HOME": str(directory), "TMPDIR": str(directory), "LC_ALL": "C.UTF-8", "PHPRC": str(directory),
            "PHP_INI_SCAN_DIR": "", "PATH": ":".join(str(part) for part in path if part),
            "PERL5LIB": ":".join(map(str, ROOT.glob("usr/lib/*/perl5/*"))),
            "PYTHONPATH": str(ROOT / "usr/lib/python3/dist-packages"), "PYTHONDONTWRITEBYTECODE": "1",
        }

    def attempt(self, *command: "str | Path", stdin: str = "") -> subprocess.CompletedProcess:
        return subprocess.run(command, env=self.environment, cwd=self.directory, input=stdin, text=True,
                              errors="replace", capture_output=True, timeout=600)

    def __call__(self, *command: "str | Path", stdin: str = "") -> subprocess.CompletedProcess:
        """Asserts that the program succeeds."""
        __tracebackhide__ = True
        result = self.attempt(*command, stdin=stdin)
        assert result.returncode == 0, f"{command[0]}:\n{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
        return result

    @contextmanager
    def background(self, log: str, *command: "str | Path") -> Iterator[subprocess.Popen]:
        """Runs the program during the block at most. All its output is appended to the file `log`."""
        with open(self.directory / log, "a") as output, subprocess.Popen(
                command, env=self.environment, cwd=self.directory, stdin=subprocess.DEVNULL, stdout=output,
                stderr=output) as process:
            try:
                yield process
            finally:
                process.kill()

    def read(self, name: str) -> str:
        return (self.directory / name).read_text(errors="replace")
