# SPDX-License-Identifier: Apache-2.0
"""What a router costs: its memory, its throughput against HAProxy's, and how many connections it can forward."""

import re
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Iterator

from chaos import observe
from chaos.inspection import kept_on_failure
from harness import Cluster, Member, lab, wait_for
from harness.cluster import Service
from harness.load import threads_in

from . import echo, throughput
from .node import client_node, router_pod
from .usage import Figures, idle_costs, memory

HAPROXY_ROOT = lab.STATE / "tools/haproxy-root"
NEEDS = [HAPROXY_ROOT]

IDLE_SECONDS = 10
IDLE_MIB = 12
LOSS_PERCENT = 5
# Commits bound the first workload, whose rate varies by a fifth from one moment to the next. The second is nothing but
# round trips, which is the hardest case for a forwarder, and each side gets the processors to itself.
WORKLOADS = {"oltp_read_write": throughput.at_once, "oltp_point_select": throughput.in_turn}
WORKLOAD_SECONDS = 3
CONNECTIONS = 10000
ECHO_PORT = 13306

HAPROXY_CONFIG = """
global
  maxconn 1000
listen mysql
  mode tcp
  bind :3306
  timeout connect 5s
  timeout client 1h
  timeout server 1h
  server primary {address}:3306
"""


def router_pid(cluster: Cluster, node: str) -> int:
    """The bundled loader runs the router, so its name is not the command's first word."""
    processes = Member(cluster, router_pod(cluster, node)["metadata"]["name"]).processes()
    return [pid for pid, command in processes if any(word.endswith("mysqlop-router") for word in command)][0]


def start_haproxy(cluster: Cluster, node: str) -> Service:
    """Puts HAProxy where the router is: behind a Service, in a pod on the same node that has the same resources."""
    name, image, router = "haproxy", "lab.invalid/haproxy:1", router_pod(cluster, node)["spec"]
    lab.call("image", "dir", HAPROXY_ROOT, image)
    metadata = {"name": name, "labels": {"app": name}}
    container = {"name": name, "image": image, "command": ["/usr/sbin/haproxy", "-db", "-f", "/config/haproxy.cfg"],
                 "volumeMounts": [{"name": "config", "mountPath": "/config"}],
                 **{key: router["containers"][0][key] for key in ("resources", "securityContext")}}
    for kind, body in {
        "ConfigMap": {"data": {"haproxy.cfg": HAPROXY_CONFIG.format(address=cluster.primary.ip)}},
        "Service": {"spec": {"selector": metadata["labels"], "ports": [{"port": 3306}]}},
        "Pod": {"spec": {"nodeName": node, "containers": [container], "securityContext": router["securityContext"],
                         "terminationGracePeriodSeconds": 1,
                         "volumes": [{"name": "config", "configMap": {"name": name}}]}},
    }.items():
        cluster.namespace.create({"apiVersion": "v1", "kind": kind, "metadata": metadata, **body})

    service = Service(cluster, name)
    wait_for(lambda: service.value("SELECT 1", timeout=1), "HAProxy to lead to the primary")
    with threads_in(lab.init_of(node)) as thread:
        wait_for(lambda: thread.submit(service.value, "SELECT 1", timeout=1).result(), f"its Service on {node}")
    return service


def compare(cluster: Cluster, node: str, rounds: int, figures: Figures) -> None:
    addresses = {"the router": cluster.rw.ip, "HAProxy": start_haproxy(cluster, node).ip}
    servers = [server.connect for server in (cluster.primary, *cluster.replicas)]
    throughput.sysbench(servers, "prepare")
    for workload, schedule in WORKLOADS.items():
        ours, theirs = schedule(list(addresses), rounds, lambda side: throughput.sysbench(
            servers, "run", workload, WORKLOAD_SECONDS, node, addresses[side]))
        for side, rates in zip(addresses, (ours, theirs)):
            figures.add(f"sysbench {workload} through {side}", median(rates), "transactions/s")
        figures.add(f"sysbench {workload}: the router's loss, the median of the rounds",
                    throughput.loss(ours, theirs), "%", LOSS_PERCENT)


@contextmanager
def echo_in_place_of(primary: Member, router_address: str) -> Iterator[None]:
    """Within the primary's pod, hands that router's new connections to an echo server. mysqld would need a thread and
    its buffers for each, and the router, which only forwards bytes, cannot tell the difference."""
    enter = ["nsenter", f"--net=/proc/{primary.agent_pid}/ns/net"]
    with subprocess.Popen([*enter, sys.executable, echo.__file__, str(ECHO_PORT)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline(), "the echo server has not started"
        subprocess.run([*enter, "nft", "add table ip echo; add chain ip echo in { type nat hook prerouting priority "
                        f"-100; }}; add rule ip echo in ip saddr {router_address} tcp dport 3306 redirect to "
                        f":{ECHO_PORT}"], check=True)
        try:
            yield
        finally:
            subprocess.run([*enter, "nft", "delete table ip echo"], check=True)


def echoes(stream: socket.socket, data: bytes) -> bool:
    try:
        stream.sendall(data)
        return stream.recv(64) == data
    except OSError:
        return False


def open_many(address: str, stack: ExitStack) -> list[socket.socket]:
    """Opens connections until there are enough, or one is not greeted."""
    streams: list[socket.socket] = []
    try:
        while len(streams) < CONNECTIONS:
            stream = stack.enter_context(socket.create_connection((address, 3306), timeout=5))
            if stream.recv(64) != echo.GREETING:
                raise ConnectionError("no greeting")
            streams.append(stream)
    except OSError as error:
        print(f"connection {len(streams) + 1} failed: {error}")
    return streams


def hold_many(cluster: Cluster, node: str, figures: Figures) -> None:
    """A connection counts if it still carries bytes both ways once all are open."""
    echo.raise_descriptor_limit()
    pid = router_pid(cluster, node)
    with echo_in_place_of(cluster.primary, router_pod(cluster, node)["status"]["podIP"]), ExitStack() as stack:
        with threads_in(lab.init_of(node)) as thread:
            streams = thread.submit(open_many, cluster.rw.ip, stack).result()
        held = sum(echoes(stream, b"%d" % number) for number, stream in enumerate(streams))
        used = memory(pid)

    limit, = re.findall(r"Max open files +(\d+)", Path(f"/proc/{pid}/limits").read_text())
    figures.add("connections that one router forwards at once, to an echo server in mysqld's place; each takes two of "
                f"the {limit} descriptors that this machine allows it", held, "connections", least=CONNECTIONS)
    figures.add("the router's memory with those connections", used, "MiB")


def measure(spec: dict, rounds: int, figures: Figures) -> None:
    with kept_on_failure("router") as namespace:
        namespace.daemon()
        cluster = namespace.cluster(**spec).wait_healthy()
        observe.wait_healed(cluster)
        node = client_node(cluster, 0)

        idle = idle_costs([wait_for(lambda: router_pid(cluster, each)) for each in lab.nodes()], IDLE_SECONDS)
        figures.add("an idle router's memory, the most of any node", max(cost.memory for cost in idle), "MiB", IDLE_MIB)
        figures.add("an idle router's CPU, the most of any node", max(cost.cpu for cost in idle), "%")
        compare(cluster, node, rounds, figures)
        hold_many(cluster, node, figures)
