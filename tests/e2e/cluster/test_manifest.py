# SPDX-License-Identifier: Apache-2.0
"""What a manifest adds to the members: variables, volumes, containers, plugins, and SQL for the first start."""

import json
import signal
import uuid
from pathlib import Path

import pytest

from harness import holds, wait_for
from harness.access import Account, error_of, write_secret
from harness.backups import TEST_BACKUP, Backups, wait_restore
from harness.changes import SLOW_FAILOVER, online, pod_uids, wait_cause, wait_rolled
from harness.failover import switch_over, wait_new_primary
from harness.sql import Connection

PASSWORD = "Zq7xK-hidden"
BUSYBOX = {"image": "busybox", "imagePullPolicy": "Never"}
SHARED = {"name": "shared", "mountPath": "/shared"}
IDLE = "trap exit TERM; sleep inf & wait"

POD = {
    "env": [{"name": "MALLOC_ARENA_MAX", "value": "3"}, {"name": "TZ", "value": "Asia/Tokyo"}],
    "volumes": [{"name": "shared", "emptyDir": {}}],
    "volumeMounts": [SHARED],
    "initContainers": [BUSYBOX | {"name": "prepare", "command": ["sh", "-c", "echo forbidden >/shared/words"],
                                  "volumeMounts": [SHARED]}],
    "sidecars": [BUSYBOX | {"name": "helper", "command": ["sh", "-c", f"ls /data; {IDLE}"],
                            "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": True}]}],
}
CONFIG = {
    "plugins": ["validate_password", "connection_control.so"],
    "parameters": {"connection_control_failed_connections_threshold": 7, "validate_password_mixed_case_count": 0,
                   "validate_password_special_char_count": 0, "validate_password_dictionary_file": "/shared/words"},
}

SCHEMA = """\ufeff-- As an editor on Windows saves it.
CREATE DATABASE app;
USE app
CREATE TABLE log (n INT AUTO_INCREMENT PRIMARY KEY, what VARCHAR(40));
DELIMITER $$
CREATE PROCEDURE note(what TEXT) BEGIN
  INSERT INTO log (what) VALUES (what);
  SELECT 'a result; and $$';
END$$
DELIMITER ;
CALL note(CURRENT_USER());
CALL note('grüße 🐬')""".replace("\n", "\r\n")

ACCOUNTS = f"""USE app;
SET @word = 'once';
CALL note(@word);
BEGIN;
CALL note('committed by the next BEGIN');
BEGIN;
CALL note(CONCAT(@word, ' too'));
CREATE USR app IDENTIFIED BY '{PASSWORD}';
"""
NOTES = ["root@%", "grüße 🐬", "once", "committed by the next BEGIN", "once too", "last"]


def notes(server):
    return [what for what, in server.sql("SELECT what FROM app.log ORDER BY n")]


def write_config_map(namespace, data):
    if namespace.find("ConfigMap", "sql"):
        namespace.patch("ConfigMap", "sql", {"data": data})
    else:
        namespace.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sql"}, "data": data})


def wait_mounted(cluster, condition):
    """Waits for what follows from a changed ConfigMap or Secret. A kubelet updates the volumes of a pod that has
    changed, and otherwise only once a minute."""
    def nudged():
        cluster.namespace.patch("Pod", cluster.primary.name, {"metadata": {"annotations": {"n": str(uuid.uuid4())}}})
        return condition()

    wait_for(nudged, f"the pods of {cluster.name} to get the new files", timeout=240, interval=1)


def plugins(member):
    return {name for name, in member.sql("SELECT plugin_library FROM information_schema.plugins "
                                         "WHERE plugin_status = 'ACTIVE'")}


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon(log_level="debug")


@pytest.fixture(scope="module")
def stopped_init(shared_namespace, daemon):
    """A cluster whose SQL has stopped at a mistake, and what could be seen of it then."""
    write_config_map(shared_namespace, {"10-schema.sql": SCHEMA, "30-last.sql": "CALL app.note('last');"})
    write_secret(shared_namespace, "sql", {"20-accounts.sql": ACCOUNTS})
    cluster = shared_namespace.cluster(replicas=2, failover=SLOW_FAILOVER, pod=POD, config=CONFIG,
                                       init={"configMap": "sql", "secret": "sql"}, service={"type": "NodePort"})
    Account(shared_namespace, "MySQLDatabase", "app")  # must not get ahead of CREATE DATABASE app
    cluster.wait_condition("Ready", "False", "InitFailed")
    return cluster, cluster.status, notes(cluster.primary), cluster.events()


