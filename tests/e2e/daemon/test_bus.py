# SPDX-License-Identifier: Apache-2.0
"""The D-Bus service with busctl alone, on a real system bus with a real polkitd, from a daemon that is not root."""

import subprocess
import xml.etree.ElementTree as ElementTree
from contextlib import contextmanager

import pytest

from harness import lab, wait_for
from harness.machine import BUS_NAME, BUS_PATH, BusError, booted, examples, object_path

NOWHERE = {"nodeSelector": {"example.com/node": "none"}}
REQUESTED_BY = "database.example.com/requested-by"
LOG_CONTROL = ("/org/freedesktop/LogControl1", "org.freedesktop.DBus.Properties.Set", "ssv",
               "org.freedesktop.LogControl1")
SOURCE = "Cluster", "s", "db", "Store", "s", "volume:db-backups"
RULES = "/etc/polkit-1/rules.d/50-test.rules"


@pytest.fixture(scope="module")
def host(shared_namespace):
    with booted(shared_namespace) as machine:
        machine.give_kubeconfig()
        machine.run("systemctl start mysqlopd")
        shared_namespace.cluster(replicas=2, pod=NOWHERE, backup={"enabled": True, "pod": NOWHERE})
        wait_for(lambda: machine.properties(cluster_path(machine), "Cluster")["Current"])
        yield machine


@pytest.fixture(autouse=True)
def delete_jobs(host):
    yield
    for kind in "MySQLOperation", "MySQLBackup":
        host.namespace.request("DELETE", host.namespace.path(kind))
    wait_for(lambda: not host.call(BUS_PATH, "Manager.ListJobs", "s", ""))


def cluster_path(host, name="db"):
    return object_path("cluster", host.namespace.name, name)


def refusal(host, *call, user="root"):
    with pytest.raises(BusError) as caught:
        host.call(*call, user=user)
    return caught.value


@contextmanager
def rules(host, text):
    """Installs polkit rules. polkitd is restarted, since a running one gives no sign of having read them."""
    host.write(RULES, text)
    host.run("systemctl restart polkit")
    try:
        yield
    finally:
        host.run(f"rm {RULES}; systemctl stop polkit")


def changes(host):
    """Every change that the bus offers, and its polkit action."""
    db = cluster_path(host)
    return [
        ("switchover", db, "Cluster.Switchover", "s", ""),
        ("promote", db, "Cluster.Promote", "sb", "db-1", "true"),
        ("cutover", db, "Cluster.Cutover", "b", "false"),
        ("force-cutover", db, "Cluster.Cutover", "b", "true"),
        ("demote", db, "Cluster.Demote"),
        ("rebuild", db, "Cluster.Rebuild", "s", "db-1"),
        ("restart", db, "Cluster.Restart", "s", ""),
        ("backup", db, "Cluster.Backup"),
        ("verify", db, "Cluster.Verify", "s", ""),
        ("pause", db, "Cluster.Pause"),
        ("pause", db, "Cluster.Resume"),
        ("stop", db, "Cluster.Stop"),
        ("stop", db, "Cluster.Start"),
        ("scale", db, "Cluster.Scale", "u", 2),
        ("reconcile", db, "Cluster.Reconcile"),
        ("restore", BUS_PATH, "Manager.Restore", "ssa{sv}", host.namespace.name, "copy", 2, *SOURCE),
        ("manage-daemon", BUS_PATH, "Manager.Reload"),
        ("manage-daemon", *LOG_CONTROL, "LogLevel", "s", "info"),
        ("manage-daemon", *LOG_CONTROL, "LogTarget", "s", "journal"),
    ]


def requests(host, name="db"):
    return [event["message"] for event in host.namespace.events(name) if event["reason"] == "Requested"]


def test_a_user_reads_everything_and_changes_nothing(host):
    name, before = host.namespace.name, host.namespace.get("MySQLCluster", "db")["metadata"]
    listed, = host.call(BUS_PATH, "Manager.ListClusters", "s", name, user="bob")
    objects = host.call(BUS_PATH, "org.freedesktop.DBus.ObjectManager.GetManagedObjects", user="bob")
    assert objects[cluster_path(host)][f"{BUS_NAME}.Cluster"].keys() == listed.keys()
    wait_for(lambda: host.call(cluster_path(host), "Cluster.ListEvents", user="bob"))

    for action, *call in changes(host):
        error = refusal(host, *call, user="bob")
        assert (error.name, error.message.split()[-1]) == ("InteractiveAuthorizationRequired", f"{BUS_NAME}.{action}")

    after = host.namespace.get("MySQLCluster", "db")["metadata"]
    assert (after["generation"], after.get("annotations")) == (before["generation"], before.get("annotations"))
    assert not host.namespace.list("MySQLOperation") and not host.namespace.list("MySQLBackup")
    assert not host.namespace.find("MySQLCluster", "copy")


