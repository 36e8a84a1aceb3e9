# SPDX-License-Identifier: Apache-2.0
"""The installed service under a real systemd: its sandbox, its status line, reloads, the watchdog and the journal."""

import re
import subprocess

import pytest

from harness import lab, wait_for
from harness.machine import BUS_PATH, BusError, booted, examples

# Its pods are never scheduled, so it costs nothing.
IDLE = {"replicas": 1, "pod": {"nodeSelector": {"example.com/node": "none"}}}


@pytest.fixture(scope="module")
def host(shared_namespace):
    shared_namespace.cluster(**IDLE)
    with booted(shared_namespace) as machine:
        yield machine


@pytest.fixture
def running(host):
    host.give_kubeconfig()
    host.configure()
    host.run("systemctl restart mysqlopd")
    host.wait_status("^Leading; 1 cluster, 1 not healthy$")
    yield host
    host.stop_daemon()


def holder(host):
    return host.namespace.get("Lease", "mysqlopd")["spec"].get("holderIdentity", "")


def messages(host, *matches):
    return [entry["MESSAGE"] for entry in host.journal(f"_PID={host.show('MainPID')}", *matches)]


def test_the_unit_is_valid_and_sandboxed(running):
    unit = running.installed("systemd/system/mysqlopd.service")
    assert running.run(f"systemd-analyze verify --man=no {unit} 2>&1") == ""
    running.run(f"systemd-analyze security --offline=yes --threshold=20 {unit}")

    status = running.run(f"cat /proc/{running.show('MainPID')}/status")
    assert re.search(r"Uid:\s+(\d+)", status)[1] == running.run("id -u mysqlop") != "0"
    assert re.search(r"CapBnd:\s+0+\n", status) and re.search(r"Seccomp:\s+2", status)


def test_the_shipped_file_has_every_key_at_its_default(host):
    shipped = (lab.SOURCE / "packaging/systemd/mysqlopd.conf").read_text()
    usage = re.findall(r"^  --([a-z-]+)=.*?(?: \((\S+)\))?$", host.run("mysqlopd --help"), re.M)
    expected = {key: value for key, value in usage if key != "config"} | {"agent-image": "IMAGE"}
    assert dict(re.findall(r"^#([a-z-]+) = ?(.*)", shipped, re.M)) == expected

    for text in [shipped, re.sub(r"^#(?=[a-z])", "", shipped, flags=re.M), *examples("mysqlopd.conf.5")]:
        host.write("/tmp/trial.conf", text)
        host.run("mysqlopd --check --config=/tmp/trial.conf")


def test_installing_again_keeps_the_admins_file(tmp_path):
    make = ["make", "-s", "-C", lab.BUILD, f"DESTDIR={tmp_path}"]
    subprocess.run([*make, "install-conf"], check=True)
    conf = next(tmp_path.glob("**/mysqlopd.conf"))
    conf.write_text("log-level = debug\n")

    for target in "install-conf", "uninstall-conf":
        subprocess.run([*make, target], check=True)
        assert conf.read_text() == "log-level = debug\n"


def test_without_a_kubeconfig_it_waits_and_says_what_to_do(host):
    host.configure()
    host.run(f"rm -f {host.kubeconfig}; systemctl restart mysqlopd")
    pid = host.show("MainPID")
    status = host.wait_status(f"^Waiting for a kubeconfig: .*{host.kubeconfig}.*mysqlopctl install")

    assert wait_for(lambda: host.properties(BUS_PATH, "Manager"))["Problem"] == status
    with pytest.raises(BusError, match="NotConfigured: Waiting for a kubeconfig"):
        host.call(BUS_PATH, "Manager.ListClusters", "s", "")
    assert "mysqlopctl install" in host.run("mysqlopctl 2>&1 || true")

    host.give_kubeconfig(group="root")
    host.wait_status("Permission denied. Let the daemon's user read it")
    host.write(host.kubeconfig, "clusters: [")
    host.run(f"chgrp mysqlop {host.kubeconfig}")
    host.wait_status(r"line \d: .*Correct the file")

    host.give_kubeconfig()
    host.wait_status("^Leading; 1 cluster")
    assert host.show("MainPID") == pid
    assert holder(host)

    host.stop_daemon()
    assert holder(host) == ""


