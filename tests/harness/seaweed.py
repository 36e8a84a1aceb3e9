# SPDX-License-Identifier: Apache-2.0
"""A real S3 server: SeaweedFS, with one bucket, that checks signatures.

    with Seaweed(HUB) as s3:    # pods can reach the hub; without an address it is on loopback only
        namespace.create({"kind": "Secret", ..., "stringData": s3.credentials})
        store = {"s3": {"endpoint": s3.endpoint, "bucket": s3.bucket, "pathStyle": True, ...}}
"""

import hashlib
import hmac
import json
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Optional

from . import lab
from .pki import Authority
from .wait import wait_for

PACKAGE = "seaweedfs=4.18"
LOOPBACK = "127.0.0.1"
HUB = "10.213.0.1"
PORTS = ("master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
         "s3.port", "s3.port.grpc", "s3.port.https")

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count: int) -> list[int]:
    """Picks ports below the ephemeral range, so that no outgoing connection takes one before the server binds it."""
    with ExitStack() as stack:
        ports: list[int] = []
        while len(ports) < count:
            probe, port = stack.enter_context(socket.socket()), 10000 + secrets.randbelow(19000)
            try:
                probe.bind((LOOPBACK, port))
                ports.append(port)
            except OSError:
                pass
        return ports


class Seaweed:
    """`endpoint` is plain HTTP, and `tls_endpoint` has a certificate from the private CA whose PEM is `ca`."""

    bucket = "backups"

    def __init__(self, address: str = LOOPBACK):
        assert address in (LOOPBACK, HUB)
        self.address = address
        self.directory = Path(tempfile.mkdtemp(prefix="seaweed-"))
        self.ports = dict(zip(PORTS, free_ports(len(PORTS))))
        self.endpoint = f"http://{address}:{self.ports['s3.port']}"
        self.tls_endpoint = f"https://{address}:{self.ports['s3.port.https']}"
        self.credentials = {"AWS_ACCESS_KEY_ID": secrets.token_hex(10),
                            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16) + "/+:"}
        self.process: Optional[subprocess.Popen] = None

        authority = Authority(self.directory / "ca")
        authority.issue(self.directory, "s3", f"IP:{address}")
        self.ca = authority.certificate.read_text()
        keys = dict(zip(("accessKey", "secretKey"), self.credentials.values()))
        (self.directory / "s3.json").write_text(json.dumps(
            {"identities": [{"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}]}))

    def __enter__(self) -> "Seaweed":
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        shutil.rmtree(self.directory)

    def start(self) -> None:
        options = self.ports | {
            "ip": LOOPBACK, "ip.bind": LOOPBACK, "s3.ip.bind": self.address, "master.telemetry": "false",
            "master.peers": "none", "master.volumeSizeLimitMB": 1024, "volume.max": 32, "volume.minFreeSpace": 0,
            "dir": self.directory, "filer.localSocket": self.directory / "filer.sock",
            "s3.localSocket": self.directory / "s3.sock", "s3.port.iceberg": 0, "s3.domainName": "localhost",
            "s3.config": "s3.json", "s3.cert.file": "tls.crt", "s3.key.file": "tls.key",
        }
        with open(self.directory / "log", "ab") as log:
            self.process = subprocess.Popen(
                [lab.tool(PACKAGE) / "bin/weed", "-logtostderr", "server", "-s3",
                 *(f"-{name}={value}" for name, value in options.items())],
                cwd=self.directory, env={"HOME": str(self.directory)}, stdout=log, stderr=log)

        def seaweed_to_store_a_file() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"SeaweedFS has ended:\n{(self.directory / 'log').read_text()[-2000:]}")
            socket.create_connection((self.address, self.ports["s3.port.https"]), 5).close()
            self.put("ready", b"x")
            self.delete("ready")
            return True

        wait_for(seaweed_to_store_a_file)

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def request(self, method: str, path: str, query: str = "", body: bytes = b"",
                headers: Optional[dict[str, str]] = None) -> bytes:
        """A signed request to S3, for what only S3 can do. The path and the query must be in the canonical form."""
        stamp, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body).hexdigest()
        headers = dict(sorted(((headers or {}) | {"host": self.endpoint.removeprefix("http://"), "x-amz-date": stamp,
                                                  "x-amz-content-sha256": digest,
                                                  "content-type": "application/xml"}).items()))
        names, scope = ";".join(headers), f"{stamp[:8]}/us-east-1/s3/aws4_request"
        canonical = "\n".join([method, path, query, *map(":".join, headers.items()), "", names, digest])
        text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        key = ("AWS4" + self.credentials["AWS_SECRET_ACCESS_KEY"]).encode()
        for step in [*scope.split("/"), text]:
            key = hmac.digest(key, step.encode(), "sha256")
        headers["authorization"] = (f"AWS4-HMAC-SHA256 Credential={self.credentials['AWS_ACCESS_KEY_ID']}/{scope}, "
                                    f"SignedHeaders={names}, Signature={key.hex()}")
        request = urllib.request.Request(f"{self.endpoint}{path}?{query}", body, headers, method=method)
        with _direct.open(request, timeout=60) as response:
            return response.read()

    def _filer(self, method: str, key: str, query: str = "", data: Optional[bytes] = None) -> bytes:
        """Uses SeaweedFS's own file API and not S3, so that a test's checks do not depend on what it tests."""
        url = f"http://{LOOPBACK}:{self.ports['filer.port']}/buckets/{self.bucket}/{urllib.parse.quote(key)}{query}"
        headers = {"Accept": "application/json", "Content-Type": "application/octet-stream"}
        with _direct.open(urllib.request.Request(url, data, headers, method=method), timeout=60) as response:
            return response.read()

    def put(self, key: str, data: bytes) -> None:
        self._filer("PUT", key, data=data)

    def get(self, key: str) -> bytes:
        return self._filer("GET", key)

    def delete(self, key: str) -> None:
        self._filer("DELETE", key)

    def keys(self, folder: str = "") -> list[str]:
        """The keys below a folder, which ends in a slash. Unfinished uploads are below `.uploads/`."""
        try:
            entries = json.loads(self._filer("GET", folder, "?limit=100000"))["Entries"] or []
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return []
        keys = []
        for entry in entries:
            key = folder + entry["FullPath"].rsplit("/", 1)[1]
            keys += self.keys(key + "/") if entry["Mode"] >> 31 else [key]
        return sorted(keys)
