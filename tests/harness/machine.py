# SPDX-License-Identifier: Apache-2.0
"""mysqlopd as `make install` leaves it, under a real systemd with its own journal, system bus and polkitd."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

from . import lab, logs
from .daemon import ACCOUNT, SYSTEM_NAMESPACE, grant_lease
from .namespace import Namespace
from .wait import wait_for

BUS_NAME = "com.example.MySQLOperator1"
BUS_PATH = "/com/example/MySQLOperator1"


class BusError(AssertionError):
    def __init__(self, name: str, message: str):
        super().__init__(f"{name}: {message}")
        self.name = name.rpartition(".")[2]
        self.message = message


def object_path(*parts: str) -> str:
    return "/".join([BUS_PATH, *(re.sub(r"[^a-zA-Z0-9]|^[0-9]", lambda c: f"_{ord(c[0]):02x}", p) for p in parts)])


def untyped(value: Any) -> Any:
    """busctl's JSON without the types."""
    if isinstance(value, dict):
        return untyped(value["data"]) if "data" in value else {key: untyped(item) for key, item in value.items()}
    return [untyped(item) for item in value] if isinstance(value, list) else value


class Machine:
    """A container with systemd, whose daemon manages one namespace. Its users are root, alice (group dba) and bob."""

    def __init__(self, namespace: Namespace):
        self.namespace = namespace
        self._directory = namespace.directory / "machine"
        self._tree = self._directory / "tree"
        subprocess.run(["make", "-s", "-C", lab.BUILD, "install", f"DESTDIR={self._tree}"], check=True)
        self.program = self.installed("bin/mysqlopd")
        self.conf = self.installed("etc/mysqlop/mysqlopd.conf")
        self.kubeconfig = self.conf.with_name("kubeconfig")
        self._process = subprocess.Popen([lab.SOURCE / "tests/lab/systemd", self._directory, self._tree])

    def installed(self, name: str) -> Path:
        return "/" / next(self._tree.glob(f"**/{name}")).relative_to(self._tree)

    def boot(self) -> "Machine":
        self._pid = wait_for(lambda: int((self._directory / "pid").read_text() or 0), "a PID 1")

        # Until that process has executed systemd, its root directory is still the host's.
        wait_for(lambda: Path(f"/proc/{self._pid}/exe").readlink().name == "systemd", "systemd to start")
        wait_for(lambda: self.run("systemctl is-active dbus"), "systemd to boot")
        self.run("systemd-sysusers mysqlop.conf && systemctl kill --signal=HUP dbus")

        # LeakSanitizer traces its own process as it exits.
        self.write("/etc/systemd/system/mysqlopd.service.d/leaks.conf", "[Service]\nSystemCallFilter=ptrace\n")
        self.run("systemctl daemon-reload")
        grant_lease(self.namespace)
        self.configure()
        return self

    def file(self, path: "str | Path") -> Path:
        return Path(f"/proc/{self._pid}/root{path}")

    def write(self, path: "str | Path", text: str) -> None:
        self.file(path).parent.mkdir(exist_ok=True)
        self.file(path).write_bytes(text.encode())

    def configure(self, *lines: str) -> None:
        name = self.namespace.name
        self.write(self.conf, "\n".join([f"namespace = {name}", f"lease-namespace = {name}", *lines]))

    def give_kubeconfig(self, group: str = "mysqlop") -> None:
        path = self._directory / "kubeconfig"
        if not path.exists():
            lab.call("kubeconfig", SYSTEM_NAMESPACE, ACCOUNT, path)
        self.write("/tmp/kubeconfig", path.read_text())
        self.run(f"install -m 640 -g {group} /tmp/kubeconfig {self.kubeconfig}")

    def _command(self, words: "list[str]", user: str) -> "list[str]":
        return ["nsenter", f"--target={self._pid}", "--mount", "--pid", "--uts", "--cgroup", "--ipc",
                "/usr/bin/setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups",
                "/usr/bin/env", "-i", "PATH=/usr/local/bin:/usr/bin", "LANG=C.UTF-8", *words]

    def attempt(self, *words: str, user: str = "root") -> subprocess.CompletedProcess:
        return subprocess.run(self._command(list(words), user), stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=120)

    def spawn(self, *words: str, user: str = "root", **streams: Any) -> subprocess.Popen:
        return subprocess.Popen(self._command(list(words), user), stdin=subprocess.DEVNULL, text=True, **streams)

    def run(self, script: str, user: str = "root") -> str:
        result = self.attempt("sh", "-ec", script, user=user)
        assert result.returncode == 0, f"{script}: {result.stdout}{result.stderr}"
        return result.stdout.strip()

    def show(self, name: str) -> str:
        return self.run(f"systemctl show --value --property={name} mysqlopd")

    def wait_status(self, pattern: str) -> str:
        def has_status() -> str:
            status = self.show("StatusText")
            assert re.search(pattern, status), status
            return status
        return wait_for(has_status)

    def journal(self, *matches: str) -> "list[dict]":
        lines = self.run(f"journalctl --all --output=json {' '.join(matches)}").splitlines()
        return [json.loads(line) for line in lines]

    def busctl(self, *arguments: object, user: str = "root") -> Any:
        """Runs busctl at debug level, since only that output has the D-Bus name of an error."""
        result = self.attempt("SYSTEMD_LOG_LEVEL=debug", "busctl", "--json=short", *map(str, arguments), user=user)
        if result.returncode != 0:
            errors = re.findall(r"type=error .* error-name=(\S+) error-message=(.*)", result.stderr)
            raise BusError(*(errors[-1] if errors else ("busctl", result.stderr)))
        return untyped(json.loads(result.stdout)) if result.stdout else None

    def call(self, path: str, method: str, *arguments: object, user: str = "root") -> Any:
        """The method is such as Cluster.Pause, and the arguments are busctl's, with the signature first."""
        interface, _, member = method.rpartition(".")
        interface = interface if "." in interface else f"{BUS_NAME}.{interface}"
        result = self.busctl("call", BUS_NAME, path, interface, member, *arguments, user=user)
        return result[0] if result else None

    def properties(self, path: str, interface: str, user: str = "bob") -> dict:
        return self.call(path, "org.freedesktop.DBus.Properties.GetAll", "s", f"{BUS_NAME}.{interface}", user=user)

    @contextmanager
    def signals(self) -> "Iterator[Callable[[str], list[tuple[str, list]]]]":
        """Gives a function that lists the path and the arguments of each signal of a name so far."""
        log = self._directory / "signals"
        with open(log, "w") as output, open(f"{log}.errors", "w") as errors:
            monitor = self.spawn("sh", "-c", "echo $$ >/run/monitor; exec busctl monitor --json=short", stdout=output,
                                 stderr=errors)

        def seen(member: str) -> "list[tuple[str, list]]":
            messages = map(json.loads, log.read_text().split("\n")[:-1])
            return [(m["path"], untyped(m["payload"])) for m in messages
                    if m["type"] == "signal" and m["member"] == member]

        try:
            wait_for(lambda: self.run("busctl list") and seen("NameOwnerChanged"), "the monitor to start")
            yield seen
        finally:
            self.run("kill $(cat /run/monitor)")
            monitor.wait()

    def stop_daemon(self) -> None:
        """Stops the service, which must exit with 0 and without a sanitizer's report."""
        self.run("systemctl stop mysqlopd")
        text = self.run("journalctl --sync; journalctl --output=cat")
        assert not logs.sanitizer_report(text), logs.sanitizer_report(text)
        assert (self.show("Result"), self.show("ExecMainStatus")) == ("success", "0"), logs.tail(text, 20)

    def close(self) -> None:
        try:
            (self.namespace.directory / "journal.log").write_text(self.attempt("journalctl").stdout)
            self.stop_daemon()
        finally:
            self._process.terminate()
            self._process.wait()
            shutil.rmtree(self._tree)


@contextmanager
def booted(namespace: Namespace) -> Iterator[Machine]:
    machine = Machine(namespace)
    try:
        yield machine.boot()
    finally:
        machine.close()


def examples(page: str) -> "list[str]":
    """The literal blocks under a manual page's EXAMPLES."""
    section = (lab.SOURCE / f"man/{page}.scd").read_text().partition("\n# EXAMPLES\n")[2]
    blocks = [block.replace("\\\\", "\\") for block in section.split("```\n")[1::2]]
    assert blocks, f"{page} has no examples"
    return blocks