def test_a_bad_file_keeps_the_old_settings_and_names_the_line(running):
    pid, leader = running.show("MainPID"), holder(running)
    running.configure("log-level = debug", "log-target = pigeon")
    mistake = "mysqlopd.conf:4: log-target: expected"

    assert running.attempt("systemctl", "reload", "mysqlopd").returncode != 0
    wait_for(lambda: mistake in running.run("journalctl --priority=err --output=cat"))
    running.run("systemctl kill --kill-whom=main --signal=HUP mysqlopd")
    running.wait_status(f"^Leading.*not reloaded: .*{mistake}")
    with pytest.raises(BusError, match=f"BadConfig: .*{mistake}"):
        running.call(BUS_PATH, "Manager.Reload")

    running.configure("log-level = debug", "context = nowhere")
    with pytest.raises(BusError, match='BadConfig: .*no context "nowhere"'):
        running.call(BUS_PATH, "Manager.Reload")
    assert running.run("systemctl service-log-level mysqlopd") == "info"

    running.configure("\r", "Log_Level = 'debug'  # for now\r", "health-address = 127.0.0.1:1")
    running.run("systemctl reload mysqlopd")
    running.wait_status("^Leading; 1 cluster, 1 not healthy$")
    assert running.run("systemctl service-log-level mysqlopd") == "debug"
    wait_for(lambda: "Only a restart will change health-address." in messages(running))
    assert (running.show("MainPID"), holder(running)) == (pid, leader)


def test_a_reload_can_change_what_it_manages(running):
    pid = running.show("MainPID")

    with running.signals() as seen:
        running.configure("controllers = webapp", "node-name = renamed")
        running.run("systemctl reload mysqlopd")
        wait_for(lambda: holder(running).startswith("renamed_"))
        wait_for(lambda: [path for _, (path, _) in seen("InterfacesRemoved") if path.endswith("/db")])
        with pytest.raises(BusError, match="NoSuchKind"):
            wait_for(lambda: running.properties(BUS_PATH, "Manager")["Problem"] == "")
            running.call(BUS_PATH, "Manager.ListClusters", "s", "")

        running.configure()
        running.call(BUS_PATH, "Manager.Reload")
        running.wait_status("^Leading; 1 cluster")
        wait_for(lambda: [path for _, (path, _) in seen("InterfacesAdded") if path.endswith("/db")])
    assert running.show("MainPID") == pid


def test_the_journal_has_fields(running):
    name = running.namespace.name
    running.namespace.delete("Service", "db-ro")
    running.namespace.patch("MySQLCluster", "db", {"metadata": {"annotations": {"touched": "yes"}}})
    matches = f"_PID={running.show('MainPID')}", f"MYSQLOP_NAMESPACE={name}", "MYSQLOP_NAME=db"

    entry = wait_for(lambda: [e for e in running.journal(*matches) if "db-ro" in e["MESSAGE"]])[0]
    assert {key: entry[key] for key in ("MESSAGE", "PRIORITY", "SYSLOG_IDENTIFIER", "MYSQLOP_KIND", "_TRANSPORT")} == {
        "MESSAGE": f"{name}/db: Created Service db-ro.", "PRIORITY": "6", "SYSLOG_IDENTIFIER": "mysqlopd",
        "MYSQLOP_KIND": "MySQLCluster", "_TRANSPORT": "journal"}

    assert running.run("systemctl service-log-target mysqlopd") == "journal"
    running.run("systemctl service-log-level mysqlopd debug")
    wait_for(lambda: messages(running, "PRIORITY=7", "_TRANSPORT=journal"))
    running.run("systemctl service-log-target mysqlopd json")
    wait_for(lambda: [text for text in messages(running, "_TRANSPORT=stdout") if '"level":"debug"' in text])


@pytest.mark.quick
def test_the_examples_work(running):
    for block in examples("mysqlopd.8"):
        running.run(block.replace("shop", running.namespace.name))


def test_the_watchdog_replaces_a_daemon_that_hangs(running):
    running.write("/etc/systemd/system/mysqlopd.service.d/watchdog.conf", "[Service]\nWatchdogSec=12s\n")
    running.run("systemctl daemon-reload; systemctl restart mysqlopd")
    pid, first = running.show("MainPID"), running.show("WatchdogTimestampMonotonic")
    wait_for(lambda: int(running.show("WatchdogTimestampMonotonic")) > int(first) + 2_000_000, interval=1)
    assert running.show("MainPID") == pid

    running.run(f"kill -STOP {pid}; rm /etc/systemd/system/mysqlopd.service.d/watchdog.conf; systemctl daemon-reload")
    wait_for(lambda: running.show("MainPID") not in (pid, "0"), interval=1)
    running.wait_status("^Leading")
    assert "Watchdog timeout" in running.run("journalctl --output=cat")


def test_it_outlives_the_bus(running):
    pid = running.show("MainPID")
    running.run("systemctl restart dbus.socket dbus.service")

    assert wait_for(lambda: running.call(BUS_PATH, "Manager.ListClusters", "s", ""))[0]["Name"] == "db"
    assert running.show("MainPID") == pid
