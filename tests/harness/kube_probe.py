# SPDX-License-Identifier: Apache-2.0
"""For lib/test_kube_client.py: drives kube-probe, and offers two proxies to put between it and the API server."""

import itertools
import json
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import Kube, KubeError, lab, wait_for

CONFIG_MAPS = {"api_version": "v1", "kind": "ConfigMap", "plural": "configmaps"}
REVIEWS = {"api_version": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "plural": "selfsubjectreviews"}


class Probe:
    """A running kube-probe. Commands apply to the ConfigMaps of one namespace, unless their fields say otherwise."""

    def __init__(self, command, namespace):
        self.defaults = CONFIG_MAPS | {"namespace": namespace}
        self.output = []
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._ids = itertools.count()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.output.append(json.loads(line))

    def close(self):
        self.process.stdin.close()
        status = self.process.wait(60)
        self._reader.join()
        self.process.stdout.close()
        assert status == 0

    def printed(self, what, **fields):
        if self.process.poll() is not None:
            raise RuntimeError(f"the probe has ended with status {self.process.returncode}")
        return [line for line in self.output if line["what"] == what and fields.items() <= line.items()]

    def wait(self, what, **fields):
        """Waits until the latest output line of this kind has these fields, and returns that line."""
        def latest():
            line = self.printed(what)[-1]
            assert fields.items() <= line.items()
            return line
        return wait_for(latest, f"{what} {fields}", interval=0.02)

    def send(self, do, **fields):
        number = str(next(self._ids))
        print(json.dumps(self.defaults | {"do": do, "id": number} | fields), file=self.process.stdin, flush=True)
        return number

    def answer(self, number):
        return wait_for(lambda: self.printed("done", id=number), "the probe to answer", timeout=60, interval=0.02)[0]

    def call(self, do, **fields):
        return self.answer(self.send(do, **fields))

    def request(self, verb, **fields):
        return self.call("request", verb=verb, **fields)

    def review(self):
        return self.request("create", namespace=None, body={}, **REVIEWS)

    def whoami(self):
        answer = self.review()
        assert answer["errno"] == 0, answer["message"]
        return answer["object"]["status"]["userInfo"]["username"]

    def inform(self, **fields):
        self.send("inform", **fields)
        self.wait("state", synced=True, errno=0)

    def cached(self, **fields):
        return {item["metadata"]["name"]: item["data"] for item in self.call("cache", **fields)["all"]}

    def changes(self):
        """Returns the ConfigMap's data before and after each change that the informer has reported."""
        return [tuple(line.get(side, {}).get("data") for side in ("old", "current")) for line in self.printed("change")]


class Background:
    """Makes a socketserver a context manager that serves on a thread."""

    def __enter__(self):
        self.port = self.server_address[1]
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Relay(Background, socketserver.ThreadingTCPServer):
    """Forwards TCP to the API server, directly or as an HTTP or SOCKS5 proxy that ignores the requested address."""

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), None)
        self.api = api
        self.asked_for = []
        self.down = False  # closes every connection
        self._epoch = 0

    def hang(self):
        """Makes the open connections stop carrying data, without closing them. New connections work."""
        self._epoch += 1

    def _greet(self, client):
        first = client.recv(1, socket.MSG_PEEK)
        if first == b"C":
            self.asked_for.append(client.recv(4096).split()[1].decode())
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        elif first == b"\5":
            client.recv(4096)
            client.sendall(b"\5\0")
            request = client.recv(4096)
            self.asked_for.append(f"{request[5:-2].decode()}:{int.from_bytes(request[-2:], 'big')}")
            client.sendall(b"\5\0\0\1" + bytes(6))

    def finish_request(self, client, _):
        epoch = self._epoch
        with suppress(OSError), socket.create_connection(self.api) as server:
            self._greet(client)
            while not self.down and not self.closing.is_set():
                for source in select.select([client, server], [], [], 0.05)[0]:
                    if epoch != self._epoch:
                        self.closing.wait()
                    if self.down or not (data := source.recv(65536)):
                        return
                    (server if source is client else client).sendall(data)


class Gateway(Background, ThreadingHTTPServer):
    """An HTTPS server with the API server's certificate. script(request) returns the status, headers and body
    of the response, or None to forward the request to the API server."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self)
            status, headers, body = self.server.script(self) or self.forward(self.path)
            with suppress(OSError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body.encode())}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        def forward(self, path):
            try:
                return 200, {}, json.dumps(Kube().request("GET", path)) + "\n"
            except KubeError as error:
                return error.code, {}, error.message

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(lab.RUN / "pki/api.crt", lab.RUN / "pki/api.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests = []
        self.script = lambda request: None