def test_every_method_is_a_known_change_or_a_read(host):
    """So that a new method cannot be forgotten by the test above."""
    found = set()
    for path in BUS_PATH, cluster_path(host):
        node = ElementTree.fromstring(host.call(path, "org.freedesktop.DBus.Introspectable.Introspect"))
        found |= {f"{interface.get('name').removeprefix(BUS_NAME + '.')}.{method.get('name')}"
                  for interface in node if interface.get("name").startswith(BUS_NAME)
                  for method in interface.findall("method") if not method.get("name").startswith(("Get", "List"))}
    assert found == {call[2] for call in changes(host)} - {LOG_CONTROL[1]}

    policy = ElementTree.parse(lab.SOURCE / f"packaging/polkit/{BUS_NAME}.policy")
    assert {action.get("id") for action in policy.findall("action")} == {f"{BUS_NAME}.{c[0]}" for c in changes(host)}


def test_a_rule_grants_a_group_switchover_and_not_promotion(host):
    db = cluster_path(host)

    with rules(host, host.file(host.installed("mysqlop-dba.rules")).read_text()):
        operation = host.call(db, "Cluster.Switchover", "s", "db-1", user="alice")
        assert refusal(host, db, "Cluster.Promote", "sb", "db-1", "true", user="alice").name.startswith("Interactive")
        assert refusal(host, db, "Cluster.Switchover", "s", "db-1", user="bob").name.startswith("Interactive")

    created, = host.namespace.list("MySQLOperation")
    assert (created["metadata"]["name"], created["spec"]["type"]) == (operation, "Switchover")
    assert created["metadata"]["annotations"][REQUESTED_BY] == "alice (uid 1000)"

    note = f"Switchover (db-1) asked for by alice (uid 1000) on {host.run('uname -n')}, over D-Bus."
    wait_for(lambda: note in requests(host))
    assert note in [event["Message"] for event in host.call(db, "Cluster.ListEvents")]
    wait_for(lambda: host.journal("'MYSQLOP_CALLER=alice (uid 1000)'", "MYSQLOP_NAME=db", "MYSQLOP_REASON=Requested"))


def test_a_polkit_rule_sees_the_target_of_a_change(host):
    details = " + '/' + ".join(f"action.lookup('{key}')" for key in ("kind", "namespace", "name", "member"))
    wanted = f"MySQLCluster/{host.namespace.name}/db/db-1"

    with rules(host, f"polkit.addRule(function (action) {{ return {details} == '{wanted}' ? 'yes' : 'no'; }});"):
        assert host.call(cluster_path(host), "Cluster.Restart", "s", "db-1", user="bob")
        error = refusal(host, cluster_path(host), "Cluster.Restart", "s", "db-0", user="bob")
    assert (error.name, error.message) == ("AccessDenied", f"polkit does not allow {BUS_NAME}.restart")


def test_calls_that_wait_for_polkit_do_not_keep_root_out(host):
    db = cluster_path(host)

    with rules(host, "polkit.addRule(function () { return 'yes'; });"):
        host.run("systemctl kill --signal=STOP polkit")
        calls = [host.spawn("busctl", "call", BUS_NAME, db, f"{BUS_NAME}.Cluster", "Reconcile", user="bob",
                            stderr=subprocess.PIPE) for _ in range(5)]
        refused, = wait_for(lambda: [call for call in calls if call.poll() is not None])
        assert "too many calls" in refused.stderr.read()
        host.call(db, "Cluster.Reconcile")

        host.run("systemctl kill --signal=CONT polkit")
        assert sorted(call.wait() for call in calls) == [0, 0, 0, 0, 1]


def test_without_polkit_only_root_may_make_changes(host):
    host.run("systemctl stop polkit; mv /etc/systemd/system/polkit.service /run; systemctl daemon-reload")
    try:
        error = refusal(host, cluster_path(host), "Cluster.Reconcile", user="alice")
        assert error.name == "AccessDenied" and error.message.startswith("only root may")
        host.call(cluster_path(host), "Cluster.Reconcile")
    finally:
        host.run("mv /run/polkit.service /etc/systemd/system; systemctl daemon-reload")


