# SPDX-License-Identifier: Apache-2.0
"""A proxy that makes two API servers look like one, so that one daemon can manage a fleet and a real cluster.

A request for the fleet's namespace goes to the ControlPlane, and any other to the lab's API server.
"""

import asyncio
import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator
from urllib.parse import urlsplit

from harness import Kube

from .control_plane import ControlPlane, write_kubeconfig


async def pump(source: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(65536):
            client.write(data)
            await client.drain()
    client.close()


async def route(plane: ControlPlane, lab: Kube, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    """Serves one client connection. The client waits for each response before it sends its next request, so
    responses can be copied back without parsing them."""
    upstreams: dict[Kube, tuple[asyncio.StreamWriter, asyncio.Task]] = {}
    with suppress(OSError, asyncio.IncompleteReadError):
        while head := await requests.readuntil(b"\r\n\r\n"):
            body = await requests.readexactly(sum(map(int, re.findall(rb"Content-Length: (\d+)", head))))
            kube = plane if f"/namespaces/{plane.namespace}/".encode() in head.split()[1] else lab
            if kube not in upstreams:
                address = urlsplit(kube.server)
                answers, upstream = await asyncio.open_connection(address.hostname, address.port, ssl=plane.tls)
                upstreams[kube] = upstream, asyncio.create_task(pump(answers, client))
            upstreams[kube][0].write(head + body)

    client.close()
    for upstream, _ in upstreams.values():
        upstream.transport.abort()


@contextmanager
def joined(plane: ControlPlane, lab: Kube) -> Iterator[Path]:
    """Runs the proxy, and yields a kubeconfig for it. Requests reach both API servers as their admin."""
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(lambda *ends: route(plane, lab, *ends), "127.0.0.1", 0))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        port = server.sockets[0].getsockname()[1]
        yield write_kubeconfig(plane.directory / "joined.conf", f"http://127.0.0.1:{port}")
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
