# SPDX-License-Identifier: Apache-2.0
"""A new cluster's copy of spec.source, as the daemon runs it and shows it."""

import json
import shutil
import signal

import pytest

from harness import KubeError, holds, wait_for
from harness.backups import ctl
from harness.cluster import CLUSTER_LABEL
from harness.failover import lose_volume
from harness.source import ALL_RIGHTS, PASSWORD, RDS_RIGHTS, USER, Source
from harness.standby import cut_over, wait_caught_up, wait_source

SEED_PODS = "database.example.com/task=seed"
CLAIM = "data-db-0"


def fill(source):
    source.wait_ready().sql("CREATE DATABASE shop")
    for table in ("items", "orders"):
        source.sql(f"CREATE TABLE shop.{table} (id INT PRIMARY KEY, note TEXT)")
        source.sql(f"INSERT INTO shop.{table} WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                   "WHERE i < 1000) SELECT i, REPEAT(MD5(i), 10) FROM n")
    return source


def assert_copied(cluster, source):
    wait_caught_up(cluster, source)
    checksums = "CHECKSUM TABLE shop.items, shop.orders"
    for member in cluster.members:
        assert member.sql(checksums) == source.sql(checksums)


def wait_seed(cluster, **fields):
    def reached():
        seed = cluster.status["seed"]
        assert fields.items() <= seed.items(), seed
        return seed

    return wait_for(reached, f"the seed to have {fields}", timeout=240)


def uid(namespace, kind, name):
    return namespace.get(kind, name)["metadata"]["uid"]


def test_it_names_all_obstacles_goes_on_by_itself_and_is_never_seeded_twice(namespace, daemon):
    source = fill(Source(namespace, options=["--lower-case-table-names=1"]))
    source.sql("ALTER TABLE shop.orders ENGINE = MyISAM")
    source.sql("SET GLOBAL binlog_format = STATEMENT")
    namespace.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sql"},
                      "data": {"a.sql": "CREATE DATABASE from_init;"}})
    spec = {"replicas": 1, "source": source.spec("SELECT", credentialsSecret="saved"), "init": {"configMap": "sql"}}
    cluster = namespace.cluster(**spec)
    assert "Secret saved" in cluster.wait_condition("Ready", "False", "SecretMissing")["message"]

    namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "saved"},
                      "stringData": {"username": f"{USER}\n", "password": f"\ufeff{PASSWORD}\r\n"}})
    message = wait_seed(cluster, phase="Failed", reason="SourceUnfit")["message"]
    for obstacle in ("binlog_format", "shop.orders", "REPLICATION SLAVE", "lower_case_table_names"):
        assert obstacle in message
    assert message in cluster.condition("Ready")["message"]
    assert not namespace.list("StatefulSet")
    shown = [namespace.list(kind) for kind in ("Job", "Pod")]

    spec["config"] = {"parameters": {"lower_case_table_names": 1}}
    cluster.patch(**spec)
    wait_for(lambda: "lower_case_table_names" not in wait_seed(cluster, reason="SourceUnfit")["message"])
    source.sql("SET GLOBAL binlog_format = ROW")
    source.sql("ALTER TABLE shop.orders ENGINE = InnoDB")
    source.sql("GRANT ALL ON *.* TO %s", USER)
    assert_copied(cluster, source)

    status = cluster.status
    assert (status["phase"], status["seed"]["method"], status["init"]["phase"]) == ("Standby", "Clone", "Ignored")
    assert {"SourceUnfit", "Seeded"} <= {event["reason"] for event in cluster.events()}
    assert "Seed: done (Clone)" in ctl(namespace, "status", "db").stdout
    with pytest.raises(KubeError, match="lower_case_table_names"):
        cluster.patch(config=None)

    # The spec and the manifest of a cluster that has been cut over stay as they were.
    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    cluster.sql("DELETE FROM shop.items WHERE id > 1")
    pod, claim = uid(namespace, "Pod", "db-0"), uid(namespace, "PersistentVolumeClaim", CLAIM)
    for manifest in ({"source": None}, spec):
        cluster.patch(**manifest).wait_healthy()
        assert cluster.status["phase"] == "Running" and uid(namespace, "Pod", "db-0") == pod

    shown += [cluster.get(), cluster.pods(), namespace.events(), daemon.log_path.read_text(), cluster.member(0).log()]
    assert PASSWORD.split()[1].strip("\\") not in json.dumps(shown)

    cluster.delete()
    cluster.create(**spec).wait_healthy()
    cluster.sql("INSERT INTO shop.items VALUES (2, 'after')")
    assert cluster.value("SELECT COUNT(*) FROM shop.items") == 2
    assert uid(namespace, "PersistentVolumeClaim", CLAIM) == claim and "seed" not in cluster.status
    assert not cluster.sql("SHOW DATABASES LIKE 'from_init'")


