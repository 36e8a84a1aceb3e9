# SPDX-License-Identifier: Apache-2.0
"""Lints the .deb and the .rpm, and takes them from first install to purge on a fresh Debian with a real systemd."""

import json
import re
import shutil
import subprocess

import yaml

from harness import holds, lab, wait_for

ROOT = lab.RUN / "machine"
AS_NOBODY = ("runuser", "-u", "nobody", "--")


def run(*command, check=True, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def on_machine(*command, check=True):
    return run(lab.SOURCE / "tests/lab/machine", "run", *command, check=check, stdin=subprocess.DEVNULL)


def unit(name):
    """The value of a systemd property of mysqlopd.service on the machine."""
    return on_machine("systemctl", "show", "--value", "-p", name, "mysqlopd").stdout.strip()


def test_lintian_is_clean(packages):
    run("lintian", "--allow-root", "--fail-on", "error,warning", *packages.glob("*.changes"))


def test_rpmlint_is_clean(packages):
    rpms = sorted(packages.glob("*.rpm"))
    assert [path.name.split("-")[1].isalpha() for path in rpms] == [False, False, True] and ".src." in str(rpms)
    run("rpmlint", "--strict", "--config", lab.SOURCE / "packaging/rpm/rpmlint.toml", *rpms)

    files = run("rpm", "--query", "--list", "--package", *rpms).stdout
    programs = set(re.findall(r"/usr/bin/(\S+)", files))
    assert programs and programs <= set(re.findall(r"/man[18]/(\S+)\.[18]\.gz", files))


def next_release(deb, directory):
    """Repacks the .deb with a higher version, to upgrade to. Returns its path on the machine."""
    run("dpkg-deb", "--raw-extract", deb, directory)
    control = directory / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^(Version: .*)", r"\1+1", control.read_text()))
    run("dpkg-deb", "-Znone", "--build", directory, ROOT / "root/next.deb")
    return "/root/next.deb"


def place_admin_kubeconfig():
    """Puts the admin's kubeconfig where k3s keeps it, so that `mysqlopctl install` finds it by itself."""
    path = ROOT / "etc/rancher/k3s/k3s.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(lab.call("kubectl", "config", "view", "--flatten"))
    path.chmod(0o600)


def test_from_package_to_database_and_back(packages, namespace, tmp_path):
    debs = [f"/root/{path.name}" for path in (ROOT / "root").glob("*.deb")]
    on_machine("apt-get", "install", "-y", *debs)

    # With no kubeconfig the daemon waits, and its status says what to do.
    wait_for(lambda: "mysqlopctl install" in unit("StatusText"))
    pid = unit("MainPID")
    holds(lambda: (unit("ActiveState"), unit("MainPID"), unit("NRestarts")) == ("active", pid, "0"), 5)
    assert "mysqlopctl install" in on_machine("mysqlopctl", "status", check=False).stdout
    assert on_machine("stat", "-c", "%U", f"/proc/{pid}").stdout.strip() == "mysqlop"
    analysis = on_machine("systemd-analyze", "security", "mysqlopd").stdout
    exposure = re.search(r"exposure level for \S+ ([\d.]+)", analysis)
    print("exposure:", exposure[1])
    assert float(exposure[1]) <= 2.0

    # Other tests may be using the lab, so the daemon manages only this namespace. Creating a Daemon that is never
    # started grants the right to a Lease there.
    namespace.daemon(start=False)
    with open(ROOT / "etc/mysqlop/mysqlopd.conf", "a") as conf:
        conf.write(f"namespace = {namespace.name}\nlease-namespace = {namespace.name}\n")
    on_machine("systemctl", "reload", "mysqlopd")

    place_admin_kubeconfig()
    on_machine("mysqlopctl", "install")
    wait_for(lambda: unit("StatusText").startswith("Leading"))
    assert unit("MainPID") == pid
    whoami = run("kubectl", "--kubeconfig", ROOT / "etc/mysqlop/kubeconfig", "auth", "whoami", "-o", "yaml").stdout
    assert yaml.safe_load(whoami)["status"]["userInfo"]["username"] == "system:serviceaccount:mysqlop-system:mysqlopd"
    assert on_machine(*AS_NOBODY, "cat", "/etc/mysqlop/kubeconfig", check=False).returncode != 0

    lab.call("load", ROOT / "usr/lib/mysqlop/mysqlop-image.tar")
    cluster = namespace.cluster(replicas=3).wait_healthy()
    cluster.sql("CREATE DATABASE kept")
    members = [(member.pod["metadata"]["uid"], member.mysqld_pid) for member in cluster.members]

    def serves():
        status = on_machine(*AS_NOBODY, "mysqlopctl", "status", "db", "-n", namespace.name).stdout
        return "1 primary and 2 replicas" in " ".join(status.split()) and unit("StatusText").startswith("Leading")

    wait_for(serves)
    refused = on_machine(*AS_NOBODY, "mysqlopctl", "pause", "db", "-n", namespace.name, check=False)
    assert refused.returncode == 1 and "paused" not in str(cluster.get()["metadata"].get("annotations"))
    assert "switchover" in on_machine("man", "mysqlopctl").stdout
    assert "nothing was removed" in on_machine("mysqlopctl", "uninstall", "--yes", check=False).stderr

    entries = on_machine("journalctl", "-u", "mysqlopd", "-o", "json").stdout.splitlines()
    assert any(entry.get("MYSQLOP_NAMESPACE") == namespace.name for entry in map(json.loads, entries))

    # The watchdog replaces a daemon that hangs.
    on_machine("systemctl", "kill", "--signal=STOP", "mysqlopd")
    wait_for(lambda: unit("NRestarts") == "1" and serves())
    assert "Watchdog timeout" in on_machine("journalctl", "-u", "mysqlopd").stdout

    pid = unit("MainPID")
    on_machine("dpkg", "--install", next_release(next(packages.glob("mysqlop_*.deb")), tmp_path / "next"))
    wait_for(lambda: unit("MainPID") != pid and serves())

    conf = (ROOT / "etc/mysqlop/mysqlopd.conf").read_text()
    on_machine("dpkg", "--purge", "mysqlop", "mysqlop-image")
    assert unit("ActiveState") == "inactive" and not (ROOT / "etc/mysqlop").exists()

    # The .rpm replaces the .deb, and uses the libraries that were installed for that.
    rpm, = (path for path in packages.glob("mysqlop-[0-9]*.rpm") if ".src." not in path.name)
    shutil.copy(rpm, ROOT / "root")
    on_machine("apt-get", "install", "-y", "rpm")
    on_machine("rpm", "--install", "--nodeps", f"/root/{rpm.name}")
    (ROOT / "etc/mysqlop/mysqlopd.conf").write_text(conf)
    on_machine("mysqlopctl", "install")
    on_machine("systemctl", "enable", "--now", "mysqlopd")
    wait_for(serves)
    on_machine("rpm", "--erase", "mysqlop")
    assert unit("ActiveState") == "inactive"

    assert [(member.pod["metadata"]["uid"], member.mysqld_pid) for member in cluster.members] == members
    assert cluster.sql("SHOW DATABASES LIKE 'kept'")
