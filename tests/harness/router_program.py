# SPDX-License-Identifier: Apache-2.0
"""mysqlop-router and stand-ins for the members, on the loopback device of a network namespace of their own.

A stand-in announces whatever the test says. In place of mysqld it has a listening socket, so the test holds both ends
of each connection.
"""

import ctypes
import json
import os
import select
import signal
import socket
import ssl
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Optional

from . import lab
from .pki import Authority
from .wait import wait_for

WRITE, READ, HTTP, ANNOUNCEMENTS = 3306, 3307, 9104, 9444
PATIENCE = 60
CLONE_NEWNET = 0x40000000

# The router listens on MySQL's port at every address, so the stand-ins listen on another.
STAND_IN_PORT = 13306
RULES = f"""
table inet members {{
    set dark {{ type ipv4_addr . inet_service; }}
    chain out {{
        type nat hook output priority -100;
        ip daddr 127.0.1.0/24 tcp dport {WRITE} dnat ip to ip daddr : {STAND_IN_PORT}
        ip6 daddr fd00::/64 tcp dport {WRITE} dnat ip6 to ip6 daddr : {STAND_IN_PORT}
    }}
    chain in {{
        type filter hook input priority 0;
        ip daddr . tcp dport @dark drop
    }}
}}"""


@contextmanager
def private_network() -> Iterator[None]:
    """Moves this thread, and so the threads and processes that it starts, into a new network namespace."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), "cannot create a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            subprocess.run(["nft", "-f", "-"], input=RULES, text=True, check=True)
            yield
        finally:
            if libc.setns(outside.fileno(), CLONE_NEWNET) != 0:
                raise OSError(ctypes.get_errno(), "cannot leave the network namespace")


def parse_metrics(text: str) -> dict[str, float]:
    """Maps each series, without the prefix that all share, to its value."""
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("mysqlop_router_"): float(value) for name, value in samples}


def fetch(address: str, path: str) -> Optional[str]:
    """The body of a router's answer, or None if its status is an error."""
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{address}:{HTTP}{path}", timeout=PATIENCE) as response:
            return response.read().decode()
    except urllib.error.HTTPError:
        return None


class StandIn:
    def __init__(self, ordinal: int, address: str, tls: Path):
        self.ordinal, self.address = ordinal, address
        self.instance = {"member": ordinal, "uuid": f"{ordinal:08}-0000-0000-0000-000000000000"}
        self.fields: dict[str, Any] = {"version": 1, **self.instance}
        self.use_certificate(tls)
        self._streams: list[ssl.SSLSocket] = []
        self._lock = threading.Lock()
        self._family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._agent = socket.create_server((address, ANNOUNCEMENTS), family=self._family)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        self.listen()

    def use_certificate(self, tls: Path) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls / "tls.crt", tls / "tls.key")
        self._context = context

    def listen(self) -> None:
        self.mysqld = socket.create_server((self.address, STAND_IN_PORT), family=self._family, backlog=128)
        self.mysqld.settimeout(PATIENCE)

    def _serve(self) -> None:
        while True:
            try:
                plain, _ = self._agent.accept()
            except OSError:
                return
            plain.settimeout(5)
            with suppress(OSError):
                stream = self._context.wrap_socket(plain, server_side=True)
                stream.recv(4096)
                with self._lock:
                    self._streams.append(stream)
                    stream.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + self._line())

    def _line(self) -> bytes:
        return json.dumps(self.fields).encode() + b"\n"

    def send(self, data: bytes) -> None:
        with self._lock:
            for stream in self._streams:
                with suppress(OSError):
                    stream.sendall(data)

    def announce(self, **fields: Any) -> None:
        self.fields |= fields
        self.send(self._line())

    def drop_streams(self) -> None:
        with self._lock:
            while self._streams:
                self._streams.pop().close()

    def go_dark(self, *ports: int) -> None:
        """Drops every packet to these ports, or else to all."""
        elements = ", ".join(f"{self.address} . {port}" for port in ports or (STAND_IN_PORT, ANNOUNCEMENTS))
        subprocess.run(["nft", f"add element inet members dark {{ {elements} }}"], check=True)

    def close(self) -> None:
        with suppress(OSError):
            self._agent.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._agent.close()
        self.drop_streams()
        self.mysqld.close()