@pytest.mark.long
def test_a_dump_shows_its_progress_and_outlasts_its_pod_its_job_the_daemon_and_edits_of_the_spec(namespace, daemon):
    source = fill(Source(namespace, version="8.0.33", clone=False))
    spec = source.spec(RDS_RIGHTS)

    def copying(but=None):
        """Waits until a pod has come to the locked table, and returns its name."""
        [pod] = wait_for(lambda: [pod for pod in namespace.list("Pod", labels=SEED_PODS)
                                  if pod["metadata"]["name"] != but and pod["status"]["phase"] == "Running"])
        wait_seed(cluster, phase="Running", method="Dump", stage="copying tables")
        return pod["metadata"]["name"]

    with source.connect() as holder:
        holder.rows("LOCK TABLES shop.orders WRITE")
        cluster = namespace.cluster(replicas=1, source=spec)
        first = copying()
        claim = uid(namespace, "PersistentVolumeClaim", CLAIM)
        assert cluster.status["phase"] == "Seeding" and 0 <= cluster.status["seed"]["percent"] < 100
        assert "Seed: copying tables, " in ctl(namespace, "status", "db", status=3).stdout
        assert ctl(namespace, "logs", "db").stdout

        namespace.delete("Pod", first, grace=0)
        second = copying(but=first)
        assert cluster.status["seed"]["failures"] == 1

        # Neither a new daemon nor another version of a Secret disturbs the pod.
        daemon.restart()
        wait_for(lambda: daemon.leads)
        namespace.patch("Secret", spec["caSecret"], {"stringData": {"other": "key"}})
        holds(lambda: copying() == second, 3)

        namespace.kubectl("delete", "job", namespace.get("Pod", second)["metadata"]["ownerReferences"][0]["name"])
        copying(but=second)

        cluster.patch(source=None).wait_condition("Ready", "False", "SourceRemoved")
        wait_for(lambda: not namespace.list("Pod", labels=CLUSTER_LABEL), "the seed's pod to go")
        holds(lambda: not namespace.list("StatefulSet"), 1)

    cluster.patch(source=spec | {"credentialsSecret": source.account(RDS_RIGHTS, user="another")})
    assert_copied(cluster, source)
    assert uid(namespace, "PersistentVolumeClaim", CLAIM) == claim

    # From here on the agent needs the Secret, and gets each change of it.
    namespace.patch("Secret", "old-db-another", {"stringData": {"password": "renewed\n"}})
    wait_source(cluster, "Unreachable")
    source.sql("ALTER USER another IDENTIFIED BY 'renewed'")
    assert_copied(cluster, source)

    # A pause holds another address back, in the agent as in the status.
    def port():
        return cluster.primary.value("SELECT port FROM performance_schema.replication_connection_configuration")

    cluster.patch(paused=True, source={"port": 3307})
    holds(lambda: cluster.status["source"]["state"] == "Following" and port() == 3306, 4)
    assert cluster.status["source"]["host"].endswith(":3306")
    cluster.patch(paused=False)
    wait_for(lambda: wait_source(cluster, "Unreachable")["host"].endswith(":3307"))
    cluster.patch(source={"port": 3306})
    wait_source(cluster, "Following")

    source.set_read_only()
    assert cut_over(cluster)["phase"] == "Succeeded"
    namespace.delete("Secret", "old-db-ca")
    wait_for(lambda: "Secret old-db-ca" in cluster.status["source"]["message"])
    demotion = cluster.operation("Demote")
    wait_for(lambda: "Secrets cannot be used" in namespace.get("MySQLOperation", demotion)["status"]["message"])
    cluster.sql("DELETE FROM shop.items")


