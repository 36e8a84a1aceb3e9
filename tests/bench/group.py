# SPDX-License-Identifier: Apache-2.0
"""Group Replication for comparison: three plain pods, with only the settings that a group needs to form."""

import time
from contextlib import suppress
from typing import Any

import pymysql

from harness import Connection, Namespace, lab, wait_for
from harness.cluster import TEST_SPEC
from harness.load import Writers
from harness.sql import Server

NAME = "group"
PASSWORD = "bench"
PORT = 33061

SCRIPT = f"""
set -e
options="--no-defaults --datadir=/var/lib/mysql/data --socket=/tmp/mysqld.sock --pid-file=/tmp/mysqld.pid"
if [ ! -d /var/lib/mysql/data ]; then
  echo "CREATE USER root IDENTIFIED BY '{PASSWORD}';" >/tmp/init.sql
  echo "GRANT ALL ON *.* TO root;" >>/tmp/init.sql
  mysqld $options --initialize-insecure --init-file=/tmp/init.sql
fi
exec mysqld $options --server-id=$((${{POD##*-}} + 1)) --report-host=$IP --loose-mysqlx=OFF \\
  --gtid-mode=ON --enforce-gtid-consistency=ON --relay-log=relay"""

GROUP_FLAGS = f"""--plugin-load-add=group_replication.so \\
  --group-replication-group-name=6f1d3c52-8a47-4be0-9c15-2d7e0b9a4c63 --group-replication-start-on-boot=OFF \\
  --group-replication-local-address=$IP:{PORT} --group-replication-ip-allowlist=10.244.0.0/16 \\
  --group-replication-recovery-use-ssl=ON
"""


def stateful_set(name: str, flags: str) -> dict:
    """A StatefulSet of three mysqld with these flags, each on a node of its own. throughput.py uses it too."""
    labels = {"app": name}
    container = {
        "name": "mysql", "image": f"mysql:{TEST_SPEC['version']}",
        "command": ["sh", "-c", f"{SCRIPT} {flags}".replace("$", "$$")],  # or the kubelet would expand $(...)
        "env": [{"name": variable, "valueFrom": {"fieldRef": {"fieldPath": path}}}
                for variable, path in (("POD", "metadata.name"), ("IP", "status.podIP"))],
        "volumeMounts": [{"name": "data", "mountPath": "/var/lib/mysql"}, {"name": "tmp", "mountPath": "/tmp"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "containers": [container],
        "volumes": [{"name": "tmp", "emptyDir": {}}],
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 999, "runAsGroup": 999, "fsGroup": 999,
                            "seccompProfile": {"type": "RuntimeDefault"}},
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}]}},
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": {
        "replicas": 3, "podManagementPolicy": "Parallel", "serviceName": name, "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }}


def connect(address: str, **options: Any) -> Connection:
    return Connection(address, PASSWORD.encode(), **options)


class Group(Server):
    """A running group. A client finds the primary by asking the members, first the one that answered last."""

    def __init__(self, namespace: Namespace):
        self.namespace = namespace
        self._addresses: dict[str, str] = {}
        self._last_answered = ""
        namespace.create(stateful_set(NAME, GROUP_FLAGS))
        for ordinal in range(3):
            self.join(f"{NAME}-{ordinal}")

    def join(self, pod: str) -> None:
        """Adds the pod's mysqld to the group. The first member to join bootstraps the group."""
        def reach() -> Connection:
            address = self.namespace.get("Pod", pod)["status"]["podIP"]
            connect(address, timeout=1).close()
            return connect(address, timeout=120)

        seeds = ",".join(f"{address}:{PORT}" for name, address in self._addresses.items() if name != pod)
        with wait_for(reach, f"mysqld in {pod}", timeout=240) as member:
            member.rows("SET GLOBAL group_replication_group_seeds = %s", seeds)
            member.rows("SET GLOBAL group_replication_bootstrap_group = %s", int(not seeds))
            member.rows("START GROUP_REPLICATION USER = 'root', PASSWORD = %s", PASSWORD)
            member.rows("SET GLOBAL group_replication_bootstrap_group = OFF")
            self._addresses = self._addresses | {pod: member.host}
            wait_for(lambda: member.value("SELECT COUNT(*) FROM performance_schema.replication_group_members "
                                          "WHERE member_state = 'ONLINE'") == len(self._addresses),
                     f"{pod} to be online")

    def primary(self, **options: Any) -> str:
        """Returns the name of the primary's pod."""
        addresses = self._addresses
        for pod in sorted(addresses, key=lambda pod: pod != self._last_answered):
            with suppress(pymysql.MySQLError, OSError), connect(addresses[pod], **options) as member:
                hosts = member.rows("SELECT member_host FROM performance_schema.replication_group_members "
                                    "WHERE member_role = 'PRIMARY' AND member_state = 'ONLINE'")
                self._last_answered = pod
                for name, address in addresses.items():
                    if (address,) in hosts:
                        return name
                break
        raise pymysql.OperationalError(2003, "the group has no primary")

    def connect(self, **options: Any) -> Connection:
        return connect(self._addresses[self.primary(**options)], **options)

    def power_cut(self, writers: Writers) -> float:
        """Powers off the primary's node, and returns the longest gap between acknowledged writes.

        The gap is measured before the old primary returns, so a pause while it rejoins does not count.
        """
        writers.wait_progress()
        pod = self.primary()
        node = self.namespace.get("Pod", pod)["spec"]["nodeName"]
        start = time.monotonic()
        lab.power_off(node)
        writers.wait_progress()
        gap = writers.longest_gap(start)
        lab.power_on(node)
        self.join(pod)
        return gap
