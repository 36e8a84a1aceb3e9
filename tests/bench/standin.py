# SPDX-License-Identifier: Apache-2.0
"""Thousands of agents in one process, with no mysqld behind them.

Each listens on an address of its own, demands the daemon's certificate, streams reports, sends heartbeats as asked,
and takes orders and wishes. It obeys a record at once, and never holds a transaction.
"""

import heapq
import itertools
import json
import multiprocessing
import re
import resource
import secrets
import selectors
import socket
import ssl
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe
from typing import Any, Optional

from harness.cluster import AGENT_PORT

HEARTBEATS = {"/v1/reports": 2, "/v1/reports?calm=1": 30}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(line: str) -> bytes:
    return f"{len(line) + 1:x}\r\n{line}\n\r\n".encode()


class Agent:
    def __init__(self, host: "Host", member: int, address: str, tls: ssl.SSLContext, version: str):
        self.host, self.member, self.tls = host, member, tls
        self.identity = {"version": 1, "member": member, "volume": secrets.token_hex(8), "uuid": str(uuid.uuid4()),
                         "mysqlVersion": version, "settings": "InForce"}
        self.orders: dict = {}
        self.ordered = self.wished = self.crashed = False
        self.calls: set[Call] = set()
        self.listener = socket.create_server((address, AGENT_PORT))
        host.selector.register(self.listener, selectors.EVENT_READ, self.accept)

    def accept(self) -> None:
        self.calls.add(Call(self, self.listener.accept()[0]))

    @property
    def leads(self) -> bool:
        record = self.orders.get("record")
        return bool(record) and record["state"] == "Serving" and record["primary"]["member"] == self.member

    def report(self) -> str:
        report = self.identity | {"settings": "InForce",
                                  "data": "Blank", "server": "Stopped" if self.crashed else "Running",
                                  "unordered": not self.ordered, "generation": self.orders.get("generation", 0)}
        if record := self.orders.get("record"):
            source = {"Serving": record["primary"], "Syncing": record.get("candidate")}.get(record["state"])
            report |= {"record": record, "epoch": record["epoch"], "data": "Joined", "witness": True}
            if not self.crashed:
                report |= {"serving": True, "writable": self.leads,
                           "following": bool(source) and source["member"] != self.member}
        return json.dumps(report)

    def tell(self) -> None:
        for call in list(self.calls):
            if call.streams and call.told != (report := self.report()):
                call.told = report
                call.send(chunk(report))

    def take(self, orders: dict) -> None:
        if orders.get("record", {}).get("epoch", 0) >= self.orders.get("record", {}).get("epoch", 0):
            self.orders = orders
        self.ordered = True
        if self.crashed and self.orders["record"]["primary"]["member"] != self.member:
            self.crashed = False
        self.tell()

    def hang_up(self) -> None:
        for call in list(self.calls):
            call.close()


class Call:
    """One connection to an agent."""

    def __init__(self, agent: Agent, plain: socket.socket):
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.agent = agent
        self.socket = agent.tls.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
        self.received, self.told = b"", ""
        self.streams = self.closed = False
        self.heartbeat = 0
        agent.host.selector.register(self.socket, selectors.EVENT_READ, self.read)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self.agent.host.selector.unregister(self.socket)
        self.socket.close()
        self.agent.calls.discard(self)
        if self.streams:
            self.agent.ordered = self.agent.wished = False
            self.agent.tell()

    def send(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except OSError:
            self.close()

    def read(self) -> None:
        try:
            data = self.socket.recv(65536)  # also drives the handshake
        except ssl.SSLWantReadError:
            return
        except OSError:
            data = b""
        if not data:
            return self.close()

        self.received += data
        head, whole, body = self.received.partition(b"\r\n\r\n")
        if whole and len(body) >= sum(map(int, re.findall(rb"Content-Length: (\d+)", head))):
            self.received = b""
            self.answer(head.split()[1].decode(), body)

    def answer(self, path: str, body: bytes) -> None:
        if path in HEARTBEATS:
            self.heartbeat = HEARTBEATS[path]
            for option, value in (socket.TCP_KEEPIDLE, 2), (socket.TCP_KEEPINTVL, 1):
                self.socket.setsockopt(socket.IPPROTO_TCP, option, value)
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if body:
                self.agent.take(json.loads(body))
            self.streams = True
            self.send(STREAM)
            self.agent.tell()
            self.agent.host.beat_later(self)
        elif path == "/v1/orders":
            self.send(b"HTTP/1.1 204 No Content\r\n\r\n")
            self.agent.take(json.loads(body))
        elif path == "/v1/accounts":
            outcomes = {key: {"usable": True} for key in json.loads(body)["wishes"]}
            self.agent.wished = True
            self.send(STREAM + chunk(json.dumps({"version": 1, "outcomes": outcomes})) + b"0\r\n\r\n")
        else:
            raise ValueError(f"the daemon asks for {path}")


class Host:
    """The process. Its public methods are the commands that StandIn sends."""

    def __init__(self, pipe: Pipe):
        self.pipe = pipe
        self.selector = selectors.DefaultSelector()
        self.selector.register(pipe, selectors.EVENT_READ, self._obey)
        self._clusters: dict[str, list[Agent]] = {}
        self._beats: list[tuple[float, int, Call]] = []
        self._order = itertools.count()

    def start(self, name: str, addresses: list[str], secret: dict[str, bytes], version: str) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.verify_mode, tls.num_tickets = ssl.CERT_REQUIRED, 0
        tls.load_verify_locations(cadata=secret["ca.crt"].decode())
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(secret["tls.crt"] + secret["tls.key"])
            tls.load_cert_chain(file.name)
        self._clusters[name] = [Agent(self, member, address, tls, version) for member, address in enumerate(addresses)]

    def stop(self, name: str) -> None:
        for agent in self._clusters.pop(name):
            agent.hang_up()
            self.selector.unregister(agent.listener)
            agent.listener.close()

    def hang_up(self, name: str) -> None:
        for agent in self._clusters[name]:
            agent.hang_up()

    def crash(self, name: str) -> None:
        """The primary's mysqld is down until another has taken its place."""
        for agent in self._clusters[name]:
            agent.crashed = agent.leads
            agent.tell()

    def served(self) -> int:
        """How many agents have a stream open, and have had orders since, and wishes too if they lead."""
        return sum(agent.ordered and (agent.wished or not agent.leads) and any(call.streams for call in agent.calls)
                   for agents in self._clusters.values() for agent in agents)

    def beat_later(self, call: Call) -> None:
        heapq.heappush(self._beats, (time.monotonic() + call.heartbeat, next(self._order), call))

    def _obey(self) -> None:
        command, arguments = self.pipe.recv()
        self.pipe.send(getattr(self, command)(*arguments))

    def _turn(self) -> None:
        timeout = max(self._beats[0][0] - time.monotonic(), 0) if self._beats else None
        for key, _ in self.selector.select(timeout):
            if key.fileobj.fileno() >= 0:  # an earlier one may have closed it
                key.data()
        while self._beats and self._beats[0][0] <= time.monotonic():
            call = heapq.heappop(self._beats)[2]
            if not call.closed:
                call.send(chunk(""))
                self.beat_later(call)


def serve(pipe: Pipe) -> None:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    host = Host(pipe)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            host._turn()


class StandIn:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._lock = threading.Lock()
        self._process = context.Process(target=serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, command: str, *arguments: Any) -> Optional[int]:
        with self._lock:
            self._pipe.send((command, arguments))
            return self._pipe.recv()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
