# SPDX-License-Identifier: Apache-2.0
"""What users see of a standby, and do to it: the verbs, the bus, the status, the metrics and the accounts.

The tests share one cluster, which a demotion makes a standby of a plain server. They run in this order."""

import re
import signal
import socket
import subprocess
from urllib.request import urlopen

import pymysql
import pytest

from harness import holds, wait_for
from harness.access import Account, write_secret
from harness.ctl import through_api, through_bus
from harness.source import Source

READ_ONLY = 1290


@pytest.fixture(scope="module")
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def bus(shared_namespace, port):
    return through_bus(shared_namespace.daemon(bus=True, metrics_address=f"127.0.0.1:{port}").bus.address)


@pytest.fixture(scope="module")
def api(shared_namespace):
    return through_api(shared_namespace)


@pytest.fixture(scope="module")
def source(shared_namespace):
    return Source(shared_namespace)


@pytest.fixture(scope="module")
def cluster(shared_namespace, bus, source):
    return shared_namespace.cluster(replicas=2, router={"enabled": True}).wait_healthy()


@pytest.fixture(scope="module")
def spec(source):
    return source.spec()


def let_source_catch_up(cluster, source):
    """Gives the source the GTIDs of the cluster's own writes, as if it had followed the cluster."""
    source.set_read_only(False)
    missing = source.value("SELECT GTID_SUBTRACT(%s, @@global.gtid_executed)", cluster.primary.gtids())
    if missing:
        source.sql("SET GLOBAL gtid_purged = %s", b"+" + (missing if isinstance(missing, bytes) else missing.encode()))


@pytest.fixture
def standby(cluster, source, spec, api):
    cluster.patch(source=spec)
    wait_for(lambda: cluster.status["source"])
    api("demote", "db")
    let_source_catch_up(cluster, source)
    cluster.wait_condition("Following")
    return cluster.wait_healthy()


def metric(port, name):
    with urlopen(f"http://127.0.0.1:{port}/metrics", timeout=60) as response:
        found = re.search(rf"^mysqlop_cluster_{name}{{.*}} (\S+)$", response.read().decode(), re.M)
    return found and float(found[1])


def reasons(namespace, name="db"):
    return {event["reason"] for event in namespace.events(name)}


def test_a_source_does_nothing_until_a_demotion(cluster, source, spec, bus, port):
    assert "Set spec.source first" in bus("demote", "db", status=1).stderr
    assert "takes writes already" in bus("cutover", "db").stdout

    cluster.patch(source=spec)
    wait_for(lambda: cluster.status["source"]["state"] == "Unused")
    assert cluster.status["source"]["message"].startswith("The cluster is no standby")
    assert "mysqlopctl demote db" in bus("status", "db").stdout
    assert (metric(port, "standby"), metric(port, "source_following")) == (0, None)
    cluster.sql("CREATE DATABASE only_here")

    assert "is now a standby" in bus("demote", "db").stdout
    with pytest.raises(pymysql.OperationalError, match=str(READ_ONLY)):
        cluster.sql("CREATE DATABASE refused")

    cluster.wait_condition("Following", "False", "SourceDiverged")
    wait_for(lambda: cluster.status["phase"] == "Standby" and metric(port, "source_following") == 0)
    assert "Diverged" in bus("status", "db", status=3).stdout
    wait_for(lambda: {"Demoted", "SourceDiverged"} <= reasons(cluster.namespace))


def test_a_standby_is_shown_as_one(standby, source, bus, api, port, tmp_path):
    host = f"{source.host}:3306"
    wait_for(lambda: standby.status["source"].items() >= {"state": "Following", "lagSeconds": 0, "host": host}.items())
    standby.assert_condition("Ready", reason="ServingReads")
    assert (metric(port, "standby"), metric(port, "ready"), metric(port, "source_following")) == (1, 1, 1)
    assert 0 <= metric(port, "source_lag_seconds") < 10

    for ctl in bus, api:
        text = " ".join(ctl("status", "db").stdout.split())
        assert "Writes: refused" in text and "Reads: served" in text and f"Source: {host}, Following" in text
        assert re.search(rf"db .* Standby .* {host} +Following", ctl("list").stdout)
        view, = ctl.json("list")
        assert view["standby"] and view["source"].keys() == {"host", "state", "lagUSec", "message"}

    doctor = subprocess.run([*api.command, "doctor", "-o", "json"], env=api.environment, capture_output=True, text=True)
    assert f"db is a standby of {host}, and less than a minute behind" in doctor.stdout

    source.sql("CREATE DATABASE shown")
    wait_for(lambda: "shown" in api("sql", "db", "SHOW DATABASES").stdout and standby.ro.sql("USE shown") is not None)
    dump = tmp_path / "dump.sql"
    dump.write_text("CREATE DATABASE imported;\n")
    assert "db is a standby" in api("import", "db", dump, status=1).stderr

    def keeps_up_without_a_write(version):
        source.sql("ALTER DATABASE shown CHARACTER SET utf8mb4")
        return standby.get()["metadata"]["resourceVersion"] == version

    standby.wait_condition("FailoverReady")
    version = standby.get()["metadata"]["resourceVersion"]
    holds(lambda: keeps_up_without_a_write(version), 2)


