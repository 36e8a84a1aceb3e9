# SPDX-License-Identifier: Apache-2.0
"""A namespace that owns what a test makes: its daemons, its clusters and their logs."""

import os
import re
import secrets
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Iterator, Optional

import yaml

from . import lab, logs
from .cluster import CLUSTER_LABEL, Cluster
from .daemon import Daemon, grant_lease, manifests
from .kube import Kube, KubeError
from .wait import NOT_YET, wait_for

OUR_KINDS = [crd["spec"]["names"]["kind"] for crd in manifests("crds")]


class Namespace(Kube):
    """A Kube that works within a new namespace, which enforces the `restricted` Pod Security level.

    `directory` holds its logs, and is kept after a failure.
    """

    live: "list[Namespace]" = []

    def __init__(self, hint: str = "", length: int = 0, name: str = ""):
        """The namespace is called `name`, or else gets a random name that contains `hint` and is padded to `length`."""
        prefix = re.sub(r"[^a-z0-9]+", "-", f"{os.environ.get('E2E_PREFIX', 'e2e')}-{hint}".lower())
        super().__init__(name or f"{prefix[:32].strip('-')}-{secrets.token_hex(3)}".ljust(length, "x"))
        self.name = self.namespace
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {
            "name": self.name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
        self.directory = lab.STATE / "test-logs" / self.name[:39]  # a Unix socket's path below it must fit
        self.directory.mkdir(parents=True, exist_ok=True)
        self.pod_logs = logs.PodLogs(self.name, self.directory)
        self.daemons: list[Daemon] = []
        self.failed = False
        self._reported: set[Path] = set()
        Namespace.live.append(self)

    def daemon(self, start: bool = True, **options: Any) -> Daemon:
        """Creates a daemon that manages only this namespace and has its Lease here. See Daemon for the options."""
        if not self.daemons:
            grant_lease(self)
        options = {"namespace": self.name, "lease_namespace": self.name} | options
        daemon = Daemon(self.directory / f"mysqlopd-{len(self.daemons)}", **options)
        self.daemons.append(daemon)
        return daemon.start() if start else daemon

    def site_daemons(self, **options: Any) -> "list[Daemon]":
        """Starts a daemon on each control-plane node, or two on the hub if the control plane is there."""
        return [self.daemon(on=node, **options) for node in lab.servers() or (None, None)]

    def cluster(self, name: str = "db", **spec: Any) -> Cluster:
        """Creates a MySQLCluster, without waiting for it."""
        return Cluster(self, name).create(**spec)

    def log_files(self) -> "list[Path]":
        return [daemon.log_path for daemon in self.daemons] + self.pod_logs.files()

    def check(self) -> None:
        """Raises if a daemon has died, or if a log has a sanitizer report for which this has not raised before."""
        for daemon in self.daemons:
            daemon.check_alive()
        for path in self.log_files():
            if path not in self._reported and (report := logs.sanitizer_report(logs.read(path))):
                self._reported.add(path)
                raise RuntimeError(f"a sanitizer report in {path}:\n{report}")

    def diagnostics(self) -> Iterator[tuple[str, str]]:
        """Titles and texts that explain a failure."""
        try:
            for kind in OUR_KINDS:
                for item in self.list(kind):
                    shown = {key: item.get(key) for key in ("spec", "status")}
                    yield f"{kind} {item['metadata']['name']}", yaml.safe_dump(shown, width=120)
            yield "pods", self.kubectl("get", "pods,pvc", "-o", "wide").stdout
            yield "events", "\n".join(
                f"{event['involvedObject']['name']} {event['type']} {event['reason']}: {event.get('message')}"
                for event in self.events()[-40:])
        except NOT_YET as error:
            yield "Kubernetes", f"cannot be read: {error}"
        for path in self.log_files():
            if text := logs.tail(logs.read(path), 40):
                yield str(path), text

    def _strip_finalizers(self) -> None:
        for kind in OUR_KINDS:
            with suppress(KubeError, KeyError):
                for item in self.list(kind):
                    with suppress(KubeError):
                        self.patch(kind, item["metadata"]["name"], {"metadata": {"finalizers": None}})

    def _running_members(self) -> "list[str]":
        return [pod["metadata"]["name"] for pod in self.list("Pod", labels=CLUSTER_LABEL)
                if any("running" in status["state"] for status in pod["status"].get("containerStatuses", []))]

    def _stop_members(self) -> None:
        """Stops the members gracefully, since an agent reports its memory leaks only as it exits."""
        if not self._running_members():
            return
        for kind in (*OUR_KINDS, "StatefulSet"):
            self.request("DELETE", self.path(kind))
        wait_for(lambda: not self._running_members(), f"the members in {self.name} to stop")

    def close(self) -> None:
        """Removes everything. Raises if a daemon or an agent ended badly."""
        Namespace.live.remove(self)
        with ExitStack() as steps:  # the callbacks run in reverse order, and all run even if one fails
            steps.callback(self.delete, "Namespace", self.name)
            steps.callback(self._strip_finalizers)
            steps.callback(self.pod_logs.close)
            steps.callback(self.check)
            for daemon in self.daemons:
                steps.callback(daemon.close)
            lab.restore()
            self._stop_members()
        if not self.failed:
            shutil.rmtree(self.directory)

    def __enter__(self) -> "Namespace":
        return self

    def __exit__(self, kind: Optional[type], *_: object) -> None:
        self.failed |= kind is not None
        self.close()
