# SPDX-License-Identifier: Apache-2.0
"""A restore tells a failure that will come again from one that may not. mysqld runs on loopback."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import wait_for
from harness.backup_program import SETTINGS, Archiver, Pod
from harness.loopback_cluster import LoopbackCluster

MIB = 2 ** 20


class Source:
    """A backup, and an archive of more than two relay logs."""

    def __init__(self, cluster, directory):
        self.cluster, self.store = cluster, {"directory": str(directory)}
        server = cluster.primary
        server.sql("CREATE DATABASE shop")
        server.sql("CREATE TABLE shop.files (id INT AUTO_INCREMENT PRIMARY KEY, content LONGBLOB)")
        with Archiver(cluster, self.store) as archiver:
            archiver.wait_current()
            self.backup = Pod(cluster, {"archiver": {}}, archiver=archiver.address, backup="first").run("snapshot")
            for _ in range(40):
                server.sql("INSERT INTO shop.files (content) VALUES (REPEAT(RANDOM_BYTES(1024), 2048))")
            archiver.wait_current()

    def pod(self, **settings):
        return Pod(self.cluster, self.store, settings=json.dumps(SETTINGS | settings))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with LoopbackCluster("8.4.2", 1) as cluster:
        yield Source(cluster, tmp_path_factory.mktemp("store"))


@contextmanager
def volume_of(pod, size):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", pod.volume], check=True)
    try:
        yield pod
    finally:
        subprocess.run(["umount", "--lazy", pod.volume], check=True)


def test_every_volume_is_either_too_small_or_gets_all_the_data(source):
    """The sizes run out in turn at the download, the start of mysqld, a relay log, and a table."""
    size, outcomes = source.backup["dataSize"] - MIB, []
    while 0 not in outcomes:
        with volume_of(source.pod(innodb_redo_log_capacity="16M"), size) as pod:
            outcomes.append(pod.start("restore").process.wait(120))
            result = pod.finish(outcomes[-1])
            if outcomes[-1] == 0:
                assert result["transactions"] == 40
                with pod.restored() as server:
                    assert server.sql("CHECKSUM TABLE shop.files") == source.cluster.primary.sql(
                        "CHECKSUM TABLE shop.files")
            else:
                assert (outcomes[-1], result["reason"]) == (2, "VolumeTooSmall"), result
                assert list(pod.volume.iterdir()) == []
        size += 40 * MIB
    assert len(outcomes) > 2


@pytest.mark.parametrize("setting", ["sql_mode", "character_set_server"])
def test_a_setting_that_mysqld_refuses_is_found_before_the_download(source, setting):
    pod = source.pod(**{setting: "nonsense"})
    reason, message = pod.refusal()
    assert reason == "Incompatible" and "nonsense" in message and "Unpacking" not in pod.log


def test_a_backup_of_a_newer_mysql_is_refused_before_the_download(source):
    with LoopbackCluster("8.0.33", 0) as older:
        pod = Pod(older, source.store, source_id=None)
        reason, message = pod.refusal()
        assert reason == "Incompatible" and 'spec.version to "8.4"' in message and "Unpacking" not in pod.log


def test_a_mysqld_that_is_killed_in_mid_replay_is_not_blamed_on_the_archive(source):
    pod = source.pod().start("restore")
    wait_for(lambda: "Replaying" in pod.log, interval=0.005)
    mysqld, = Path(f"/proc/{pod.process.pid}/task/{pod.process.pid}/children").read_text().split()
    os.kill(int(mysqld), signal.SIGKILL)

    result = pod.finish(1)
    assert result["reason"] == "Failed" and "mysqld was killed" in result["message"]
    assert pod.run("restore")["transactions"] == 40