def test_an_operation_is_a_job_until_it_ends(host):
    namespace = host.namespace
    cluster = namespace.cluster("passing", replicas=2, pod=NOWHERE)
    path = wait_for(lambda: host.call(BUS_PATH, "Manager.GetCluster", "ss", namespace.name, "passing"))

    with host.signals() as seen:
        first = host.call(path, "Cluster.Switchover", "s", "passing-1")
        job = object_path("job", "MySQLOperation", namespace.name, first)
        about = [job, "MySQLOperation", namespace.name, first]
        wait_for(lambda: (BUS_PATH, about) in seen("JobNew"))
        wait_for(lambda: [1 for at, (_, new, _) in seen("PropertiesChanged") if at == job and "Phase" in new])

        view = host.properties(job, "Job")
        assert (view["Type"], view["Cluster"], view["Phase"]) == ("Switchover", "passing", "Running")
        assert 0 < view["Progress"] < 100 and view["RequestedBy"] == "root (uid 0)"
        assert [listed.keys() for listed in host.call(BUS_PATH, "Manager.ListJobs", "s", "")] == [view.keys()]

        second = host.call(path, "Cluster.Switchover", "s", "")
        namespace.delete("MySQLOperation", second)
        wait_for(lambda: [1 for _, arguments in seen("JobRemoved") if arguments[3:5] == [second, "Deleted"]])

        cluster.delete()
        wait_for(lambda: (BUS_PATH, [*about, "Failed", "There is no MySQLCluster passing."]) in seen("JobRemoved"))
        assert job in [arguments[0] for _, arguments in seen("InterfacesRemoved")]

    assert host.call(BUS_PATH, "Manager.GetJob", "sss", *about[1:])["Phase"] == "Failed"
    assert job not in host.call(BUS_PATH, "org.freedesktop.DBus.ObjectManager.GetManagedObjects")


def test_backups_and_restores_are_jobs(host):
    namespace, name = host.namespace, host.namespace.name

    with host.signals() as seen:
        backup = host.call(cluster_path(host), "Cluster.Backup")
        assert namespace.get("MySQLBackup", backup)["spec"] == {"cluster": "db"}
        wait_for(lambda: [view["Name"] for view in host.call(cluster_path(host), "Cluster.ListBackups")] == [backup])
        assert host.call(BUS_PATH, "Manager.GetJob", "sss", "MySQLBackup", name, backup)["Type"] == "Backup"

        restore = (BUS_PATH, "Manager.Restore", "ssa{sv}", name, "restored", 3, *SOURCE,
                   "Time", "s", "2020-01-01T00:00:00Z")
        assert host.call(*restore) == "restored"
        made = namespace.get("MySQLCluster", "restored")
        assert made["spec"]["restore"] == {"store": {"volume": {"claimName": "db-backups"}},
                                           "time": "2020-01-01T00:00:00Z"}
        assert made["metadata"]["annotations"][REQUESTED_BY] == "root (uid 0)"
        assert refusal(host, *restore).name == "AlreadyExists"
        assert host.call(BUS_PATH, "Manager.GetJob", "sss", "MySQLCluster", name, "restored")["Type"] == "Restore"

        wait_for(lambda: {backup, "restored"} <= {arguments[3] for _, arguments in seen("JobNew")})
        wait_for(lambda: requests(host, "restored"))
        namespace.delete("MySQLCluster", "restored")
        wait_for(lambda: "restored" in [arguments[3] for _, arguments in seen("JobRemoved")])


def test_stop_and_start_change_the_spec(host):
    for method, stopped in ("Stop", True), ("Start", False):
        host.call(cluster_path(host), f"Cluster.{method}")
        assert host.namespace.get("MySQLCluster", "db")["spec"].get("stopped", False) == stopped
        wait_for(lambda: host.properties(cluster_path(host), "Cluster")["Stopped"] == stopped)


