# SPDX-License-Identifier: Apache-2.0
"""A second site: a namespace with a daemon in the second lab, which must be up, and the links between the two labs.

The labs share no network and use the same addresses. So each link is a relay in this process, which listens in one lab
and connects in the other. The far namespace belongs to a process of its own, which is this module run in that lab.
"""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Optional

from . import lab
from .daemon import install
from .kube import Kube
from .link import Link
from .load import join_network
from .namespace import Namespace
from .seaweed import HUB
from .sql import Connection, Server
from .walkthrough import kubeconfig_for

FAR_LAB = "lab2"
FAR_RUN = lab.STATE / FAR_LAB


class Bridge(Link):
    """A Link that listens at HUB in the network of one process, and connects in that of another."""

    def __init__(self, target: tuple[str, int], listens_in: int, connects_in: int):
        super().__init__(target)
        self.listens_in, self.connects_in = listens_in, connects_in

    def _listen(self) -> None:
        with ThreadPoolExecutor(1, initializer=join_network, initargs=(self.listens_in,)) as thread:
            listener = thread.submit(socket.create_server, (HUB, self.port)).result()
        self._spawn(self._accept, self._keep(listener))

    def _connect(self, client: socket.socket) -> None:
        join_network(self.connects_in)
        try:
            super()._connect(client)
        except OSError:
            client.close()


class FarService(Server):
    """A Service at the far site. This lab's pods reach it at HUB and `port`."""

    def __init__(self, bridge: Bridge, user: str, password: bytes):
        self.port, self.user, self.password = bridge.port, user, password

    def connect(self, **options: Any) -> Connection:
        return Connection(HUB, self.password, self.user, port=self.port, **options)


class FarSite:
    def __init__(self) -> None:
        self._stack = ExitStack()

    def __enter__(self) -> "FarSite":
        with self._stack as stack:
            self._process = subprocess.Popen(
                [lab.SOURCE / "tests/lab/lab", "run", sys.executable, "-m", "harness.far_site"], text=True,
                env=os.environ | {"LAB_NAME": FAR_LAB, "PYTHONPATH": str(lab.SOURCE / "tests")},
                stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.push(self._end_process)
            assert self._process.stdout
            self.namespace = self._process.stdout.readline().strip()
            assert self.namespace, f"the second lab is not up: LAB_NAME={FAR_LAB} tests/lab/lab up"
            self._api = self.reach((HUB, 6443))
            self._stack = stack.pop_all()
        return self

    def _end_process(self, kind: Optional[type], *_: object) -> None:
        self._process.communicate("failed" if kind else "")
        assert kind or self._process.returncode == 0, "the far site ended badly"

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def reach(self, target: tuple[str, int]) -> Bridge:
        """Makes an address of the far lab reachable in this one."""
        return self._stack.enter_context(Bridge(target, os.getpid(), self._process.pid))

    def offer(self, target: tuple[str, int]) -> Bridge:
        """Makes an address of this lab reachable in the far one."""
        return self._stack.enter_context(Bridge(target, self._process.pid, os.getpid()))

    def get(self, kind: str, name: str) -> dict:
        return json.loads(subprocess.run(
            [lab.SOURCE / "tests/lab/lab", "kubectl", "-n", self.namespace, "get", kind, name, "-o", "json"],
            env=os.environ | {"LAB_NAME": FAR_LAB}, capture_output=True, text=True, check=True).stdout)

    def kubeconfig(self, near: Namespace) -> dict:
        """For programs in this lab, with the context "a" for this site and "b" for the far one."""
        sites = {"a": kubeconfig_for(near.name), "b": kubeconfig_for(self.namespace, FAR_RUN)}
        sites["b"]["clusters"][0]["cluster"]["server"] = f"https://{HUB}:{self._api.port}"
        for name, config in sites.items():
            config["contexts"][0]["context"] |= {"cluster": name, "user": name}
        return {"apiVersion": "v1", "kind": "Config", "current-context": "a"} | {
            part: [config[part][0] | {"name": name} for name, config in sites.items()]
            for part in ("clusters", "users", "contexts")}


def main() -> None:
    install(Kube())
    with Namespace("far-site") as namespace:
        namespace.daemon()
        print(namespace.name, flush=True)
        if sys.stdin.read():
            namespace.failed = True
            for title, text in namespace.diagnostics():
                print(f"---- far site: {title}\n{text}", file=sys.stderr)


if __name__ == "__main__":
    main()
