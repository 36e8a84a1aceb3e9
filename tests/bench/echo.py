# SPDX-License-Identifier: Apache-2.0
"""`echo.py PORT` stands in for mysqld behind a router. Like mysqld it speaks first, and then it echoes what it gets.

It is a program of its own, because each process has its own limit of descriptors. It ends with its standard input.
"""

import resource
import selectors
import socket
import sys
from contextlib import suppress

GREETING = b"hello"


def raise_descriptor_limit() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def serve(port: int) -> None:
    raise_descriptor_limit()
    listener = socket.create_server(("", port))
    selector = selectors.DefaultSelector()
    for source in (listener, sys.stdin):
        selector.register(source, selectors.EVENT_READ)
    print("listening", flush=True)

    while True:
        for key, _ in selector.select():
            if key.fileobj is sys.stdin:
                return
            with suppress(OSError):
                if key.fileobj is listener:
                    stream, _ = listener.accept()
                    selector.register(stream, selectors.EVENT_READ)
                    stream.sendall(GREETING)
                    continue
                if data := key.fileobj.recv(4096):
                    key.fileobj.sendall(data)
                    continue
            if key.fileobj is not listener:
                selector.unregister(key.fileobj).fileobj.close()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