@pytest.fixture(scope="module")
def initialised(stopped_init):
    cluster = stopped_init[0]
    write_secret(cluster.namespace, "sql", {"20-accounts.sql": ACCOUNTS.replace("USR", "USER")})
    wait_mounted(cluster, lambda: cluster.assert_condition("Ready"))
    return cluster


@pytest.fixture
def cluster(initialised):
    return initialised.wait_healthy()


def test_a_mistake_in_the_sql_is_named_by_key_and_line(stopped_init):
    _, status, written, events = stopped_init
    assert (status["phase"], status["init"]["phase"]) == ("Failed", "Failed")
    assert status["init"]["message"].startswith("20-accounts.sql, line 8: syntax error (error 1064)")
    assert status["init"]["message"].endswith("from line 6")
    assert written == NOTES[:4]
    assert "Serving" not in [event["reason"] for event in events]


@pytest.mark.long
def test_a_key_that_would_be_skipped_or_run_twice_is_refused(namespace):
    namespace.daemon()
    first = "CREATE DATABASE app; CREATE TABLE app.log (n SERIAL, what TEXT); INSERT app.log (what) VALUES ('first');"
    write_config_map(namespace, {"10.sql": first, "20.sql": "MISTAKE;"})
    cluster = namespace.cluster(replicas=1, init={"configMap": "sql"})
    cluster.wait_condition("Ready", "False", "InitFailed")

    added = "INSERT app.log (what) VALUES ('added');"
    for change, complaint in (({"15.sql": added}, "15.sql has not run, but sorts before 20.sql"),
                              ({"15.sql": None, "10.sql": None, "30.sql": first}, "30.sql has already run as 10.sql"),
                              ({"10.sql": first, "20.sql": None, "30.sql": "MISTAKE;"}, "already run as 20.sql")):
        write_config_map(namespace, change)
        wait_mounted(cluster, lambda: complaint in cluster.status["init"]["message"])

    write_config_map(namespace, {"30.sql": added})
    wait_mounted(cluster, lambda: cluster.assert_condition("Ready"))
    assert notes(cluster.primary) == ["first", "added"]


def test_corrected_sql_goes_on_and_each_statement_has_run_once(cluster, daemon):
    assert cluster.status["init"] == {"phase": "Succeeded"}
    cluster.wait_replicated()
    for member in cluster.members:
        assert notes(member) == NOTES
        assert member.value("SELECT CURRENT_USER()", user="app", password=PASSWORD.encode()) == "app@%"
    wait_for(lambda: cluster.namespace.get("MySQLDatabase", "app")["status"]["conditions"][0]["status"] == "True")

    seen = [daemon.log(), json.dumps([cluster.get(), cluster.pods(), cluster.namespace.events()]),
            repr(cluster.sql("SELECT * FROM mysql.mysqlop_init")), *(member.log() for member in cluster.members)]
    assert not [text for text in seen if PASSWORD in text]


def test_every_member_has_the_variables_volumes_containers_and_plugins(cluster):
    for member in cluster.members:
        assert b"MALLOC_ARENA_MAX=3" in Path(f"/proc/{member.mysqld_pid}/environ").read_bytes().split(b"\0")
        assert member.sql("SELECT TIMESTAMPDIFF(HOUR, UTC_TIMESTAMP(), NOW()), @@time_zone, @@system_time_zone") \
            == [(9, "Asia/Tokyo", "UTC")]
        assert "mysqlop" in member.log("helper")
        assert member.value("SELECT @@connection_control_failed_connections_threshold") == 7
        assert member.value("SELECT @@validate_password_policy") == "MEDIUM"
        assert member.sql("SHOW STATUS LIKE 'validate_password_dictionary_file_words_count'")[0][1] == "1"
    assert error_of(cluster, "CREATE USER weak IDENTIFIED BY 'short'") == 1819


