# SPDX-License-Identifier: Apache-2.0
"""Thousands of stand-in agents in one process, with no mysqld behind them.

Each listens on an address of its own, and speaks the protocols of src/protocol/agent.h and accounts.h over mutual TLS.
It streams reports, sends heartbeats at the interval that the daemon asks for, and accepts the desired state and the
desired accounts. It reports at once that it has done what the topology record asks, and it never has a transaction.

The benchmark uses StandInAgents, which starts the process and sends commands to the Host in it. The Host has an Agent
for each member, and an Agent has a Link for each connection from the daemon.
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

# The seconds between heartbeats, for each path of the report stream. "calm" is AGENT_QUERY_SLOW_HEARTBEAT.
HEARTBEATS = {"/v1/reports": 2, "/v1/reports?calm=1": 30}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(line: str) -> bytes:
    return f"{len(line) + 1:x}\r\n{line}\n\r\n".encode()


class Agent:
    def __init__(self, host: "Host", member: int, address: str, tls: ssl.SSLContext, version: str):
        self.host, self.member, self.tls = host, member, tls
        self.identity = {"version": 1, "member": member, "volume": secrets.token_hex(8), "uuid": str(uuid.uuid4()),
                         "mysqlVersion": version, "settings": "InForce"}
        self.desired: dict = {}
        self.has_desired = self.has_accounts = self.crashed = False
        self.links: set[Link] = set()
        self.listener = socket.create_server((address, AGENT_PORT))
        host.selector.register(self.listener, selectors.EVENT_READ, self.accept)

    def accept(self) -> None:
        self.links.add(Link(self, self.listener.accept()[0]))

    @property
    def is_primary(self) -> bool:
        record = self.desired.get("record")
        return bool(record) and record["state"] == "Serving" and record["primary"]["member"] == self.member

    def report(self) -> str:
        report = self.identity | {"settings": "InForce",
                                  "data": "Blank", "server": "Stopped" if self.crashed else "Running",
                                  "unordered": not self.has_desired, "generation": self.desired.get("generation", 0)}
        if record := self.desired.get("record"):
            source = {"Serving": record["primary"], "Syncing": record.get("candidate")}.get(record["state"])
            report |= {"record": record, "epoch": record["epoch"], "data": "Joined", "witness": True}
            if not self.crashed:
                report |= {"serving": True, "writable": self.is_primary,
                           "following": bool(source) and source["member"] != self.member}
        return json.dumps(report)

    def send_report(self) -> None:
        """Sends the current report on each report stream that does not have it yet."""
        for link in list(self.links):
            if link.streams_reports and link.last_report != (report := self.report()):
                link.last_report = report
                link.send(chunk(report))

    def set_desired(self, desired: dict) -> None:
        """Ignores a desired state with an older record. A crashed member recovers once another is the primary."""
        if desired.get("record", {}).get("epoch", 0) >= self.desired.get("record", {}).get("epoch", 0):
            self.desired = desired
        self.has_desired = True
        if self.crashed and self.desired["record"]["primary"]["member"] != self.member:
            self.crashed = False
        self.send_report()

    def disconnect(self) -> None:
        for link in list(self.links):
            link.close()


class Link:
    """One connection from the daemon to an agent."""

    def __init__(self, agent: Agent, plain: socket.socket):
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.agent = agent
        self.socket = agent.tls.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
        self.received, self.last_report = b"", ""
        self.streams_reports = self.closed = False
        self.heartbeat = 0
        agent.host.selector.register(self.socket, selectors.EVENT_READ, self.read)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self.agent.host.selector.unregister(self.socket)
        self.socket.close()
        self.agent.links.discard(self)
        if self.streams_reports:
            self.agent.has_desired = self.agent.has_accounts = False
            self.agent.send_report()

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
        head, separator, body = self.received.partition(b"\r\n\r\n")
        if separator and len(body) >= sum(map(int, re.findall(rb"Content-Length: (\d+)", head))):
            self.received = b""
            self.answer(head.split()[1].decode(), body)

    def answer(self, path: str, body: bytes) -> None:
        if path in HEARTBEATS:
            self.heartbeat = HEARTBEATS[path]
            for option, value in (socket.TCP_KEEPIDLE, 2), (socket.TCP_KEEPINTVL, 1):
                self.socket.setsockopt(socket.IPPROTO_TCP, option, value)
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if body:
                self.agent.set_desired(json.loads(body))
            self.streams_reports = True
            self.send(STREAM)
            self.agent.send_report()
            self.agent.host.schedule_heartbeat(self)
        elif path == "/v1/orders":
            self.send(b"HTTP/1.1 204 No Content\r\n\r\n")
            self.agent.set_desired(json.loads(body))
        elif path == "/v1/accounts":
            outcomes = {key: {"usable": True} for key in json.loads(body)["wishes"]}
            self.agent.has_accounts = True
            self.send(STREAM + chunk(json.dumps({"version": 1, "outcomes": outcomes})) + b"0\r\n\r\n")
        else:
            raise ValueError(f"the daemon asks for {path}")


class Host:
    """The event loop of the agents' process. start, stop, disconnect, crash and count_synced are the commands that
    StandInAgents.ask() can send."""

    def __init__(self, pipe: Pipe):
        self.pipe = pipe
        self.selector = selectors.DefaultSelector()
        self.selector.register(pipe, selectors.EVENT_READ, self._run_command)
        self._clusters: dict[str, list[Agent]] = {}
        self._heartbeats: list[tuple[float, int, Link]] = []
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
            agent.disconnect()
            self.selector.unregister(agent.listener)
            agent.listener.close()

    def disconnect(self, name: str) -> None:
        for agent in self._clusters[name]:
            agent.disconnect()

    def crash(self, name: str) -> None:
        """Makes the primary report that its mysqld is stopped, until another member is the primary."""
        for agent in self._clusters[name]:
            agent.crashed = agent.is_primary
            agent.send_report()

    def count_synced(self) -> int:
        """Counts the agents that have an open report stream and have received the desired state since they lost the
        last one. A primary must also have received the desired accounts."""
        return sum(agent.has_desired and (agent.has_accounts or not agent.is_primary)
                   and any(link.streams_reports for link in agent.links)
                   for agents in self._clusters.values() for agent in agents)

    def schedule_heartbeat(self, link: Link) -> None:
        heapq.heappush(self._heartbeats, (time.monotonic() + link.heartbeat, next(self._order), link))

    def _run_command(self) -> None:
        command, arguments = self.pipe.recv()
        self.pipe.send(getattr(self, command)(*arguments))

    def _run_once(self) -> None:
        timeout = max(self._heartbeats[0][0] - time.monotonic(), 0) if self._heartbeats else None
        for key, _ in self.selector.select(timeout):
            if key.fileobj.fileno() >= 0:  # an earlier handler may have closed this socket
                key.data()
        while self._heartbeats and self._heartbeats[0][0] <= time.monotonic():
            link = heapq.heappop(self._heartbeats)[2]
            if not link.closed:
                link.send(chunk(""))
                self.schedule_heartbeat(link)


def serve(pipe: Pipe) -> None:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    host = Host(pipe)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            host._run_once()


class StandInAgents:
    """Starts the agents' process, and controls it."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._lock = threading.Lock()
        self._process = context.Process(target=serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, command: str, *arguments: Any) -> Optional[int]:
        """Calls the method `command` of the Host in that process, and returns its result."""
        with self._lock:
            self._pipe.send((command, arguments))
            return self._pipe.recv()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