class RouterRig(ExitStack):
    """Three stand-ins, of which the first is the primary, and a router that start() runs."""

    def __init__(self, directory: Path):
        super().__init__()
        self.directory = directory
        self.authority = Authority(directory / "ca")
        self.tls = self.authority.issue(directory / "tls", "member", "DNS:mysqlop-agent")
        self.members: list[StandIn] = []
        self.epoch = 0
        self.process: Optional[subprocess.Popen] = None

    def __enter__(self) -> "RouterRig":
        self.enter_context(private_network())
        self.callback(self.stop)
        for ordinal in range(3):
            self.add_member(ordinal, f"127.0.1.{ordinal + 1}")
        self.serve(self.members[0])
        return self

    def add_member(self, ordinal: int, address: str) -> StandIn:
        if ":" in address:
            subprocess.run(["ip", "address", "add", address, "dev", "lo", "nodad"], check=True)
        member = StandIn(ordinal, address, self.tls)
        self.callback(member.close)
        self.members.append(member)
        return member

    def record(self, primary: StandIn, state: str = "Serving", election: str = "Failover") -> dict[str, Any]:
        """The fields of a record with the next epoch."""
        self.epoch += 1
        return {"epoch": self.epoch, "cluster": "c1", "state": state, "election": election, "primary": primary.instance}

    def serve(self, primary: StandIn, election: str = "Failover") -> None:
        """All members announce this primary, and their own roles under it."""
        record = self.record(primary, election=election)
        for member in self.members:
            member.announce(**record, takesWriters=member is primary, takesReaders=member is not primary,
                            addresses=[other.address for other in self.members])

    def start(self, name: str = "127.0.1.1", descriptors: Optional[int] = None) -> None:
        """By default the router's "DNS" knows only the first member, and it learns of the others from that one."""
        limit = ["prlimit", f"--nofile={descriptors}"] if descriptors else []
        with open(self.directory / "log", "a") as log:
            self.process = subprocess.Popen(
                [*limit, lab.BUILD / "mysqlop-router", "--ca-file", self.tls / "ca.crt", "--state-dir", self.directory],
                env=os.environ | {"MYSQLOP_MEMBERS": name}, stderr=log)
        wait_for(lambda: fetch("127.0.0.1", "/healthz"), interval=0.02)

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0, self.log

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text()

    @property
    def ready(self) -> bool:
        return fetch("127.0.0.1", "/readyz") is not None

    @property
    def metrics(self) -> dict[str, float]:
        return parse_metrics(fetch("127.0.0.1", "/metrics") or "")

    def wait_metric(self, name: str, value: float) -> None:
        __tracebackhide__ = True
        wait_for(lambda: self.metrics[name] == value, f"{name} to be {value}", PATIENCE, interval=0.02)

    def connect(self, port: int = WRITE, address: str = "127.0.0.1") -> socket.socket:
        return self.enter_context(socket.create_connection((address, port), PATIENCE))

    def accept(self) -> tuple[StandIn, socket.socket]:
        """The next connection that arrives at any member."""
        listening = {member.mysqld: member for member in self.members if member.mysqld.fileno() >= 0}
        readable, _, _ = select.select(listening, [], [], PATIENCE)
        assert readable, "no member got a connection"
        server = self.enter_context(readable[0].accept()[0])
        server.settimeout(PATIENCE)
        return listening[readable[0]], server

    def greet(self, client: socket.socket) -> tuple[StandIn, socket.socket]:
        """Accepts the client's connection, and sends the first byte as mysqld would."""
        member, server = self.accept()
        server.sendall(b"!")
        assert client.recv(1) == b"!"
        return member, server

    def pair(self, expected: StandIn, port: int = WRITE) -> tuple[socket.socket, socket.socket]:
        """The client's and the server's end of a new connection, which must lead to that member."""
        client = self.connect(port)
        member, server = self.greet(client)
        assert member is expected, f"the connection went to member {member.ordinal}"
        return client, server