def test_a_cutover_says_what_it_waits_for_and_outlasts_its_command(standby, source, bus, api, tmp_path):
    namespace, output = standby.namespace, tmp_path / "output"
    source.sql("CREATE DATABASE kept")
    source.sql("CREATE USER app IDENTIFIED BY 'from the source'")
    write_secret(namespace, "app-password", {"password": "from the source"})

    user = Account(namespace, "MySQLUser", "app").wait("AwaitingCutover")
    wait_for(lambda: "spec.passwordSecret" in user.ready["message"])
    user.patch(passwordSecret={"name": "app-password"})
    wait_for(lambda: standby.value("SELECT 1", **user.login))
    database = Account(namespace, "MySQLDatabase", "fresh").wait("AwaitingCutover")
    Account(namespace, "MySQLDatabase", "kept", deletionPolicy="Delete").wait("AwaitingCutover").delete()
    wait_for(lambda: "NotDropped" in reasons(namespace, "kept"))

    with bus.start("cutover", "db", output=output) as command:
        wait_for(lambda: "The source still takes writes" in output.read_text())
        command.send_signal(signal.SIGINT)
    assert "goes on" in output.read_text() and "keep the source read-only" in output.read_text()
    name = re.search(r"Created MySQLOperation (\S+),", output.read_text())[1]

    source.sql("CREATE DATABASE last")
    source.set_read_only()
    assert standby.wait_operation(name)["reason"] == "CutOver"
    standby.sql("CREATE TABLE last.t (id INT PRIMARY KEY)")

    user.wait()
    database.wait()
    assert {("kept",), ("fresh",)} <= set(standby.sql("SHOW DATABASES"))
    wait_for(lambda: standby.status["phase"] == "Running" and standby.status["source"]["state"] == "Unused")
    wait_for(lambda: "CutOver" in reasons(namespace))


@pytest.mark.long
def test_a_cutover_fails_while_the_source_takes_writes_even_with_the_loss_accepted(standby, api):
    assert "has not failed" in api("cutover", "db", "--accept-data-loss", "--yes", "--timeout", "1s", status=1).stderr
    name, = [item["name"] for item in api.json("list", "operations") if item["phase"] in ("Pending", "Running")]

    status = standby.wait_operation(name)
    assert status["phase"] == "Failed" and "The source still takes writes" in status["message"]
    assert standby.status["topology"]["standby"] == "Following"


@pytest.mark.long
def test_a_stop_fails_a_cutover_only_once_the_record_has_given_it_up(standby, api):
    name = standby.operation("Cutover")
    wait_for(lambda: standby.status["topology"]["standby"] == "Checking")
    api("stop", "db")

    assert standby.wait_operation(name)["reason"] == "ClusterStopped"
    assert standby.status["topology"]["standby"] == "Following"
    api("start", "db")


@pytest.mark.long
def test_a_standby_switches_over_scales_restarts_stops_and_starts(standby, source, api):
    for number, verb in enumerate([["switchover"], ["scale", "3"], ["restart"], ["scale", "2"], ["stop"], ["start"]]):
        api(verb[0], "db", *verb[1:])
        source.sql(f"CREATE DATABASE after_{number}")
        if verb != ["stop"]:
            wait_for(lambda: standby.sql(f"USE after_{number}") is not None and standby.status["phase"] == "Standby")
    assert [member.value("SELECT @@super_read_only") for member in standby.members] == [1, 1]


def test_without_its_source_only_an_accepted_loss_opens_a_standby(standby, source, bus, port):
    standby.patch(source=None)
    wait_for(lambda: "stays a standby" in standby.status["source"]["message"])
    source.primary.remove()
    standby.wait_condition("Following", "False", "SourceUnreachable")
    wait_for(lambda: metric(port, "source_following") == 0 and metric(port, "source_lag_seconds") > 0)

    assert "--yes" in bus("cutover", "db", "--accept-data-loss", status=2).stderr
    assert "now takes writes" in bus("cutover", "db", "--accept-data-loss", "--yes").stdout
    standby.sql("CREATE DATABASE opened")
    wait_for(lambda: "source" not in standby.status and metric(port, "source_lag_seconds") is None)
