# SPDX-License-Identifier: Apache-2.0
"""Backups to the default store and restores from it, with the longest name in the longest namespace."""

import json
import re
import signal
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from harness import Cluster, Namespace, awkward, frozen, holds, wait_for
from harness.access import Account
from harness.backups import TEST_BACKUP, Backups, ctl, processes, wait_restore
from harness.cluster import TEST_SPEC
from harness.ctl import through_api
from harness.load import TABLE, Writers
from harness.pages import overwrite

NAME = "d" * 45


@pytest.fixture(scope="module")
def site(kube):
    with Namespace("backup", length=63) as namespace:
        namespace.daemon(bus=True, proxy=True)
        yield namespace


@pytest.fixture(scope="module")
def shared(site):
    return site.cluster(NAME, replicas=2, backup=TEST_BACKUP)


@pytest.fixture
def cluster(shared):
    return shared.wait_healthy()


@pytest.fixture
def backups(cluster):
    return Backups(cluster).wait_current()


def keys(cluster):
    return {key for key, in cluster.sql(f"SELECT id FROM {TABLE}")}


def switch_over(cluster):
    assert cluster.wait_operation(cluster.operation("Switchover"))["phase"] == "Succeeded"


@pytest.mark.quick
def test_a_first_backup_comes_unasked_and_then_all_is_quiet(site, cluster, backups):
    (name, first), = backups.objects().items()
    status = cluster.status["backup"]
    assert (first["phase"], first["verified"], first["sourceID"]) == ("Succeeded", True, status["sourceID"])
    assert 0 < first["size"] < first["dataSize"]
    assert (status["lastBackup"], status["location"], status["offSite"]) == (name, f"volume:{NAME}-backups", False)
    assert status["restorableFrom"] <= status["lastSuccessTime"]
    assert f"Restored backup {name}" in backups.wait_drilled()["message"]
    wait_for(lambda: len(site.list("PersistentVolumeClaim")) == 3, "the scratch volume to go")

    daemon, = site.daemons
    for shown in (ctl(site, "backups", NAME), daemon.ctl("backups", NAME)):
        assert name in shown.stdout and "Restorable: from" in shown.stdout and "only copy" in shown.stdout
        assert "Last drill that passed" in shown.stdout

    def writes():
        return [request for request in daemon.proxy.requests() if request[0] != "GET" and "/leases/" not in request[1]]

    with Writers(cluster, count=1, timeout=5):
        before = writes()
        backups.wait_archived()
        holds(lambda: writes() == before, 12, "no API write while the archive grows")


def test_a_backup_that_is_overwritten_in_the_store_fails_a_drill_and_is_replaced(site, cluster, backups):
    backups.wait_drilled()
    spoilt = cluster.status["backup"]["lastBackup"]
    piece, = backups.folder.glob(f"backups/{spoilt}/data-*")
    overwrite(piece, 5000, bytes(64))

    assert piece.name in ctl(site, "verify", NAME, status=1).stderr
    assert piece.name in cluster.wait_condition("BackedUp", "False", "DrillFailed")["message"]
    wait_for(lambda: backups.objects()[spoilt]["verified"] is False)
    assert backups.objects()[spoilt]["phase"] == "Succeeded"

    backups.wait_drilled()
    report = backups.wait_current().report()
    faulty, fresh = report["backups"][-2:]
    assert (faulty["name"], faulty["verified"]) == (spoilt, False) and piece.name in faulty["fault"]
    assert fresh["verified"] and fresh["restoredTime"] and report["windows"][-1]["from"] == fresh["time"]
    assert f"Faulty: backup {spoilt}" in ctl(site, "backups", NAME).stdout


