# SPDX-License-Identifier: Apache-2.0
"""A primary whose commits wait, whose log is stalled, or whose clients' kernels still remember its address."""

import os
import re
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import pymysql
import pytest

from harness import frozen, holds, lab, wait_for
from harness.failover import (assert_failed, local_client, lose_volume, protected, switch_over, under_load,
                              wait_new_primary, waiting_commit)
from harness.load import TABLE, create_ledger, in_background

pytestmark = [pytest.mark.alone, pytest.mark.second_lab]


@pytest.fixture(scope="module")
def shared(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace.cluster(replicas=3)


@pytest.fixture
def cluster(shared):
    create_ledger(protected(shared))
    return shared


def test_a_hosts_shutdown_gets_no_ok_for_a_commit_that_no_replica_has(cluster):
    old, replicas = cluster.primary, cluster.replicas
    mysqld, agent = old.mysqld_pid, old.agent_pid
    with ExitStack() as stack:
        clients = [stack.enter_context(local_client(old)) for _ in range(8)]
        stack.enter_context(frozen(*(replica.agent_pid for replica in replicas)))
        for replica in replicas:
            replica.signal_mysqld(signal.SIGKILL)
        wait_for(lambda: old.sql("SHOW STATUS LIKE 'Rpl_semi_sync_source_clients'")[0][1] == "0")

        results = [waiting_commit(old, clients[0], f"INSERT INTO {TABLE} VALUES ('shut-down')")]
        results += [in_background(client, f"INSERT INTO {TABLE} VALUES (UUID())") for client in clients[1:]]
        with frozen(agent):
            for number in (signal.SIGTERM, signal.SIGQUIT, signal.SIGUSR2, signal.SIGINT, signal.SIGHUP):
                os.kill(mysqld, number)
            holds(lambda: not any(result.done() for result in results) and old.value("SELECT 1"), 2)
            os.kill(agent, signal.SIGTERM)
        for result in results:
            assert_failed(result)
    wait_for(lambda: "ignoring a signal" in old.log())


def test_a_stalled_log_stops_neither_reports_nor_fencing(cluster):
    old, line = cluster.primary, b"mysqld: " + b"x" * 3991 + b"\n"
    shim = int(re.search(r"PPid:\s+(\d+)", Path(f"/proc/{old.agent_pid}/status").read_text())[1])
    with under_load(cluster), frozen(shim):
        with open(f"/proc/{old.mysqld_pid}/fd/2", "wb", buffering=0) as log:
            os.set_blocking(log.fileno(), False)
            for _ in range(1000):
                wait_for(lambda: log.write(line), "the agent to read mysqld's log", interval=0.01)
        switch_over(cluster)
        with old.admin() as admin:
            assert admin.value("SELECT @@super_read_only") == 1
    wait_for(lambda: "The log was stalled" in old.log())


def test_both_replicas_are_cloned_while_a_commit_waits(cluster):
    primary, replicas = cluster.primary, cluster.replicas
    with under_load(cluster), local_client(primary) as client:
        with frozen(*(pid for replica in replicas for pid in (replica.agent_pid, replica.mysqld_pid))):
            result = in_background(client, f"INSERT INTO {TABLE} VALUES ('waits-for-a-clone')")
            for replica in replicas:
                lose_volume(replica)
        assert_failed(result)
    assert cluster.primary == primary


def connect_from(port, address, timeout):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    client.settimeout(timeout)
    try:
        client.bind(("", port))
        client.connect((address, 3306))
    except OSError:
        client.close()
        raise
    return client


def test_the_service_never_leads_to_a_former_primary(cluster):
    """The kernel sends a connection where it sent the last unanswered one from the same port."""
    assert Path("/proc/sys/net/netfilter/nf_conntrack_tcp_timeout_syn_sent").read_text() == "120\n"
    old, service, ports = cluster.primary, cluster.rw.ip, range(20_000, 20_004)
    node, address = old.node, old.ip

    lab.unplug(node)
    for port in ports:
        with pytest.raises(OSError):
            connect_from(port, service, 0.05)
    new = wait_new_primary(cluster, old)
    lab.plug(node)
    cluster.wait_healthy()

    remembered = lab.call("run", "conntrack", "-L", "-p", "tcp", "--dst", service, "--reply-src", address)
    assert any(f"sport={port} " in remembered for port in ports)
    for port in ports:
        with suppress(OSError, pymysql.OperationalError), cluster.connect(defer_connect=True) as client:
            client.connect(connect_from(port, service, 0.5))
            assert client.value("SELECT @@hostname") == new.name
