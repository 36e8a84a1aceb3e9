# SPDX-License-Identifier: Apache-2.0
"""What the failover tests share."""

import signal
from contextlib import contextmanager

import pymysql
import pytest

from . import wait_for
from .load import TABLE, Writers, assert_same_data, in_background

CLONED = "The clone is complete"
REWOUND = "unacknowledged transactions"


@contextmanager
def under_load(cluster, **options):
    """Whatever happens inside, the cluster heals, and has every acknowledged write on every member."""
    with Writers(cluster, **options) as writers:
        yield writers
        cluster.wait_healthy()
        writers.wait_progress()
    writers.assert_kept()
    assert_same_data(cluster)


def topology(cluster):
    return cluster.status["topology"]


def protected(cluster):
    cluster.wait_healthy()
    wait_for(lambda: topology(cluster)["proven"] == len(cluster.members) // 2, "the full guarantee")
    return cluster


def wait_new_primary(cluster, old):
    def moved():
        assert topology(cluster)["state"] == "Serving"
        return cluster.value("SELECT @@hostname", timeout=1) == cluster.primary.name != old.name

    wait_for(moved, f"a primary other than {old.name}")
    return cluster.primary


def wait_closed(cluster, reason, *awaited):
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
    """Asks as the administrator, since a deposed primary may refuse clients."""
    with member.admin() as admin:
        return admin.value("SELECT @@super_read_only")


def switch_over(cluster, member=None):
    status = cluster.wait_operation(cluster.operation("Switchover", **({"member": member.name} if member else {})))
    assert status["phase"] == "Succeeded", status
    wait_for(lambda: cluster.primary == cluster.member(topology(cluster)["primary"]["member"]))


def wait_unprotected(cluster, cause):
    def named():
        return cause.name in cluster.assert_condition("FailoverReady", "False")["message"]

    wait_for(named, f"FailoverReady to be false because of {cause.name}")


def kill(member):
    member.signal_mysqld(signal.SIGKILL)


def local_client(member):
    """Root on the member's own socket, which a cut cable does not take away."""
    return member.connect(unix_socket=f"/proc/{member.agent_pid}/root/var/run/mysqld/mysqld.sock", ssl=None,
                          timeout=120)


def waiting_commit(member, client, statement):
    """Returns once the statement is in the binlog and waits for an acknowledgement."""
    binlog = max((member.volume / "data").glob("binlog.[0-9]*"))
    start = binlog.stat().st_size
    result = in_background(client, statement)

    # Of an INSERT, the binlog has only the value.
    text = statement.split("'")[1] if statement.startswith("INSERT") else statement
    wait_for(lambda: text.encode() in binlog.read_bytes()[start:], interval=0.02)
    return result


def assert_failed(result):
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
    with member.admin() as admin:
        admin.rows(f"LOCK TABLES {TABLE} READ")
        yield


def lose_volume(member):
    uid = member.namespace.get("PersistentVolumeClaim", member.claim)["metadata"]["uid"]
    member.namespace.delete("PersistentVolumeClaim", member.claim)
    member.signal_agent(signal.SIGKILL)
    member.delete_pod(grace=0)
    wait_for(lambda: member.namespace.get("PersistentVolumeClaim", member.claim)["metadata"]["uid"] != uid)