def test_a_stuck_backup_holds_up_nothing_but_the_next_and_is_never_good(site, cluster, backups):
    donor, = cluster.replicas
    with Writers(cluster, count=2, timeout=5) as writers, ExitStack() as absence:
        backups.start("stuck")
        pod, = wait_for(lambda: backups.pods("snapshot"))
        with donor.admin() as admin:
            wait_for(lambda: admin.value("SELECT COUNT(*) FROM performance_schema.threads "
                                         "WHERE processlist_command = 'clone'"), "the copy to begin", interval=0.01)

        with frozen(*(pid for pid, _ in processes(pod)), then=signal.SIGKILL):
            backups.start("next")
            wait_for(lambda: backups.objects()["next"]["reason"] == "Queued")
            cluster.sql("CREATE TABLE ledger.during (id INT PRIMARY KEY)")
            switch_over(cluster)
            writers.wait_progress()
            assert [backups.objects()[name]["phase"] for name in ("stuck", "next")] == ["Running", "Pending"]

            # The next one finds no replica, and so has to copy the primary.
            replica = cluster.replicas[0]
            absence.enter_context(frozen(replica.agent_pid))
            replica.signal_mysqld(signal.SIGKILL)

        assert backups.wait("stuck", "Failed")["reason"] == "Interrupted"
        assert backups.wait("next")["donor"] == donor.name
        absence.close()
        writers.wait_progress()

    writers.assert_kept()
    stored = backups.wait_current().stored()
    assert "next" in stored and "stuck" not in stored


@pytest.mark.quick
def test_restore_to_a_time_between_backups_across_a_failover(site, cluster, backups):
    cluster.wait_replicated()  # a primary whose replica has a long backlog would stay
    with Writers(cluster, count=2, timeout=5) as writers:
        old = cluster.primary
        old.signal_mysqld(signal.SIGKILL)
        wait_for(lambda: cluster.primary != old)
        writers.wait_progress()
    start, wanted = backups.stored()[-1], keys(cluster)

    moment = datetime.fromtimestamp(int(time.time()) + 1, timezone(timedelta(hours=5, minutes=30)))
    wait_for(lambda: time.time() > moment.timestamp() + 1, "that second to pass")
    with Writers(cluster, count=2, timeout=5):
        site.daemons[0].ctl("backup", NAME, timeout=400)

    restored = backups.restore("past", replicas=2, time="2001-02-03T04:05:06Z")
    wait_restore(restored, "Failed", "OutsideWindow")
    assert restored.wait_condition("Ready", "False", "OutsideWindow") and restored.status["phase"] == "Failed"
    assert not site.find("StatefulSet", "past")
    assert "no backup was taken before" in ctl(site, "logs", "past").stdout
    assert f"{NAME}-archiver" in ctl(site, "logs", NAME, "--task", "archiver").stdout

    restored.patch(restore={"time": moment.isoformat()})
    wait_for(lambda: restored.status["phase"] == "Restoring")
    running, = wait_for(lambda: [pod for pod in Backups(restored).pods("restore")
                                 if pod["status"]["phase"] == "Running"], interval=0.05)
    site.delete("Pod", running["metadata"]["name"])

    reached = wait_restore(restored)
    assert reached["backup"] == start and datetime.fromisoformat(reached["time"]) <= moment
    restored.wait_healthy()
    assert restored.password != cluster.password
    assert [keys(member) for member in restored.members] == [wanted, wanted]
    assert not [event for event in restored.events() if event["reason"] == "AwaitingVoters"]

    restored.sql(f"INSERT INTO {TABLE} VALUES ('new')")
    restored.patch(restore={"time": None}).wait_healthy()
    assert keys(restored) == wanted | {"new"}
    restored.patch(deletionPolicy="Delete").delete()


def test_a_failed_restore_ends_the_command_shows_its_log_and_takes_a_corrected_spec(site, cluster, backups, tmp_path):
    said = ctl(site, "restore", NAME, "--as", "wrong", "--replicas", "1", "--backup", "absent", status=1).stderr
    assert "BackupNotFound" in said and "mysqlopctl logs wrong" in said

    log = tmp_path / "log"
    follower = through_api(site).start("logs", "wrong", "--follow", output=log)
    try:
        wait_for(lambda: "absent" in log.read_text())
        copy = Cluster(site, "wrong").patch(restore={"backup": None}, version="8.0.33", deletionPolicy="Delete")
        assert "spec.version" in wait_restore(copy, "Failed", "Incompatible")["message"]
        wait_for(lambda: "cannot open backup" in log.read_text())

        wait_restore(copy.patch(version=cluster.status["version"], storage="2Gi"))
        assert site.get("PersistentVolumeClaim", "data-wrong-0")["spec"]["resources"]["requests"]["storage"] == "2Gi"
        wait_for(lambda: re.search(r"wrong-0: .*ready for connections", log.read_text()))
    finally:
        follower.kill()
        follower.wait()
    copy.wait_healthy().delete()


