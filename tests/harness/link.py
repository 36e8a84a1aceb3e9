# SPDX-License-Identifier: Apache-2.0
"""A TCP relay on loopback that stands for a site's link: it notes when each byte passes, and can fail in mid-transfer.

    with Link(("127.0.0.1", port)) as link:     # clients connect to link.authority
        link.fail_after(10 << 20)
        ...
        wait_for(lambda: link.failed)
        link.mend()
"""

import socket
import ssl
import threading
import time
from contextlib import suppress
from typing import Callable, Optional

from .seaweed import LOOPBACK, free_ports


class Link:
    """`sent` has the monotonic time and the size of each chunk from a client, and `total` counts both directions.
    With `tls`, the link ends TLS and passes on plain text."""

    def __init__(self, target: tuple[str, int], tls: Optional[ssl.SSLContext] = None):
        self.target, self.tls = target, tls
        self.port, = free_ports(1)
        self.authority = f"{LOOPBACK}:{self.port}"
        self.sent: list[tuple[float, int]] = []
        self.total, self.failed = 0, False
        self.seconds_per_byte = 0.0  # slows each connection down
        self._limit, self._silent = float("inf"), False
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()

    def __enter__(self) -> "Link":
        self._listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def fail_after(self, count: int, silent: bool = False) -> None:
        """After so many more bytes, ends all connections and refuses new ones. A silent link instead keeps them open,
        and passes nothing on."""
        self._limit, self._silent = self.total + count, silent

    def fail_now(self) -> None:
        """Ends all connections, and refuses new ones."""
        self._close()
        self.failed = True

    def mend(self) -> None:
        self._close()
        self._limit, self.failed = float("inf"), False
        self._listen()

    def _close(self) -> None:
        with self._lock:
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
                each.close()
            self._sockets.clear()

    def _keep(self, new: socket.socket) -> socket.socket:
        with self._lock:
            self._sockets.append(new)
        return new

    @staticmethod
    def _spawn(function: Callable, *arguments: object) -> None:
        def run() -> None:
            with suppress(OSError):
                function(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def _listen(self) -> None:
        self._spawn(self._accept, self._keep(socket.create_server((LOOPBACK, self.port))))

    def _accept(self, listener: socket.socket) -> None:
        while True:
            self._spawn(self._connect, self._keep(listener.accept()[0]))

    def _connect(self, client: socket.socket) -> None:
        if self.tls:
            client = self._keep(self.tls.wrap_socket(client, server_side=True))
        server = self._keep(socket.create_connection(self.target))
        self._spawn(self._pump, server, client, [])
        self._pump(client, server, self.sent)

    def _pump(self, source: socket.socket, sink: socket.socket, chunks: list) -> None:
        with suppress(OSError):
            while (data := source.recv(65536)) and not self.failed:
                with self._lock:
                    chunks.append((time.monotonic(), len(data)))
                    self.total += len(data)
                if self.total < self._limit:
                    time.sleep(len(data) * self.seconds_per_byte)
                    sink.sendall(data)
                    continue
                if not self._silent:
                    self._close()
                self.failed = True
        if not self.failed:
            sink.shutdown(socket.SHUT_RDWR)
