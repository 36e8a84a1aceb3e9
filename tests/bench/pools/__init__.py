# SPDX-License-Identifier: Apache-2.0
"""Real connection pools through a power cut: HikariCP with MariaDB Connector/J, which Debian has, and mysql2.

Each program beside this file runs some clients on one pool, and prints the key of every acknowledged write. It ends
with its standard input. With the argument "tuned" it has the settings of docs/clients.md, and otherwise the defaults.
"""

import os
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness import Cluster, lab
from harness.load import TABLE, Writers

from .. import faults
from ..gaps import inject, measured
from ..node import client_node
from ..rounds import Rounds

HERE = Path(__file__).resolve().parent
JARS = [Path(f"/usr/share/java/{name}.jar") for name in ("HikariCP", "mariadb-java-client", "slf4j-api", "slf4j-nop")]
NODE_MODULES = lab.STATE / "tools/mysql2/node_modules"
NEEDS = [*JARS, NODE_MODULES / "mysql2"]

PROGRAMS = {"HikariCP": ["java", "-cp", ":".join(map(str, JARS)), HERE / "Pool.java"],
            "mysql2": ["env", f"NODE_PATH={NODE_MODULES}", "node", HERE / "pool.js"]}


class PoolWriters(Writers):
    """Writers whose clients are in one of the PROGRAMS, on a node. The only thread here reads its output."""

    def __init__(self, cluster: Cluster, node: str, program: str, tuned: bool):
        super().__init__(cluster)
        self._threads = [threading.Thread(target=self._read, daemon=True)]
        self._process = subprocess.Popen(
            [lab.SOURCE / "tests/lab/lab", "on", node, *PROGRAMS[program], "tuned" if tuned else "defaults",
             cluster.rw.ip, TABLE, *(uuid.uuid4().hex for _ in range(self.count))],
            env=os.environ | {"MYSQL_PWD": cluster.password.decode()},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def _read(self) -> None:
        for line in self._process.stdout:
            self._log.append((time.monotonic(), line.strip()))

    def stop(self) -> None:
        self._process.stdin.close()
        super().stop()
        self._process.wait()


def power_cut(tuned: bool, rounds: Rounds, name: str, number: int) -> None:
    """Both pools go through the same power cut."""
    cluster = rounds.cluster
    node = client_node(cluster, number)
    with ExitStack() as stack:
        pools = [stack.enter_context(measured(cluster, PoolWriters(cluster, node, program, tuned),
                                              partial(rounds.results.add, name, part=program))) for program in PROGRAMS]
        inject(cluster, faults.power_off, *pools)
