# SPDX-License-Identifier: Apache-2.0
"""Compares backup and restore with `mysqldump | zstd` and its reload, on one member with the default store.
The store is encrypted."""

import os
import re
import secrets
import shlex
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, timezone
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from chaos.inspection import kept_on_failure
from harness import Cluster, Namespace, lab, wait_for
from harness.backups import TASK_LABEL, TEST_BACKUP, Backups, ctl, processes
from harness.cluster import TEST_SPEC
from harness.load import Writers
from harness.sql import Server

SPEC = {"replicas": 1, "storage": "20Gi", "deletionPolicy": "Delete",
        "resources": {"requests": {"cpu": "10m", "memory": "256Mi"}, "limits": {"cpu": "2", "memory": "4Gi"}}}
BACKUP = TEST_BACKUP | {"drill": {"enabled": False}}  # a drill would run beside whatever is timed next
LONG_TIMEOUT = 3600
LAG_ROUNDS = 10

SPEEDUP_MIN = 5
MEMORY_MAX_MIB = 64
LAG_MAX = 5

# Rows like those of sysbench: an indexed number, and two strings of random digits in groups.
DIGITS = "LPAD(FLOOR(RAND() * 1e11), 11, '0')"
INSERT = (f"INSERT INTO bench.entries (k, c, pad) SELECT RAND() * 1e9, CONCAT_WS('-', {', '.join([DIGITS] * 10)}), "
          f"CONCAT_WS('-', {', '.join([DIGITS] * 5)}) FROM bench.numbers a, bench.numbers b")


def create_tables(cluster: Server) -> None:
    cluster.sql("CREATE DATABASE bench")
    cluster.sql("CREATE TABLE bench.numbers (n INT PRIMARY KEY)")
    cluster.sql("INSERT INTO bench.numbers VALUES " + ", ".join(f"({n})" for n in range(150)))
    cluster.sql("CREATE TABLE bench.entries (id INT AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, c CHAR(120) NOT NULL, "
                "pad CHAR(60) NOT NULL, KEY (k))")


def fill(cluster: Server, data: Path, megabytes: int) -> None:
    print(f"writing up to {megabytes} MB")
    table = data / "bench/entries.ibd"
    while table.stat().st_size < megabytes * 10**6:
        cluster.sql(INSERT, timeout=LONG_TIMEOUT)


def checksum(cluster: Cluster) -> int:
    return cluster.sql("CHECKSUM TABLE bench.entries", timeout=LONG_TIMEOUT)[0][1]


@contextmanager
def peak_memory(namespace: Namespace) -> Iterator[dict[str, float]]:
    """Yields a dictionary that collects the peak resident MiB of each verb of mysqlop-backup in this namespace."""
    peaks: dict[str, float] = {}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            for pod in namespace.list("Pod", labels=TASK_LABEL):
                task = pod["metadata"]["labels"][TASK_LABEL]
                for pid in (pid for pid, command in processes(pod) if task in command[-2:]):
                    with suppress(OSError):
                        for size in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                            peaks[task] = max(peaks.get(task, 0), int(size) / 1024)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peaks
    finally:
        done.set()
        thread.join()


def back_up_and_restore(backups: Backups, name: str) -> dict[str, Any]:
    """Times a backup, a restore of it, and a drill. Each time counts from the creation of the resource, and so
    includes the start of pods. The restore lasts until a client can write."""
    backups.wait_archived()
    with peak_memory(backups.namespace) as peaks:
        start = time.monotonic()
        status = backups.wait(backups.start(name), timeout=LONG_TIMEOUT)
        stored = time.monotonic()
        restored = backups.namespace.cluster(name, restore={"cluster": backups.cluster.name, "backup": name}, **SPEC)
        restored.wait_healthy(LONG_TIMEOUT)
        end = time.monotonic()

        assert checksum(restored) == checksum(backups.cluster)
        restored.delete()
        drill_start = time.monotonic()
        ctl(backups.namespace, "verify", backups.cluster.name, "--backup", name, timeout=LONG_TIMEOUT)
        drill = time.monotonic() - drill_start

    return {"backup": stored - start, "restore": end - stored, "drill": drill, "size": status["size"], "memory": peaks}


