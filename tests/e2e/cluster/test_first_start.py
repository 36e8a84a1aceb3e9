# SPDX-License-Identifier: Apache-2.0
"""First starts that go badly, or that are given awkward input."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import Namespace, wait_for

MARKER = "Zq7xK"
AWKWARD_PASSWORD = f"{MARKER} it's \"a\" `b` \\n\\ $HOME #c %s; -- é密🐬\n"


def test_a_kill_halfway_through_initialising(namespace, daemon):
    cluster = namespace.cluster(replicas=1, deletionPolicy="Delete")
    member = cluster.member(0)

    def initialising_mysqld():
        assert any(member.volume.glob("**/ibdata1"))
        return [pid for pid, command in member.processes() if any(w.startswith("--initialize") for w in command)][0]

    os.kill(wait_for(initialising_mysqld, interval=0.05), signal.SIGSTOP)
    member.signal_agent(signal.SIGKILL)

    cluster.wait_healthy()
    assert member.restarts == 1
    assert cluster.value("SELECT CONVERT_TZ('2024-01-01', 'UTC', 'Pacific/Wallis')") is not None
    cluster.sql("CREATE DATABASE app")

    # No budget keeps a drain from evicting the only member.
    uid = member.pod["metadata"]["uid"]
    namespace.request("POST", namespace.path("Pod", member.name) + "/eviction",
                      {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": member.name}})
    wait_for(lambda: member.pod["metadata"]["uid"] != uid and cluster.sql("SHOW DATABASES LIKE 'app'", timeout=5))

    # Since there is a cluster with data at hand: the policy Delete leaves nothing.
    volume = member.volume
    cluster.delete()
    wait_for(lambda: not namespace.list("PersistentVolumeClaim") and not namespace.list("Secret"))
    wait_for(lambda: not volume.exists())

    # Applied again, it is a new cluster.
    old_password = cluster.password
    cluster = namespace.cluster(replicas=1).wait_healthy()
    assert cluster.password != old_password and not cluster.sql("SHOW DATABASES LIKE 'app'")


@pytest.fixture
def longest_namespace(kube):
    with Namespace("longest", length=63) as namespace:
        yield namespace


def test_awkward_password_longest_names_and_an_unknown_uid(longest_namespace):
    namespace, name = longest_namespace, "n" * 45
    daemon = namespace.daemon(log_level="debug")
    namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"{name}-secret"},
                      "stringData": {"root-password": AWKWARD_PASSWORD}})
    ids = {"runAsUser": 123456, "runAsGroup": 123456, "fsGroup": 123456}
    cluster = namespace.cluster(name, replicas=2, pod={"securityContext": ids}).wait_healthy()

    assert cluster.password == AWKWARD_PASSWORD.encode()
    cluster.sql("CREATE DATABASE app")
    wait_for(lambda: cluster.ro.sql("SHOW DATABASES LIKE 'app'"))

    seen = [daemon.log(), json.dumps([cluster.get(), cluster.pods(), namespace.events()])]
    for member in cluster.members:
        assert "Uid:\t123456\t" in Path(f"/proc/{member.mysqld_pid}/status").read_text()
        seen += [member.log(), member.log("agent"), repr(list(member.processes()))]
    assert not [text for text in seen if MARKER in text]
