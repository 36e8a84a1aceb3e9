# SPDX-License-Identifier: Apache-2.0
"""Runs mysqlopd as a process on the lab's hub or on a node, with only the RBAC rights that the project ships."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Optional

import yaml

from . import lab, logs
from .kube import Kube, condition
from .wait import abort_checks, wait_for

MANIFESTS = lab.SOURCE / "packaging/kubernetes"
SYSTEM_NAMESPACE = "mysqlop-system"
ACCOUNT = "mysqlopd"


def manifests(folder: str) -> list[dict]:
    paths = sorted((MANIFESTS / folder).glob("*.yaml"))
    return [item for path in paths for item in yaml.load_all(path.read_text(), yaml.CSafeLoader) if item]


def install(kube: Kube) -> None:
    """Applies the CRDs and the RBAC, and waits until the API server serves the new kinds."""
    for item in sorted(manifests("crds") + manifests("rbac"), key=lambda item: item["kind"] != "Namespace"):
        kube.apply(item)
    for crd in manifests("crds"):
        name, kind = crd["metadata"]["name"], crd["spec"]["names"]["kind"]
        wait_for(lambda: condition(kube.get("CustomResourceDefinition", name), "Established")["status"] == "True"
                 and kube.path(kind), f"the API server to serve {name}")


def grant_lease(kube: Kube) -> None:
    """Copies the daemon's namespaced Roles into kube's namespace, so that a test can keep the Lease there."""
    for item in manifests("rbac"):
        if item["kind"] in ("Role", "RoleBinding"):
            item["metadata"]["namespace"] = kube.namespace
            kube.apply(item)


class Bus:
    """A bus of the system type. Only one daemon on a bus can own the name, so tests do not share one."""

    def __init__(self, directory: Path):
        directory.mkdir(exist_ok=True)
        self.address = f"unix:path={directory}/socket"
        with open(directory / "log", "ab") as log:
            self._process = subprocess.Popen([lab.SOURCE / "tests/lab/bus", directory], stdout=log, stderr=log)
        wait_for((directory / "socket").exists, f"a bus in {directory}")

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()


class Proxy:
    """A proxy that logs a daemon's requests to the API server, including the writes that change nothing."""

    def __init__(self, kubeconfig: Path, stem: Path):
        self._log = Path(f"{stem}.requests")
        with open(self._log, "ab") as log:
            self._process = subprocess.Popen(["kubectl", "--kubeconfig", kubeconfig, "proxy", "--port=0", "-v=3"],
                                             stdout=log, stderr=log)
        address = wait_for(lambda: re.findall(r"serve on (\S+)", self._log.read_text()), "kubectl proxy")[0]
        config = yaml.safe_load(kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://{address}"}
        self.kubeconfig = Path(f"{stem}.proxy.conf")
        self.kubeconfig.write_text(yaml.safe_dump(config))

    def requests(self) -> list[tuple[str, str]]:
        """Method and path of each request so far."""
        return re.findall(r"Filter accepting (\S+) (\S+)", self._log.read_text())

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()


class Daemon:
    """Made by Namespace.daemon(). The paths of its log and other files start with `stem`.

    Keyword options become flags: agent_image="x" is --agent-image=x, and None leaves a flag out.
    With bus=True it gets a bus of its own, and with proxy=True its requests can be counted.

    With on="n1" it runs inside that node, under the node's name and with the node's own API server. It ends when the
    node loses power, which is no error, and start() runs it again once the node is on.
    """

    def __init__(self, stem: Path, bus: bool = False, proxy: bool = False, kubeconfig: Optional[Path] = None,
                 environment: Optional[dict[str, str]] = None, on: Optional[str] = None, **options: object):
        assert not (on and proxy), "a node cannot reach the proxy, which listens on the hub's loopback"
        self.node = on
        self.log_path = Path(f"{stem}.log")
        self.log_path.touch()
        self.kubeconfig = kubeconfig or Path(f"{stem}.conf")
        if not kubeconfig:
            lab.call("kubeconfig", "--on", on or "hub", SYSTEM_NAMESPACE, ACCOUNT, self.kubeconfig)
        self.bus = Bus(Path(f"{stem}.bus")) if bus else None
        self.proxy = Proxy(self.kubeconfig, stem) if proxy else None
        self.options = {"kubeconfig": self.proxy.kubeconfig if self.proxy else self.kubeconfig,
                        "bus": "system" if bus else "none", "node_name": on, **options}
        self.environment = {"DBUS_SYSTEM_BUS_ADDRESS": self.bus.address} if self.bus else {}
        self.environment |= environment or {}
        self.process: Optional[subprocess.Popen] = None
        self._node_init: Optional[int] = None
        self._pid = 0
        self._log_start = 0
        abort_checks.append(self.check_alive)

    @property
    def pid(self) -> int:
        """The host's PID of mysqlopd. On a node, `process` is only an ancestor, which ends when mysqlopd does."""
        assert self.process, "the daemon is not running"
        return self._pid

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    @property
    def leads(self) -> bool:
        """Whether the running process holds the Lease, according to its log."""
        with open(self.log_path, "rb") as log:
            log.seek(self._log_start)
            changes = re.findall(rb"(Leading|No longer leading) as ", log.read())
        return self.running and changes[-1:] == [b"Leading"]

    def log(self) -> str:
        return logs.read(self.log_path)

    def start(self) -> "Daemon":
        self.check_alive()
        assert self.process is None, "the daemon is already running"
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in self.options.items() if value is not None]
        inherited = {key: value for key, value in os.environ.items() if key not in ("KUBECONFIG", "JOURNAL_STREAM")}
        self._log_start = self.log_path.stat().st_size
        command = [lab.BUILD / "mysqlopd", *flags]
        if self.node:
            self._node_init = lab.init_of(self.node)
            assert self._node_init, f"{self.node} is off"
            # nsenter stops when its child does, and stays so. With a shell between them, a test may freeze the daemon.
            command = ["nsenter", "--all", f"--target={self._node_init}", "sh", "-c", '"$@"; exit', "sh", *command]
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen(command, env=inherited | self.environment,
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._pid = wait_for(self._grandchild, "mysqlopd's process", interval=0.02) if self.node else self.process.pid
        wait_for(self._handles_sigterm, "mysqlopd to start", interval=0.02)
        return self

    def _grandchild(self) -> Optional[int]:
        children = lab.children()
        pid = children[children[self.process.pid][0]][0]
        return pid if Path(f"/proc/{pid}/comm").read_text() == "mysqlopd\n" else None

    def _handles_sigterm(self) -> bool:
        masks = re.findall(r"Sig(?:Blk|Cgt):\s+(\w+)", Path(f"/proc/{self.pid}/status").read_text())
        return any(int(mask, 16) >> (signal.SIGTERM - 1) & 1 for mask in masks)

    def stop(self) -> None:
        """Sends SIGTERM, and raises unless the daemon exits with 0."""
        self.check_alive()
        process, self.process = self.process, None
        if process is None:
            return
        self._send(signal.SIGTERM, signal.SIGCONT)
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            self._send(signal.SIGKILL)
            process.wait()
        if process.returncode != 0:
            raise RuntimeError(f"after SIGTERM, {self._describe_exit(process)}")

    def kill(self) -> None:
        """Sends SIGKILL, so that the daemon does not release its Lease."""
        self.check_alive()
        process, self.process = self.process, None
        if process is not None:
            self._send(signal.SIGKILL)
            process.wait()

    def restart(self) -> "Daemon":
        self.stop()
        return self.start()

    def signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def _send(self, *numbers: int) -> None:
        with suppress(ProcessLookupError):
            for number in numbers:
                os.kill(self._pid, number)

    def check_alive(self) -> None:
        process = self.process
        if process is not None and process.poll() is not None:
            self.process = None
            if not self.node or lab.is_init(self._node_init, self.node):
                raise RuntimeError(f"unexpectedly, {self._describe_exit(process)}")

    def _describe_exit(self, process: subprocess.Popen) -> str:
        log = self.log()
        return f"mysqlopd ended with {process.returncode}:\n{logs.sanitizer_report(log) or logs.tail(log, 20)}"

    def ctl(self, *arguments: str, check: bool = True, timeout: float = 180) -> subprocess.CompletedProcess:
        """Runs mysqlopctl on this daemon's bus, with no kubeconfig to fall back on."""
        assert self.bus, "the daemon was made without bus=True"
        environment = os.environ | {"DBUS_SYSTEM_BUS_ADDRESS": self.bus.address, "KUBECONFIG": "/nonexistent"}
        result = subprocess.run([lab.BUILD / "mysqlopctl", *arguments], env=environment, text=True,
                                stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        if report := logs.sanitizer_report(result.stderr):
            raise RuntimeError(f"mysqlopctl {' '.join(arguments)}:\n{report}")
        if check and result.returncode != 0:
            raise AssertionError(f"mysqlopctl {' '.join(arguments)} gave {result.returncode}: {result.stderr}")
        return result

    def close(self) -> None:
        abort_checks.remove(self.check_alive)
        try:
            self.stop()
        finally:
            for helper in filter(None, (self.bus, self.proxy)):
                helper.close()
