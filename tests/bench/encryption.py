# SPDX-License-Identifier: Apache-2.0
"""Measures what encryption adds to the time of a backup and of a restore.

mysqlop-backup runs as a plain process against a mysqld on loopback. In a cluster the start of pods would add seconds
to both sides, which would make the share of encryption smaller, and would vary by more than encryption costs.
"""

import os
import secrets
import shutil
import time
from statistics import median

from harness.backup_program import Pod
from harness.loopback_cluster import LoopbackCluster

from . import backup
from .usage import Figures

COST_PERCENT = 10
VERBS = {"snapshot": "backup", "restore": "restore"}


def time_verbs(cluster: LoopbackCluster, key: str) -> dict[str, float]:
    """Takes a backup into a new store and restores it, without encryption if the key is empty."""
    store, seconds = cluster.directory / "store", {}
    store.mkdir()
    for verb in VERBS:
        pod = Pod(cluster, {"directory": str(store)}, backup="timed")
        if key:
            pod.with_keys({"key": key})
        os.sync()
        start = time.monotonic()
        pod.start(verb).process.wait()  # with a timeout it would poll, in steps of 50 ms
        seconds[verb] = time.monotonic() - start
        pod.finish()
        shutil.rmtree(pod.root)

    manifest, = store.glob("*/backups/timed/manifest.json")
    assert (b"serverVersion" in manifest.read_bytes()) != bool(key)
    shutil.rmtree(store)
    return seconds


def measure(megabytes: int, rounds: int, figures: Figures) -> None:
    """Each round runs both sides, and the side that goes first alternates. A round before the first is a warm-up."""
    keys = {"plain": "", "encrypted": secrets.token_hex(32)}
    times: dict[str, list[dict[str, float]]] = {side: [] for side in keys}

    with LoopbackCluster("8.4.2", 1) as cluster:
        cluster.primary.sql("SET GLOBAL innodb_redo_log_capacity = 512 * 1024 * 1024")
        backup.create_tables(cluster.primary)
        backup.fill(cluster.primary, cluster.primary.data, megabytes)
        cluster.primary.stop()  # so that no page is still being written while the clock runs
        cluster.primary.boot()
        cluster.primary.open()

        time_verbs(cluster, "")
        for number in range(1, rounds + 1):
            for side in sorted(keys, reverse=number % 2 == 1):
                times[side].append(time_verbs(cluster, keys[side]))
            print(f"encryption round {number:2}:", "; ".join(
                f"{side} {found[-1]['snapshot']:.2f} s and {found[-1]['restore']:.2f} s"
                for side, found in times.items()))

    for verb, title in VERBS.items():
        plain, encrypted = ([found[verb] for found in times[side]] for side in keys)
        figures.add(f"encryption: a plain {title} of {megabytes} MB", median(plain), "s")
        figures.add(f"encryption: an encrypted {title}", median(encrypted), "s")
        figures.add(f"encryption: its cost in a {title}, the median of the rounds",
                    median(100 * (a / b - 1) for a, b in zip(encrypted, plain)), "%", COST_PERCENT)