def test_node_ports_lead_to_the_primary_and_to_a_replica(cluster):
    node = cluster.primary.pod["status"]["hostIP"]

    def host_behind(service):
        port = cluster.namespace.get("Service", service)["spec"]["ports"][0]["nodePort"]
        with Connection(node, cluster.password, timeout=3, port=port) as client:
            return client.value("SELECT @@hostname")

    cluster.patch(service={"externalTrafficPolicy": "Local"}, readService={"externalTrafficPolicy": "Cluster"})
    cluster.wait_healthy()
    wait_for(lambda: host_behind("db") == cluster.primary.name)
    wait_for(lambda: host_behind("db-ro") == cluster.replicas[0].name)


def test_a_plugin_that_does_not_exist_restarts_nothing(cluster):
    before = [member.mysqld_pid for member in cluster.members]
    cluster.patch(config={"plugins": [*CONFIG["plugins"], "no_such_plugin"]})
    wait_cause(cluster, "SettingsRefused", "spec.config.plugins", "no_such_plugin.so")
    cluster.assert_condition("Ready")

    cluster.patch(config=CONFIG).wait_healthy()
    assert [member.mysqld_pid for member in cluster.members] == before


@pytest.mark.long
@pytest.mark.parametrize("pod, reason, words", [
    ({"sidecars": [BUSYBOX | {"name": "helper", "command": ["false"]}]}, "SidecarFailing", "Sidecar helper"),
    ({"initContainers": [BUSYBOX | {"name": "prepare", "command": ["false"]}]}, "ContainerFailing", "-c prepare"),
    ({"volumes": [{"name": "shared", "configMap": {"name": "missing"}}]}, None, "waits for its volumes"),
], ids=["sidecar", "init container", "volume"])
def test_a_broken_addition_stops_at_one_replica_and_can_be_taken_back(cluster, pod, reason, words):
    primary, before = cluster.primary, pod_uids(cluster)
    with online(cluster, switchovers=0):
        cluster.patch(pod=pod)
        wait_for(lambda: pod_uids(cluster) != before and words in cluster.condition("Healthy")["message"])
        if reason:
            wait_cause(cluster, reason, words)
        wait_for(lambda: cluster.ro.value("SELECT @@hostname", timeout=2) == primary.name)
        cluster.patch(pod=POD).wait_healthy()
    assert pod_uids(cluster)[primary.name] == before[primary.name]


@pytest.mark.long
def test_a_plugin_that_stays_inactive_stops_at_one_replica(cluster):
    with online(cluster, switchovers=0):
        cluster.patch(config={"plugins": [*CONFIG["plugins"], "adt_null"], "parameters": {"null_audit": "OFF"}})
        wait_cause(cluster, "SettingsRefused", "adt_null has not become active")
        cluster.patch(config={"plugins": CONFIG["plugins"], "parameters": {"null_audit": None}}).wait_healthy()


@pytest.mark.long
def test_a_sidecar_that_was_broken_from_the_start_can_be_corrected(namespace):
    namespace.daemon()
    cluster = namespace.cluster(replicas=2, pod={"sidecars": [{**BUSYBOX, "name": "helper", "image": "absent"}]})
    cluster.wait_condition("Ready")
    wait_cause(cluster, "SidecarFailing", "Sidecar helper")
    cluster.sql("CREATE DATABASE app")
    cluster.patch(pod={"sidecars": POD["sidecars"]}).wait_healthy()
    assert cluster.ro.sql("SHOW DATABASES LIKE 'app'")


@pytest.mark.long
def test_all_can_be_removed_and_the_sql_never_runs_again(cluster):
    switch_over(cluster)
    before = pod_uids(cluster.wait_healthy())
    cluster.patch(pod=None, config=None, init=None)
    wait_rolled(cluster, before)
    for member in cluster.members:
        assert [container["name"] for container in member.pod["spec"]["containers"]] == ["mysql"]
        assert "connection_control.so" not in plugins(member)

    before = pod_uids(cluster)
    cluster.patch(init={"configMap": "sql"})
    wait_rolled(cluster, before, until=lambda: cluster.status["init"]["phase"] == "Ignored")

    cluster.delete()
    cluster.create(replicas=2, init={"configMap": "sql"}).wait_healthy()
    assert cluster.status["init"]["phase"] == "Ignored" and notes(cluster) == NOTES


