# SPDX-License-Identifier: Apache-2.0
"""A real etcd and API server for a fleet, separate from the lab's and on the hub's network.

There is no controller manager, scheduler or node. So nothing reacts to the objects except the daemon under test, and
the API server's load comes only from the daemon and the benchmark.
"""

import http.client
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator
from urllib.parse import urlencode, urlsplit

import yaml

from harness import Kube, install, lab, wait_for
from harness.daemon import ACCOUNT, SYSTEM_NAMESPACE

NAMESPACE = "fleet"
PKI = lab.RUN / "pki"
READS = {"GET", "LIST", "WATCH"}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def write_kubeconfig(path: Path, server: str, **user: str) -> Path:
    path.write_text(yaml.safe_dump({
        "apiVersion": "v1", "kind": "Config", "current-context": "bench",
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
        "clusters": [{"name": "bench", "cluster": {"server": server, "certificate-authority": f"{PKI}/ca.crt"}}],
        "users": [{"name": "bench", "user": user}],
    }))
    return path


class ControlPlane(Kube):
    """A context manager that runs both servers, and a Kube for their namespace `fleet`. `directory` holds the
    servers' logs, and is kept after a failure."""

    def __init__(self) -> None:
        super().__init__(NAMESPACE)
        self.server = f"https://{urlsplit(self.server).hostname}:{free_port()}"
        self.directory = Path(tempfile.mkdtemp(prefix="plane-", dir=lab.RUN))
        self.tls = self._tls  # the lab's API server accepts the same client certificate
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self._processes: dict[str, subprocess.Popen] = {}

    def _start(self, program: str, **options: object) -> int:
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        with open(self.directory / f"{program}.log", "ab") as log:
            self._processes[program] = subprocess.Popen([program, *flags], stdout=log, stderr=log)
        return self._processes[program].pid

    def _kill(self, program: str) -> None:
        process = self._processes.pop(program)
        process.kill()
        process.wait()

    def _start_api(self) -> None:
        address = urlsplit(self.server)
        self._start(
            "kube-apiserver", etcd_servers=self._etcd, bind_address=address.hostname, secure_port=address.port,
            advertise_address=address.hostname, service_cluster_ip_range="10.97.0.0/16",
            tls_cert_file=PKI / "api.crt", tls_private_key_file=PKI / "api.key", client_ca_file=PKI / "ca.crt",
            authorization_mode="RBAC", service_account_issuer="https://bench",
            service_account_key_file=PKI / "sa.key", service_account_signing_key_file=PKI / "sa.key",
            disable_admission_plugins="StorageObjectInUseProtection")  # no controller would remove its finalizer
        wait_for(lambda: self.request("GET", "/readyz"), "the API server", timeout=600)

    def restart_api(self) -> None:
        self._kill("kube-apiserver")
        self._start_api()

    def __enter__(self) -> "ControlPlane":
        try:
            self._start("etcd", data_dir=self.directory / "etcd", listen_client_urls=self._etcd,
                        advertise_client_urls=self._etcd, listen_peer_urls=f"http://127.0.0.1:{free_port()}")
            self._start_api()
            install(self)
            self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
            self.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for program in list(self._processes):
            self._kill(program)
        if failure:
            print(f"The logs are in {self.directory}.")
        else:
            shutil.rmtree(self.directory)

    def daemon_kubeconfig(self) -> Path:
        answer = self.request("POST", self.path("ServiceAccount", ACCOUNT, SYSTEM_NAMESPACE) + "/token",
                              {"spec": {"expirationSeconds": 7 * 86400}})
        return write_kubeconfig(self.directory / "daemon.conf", self.server, token=answer["status"]["token"])

    @contextmanager
    def stateful_set_controller(self) -> Iterator[int]:
        """Runs a kube-controller-manager with only that controller, and yields its PID once its caches are filled."""
        program = "kube-controller-manager"
        kubeconfig = write_kubeconfig(self.directory / "admin.conf", self.server, **{
            "client-certificate": f"{PKI}/admin.crt", "client-key": f"{PKI}/admin.key"})
        pid = self._start(program, kubeconfig=kubeconfig, controllers="statefulset-controller", leader_elect="false",
                          secure_port=0, kube_api_qps=1000, kube_api_burst=1000)
        wait_for(lambda: 'are synced" controller="stateful set' in (self.directory / f"{program}.log").read_text(),
                 f"{program} to start")
        yield pid
        self._kill(program)
        (self.directory / f"{program}.log").unlink()

    def count(self, kind: str) -> int:
        page = self.request("GET", self.path(kind), limit=1)
        return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)

    def watch(self, kind: str) -> http.client.HTTPResponse:
        """Returns a response that has one line of JSON for each change from now on."""
        version = self.request("GET", self.path(kind), limit=1)["metadata"]["resourceVersion"]
        connection = http.client.HTTPSConnection(urlsplit(self.server).netloc, context=self.tls, timeout=60)
        connection.request("GET", f"{self.path(kind)}?{urlencode({'watch': 'true', 'resourceVersion': version})}")
        return connection.getresponse()

    def writes(self) -> int:
        """The API server's count of write requests so far, whether or not they succeeded. Leases are not counted."""
        total, metrics = 0, self.request("GET", "/metrics")
        for labels, value in re.findall(r"^apiserver_request_total{(.*)} (\S+)$", metrics, re.M):
            label = dict(re.findall(r'(\w+)="([^"]*)"', labels))
            if label["verb"] not in READS and label["resource"] != "leases":
                total += int(float(value))
        return total
