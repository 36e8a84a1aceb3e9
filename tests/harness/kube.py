# SPDX-License-Identifier: Apache-2.0
"""The Kubernetes API as the lab's admin, over kept-alive HTTPS. Objects are plain dictionaries."""

import http.client
import json
import select
import ssl
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Optional
from urllib.parse import urlencode, urlsplit

import yaml

from . import lab

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}

# What an API server answers while it starts, or while etcd has no leader.
UNAVAILABLE = (429, 500, 503, 504)


class KubeError(Exception):
    def __init__(self, code: int, message: str, details: Optional[dict] = None):
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.fields = [cause.get("field", "") for cause in (details or {}).get("causes", [])]


def condition(item: dict, name: str) -> dict:
    """An object's condition of that type, or {}."""
    return next((c for c in item.get("status", {}).get("conditions") or [] if c["type"] == name), {})


class Kube:
    """A client that takes kinds by name ("Pod", "MySQLCluster"). If it has no namespace, lists cover all namespaces.

    It uses any API server that is ready, or with `via` only the one on that node. `patience` is for how many seconds a
    request waits for an API server that is away. Where there are several, the default outlasts an election in etcd.
    """

    _resources: dict[str, tuple[str, dict]] = {}

    def __init__(self, namespace: Optional[str] = None, via: Optional[str] = None):
        self.namespace = namespace
        self.patience: float = 45 if lab.SITE == "all" and not via else 0
        self.server = yaml.safe_load((lab.RUN / "admin.conf").read_text())["clusters"][0]["cluster"]["server"]
        if via:
            self.server = f"https://{lab.address(via)}:6443"
        self._tls = ssl.create_default_context(cafile=lab.RUN / "pki/ca.crt")
        self._tls.load_cert_chain(lab.RUN / "pki/admin.crt", lab.RUN / "pki/admin.key")
        self._thread = threading.local()

    def _connection(self) -> http.client.HTTPSConnection:
        if not hasattr(self._thread, "connection"):
            self._thread.connection = http.client.HTTPSConnection(
                urlsplit(self.server).netloc, context=self._tls, timeout=60)
        connection = self._thread.connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # an idle connection is readable only when the server has closed it
        return connection

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json",
                **query: object) -> Any:
        """Returns parsed JSON, or text where the answer is not JSON."""
        if parameters := {key: value for key, value in query.items() if value is not None}:
            path += "?" + urlencode(parameters)
        if method == "GET":
            return self._read(path)

        # A write that gets no answer may have happened, so it is sent only once, just after etcd has served a read.
        if self.patience:
            self._read("/api/v1/namespaces/default")
        return self._send(method, path, body, content_type)

    def _read(self, path: str) -> Any:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return self._send("GET", path)
            except (ConnectionError, KubeError) as error:
                if time.monotonic() >= deadline or isinstance(error, KubeError) and error.code not in UNAVAILABLE:
                    raise
            time.sleep(0.2)

    def _send(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Any:
        connection = self._connection()
        try:
            connection.request(method, path, None if body is None else json.dumps(body),
                               {"Content-Type": content_type})
            response = connection.getresponse()
            answer = response.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise ConnectionError(f"{method} {path}: {error!r}") from error
        if response.headers.get_content_type() == "application/json":
            answer = json.loads(answer)
        if response.status >= 400:
            status = answer if isinstance(answer, dict) else {"message": answer}
            raise KubeError(response.status, status["message"], status.get("details"))
        return answer

    def _discover(self) -> None:
        groups = self.request("GET", "/apis")["groups"]
        for prefix in ["/api/v1"] + ["/apis/" + group["preferredVersion"]["groupVersion"] for group in groups]:
            for resource in self.request("GET", prefix)["resources"]:
                if "/" not in resource["name"]:
                    self._resources.setdefault(resource["kind"], (prefix, resource))

    def path(self, kind: str, name: Optional[str] = None, namespace: Optional[str] = None) -> str:
        if kind not in self._resources:
            self._discover()
        prefix, resource = self._resources[kind]
        if resource["namespaced"] and (namespace := namespace or self.namespace):
            prefix += f"/namespaces/{namespace}"
        return f"{prefix}/{resource['name']}" + (f"/{name}" if name else "")

    def get(self, kind: str, name: str) -> dict:
        return self.request("GET", self.path(kind, name))

    def find(self, kind: str, name: str) -> Optional[dict]:
        """As get(), but None for an object that does not exist."""
        try:
            return self.get(kind, name)
        except KubeError as error:
            if error.code != 404:
                raise
            return None

    def list(self, kind: str, labels: Optional[str] = None, fields: Optional[str] = None) -> "list[dict]":
        return self.request("GET", self.path(kind), labelSelector=labels, fieldSelector=fields)["items"]

    def create(self, item: dict, **query: object) -> dict:
        path = self.path(item["kind"], namespace=item["metadata"].get("namespace"))
        return self.request("POST", path, item, fieldValidation="Strict", **query)

    def apply(self, item: dict, manager: str = "tests") -> dict:
        path = self.path(item["kind"], item["metadata"]["name"], item["metadata"].get("namespace"))
        return self.request("PATCH", path, item, PATCH_TYPES["apply"], fieldManager=manager, force="true")

    def patch(self, kind: str, name: str, patch: Any, how: str = "merge", subresource: str = "") -> dict:
        path = self.path(kind, name) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, patch, PATCH_TYPES[how], fieldManager="tests")

    def delete(self, kind: str, name: str, grace: Optional[int] = None) -> None:
        """Deletes the object without waiting for it to go. An object that does not exist is not an error."""
        try:
            self.request("DELETE", self.path(kind, name), gracePeriodSeconds=grace)
        except KubeError as error:
            if error.code != 404:
                raise

    def events(self, name: Optional[str] = None) -> "list[dict]":
        """The Events, oldest first. With a name, only those about objects of that name."""
        events = self.list("Event", fields=name and f"involvedObject.name={name}")
        return sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))

    def kubectl(self, *arguments: "str | Path", stdin: str = "",
                check: bool = True) -> subprocess.CompletedProcess:
        command = ["kubectl", *(["--namespace", self.namespace] if self.namespace else []), *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)
        if check and result.returncode != 0:
            raise AssertionError(f"{' '.join(map(str, command))}: {result.stderr}")
        return result