@pytest.mark.long
def test_interrupted_sql_waits_for_the_user_through_a_failover_and_new_pods(namespace):
    namespace.daemon()
    script = "{}\nINSERT INTO app.log (what) VALUES ('before');\n{}\nINSERT INTO app.log (what) VALUES ('after');"
    tables = "CREATE DATABASE app; CREATE TABLE app.log (n SERIAL, what TEXT);"
    spec = {"replicas": 3, "version": "9.6.0", "init": {"configMap": "sql"}}

    cluster = namespace.cluster(**spec)
    assert "does not exist" in cluster.wait_condition("Ready", "False", "InitFailed")["message"]
    write_config_map(namespace, {"a.sql": script.format(tables, "DO SLEEP(900);")})
    old = cluster.primary
    wait_mounted(cluster, lambda: old.sql("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'DO SL%'"))
    assert "running a.sql" in cluster.wait_condition("Ready", "False", "Initializing")["message"]

    old.signal_mysqld(signal.SIGKILL)
    wait_for(lambda: cluster.primary != old)
    wait_mounted(cluster, lambda: "a.sql, line 3: interrupted" in cluster.condition("Ready")["message"])

    # Kept volumes do not pass for finished ones.
    cluster.delete()
    cluster.create(**spec)
    assert "a.sql, line 3: interrupted" in cluster.wait_condition("Ready", "False", "InitFailed")["message"]

    write_config_map(namespace, {"a.sql": script.format(tables.replace("TEXT", "BLOB"), "")})
    wait_mounted(cluster, lambda: "have been changed since" in cluster.condition("Ready")["message"])
    write_config_map(namespace, {"a.sql": script.format(tables, "DO SLEEP(900);")})  # which is no edit
    wait_mounted(cluster, lambda: "line 3: interrupted" in cluster.condition("Ready")["message"])
    write_config_map(namespace, {"a.sql": script.format(tables, "SET GLOBAL read_only = 1;")})
    wait_mounted(cluster, lambda: "line 3: Access denied" in cluster.condition("Ready")["message"])
    write_config_map(namespace, {"a.sql": script.format(tables, "")})
    wait_mounted(cluster, lambda: cluster.assert_condition("Ready"))

    cluster.wait_healthy().wait_replicated()
    old = cluster.primary
    old.signal_mysqld(signal.SIGKILL)
    wait_new_primary(cluster, old)
    cluster.wait_healthy()
    holds(lambda: notes(cluster) == ["before", "after"], 3)


@pytest.mark.long
@pytest.mark.parametrize("version", ["8.0.33", "9.6.0"])
def test_plugins_reach_clones_backups_and_restores(namespace, version):
    namespace.daemon()
    table = "CREATE TABLE app.{} (id INT PRIMARY KEY, t TEXT, FULLTEXT (t) WITH PARSER simple_parser)"
    write_config_map(namespace, {"a.sql": f"CREATE DATABASE app; {table.format('early')}"})
    spec = {"version": version, "config": {"plugins": ["mypluglib", "validate_password"]},
            "init": {"configMap": "sql"}}

    cluster = namespace.cluster(replicas=1, backup=TEST_BACKUP, **spec).wait_healthy()
    backups = Backups(cluster).wait_current()
    backups.wait(backups.start("with-the-table"))
    cluster.patch(replicas=2).wait_healthy()
    assert "mypluglib.so" in plugins(cluster.member(1))

    cluster.sql(table.format("late"))
    cluster.sql("INSERT INTO app.late VALUES (1, 'some words')")
    backups.wait_archived()
    copy = namespace.cluster("copy", replicas=1, restore={"cluster": "db"}, **spec)
    wait_restore(copy)
    assert copy.wait_healthy().status["init"]["phase"] == "Ignored"
    assert copy.value("SELECT id FROM app.late WHERE MATCH (t) AGAINST ('words' IN BOOLEAN MODE)") == 1