@pytest.mark.long
def test_a_restore_whose_pod_cannot_run_fails_until_the_spec_is_corrected(site, cluster, backups):
    copy = site.cluster("unable", replicas=1, version="8.4.99", storage="2Gi", deletionPolicy="Delete",
                        restore={"cluster": NAME})
    wait_restore(copy, "Failed", "ImageMissing")

    copy.patch(version=cluster.status["version"], storage="1Gi", resources={"limits": {"memory": "256Mi"}},
               config={"parameters": {"innodb_log_buffer_size": "1G"}})
    status = wait_restore(copy, "Failed", timeout=600)
    assert status["failures"] == 5 and re.search("OOMKilled|lack of memory", status["message"]), status

    wait_restore(copy.patch(resources=TEST_SPEC["resources"], config=None))
    copy.wait_healthy().delete()


def test_a_dropped_table_is_found_restored_and_given_back_to_the_application(site, cluster, backups):
    cluster.sql("CREATE DATABASE shop")
    user = Account(site, "MySQLUser", "shop", cluster=NAME, database="shop").wait()
    before = user.secret
    with cluster.connect(**user.login) as application:
        application.rows("CREATE TABLE shop.orders (id INT PRIMARY KEY)")
        application.rows("INSERT INTO shop.orders VALUES (1), (2), (3)")
        application.rows("DROP TABLE shop.orders")
        application.rows("CREATE TABLE shop.later (id INT PRIMARY KEY)")
    backups.wait_archived()

    search = ("transactions", NAME, "--since", "10m", "--grep", "DROP TABLE")
    mistake, = json.loads(ctl(site, *search, "-o", "json").stdout)
    assert mistake["gtid"] in ctl(site, *search).stdout

    restore = ("restore", NAME, "--as", "mended", "--before-gtid", mistake["gtid"])
    for wrong in (("--replicas", "0"), ("--replicas", "ten"), ("--storage", "5MB")):
        assert wrong[1] in ctl(site, *restore, *wrong, status=2).stderr
    assert not site.find("MySQLCluster", "mended")

    said = site.daemons[0].ctl(*restore, "--replicas", "1", "--storage", "3Gi", timeout=400).stderr
    assert "mended takes no backups" in said
    mended = Cluster(site, "mended").patch(deletionPolicy="Delete").wait_healthy()
    assert (len(mended.members), mended.status["storage"]) == (1, "3Gi")
    assert not site.find("CronJob", "mended-backup") and not site.find("Deployment", "mended-archiver")

    user.patch(cluster="mended").wait()
    after = wait_for(lambda: user.secret["host"].split(".")[0] == "mended" and user.secret)
    assert after["password"] == before["password"]
    assert mended.sql("SELECT id FROM shop.orders", **user.login) == [(1,), (2,), (3,)]
    assert mended.sql("SHOW TABLES FROM shop", **user.login) == [("orders",)]
    user.delete()
    mended.delete()


def start_export(site, *arguments):
    """Tests that run in the background have SIGINT ignored, which the export would inherit."""
    admin = through_api(site)
    command = ["env", "--default-signal=INT", *admin.command, "export", NAME, *arguments]
    return subprocess.Popen(command, env=admin.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)


def load(site, dump, *arguments, status=0):
    """Pipes a dump, which is bytes or a running export, into import."""
    admin = through_api(site)
    source = {"input": dump} if isinstance(dump, bytes) else {"stdin": dump.stdout}
    result = subprocess.run([*admin.command, "import", NAME, *arguments], env=admin.environment, capture_output=True,
                            timeout=400, **source)
    assert result.returncode == status, result.stderr
    return result.stderr.decode()


