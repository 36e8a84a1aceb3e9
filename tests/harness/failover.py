# SPDX-License-Identifier: Apache-2.0
"""What the failover tests share."""

import signal
from contextlib import contextmanager

import pymysql
import pytest

from . import Connection, lab, wait_for
from .load import TABLE, Writers, assert_same_data, in_background, threads_in

# Fragments of the lines that an agent logs after a clone and after a rewind.
CLONED = "The clone is complete"
REWOUND = "unacknowledged transactions"


@contextmanager
def under_load(cluster, **options):
    """Writes during the block. Afterwards the cluster must heal, and every member must have every acknowledged
    write."""
    with Writers(cluster, **options) as writers:
        yield writers
        cluster.wait_healthy()
        writers.wait_progress()
    writers.assert_kept()
    assert_same_data(cluster)


def topology(cluster):
    return cluster.status["topology"]


def protected(cluster):
    """Waits until the cluster is healthy, and its record guarantees that a majority has each acknowledged write."""
    cluster.wait_healthy()
    wait_for(lambda: topology(cluster)["proven"] == len(cluster.members) // 2, "a majority to have each write")
    return cluster


def wait_new_primary(cluster, old):
    def moved():
        assert topology(cluster)["state"] == "Serving"
        return cluster.value("SELECT @@hostname", timeout=1) == cluster.primary.name != old.name

    wait_for(moved, f"a primary other than {old.name}")
    return cluster.primary


def wait_closed(cluster, reason, *awaited):
    """Waits until Ready is false for this reason, with a message that names the awaited members. Returns the
    message."""
    def closed():
        ready = cluster.assert_condition("Ready", "False", reason)
        assert all(member.name in ready["message"] for member in awaited), ready
        return ready["message"]

    return wait_for(closed, f"the cluster to be closed with {reason}")


def takes_writes(server):
    try:
        server.sql(f"INSERT INTO {TABLE} VALUES (UUID())", timeout=1)
    except (pymysql.MySQLError, OSError):
        return False
    return True


def is_read_only(member):
    """Asks through the admin account, since a former primary may refuse ordinary clients."""
    with member.admin() as admin:
        return admin.value("SELECT @@super_read_only")


def switch_over(cluster, member=None):
    status = cluster.wait_operation(cluster.operation("Switchover", **({"member": member.name} if member else {})))
    assert status["phase"] == "Succeeded", status
    wait_for(lambda: cluster.primary == cluster.member(topology(cluster)["primary"]["member"]))


def wait_unprotected(cluster, cause):
    """Waits until FailoverReady is false, with a message that names the member `cause`."""
    def named():
        return cause.name in cluster.assert_condition("FailoverReady", "False")["message"]

    wait_for(named, f"FailoverReady to be false because of {cause.name}")


def kill(member):
    member.signal_mysqld(signal.SIGKILL)


def local_client(member):
    """Connects as root through mysqld's Unix socket, which works while the node is unplugged."""
    return member.connect(unix_socket=f"/proc/{member.agent_pid}/root/var/run/mysqld/mysqld.sock", ssl=None,
                          timeout=120)


def client_on(node, host, cluster):
    """Connects as root from the node's network namespace, so that the connection shares the node's fate."""
    with threads_in(lab.init_of(node)) as thread:
        return thread.submit(Connection, host, cluster.password).result()


def waiting_commit(member, client, statement):
    """Starts the statement, and returns its Future once it is in the binlog and waits for an acknowledgement."""
    binlog = max((member.volume / "data").glob("binlog.[0-9]*"))
    start = binlog.stat().st_size
    result = in_background(client, statement)

    # The binlog is row-based, so it has an INSERT's value but not its text.
    text = statement.split("'")[1] if statement.startswith("INSERT") else statement
    wait_for(lambda: text.encode() in binlog.read_bytes()[start:], interval=0.02)
    return result


def assert_failed(result):
    """Asserts that the statement of a waiting_commit() ends with an error."""
    with pytest.raises(pymysql.OperationalError):
        result.result(timeout=120)


def message_of(member):
    return member.status.get("message", "")


def readers(cluster):
    """The pods behind the read-only Service."""
    slices = cluster.namespace.list("EndpointSlice", labels=f"kubernetes.io/service-name={cluster.name}-ro")
    return {endpoint["targetRef"]["name"] for item in slices for endpoint in item["endpoints"] or []
            if endpoint["conditions"]["ready"]}


@contextmanager
def stalled_applier(member):
    """Keeps the member from applying the Writers' inserts during the block, by locking their table."""
    with member.admin() as admin:
        admin.rows(f"LOCK TABLES {TABLE} READ")
        yield


def lose_volume(member):
    """Kills the member and deletes its claim, so that it comes back with an empty volume."""
    uid = member.namespace.get("PersistentVolumeClaim", member.claim)["metadata"]["uid"]
    member.namespace.delete("PersistentVolumeClaim", member.claim)
    member.signal_agent(signal.SIGKILL)
    member.delete_pod(grace=0)
    wait_for(lambda: member.namespace.get("PersistentVolumeClaim", member.claim)["metadata"]["uid"] != uid)