@pytest.mark.long
def test_an_emptied_volume_does_not_pass_for_a_copy_without_gtids(namespace, daemon):
    source = Source(namespace, options=["--gtid-mode=OFF"])
    spec = source.spec(RDS_RIGHTS)
    fill(source)
    for mode in ("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"):
        source.sql(f"SET GLOBAL gtid_mode = {mode}")

    # The first record waits for the second member, which gets no claim.
    namespace.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "claims"},
                      "spec": {"hard": {"persistentvolumeclaims": len(namespace.list("PersistentVolumeClaim")) + 1}}})
    wait_for(lambda: namespace.get("ResourceQuota", "claims")["status"]["hard"])
    cluster = namespace.cluster(replicas=2, source=spec)
    assert wait_seed(cluster, phase="Succeeded")["gtids"] == ""
    first = cluster.member(0)
    wait_for(lambda: json.loads((first.volume / "mysqlop/state.json").read_text())["data"] == "Blank")
    wait_for(lambda: first.mysqld_pid)

    first.signal_agent(signal.SIGSTOP)
    first.signal_mysqld(signal.SIGKILL)
    for entry in first.volume.iterdir():
        shutil.rmtree(entry)
    first.signal_agent(signal.SIGKILL)
    namespace.delete("ResourceQuota", "claims")

    cluster.wait_condition("Ready", "False", "SeedLost")
    wait_for(lambda: json.loads((cluster.member(1).volume / "mysqlop/state.json").read_text())["data"] == "Blank")
    holds(lambda: not cluster.status.get("topology"), 10)

    lose_volume(first)
    assert_copied(cluster, source)
    assert source.gtids() == ""


@pytest.mark.long
def test_another_host_starts_afresh(namespace, daemon):
    wrong, right = Source(namespace, "wrong", clone=False), fill(Source(namespace, "right"))
    fill(wrong).sql("CREATE DATABASE wrong")

    with wrong.connect() as holder:
        holder.rows("LOCK TABLES shop.orders WRITE")
        cluster = namespace.cluster(replicas=1, source=wrong.spec())
        wait_seed(cluster, stage="copying tables")
        claim = uid(namespace, "PersistentVolumeClaim", CLAIM)
        cluster.patch(source=right.spec())
        assert_copied(cluster, right)

    assert uid(namespace, "PersistentVolumeClaim", CLAIM) != claim
    assert not cluster.sql("SHOW DATABASES LIKE 'wrong'")


@pytest.mark.long
@pytest.mark.parametrize("version, method, tls", [
    ("8.0.33", "Clone", "Verify"),
    ("8.0.33", "Dump", "Disabled"),
    ("8.4.2", "Clone", "Unverified"),
    ("8.4.2", "Dump", "VerifyCA"),
])
def test_each_method_fills_all_members_from_each_version(namespace, daemon, version, method, tls):
    source = fill(Source(namespace, version=version))
    spec = source.spec(ALL_RIGHTS, seed=method, tls=tls, **({} if "Verify" in tls else {"caSecret": None}))
    cluster = namespace.cluster(replicas=2, version=version, source=spec)

    assert wait_seed(cluster, phase="Succeeded")["method"] == method
    source.sql("DELETE FROM shop.items WHERE id > 500")
    assert_copied(cluster, source)
    assert cluster.status["seed"]["serverVersion"].startswith(version)