def wait_no_export(site):
    def leftovers():
        return [item["metadata"]["name"] for kind in ("MySQLOperation", "Job", "Pod", "PersistentVolumeClaim")
                for item in site.list(kind) if "-export-" in item["metadata"]["name"]]

    wait_for(lambda: not leftovers(), "the export's objects to go")


def test_a_dropped_table_is_exported_and_imported_again(site, cluster, backups):
    awkward.create(cluster, "we`b.1")
    before = awkward.contents(cluster, "we`b.1")
    cluster.sql("DROP TABLE `we``b.1`.kinds, `we``b.1`.`-x`")
    backups.wait_archived()
    mistake, = json.loads(ctl(site, "transactions", NAME, "--grep", "`kinds`,", "-o", "json").stdout)

    point = ("--database", "we`b.1", "--before-gtid", mistake["gtid"])
    tables, whole = start_export(site, *point, "--table", "kinds", "--table", "-x"), start_export(site, *point)
    load(site, tables)
    dump, notes = whole.communicate(timeout=400)
    assert tables.wait() == whole.returncode == 0 and b"Dumped 11 tables" in notes, notes

    load(site, dump, "--database", "beside")
    cluster.wait_replicated()
    for member in cluster.members:
        assert awkward.contents(member, "we`b.1") == awkward.contents(member, "beside") == before
    for end in (b"\nDROP TABLE IF EXISTS `audit`", b"\n-- Dump completed"):
        assert "cut short" in load(site, dump[:dump.rindex(end)], "--database", "beside", status=1)

    for database in ("`we``b.1`", "beside"):
        cluster.sql(f"DROP DATABASE {database}")
    wait_no_export(site)


@pytest.mark.long
def test_an_export_that_fails_or_is_interrupted_says_so_and_leaves_nothing(site, cluster, backups):
    cluster.sql("CREATE DATABASE bulk")
    cluster.sql("CREATE TABLE bulk.t (id INT PRIMARY KEY, filler LONGTEXT)")
    for number in range(40):
        cluster.sql("INSERT INTO bulk.t VALUES (%s, REPEAT('x', 1000000))", number)

    for arguments, text in [(("--table", "absent"), "there was no table `bulk`.`absent`"),
                            (("--time", "2001-02-03T04:05:06Z"), "OutsideWindow"),
                            (("--backup", "absent"), "BackupNotFound")]:
        result = ctl(site, "export", NAME, "--database", "bulk", *arguments, status=1)
        assert result.stdout == "" and text in result.stderr

    def lose_pod(export):
        pod, = (pod for pod in backups.pods("export") if "deletionTimestamp" not in pod["metadata"])
        site.delete("Pod", pod["metadata"]["name"])
        wait_for(lambda: not list(processes(pod)), "the pod to stop")
        assert b"Dump completed" not in export.stdout.read()

    for disturb, status in [(lambda export: export.stdout.close(), 1), (lose_pod, 1),
                            (lambda export: export.send_signal(signal.SIGINT), -signal.SIGINT)]:
        wait_no_export(site)
        export = start_export(site, "--database", "bulk")
        assert export.stdout.readline().startswith(b"-- MySQL dump")
        disturb(export)
        assert export.wait(120) == status and b"the dump is incomplete" in export.stderr.read()

    export = start_export(site, "--database", "bulk")
    assert any(b"being restored" in line for line in export.stderr)
    export.terminate()
    assert export.wait(120) == -signal.SIGTERM and export.stdout.read() == b""
    wait_no_export(site)
    cluster.sql("DROP DATABASE bulk")