def time_pipeline(cluster: Cluster, command: str) -> float:
    """Returns the seconds that a shell pipeline takes. In `command`, {} stands for a MySQL client's login options."""
    programs = lab.STATE / f"tools/mysql-{TEST_SPEC['version']}/bin"
    environment = os.environ | {"MYSQL_PWD": cluster.password.decode(), "PATH": f"{programs}:{os.environ['PATH']}"}
    start = time.monotonic()
    subprocess.run(["bash", "-o", "pipefail", "-c", command.format(f"--no-defaults -u root -h {cluster.rw.ip}")],
                   env=environment, check=True)
    return time.monotonic() - start


def dump_and_reload(cluster: Cluster) -> dict[str, Any]:
    """Times mysqldump and the reload of its output. The start of the cluster that is reloaded is not counted."""
    with tempfile.NamedTemporaryFile(dir=lab.STATE, suffix=".sql.zst") as file:
        path = shlex.quote(file.name)
        dump = time_pipeline(
            cluster, f"mysqldump {{}} --single-transaction --set-gtid-purged=OFF -B bench | zstd -q >{path}")
        empty = cluster.namespace.cluster("reloaded", **SPEC).wait_healthy()
        reload = time_pipeline(empty, f"zstd -dc {path} | mysql {{}}")
        size = os.path.getsize(file.name)

    assert checksum(empty) == checksum(cluster)
    empty.delete()
    return {"backup": dump, "restore": reload, "size": size}


def archive_lags(backups: Backups, busy: bool) -> list[float]:
    """Measures the seconds from a commit until `mysqlopctl backups` shows it in the store. That includes the time
    that mysqlopctl itself takes."""
    lags = []
    with Writers(backups.cluster, pause=0, timeout=10) if busy else nullcontext():
        for _ in range(LAG_ROUNDS):
            backups.cluster.sql("INSERT INTO bench.entries (k, c, pad) VALUES (0, '', '')")
            committed, start = datetime.now(timezone.utc), time.monotonic()
            wait_for(lambda: backups.archived_until() >= committed, "the commit to be archived", interval=0.05)
            lags.append(time.monotonic() - start)
    return lags


def measure(megabytes: int) -> bool:
    """Prints the tables, and returns whether the targets are met."""
    with kept_on_failure("backup") as namespace:
        namespace.daemon()
        namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"},
                          "stringData": {"key": secrets.token_hex(32)}})
        cluster = namespace.cluster(backup=BACKUP | {"encryption": {"secretName": "keys"}}, **SPEC).wait_healthy()
        backups = Backups(cluster).wait_current()
        create_tables(cluster)
        runs = {}
        for name, size in (("small", megabytes // 10), ("large", megabytes)):
            fill(cluster, cluster.member(0).volume / "data", size)
            runs[f"mysqlop, {size} MB"] = ours = back_up_and_restore(backups, name)
        runs[f"`mysqldump \\| zstd`, {megabytes} MB"] = theirs = dump_and_reload(cluster)
        lags = {"idle": archive_lags(backups, False), "busy": archive_lags(backups, True)}

    print("\n| | Backup | Restore | Drill | Stored | Peak memory of mysqlop-backup |\n|---|--:|--:|--:|--:|---|")
    for title, run in runs.items():
        memory = ", ".join(f"{verb} {size:.0f} MiB" for verb, size in sorted(run.get("memory", {}).items()))
        times = " | ".join(f"{run[step]:.1f} s" if step in run else "" for step in ("backup", "restore", "drill"))
        print(f"| {title} | {times} | {run['size'] / 1e6:.0f} MB | {memory} |")

    speedup = theirs["restore"] / ours["restore"]
    peaks = [run["memory"][verb] for run in runs.values() if run is not theirs
             for verb in ("archive", "drill", "restore", "snapshot")]
    targets = [(f"restore {speedup:.1f} times as fast as reload", f"at least {SPEEDUP_MIN}", speedup >= SPEEDUP_MIN),
               (f"peak memory {max(peaks):.0f} MiB", f"at most {MEMORY_MAX_MIB} MiB", max(peaks) <= MEMORY_MAX_MIB)]
    targets += [(f"{load} primary: archive {median(times):.1f} s behind, at worst {max(times):.1f} s",
                 f"at most {LAG_MAX} s", max(times) <= LAG_MAX) for load, times in lags.items()]

    print("\n| Measured | Target | Met |\n|---|---|---|")
    for measured, target, met in targets:
        print(f"| {measured} | {target} | {'yes' if met else 'NO'} |")
    return all(met for _, _, met in targets)
