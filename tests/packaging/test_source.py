# SPDX-License-Identifier: Apache-2.0
"""Tests the programs and images that are built from a git clone and from the tarball, away from the checkout."""

import json
import subprocess
import tarfile

import pytest

from harness import lab, wait_for


@pytest.mark.parametrize("name", ["clone", "tarball", "rhel"])
def test_what_is_installed_runs_a_cluster(built, namespace, monkeypatch, name):
    # The image is not built on RHEL, so that build uses the image of the tarball's build.
    lab.call("load", built / name.replace("rhel", "tarball") / "build/mysqlop-image.tar")
    monkeypatch.setattr(lab, "BUILD", built / name / "root/usr/bin")
    daemon = namespace.daemon(bus=True)

    cluster = namespace.cluster(replicas=2).wait_healthy()
    cluster.sql("CREATE DATABASE app")
    wait_for(lambda: cluster.ro.sql("SHOW DATABASES LIKE 'app'"))
    status = daemon.ctl("status", "db", "-n", namespace.name).stdout
    assert "1 primary and 1 replica" in " ".join(status.split())

    with open(f"/proc/{daemon.pid}/maps") as file:
        maps = file.read()
    assert ("libcurl=7.76" in maps, "libhiredis" not in maps) == (name == "rhel",) * 2


def test_two_builds_in_different_places_give_the_same_image(built):
    one, other = ((built / name / "build/mysqlop-image.tar") for name in ("clone", "tarball"))
    assert subprocess.run(["cmp", one, other]).returncode == 0


def test_the_image_has_only_our_programs_and_is_not_root(built, tmp_path):
    archive = built / "clone/build/mysqlop-image.tar"
    with tarfile.open(archive) as image:
        config = json.load(image.extractfile(json.load(image.extractfile("manifest.json"))[0]["Config"]))
    assert config["config"]["User"] == "65532:65532"

    subprocess.run([lab.SOURCE / "packaging/image/unpack", archive, tmp_path], check=True)
    programs = {path.name for path in tmp_path.rglob("*")
                if path.is_file() and path.stat().st_mode & 0o111 and ".so" not in path.name}
    assert programs == {"mysqlopd", "mysqlop-agent", "mysqlop-backup", "mysqlop-router"}
