# SPDX-License-Identifier: Apache-2.0
"""mysqlopctl, through the daemon's bus and through the API, and the bus as other clients see it."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from harness import Bus, lab, wait_for
from harness.ctl import IDLE, Ctl, through_api

BUS_NAME = "com.example.MySQLOperator1"
BUS_PATH = "/com/example/MySQLOperator1"
NOBODY = 65534


def send(address, path, method, *arguments, user=0):
    return subprocess.run(["dbus-send", f"--bus={address}", "--print-reply", f"--dest={BUS_NAME}", path, method,
                           *arguments], user=user, text=True, capture_output=True, timeout=60)


def path_of(cluster):
    return f"{BUS_PATH}/cluster/{cluster.namespace.name}/{cluster.name}".replace("-", "_2d")


def wait_on_bus(address):
    wait_for(lambda: "boolean true" in send(address, BUS_PATH, "org.freedesktop.DBus.Properties.Get",
                                            f"string:{BUS_NAME}.Manager", "string:Synced").stdout,
             "the daemon to be on the bus")


def wait_settled(cluster):
    """Waits until the status of a cluster whose pods cannot be scheduled has stopped changing."""
    cluster.wait_condition("Ready", "False", "Unschedulable")
    wait_for(lambda: all("No node" in member["message"] for member in cluster.status["members"]))


@pytest.fixture(scope="module")
def address(shared_namespace):
    address = shared_namespace.daemon(bus=True).bus.address
    wait_on_bus(address)
    return address


@pytest.fixture(scope="module")
def idle(shared_namespace, address):
    cluster = shared_namespace.cluster("idle", **IDLE)
    wait_settled(cluster)
    return cluster


@pytest.fixture(params=["bus", "api"])
def ctl(request, shared_namespace, address):
    return Ctl(bus=address) if request.param == "bus" else through_api(shared_namespace)


@contextmanager
def no_operations_left(namespace):
    yield
    for item in namespace.list("MySQLOperation"):
        namespace.delete("MySQLOperation", item["metadata"]["name"])
    wait_for(lambda: not namespace.list("MySQLOperation"))


@pytest.mark.parametrize("arguments, expected", [
    ("stats", 'no verb "stats"; did you mean status?'),
    ("status --wacth", "did you mean --watch?"),
    ("status --watch=1", "takes no value"),
    ("--frobnicate", "no option --frobnicate"),
    ("status -n", "-n needs a value"),
    ("status -o xml", "json, yaml or wide"),
    ("status ../secrets", "not the name of a cluster"),
    ("status \x1b[2J", r"\x1b[2J"),
    ("status db -A", "not -A"),
    ("list pods", "there are clusters, redis"),
    ("show webbapp/shop", "did you mean webapps?"),
    ("logs db --task nothing", "archiver, backup"),
    ("logs db --since yesterday", "a duration"),
    ("install --controllers mysql,postgres", 'no controller "postgres"'),
    ("install -n shop", "mysqlop-system"),
    ("verify db --backup No.1", "not the name of a backup"),
    ("export db --table t", "name the database"),
    ("export db --database mysql", "MySQL's own"),
    ("export db --database d --time noon", "is not a time"),
    ("export db --database d --before-gtid 7", "is not one GTID"),
    ("export db --database d --no-block", "do not apply"),
    pytest.param("export db --database d" + " --table t" * 101, "at most 100 times", id="many tables"),
    ("switchover", "usage: mysqlopctl switchover NAME"),
    ("switchover db --to=", "empty value"),
    ("switchover db --timeout soon", "a duration"),
    ("pause db --to db-1", "does not take --to"),
    ("promote db-1", "--accept-data-loss"),
    ("rebuild db", "not the name of a member"),
    ("scale db 0", "from 1 to 9"),
])
def test_usage_errors_need_no_cluster(arguments, expected):
    result = Ctl()(*arguments.split(" "), status=2)
    assert expected in result.stderr and not result.stdout


def test_with_no_daemon_and_no_kubeconfig_it_says_both():
    error = Ctl()(status=1).stderr
    assert "mysqlopd is not running on this host" in error and "/nonexistent" in error


def test_both_transports_give_the_same_output(idle, address):
    bus, api = Ctl(bus=address), through_api(idle.namespace)

    def agree():
        assert bus.json("list") == api.json("list")
        assert bus.json("status", "idle", status=3)["clusters"] == api.json("status", "idle", status=3)["clusters"]
        assert bus("show", "idle").stdout == api("show", "idle").stdout
        assert bus.json("events", "idle") == api.json("events", "idle")
        assert bus(status=3).stdout.split("\n\n", 1)[1] == api(status=3).stdout.split("\n\n", 1)[1]
        return True

    wait_for(agree)
    assert api.json(status=3)["daemon"]["leader"] == bus.json(status=3)["daemon"]["identity"]
    assert yaml.safe_load(api("list", "-o", "yaml").stdout) == api.json("list")


def test_status_gives_the_cause_and_a_command(ctl, idle):
    text = ctl("status", "idle", status=3).stdout
    assert "Writes: refused. No node can take idle-0" in text
    assert f"Next: kubectl describe mc idle -n {idle.namespace.name}" in text
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text


def test_colour_is_for_terminals(idle, address):
    assert "\x1b[1;31mrefused" in Ctl(bus=address).on_terminal()[1]
    assert "\x1b" not in Ctl(bus=address).on_terminal(NO_COLOR="1")[1]


def test_list_has_the_columns_of_kubectl(ctl, idle):
    heading, row = (line.split() for line in ctl("list", "-o", "wide").stdout.splitlines())
    assert heading == idle.namespace.kubectl("get", "mc", "-o", "wide").stdout.splitlines()[0].split()
    assert row[:4] == ["idle", "3", "0", idle.status["phase"]]
    assert [idle.namespace.name, "idle"] in [line.split()[:2] for line in ctl("list", "-A").stdout.splitlines()]
    assert len(ctl("list", "--no-legend").stdout.splitlines()) == 1


def test_what_does_not_exist(ctl, idle):
    assert "no cluster ghost" in ctl("status", "ghost", status=4).stderr
    assert "no cluster ghost" in ctl("pause", "ghost", status=4).stderr
    assert "did you mean idle?" in ctl("events", "ilde", status=4).stderr
    assert "no member" in ctl("restart", "idle", "--member", "idle-5", status=4).stderr
    assert "no member" in ctl("rebuild", "idle-3", status=4).stderr
    assert "no member" in ctl("switchover", "idle", "--to", "ghost-1", status=4).stderr
    assert not idle.namespace.list("MySQLOperation")


def test_a_name_in_another_namespace_is_pointed_out(idle):
    error = Ctl("-n", "default", kubeconfig=lab.RUN / "admin.conf")("status", "idle", status=4).stderr
    assert re.search(r"did you mean -n [a-z0-9-]+\?", error)


def test_show(ctl, idle):
    lines = ctl("show", "idle").stdout.splitlines()
    assert {"Kind=MySQLCluster", "Replicas=3", "Conditions.Ready.Status=False",
            "Members.idle-2.Ready=false"} <= set(lines)
    assert ctl("show", "mc/idle", "--property", "Durability").stdout == "Required\n"
    assert "did you mean Primary?" in ctl("show", "idle", "--property", "primary", status=4).stderr


def test_events_are_the_clusters_own_with_control_characters_escaped(ctl, idle):
    for kind, name, reason in ("MySQLCluster", "idle", "Ours"), ("Pod", "idle-other-0", "Theirs"):
        idle.namespace.create({
            "apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "note-"}, "type": "Warning",
            "involvedObject": {"kind": kind, "name": name, "namespace": idle.namespace.name},
            "reason": reason, "message": "before\x1b]0;title\x07\nafter"})

    text = ctl("events", "idle").stdout
    assert r"idle Ours: before\x1b]0;title\x07\x0aafter" in text and "Theirs" not in text
    assert "idle-0 FailedScheduling: " in text
    assert "\x1b]" not in ctl.on_terminal("status", "idle")[1]
    assert "Ours" in [event["reason"] for event in ctl.json("status", "idle", status=3)["events"]]


def test_watch_prints_what_changes(ctl, idle, tmp_path):
    output = tmp_path / "output"
    watcher = ctl.start("status", "idle", "--watch", output=output)
    try:
        wait_for(lambda: "Writes: refused" in output.read_text())
        assert "Paused:" not in output.read_text()
        ctl("pause", "idle")
        wait_for(lambda: "Paused:" in output.read_text())
    finally:
        watcher.terminate()
        watcher.wait()
        ctl("resume", "idle")
    assert "\x1b" not in output.read_text()
    ctl("status", "idle", "--watch", "--timeout", "5s", status=3)


def test_reconcile_sets_an_annotation_and_leaves_the_spec(ctl, idle):
    before = idle.get()["metadata"]
    ctl("reconcile", "idle")
    after = idle.get()["metadata"]
    key = "database.example.com/reconcile"
    assert after["annotations"][key] != before.get("annotations", {}).get(key)
    assert after["generation"] == before["generation"]


def test_stop_asks_for_confirmation_only_on_a_terminal(ctl, idle):
    assert ctl.on_terminal("stop", "idle", typed=b"n\n")[0] == 1
    assert not idle.get()["spec"].get("stopped")

    assert "idle is stopped" in ctl("stop", "idle").stdout
    assert not idle.pods()
    assert "Next: mysqlopctl start idle" in ctl("status", "idle", status=3).stdout
    assert "will have 3 members once it is started" in ctl("scale", "idle", "3").stdout

    assert "idle will start" in ctl("start", "idle", "--no-block").stdout
    wait_for(lambda: len(idle.pods()) == 3)
    wait_settled(idle)


def test_pause_and_resume(ctl, idle):
    ctl("pause", "idle")
    assert idle.get()["metadata"]["annotations"]["database.example.com/paused"] == "true"
    assert "Next: mysqlopctl resume idle" in ctl("status", status=3).stdout
    with no_operations_left(idle.namespace):
        assert "paused" in ctl("switchover", "idle", status=1).stderr
    assert ctl.json("resume", "idle")["paused"] is False
    assert "database.example.com/paused" not in idle.get()["metadata"].get("annotations", {})

    idle.patch(paused=True)
    wait_for(lambda: ctl.json("list")[0]["paused"])
    assert "spec.paused" in ctl("resume", "idle", status=1).stderr
    idle.patch(paused=None)
    wait_for(lambda: not ctl.json("list")[0]["paused"])


def test_scale(ctl, idle):
    assert "stopped waiting after 5s" in ctl("scale", "idle", "4", "--timeout", "5s", status=1).stderr
    assert idle.get()["spec"]["replicas"] == 4
    assert "from 1 to 9" in ctl("scale", "idle", "10", status=2).stderr
    ctl("scale", "idle", "3", "--no-block")
    assert idle.get()["spec"]["replicas"] == 3


@pytest.mark.parametrize("arguments, spec", [
    ("switchover idle", {"type": "Switchover"}),
    ("switchover idle --to idle-2", {"type": "Switchover", "member": "idle-2"}),
    ("restart idle", {"type": "Restart"}),
    ("restart idle --member idle-1", {"type": "Restart", "member": "idle-1"}),
    ("rebuild idle-1", {"type": "Rebuild", "member": "idle-1"}),
    ("promote idle-1 --accept-data-loss --yes", {"type": "Promote", "member": "idle-1", "acceptDataLoss": True}),
    ("cutover idle", {"type": "Cutover"}),
    ("cutover idle --accept-data-loss --yes", {"type": "Cutover", "acceptDataLoss": True}),
    ("demote idle", {"type": "Demote"}),
])
def test_a_verb_creates_its_operation(ctl, idle, arguments, spec):
    with no_operations_left(idle.namespace):
        name = ctl.json(*arguments.split(), "--no-block")["name"]
        assert idle.namespace.get("MySQLOperation", name)["spec"] == {"cluster": "idle"} | spec


def test_promote_wants_confirmation(ctl, idle):
    arguments = "promote", "idle-1", "--accept-data-loss", "--no-block"
    error = ctl(*arguments, status=2).stderr
    assert "cannot fence a primary that is unreachable" in error and "--yes" in error
    assert ctl.on_terminal(*arguments, typed=b"\n")[0] == 1
    assert not idle.namespace.list("MySQLOperation")

    with no_operations_left(idle.namespace):
        assert ctl.on_terminal(*arguments, typed=b"y\n")[0] == 0
        assert len(idle.namespace.list("MySQLOperation")) == 1


def test_anyone_may_read_and_only_root_may_change(idle, address):
    objects = send(address, BUS_PATH, "org.freedesktop.DBus.ObjectManager.GetManagedObjects", user=NOBODY)
    assert path_of(idle) in objects.stdout and '"idle-2"' in objects.stdout, objects.stderr

    before = idle.get()["metadata"]
    for method, *arguments in [("Switchover", "string:"), ("Promote", "string:idle-1", "boolean:true"),
                               ("Cutover", "boolean:false"), ("Demote",),
                               ("Rebuild", "string:idle-1"), ("Pause",), ("Resume",), ("Scale", "uint32:1")]:
        result = send(address, path_of(idle), f"{BUS_NAME}.Cluster.{method}", *arguments, user=NOBODY)
        assert "AccessDenied: only root" in result.stderr, method

    after = idle.get()["metadata"]
    assert (after["generation"], after.get("annotations")) == (before["generation"], before.get("annotations"))
    assert not idle.namespace.list("MySQLOperation")


def test_errors_on_the_bus_have_names(idle, address):
    for path, method, arguments, error in [
        (BUS_PATH, "Manager.GetCluster", [f"string:{idle.namespace.name}", "string:ghost"], "NoSuchCluster"),
        (BUS_PATH, "Manager.ListClusters", ["string:elsewhere"], "NotWatched"),
        (path_of(idle), "Cluster.Rebuild", ["string:idle-7"], "NoSuchMember"),
        (path_of(idle), "Cluster.GetOperation", ["string:ghost"], "NoSuchOperation"),
        (path_of(idle), "Cluster.GetOperation", ["string:a/b"], "InvalidArgs"),
        (path_of(idle), "Cluster.Promote", ["string:idle-1", "boolean:false"], "InvalidArgs"),
        (path_of(idle), "Cluster.Scale", ["uint32:10"], "InvalidArgs"),
    ]:
        assert f".{error}: " in send(address, path, f"{BUS_NAME}.{method}", *arguments).stderr, method


def test_signals_follow_a_cluster(idle, address, tmp_path):
    log = tmp_path / "signals"
    with open(log, "w") as output:
        monitor = subprocess.Popen(["dbus-monitor", "--address", address, "type=signal"], stdout=output)
    try:
        wait_for(lambda: "NameLost" in log.read_text(), "the monitor to start")
        cluster = idle.namespace.cluster("passing", **IDLE)

        def signalled(member, content):
            return any(f"member={member}" in text and path_of(cluster) in text and content in text
                       for text in log.read_text().split("\nsignal "))

        wait_for(lambda: signalled("InterfacesAdded", '"passing"'))
        overview = Ctl(bus=address)(status=3).stdout
        assert re.search(r"^NAME +PHASE +PRIMARY +REPLICAS +FAILOVER +BACKUP\nidle .* 0/2 .*\npassing ", overview, re.M)

        cluster.patch(paused=True)
        wait_for(lambda: signalled("PropertiesChanged", '"Paused"'))
        cluster.patch(paused=None).delete()
        wait_for(lambda: signalled("InterfacesRemoved", f"{BUS_NAME}.Cluster"))
    finally:
        monitor.terminate()
        monitor.wait()


def test_the_daemon_does_not_depend_on_the_bus(namespace):
    directory = namespace.directory / "late.bus"
    address = f"unix:path={directory}/socket"
    daemon = namespace.daemon(environment={"DBUS_SYSTEM_BUS_ADDRESS": address}, start=False)
    daemon.options["bus"] = "system"
    daemon.start()
    namespace.cluster("before", **IDLE).wait_condition("Ready", "False")

    for name in "first", "second":
        (directory / "socket").unlink(missing_ok=True)
        bus = Bus(directory)
        try:
            wait_on_bus(address)
            assert "before" in Ctl(bus=address)("list").stdout
        finally:
            bus.close()
        namespace.cluster(name, **IDLE).wait_condition("Ready", "False")


def test_a_daemon_that_hangs_or_stops_is_reported(namespace):
    daemon = namespace.daemon(bus=True)
    wait_on_bus(daemon.bus.address)
    ctl = Ctl("-n", namespace.name, bus=daemon.bus.address, kubeconfig=lab.RUN / "admin.conf")
    wait_for(lambda: "leading" in ctl().stdout)
    assert "no clusters" in ctl().stdout

    daemon.signal(signal.SIGSTOP)
    assert "mysqlopd does not answer" in ctl("--timeout", "1s", status=1).stderr
    daemon.stop()
    assert "mysqlopd: not running" in ctl(status=3).stdout


def test_a_daemon_with_two_namespaces_answers_for_both(namespace):
    address = namespace.daemon(bus=True, namespace=f"{namespace.name},{namespace.name}-2").bus.address
    wait_on_bus(address)
    ctl = Ctl(bus=address)
    assert ctl.json()["daemon"]["namespaces"] == [namespace.name, f"{namespace.name}-2"]
    assert ctl.json("list", "-n", f"{namespace.name}-2") == []
    assert "watches only" in ctl("list", "-n", "default", status=1).stderr


def test_the_other_kinds(namespace):
    """No pod runs here: the namespace rejects the WebApp's pods, and the others cannot be scheduled."""
    address = namespace.daemon(bus=True).bus.address
    for version, kind, name, spec in [
        ("cache.example.com/v1alpha1", "RedisCluster", "cache", IDLE),
        ("app.mycompany.io/v1", "WebApp", "shop", {"image": "nginx:alpine", "env": [{"name": "K", "value": "s3cret"}]}),
        ("app.mycompany.io/v1", "Application", "shop", {"image": "nginx:stable", "enabled": False}),
        ("database.example.com/v1", "MySQLUser", "alice", {"cluster": "ghost"}),
        ("database.example.com/v1", "MySQLDatabase", "orders", {"cluster": "ghost"}),
        ("database.example.com/v1", "MySQLBackup", "nightly", {"cluster": "ghost"}),
        ("database.example.com/v1", "MySQLOperation", "move", {"cluster": "ghost", "type": "Switchover"}),
    ]:
        namespace.create({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    wait_on_bus(address)
    bus, api = Ctl(bus=address), through_api(namespace)
    wait_for(lambda: all(namespace.list(kind)[0]["status"] for kind in ("RedisCluster", "WebApp", "Application")))

    def agree(*arguments):
        def same():
            assert (views := bus.json(*arguments)) == api.json(*arguments)
            return views
        return wait_for(same)

    for word in "redis", "webapps", "applications", "users", "MySQLDatabase", "mysqlbackups", "operation":
        assert len(agree("list", word)) == 1
    assert agree("show", "shop")["kind"] == "WebApp" and "s3cret" not in json.dumps(agree("show", "shop"))
    assert agree("show", "application/shop")["healthy"]
    assert {"redis:7.4", "nginx:alpine", "nginx:stable"} <= {
        item["image"] for item in agree("images", "-n", namespace.name)}

    text = bus(status=3).stdout
    assert re.search(r"^cache +RedisCluster +\w+ +0/6\nshop +WebApp +\w+ +0/1\nshop +Application +Disabled", text,
                     re.M), text
    assert f"Next: mysqlopctl status webapps/shop -n {namespace.name}" in text
    assert re.search(r"^NAME +CLUSTER +PHASE .*\nalice +ghost +\w+ +alice +% ", api("list", "users").stdout)
    assert "Cluster: ghost" in wait_for(lambda: bus("status", "alice", status=3)).stdout

    for ctl, size in (bus, 2), (api, 3):
        ctl("scale", "shop", str(size), "--no-block")
        assert namespace.get("WebApp", "shop")["spec"]["replicas"] == size
        assert "cannot be scaled" in ctl("scale", "application/shop", "2", status=2).stderr
        ctl("reconcile", "cache")
        wait_for(lambda: "cache-0" in ctl("events", "cache").stdout)

    namespace.patch("WebApp", "shop", {"spec": {"autoscaling": {"maxReplicas": 5}}})
    assert "spec.autoscaling" in api("scale", "shop", "4", status=1).stderr


def findings(ctl, *arguments, status=0):
    return {finding["check"]: finding for finding in ctl.json("doctor", *arguments, status=status)}


def test_a_running_cluster(namespace, tmp_path):
    daemon = namespace.daemon(bus=True)
    cluster = namespace.cluster(replicas=2).wait_healthy()
    bus = Ctl(bus=daemon.bus.address)

    for ctl in bus, through_api(namespace):
        primary, replica = cluster.primary, cluster.replicas[0]
        text = wait_for(ctl).stdout
        assert "Running, 1 primary and 1 replica" in text
        assert re.search(rf"{primary.name} +{primary.node} +Primary +- +Ready", text), text
        assert re.search(rf"{replica.name} +{replica.node} +Replica +{'[0-9]' if ctl is bus else '-'}", text), text

        assert f"{replica.name} is the primary" in ctl("switchover", "db").stdout
        assert replica.value("SELECT @@read_only") == 0
        cluster.wait_healthy()

    assert "Switch over first" in bus("rebuild", cluster.primary.name, status=1).stderr

    api = through_api(namespace)
    lines = api.json("logs", "db")
    assert {line["pod"] for line in lines} == {"db-0", "db-1"}
    assert [line["time"] for line in lines] == sorted(line["time"] for line in lines)
    assert re.fullmatch(r"(\w+ \d\d [\d:]{8} db-1: .*\n){2}", api("logs", "db-1", "--lines", "2").stdout)
    assert "no pod db-7" in api("logs", "db-7", status=4).stderr
    assert "No log of db-0" in api("logs", "db-0", "--previous", status=1).stderr

    both = Ctl("-n", namespace.name, bus=daemon.bus.address, kubeconfig=lab.RUN / "admin.conf")
    found = findings(both)
    assert {found[check]["result"] for check in ("daemon", "access", "crds", "rights", "storage", "route")} == {"ok"}
    with lab.no_route([cluster.replicas[0].ip], 9443):
        assert "cannot reach port 9443" in findings(both, status=3)["route"]["message"]
    cluster.wait_healthy()

    replica, output = cluster.replicas[0], tmp_path / "log"
    follower = api.start("logs", replica.name, "--follow", "--lines", "all", output=output)
    try:
        starts = wait_for(lambda: output.read_text().count("ready for connections. Version"))
        before = replica.pod["metadata"]["uid"]
        bus("restart", "db", "--member", replica.name)
        assert replica.pod["metadata"]["uid"] != before
        wait_for(lambda: output.read_text().count("ready for connections. Version") == starts + 1)
    finally:
        follower.terminate()
        follower.wait()

    cluster.sql("CREATE DATABASE kept")
    api("stop", "db")
    assert not cluster.pods()
    assert "db is running" in bus("start", "db").stdout
    assert wait_for(lambda: cluster.sql("SHOW DATABASES LIKE 'kept'"))