@pytest.mark.long
def test_a_drill_on_request_runs_beside_other_operations(site, cluster, backups):
    def drill_pods(name):
        return [pod for pod in backups.pods("drill") if pod["metadata"]["name"] == status(name).get("pod")]

    def status(name):
        return site.get("MySQLOperation", name).get("status", {})

    def start():
        name = json.loads(site.daemons[0].ctl("verify", NAME, "--no-block", "-o", "json").stdout)["name"]
        pod, = wait_for(lambda: drill_pods(name), interval=0.05)
        return name, pod

    def wait_no_job():
        wait_for(lambda: not [item for kind in ("Job", "Pod", "PersistentVolumeClaim") for item in site.list(kind)
                              if "-verify-" in item["metadata"]["name"]], "the drill's objects to go")

    name, pod = start()
    with frozen(*(pid for pid, _ in processes(pod))):
        switch_over(cluster)
        assert status(name)["phase"] == "Running"
    assert cluster.wait_operation(name)["reason"] == "Verified"
    wait_no_job()

    name, pod = start()
    with frozen(*(pid for pid, _ in processes(pod)), then=signal.SIGKILL):
        site.delete("MySQLOperation", name)
        wait_for(lambda: not [job for job in site.list("Job") if "-verify-" in job["metadata"]["name"]])
    wait_no_job()

    assert "has no backup absent" in ctl(site, "verify", NAME, "--backup", "absent", status=1).stderr
    newest = backups.stored()[-1]
    assert newest in ctl(site, "verify", NAME, "--backup", newest).stdout
    wait_no_job()


@pytest.mark.long
def test_the_schedule_runs_at_local_summer_time(site, cluster, backups):
    zones = map(ZoneInfo, ("Europe/Berlin", "Australia/Sydney", "America/New_York", "America/Santiago"))
    due = next(now for zone in zones if (now := datetime.now(zone)).dst()) + timedelta(seconds=65)
    due = due.replace(second=0, microsecond=0)
    name = f"{NAME}-backup-{int(due.timestamp()) // 60}"

    cluster.patch(backup={"schedule": f"{due.minute} {due.hour} {due.day} {due.month} *", "timeZone": due.tzinfo.key})
    assert backups.wait(name)["verified"]
    wait_for(lambda: cluster.status["backup"]["lastBackup"] == name and not site.find("Job", name))


@pytest.mark.long
def test_drills_follow_a_schedule_of_their_own(site, cluster, backups):
    before = backups.wait_drilled()["lastSuccessTime"]
    cluster.patch(backup={"drill": {"schedule": "* * * * *"}})
    wait_for(lambda: cluster.status["backup"]["drill"]["lastSuccessTime"] > before, timeout=240)
    wait_for(lambda: not backups.pods("drill"), "the Job and its scratch volume to go")

    cluster.patch(backup={"drill": None})
    wait_for(lambda: not site.find("CronJob", f"{NAME}-drill"))


def test_the_deletion_policy(site, cluster, backups):
    while len(backups.stored()) < 3:
        ctl(site, "backup", NAME)
    kept, dropped, *_ = backups.wait_current().stored()

    def delete(name):
        site.delete("MySQLBackup", name)
        wait_for(lambda: not site.find("MySQLBackup", name))

    delete(kept)
    assert backups.wait(backups.start(kept), "Failed")["reason"] == "NameTaken"
    cluster.patch(backup={"deletionPolicy": "Delete"}).wait_condition("BackedUp")
    delete(kept)
    delete(dropped)
    assert {kept, dropped} & set(backups.stored()) == {kept}

    cluster.patch(backup={"enabled": False}).wait_condition("BackedUp", "False", "Disabled")
    wait_for(lambda: not site.list("CronJob") and not site.list("Deployment"))
    assert "spec.backup.enabled" in ctl(site, "backup", NAME, status=1).stderr
    for verb in (("verify", NAME), ("export", NAME, "--database", "shop")):
        assert "spec.backup.enabled" in ctl(site, *verb, status=1).stderr
    assert site.find("PersistentVolumeClaim", f"{NAME}-backups")

    cluster.delete()
    wait_for(lambda: not site.find("PersistentVolumeClaim", f"{NAME}-backups"))
    assert "Succeeded" not in [status["phase"] for status in backups.objects().values()]