@pytest.mark.parametrize("version, kind, spec, replicas", [
    ("cache.example.com/v1alpha1", "RedisCluster", {"replicas": 6, "pod": NOWHERE}, 8),
    ("app.mycompany.io/v1", "WebApp",
     {"replicas": 1, "image": "localhost/none", "env": [{"name": "KEY", "value": "s3cret"}]}, 2),
    ("app.mycompany.io/v1", "Application", {"image": "localhost/none", "enabled": False}, None),
])
def test_other_kinds_are_objects_too(host, version, kind, spec, replicas):
    namespace, name = host.namespace, kind.lower()
    path = object_path("resource", kind, namespace.name, name)

    with host.signals() as seen:
        namespace.create({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
        wait_for(lambda: path in [arguments[0] for _, arguments in seen("InterfacesAdded")])
        assert host.call(BUS_PATH, "Manager.GetResource", "sss", kind, namespace.name, name, user="bob") == path
        wait_for(lambda: [1 for at, (_, new, _) in seen("PropertiesChanged") if at == path and new.get("Current")])

        view, = host.call(BUS_PATH, "Manager.ListResources", "ss", kind, "", user="bob")
        assert view.keys() == host.properties(path, "Resource").keys() and view["Phase"]
        assert name in [item["Name"] for item in host.call(BUS_PATH, "Manager.ListResources", "ss", "", "")]
        assert "s3cret" not in str(view)

        assert refusal(host, path, "Resource.Reconcile", user="bob").name == "InteractiveAuthorizationRequired"
        if replicas:
            assert refusal(host, path, "Resource.Scale", "u", replicas, user="bob").name.startswith("Interactive")
            host.call(path, "Resource.Scale", "u", replicas)
            assert namespace.get(kind, name)["spec"]["replicas"] == replicas
        else:
            assert refusal(host, path, "Resource.Scale", "u", 2).name == "NotSupported"
            host.call(path, "Resource.Reconcile")
        wait_for(lambda: "Requested" in [event["Reason"] for event in host.call(path, "Resource.ListEvents")])

        namespace.delete(kind, name)
        wait_for(lambda: path in [arguments[0] for _, arguments in seen("InterfacesRemoved")])


def test_errors_have_names(host):
    name = host.namespace.name
    restore = BUS_PATH, "Manager.Restore", "ssa{sv}", name

    for error, *call in [
        ("NoSuchKind", BUS_PATH, "Manager.ListResources", "ss", "Secret", ""),
        ("NoSuchResource", BUS_PATH, "Manager.GetResource", "sss", "WebApp", name, "ghost"),
        ("NoSuchJob", BUS_PATH, "Manager.GetJob", "sss", "MySQLOperation", name, "ghost"),
        ("NoSuchJob", BUS_PATH, "Manager.GetJob", "sss", "MySQLCluster", name, "db"),
        ("InvalidArgs", BUS_PATH, "Manager.GetJob", "sss", "Secret", name, "db-secret"),
        ("NotWatched", BUS_PATH, "Manager.GetJob", "sss", "MySQLOperation", "elsewhere", "x"),
        ("NotWatched", BUS_PATH, "Manager.Restore", "ssa{sv}", "elsewhere", "x", 0),
        ("NoSuchCluster", *restore, "copy", 1, "Cluster", "s", "ghost"),
        ("InvalidArgs", *restore, "copy", 3, *SOURCE, "Tiem", "s", "2030-01-01T00:00:00Z"),
        ("InvalidArgs", *restore, "copy", 3, *SOURCE, "Time", "u", 1),
        ("InvalidArgs", *restore, "copy", 3, *SOURCE, "Replicas", "u", 10),
        ("InvalidArgs", *restore, "copy", 3, *SOURCE, "Storage", "s", "5MB"),
        ("InvalidArgs", *restore, "copy", 3, *SOURCE, "WithBackups", "s", "yes"),
        ("InvalidArgs", *restore, "Not a name", 2, *SOURCE),
        ("InvalidArgs", *LOG_CONTROL, "LogLevel", "s", "loud"),
        ("InvalidArgs", *LOG_CONTROL, "LogTarget", "u", 1),
        ("PropertyReadOnly", *LOG_CONTROL, "SyslogIdentifier", "s", "other"),
        ("UnknownObject", cluster_path(host, "ghost"), "Cluster.Pause"),
    ]:
        assert refusal(host, *call).name == error, call


def test_the_examples_work(host):
    for block in examples(f"{BUS_NAME}.5"):
        if block.startswith("polkit"):
            with rules(host, block.replace("shop", host.namespace.name)):
                host.call(cluster_path(host), "Cluster.Switchover", "s", "", user="alice")
        else:
            path = cluster_path(host).removeprefix(BUS_PATH)
            host.run(block.replace("/cluster/shop/db", path).replace("shop", host.namespace.name))
    assert host.namespace.find("MySQLCluster", "db-copy")
    host.namespace.delete("MySQLCluster", "db-copy")
