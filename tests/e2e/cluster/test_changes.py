# SPDX-License-Identifier: Apache-2.0
"""One cluster of three is reconfigured, restarted, resized and scaled while clients write."""

import re
import signal

import pytest

from harness import wait_for
from harness.changes import SLOW_FAILOVER, online, pod_uids, wait_cause, wait_rolled
from harness.cluster import TEST_SPEC
from harness.failover import switch_over, topology

NOWHERE = {"nodeSelector": {"example.com/node": "none"}}


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon()


@pytest.fixture(scope="module")
def shared_cluster(shared_namespace, daemon):
    return shared_namespace.cluster(replicas=3, failover=SLOW_FAILOVER)


@pytest.fixture
def cluster(shared_cluster):
    return shared_cluster.wait_healthy()


def configure(cluster, **config):
    """Replaces the whole of spec.config."""
    cluster.namespace.patch("MySQLCluster", cluster.name, [{"op": "add", "path": "/spec/config", "value": config}],
                            how="json")
    return cluster


def variables(server, names):
    return dict(zip(names, server.sql("SELECT " + ", ".join(f"@@global.{name}" for name in names))[0]))


def processes(members):
    return [member.mysqld_pid for member in members]


def test_live_settings_survive_restarts_without_the_daemon_and_can_be_removed(cluster, daemon):
    expected = {"max_connections": 77, "innodb_buffer_pool_size": 256 << 20, "max_allowed_packet": 128 << 20,
                "long_query_time": 0.25, "time_zone": "Europe/Berlin", "character_set_server": "latin1",
                "collation_server": "latin1_bin", "init_connect": "SET @a = 'it''s \\\\ \"$(x)\" #'",
                "sql_mode": "ANSI_QUOTES", "local_infile": 1}
    defaults = variables(cluster, expected)
    assert not defaults.items() & expected.items()
    replica = cluster.replicas[0]

    with online(cluster, switchovers=0):
        before = processes(cluster.members)
        configure(cluster, innodbBufferPoolSize="0.25Gi", parameters={
            "max-connections": 77, "loose_max_allowed_packet": "128Mi", "long-query-time": "0.25",
            "default_time_zone": "Europe/Berlin", "collation_server": "latin1_bin", "character_set_server": "latin1",
            "init_connect": expected["init_connect"], "sql_mode": "ANSI_QUOTES", "local_infile": "true",
        }).wait_healthy()
        for member in cluster.members:
            assert variables(member, expected) == expected
        assert processes(cluster.members) == before

        daemon.stop()
        try:
            for restart in (lambda: replica.signal_agent(signal.SIGKILL), replica.delete_pod):
                old = replica.mysqld_pid
                restart()
                wait_for(lambda: replica.mysqld_pid != old, "a new mysqld")
                assert wait_for(lambda: variables(replica, expected)) == expected
        finally:
            daemon.start()

        # Also on the member that was started with them.
        before = processes(cluster.wait_healthy().members)
        configure(cluster).wait_healthy()
        for member in cluster.members:
            assert variables(member, expected) == defaults
        assert processes(cluster.members) == before


def test_slow_queries_and_errors_reach_kubectl_logs(cluster):
    def log():
        return cluster.namespace.kubectl("logs", cluster.primary.name).stdout

    with cluster.connect() as client:
        client.rows("SET long_query_time = 0.05")
        for word in ("first", "second"):
            client.rows(f"SELECT SLEEP(0.1) AS `the {word} slow one`")
            wait_for(lambda: f"the {word} slow one" in log())
    assert log().count("the first slow one") == 1 and "# Query_time: " in log() and "\0" not in log()
    assert re.search(r"\[System\] .* ready for connections", log())


@pytest.mark.quick
def test_other_settings_roll_with_one_switchover(cluster):
    primary, before = cluster.primary, pod_uids(cluster)
    with online(cluster, switchovers=1):
        cluster.patch(config={"parameters": {"innodb_read_io_threads": 3}})
        assert wait_rolled(cluster, before)[-1] == primary.name
    for member in cluster.members:
        assert member.value("SELECT @@innodb_read_io_threads") == 3


def test_a_bad_change_stops_at_the_first_replica_and_its_revert_mends_it(cluster):
    first = cluster.replicas[0]
    others = [member for member in cluster.members if member != first]
    untouched = processes(others)

    def parameter(name, value):
        return {"config": {"parameters": {name: value}}}

    with online(cluster, switchovers=0):
        for change, revert, reason, word, restarts in [
            (parameter("no_such_option", 1), parameter("no_such_option", None), "SettingsRefused", "no_such_option", 0),
            # Only a real start finds this one.
            (parameter("default_time_zone", "Mars/Olympus"), parameter("default_time_zone", None), "SettingsRefused",
             "Mars/Olympus", 1),
            ({"version": "8.4.99"}, {"version": TEST_SPEC["version"]}, "ImageMissing", "mysql:8.4.99", 1),
            ({"pod": NOWHERE}, {"pod": None}, "Unschedulable", first.name, 1),
        ]:
            mysqld = first.mysqld_pid
            wait_cause(cluster.patch(**change), reason, word)
            assert cluster.status["phase"] == "Degraded"
            if reason == "SettingsRefused":
                wait_for(lambda: first.status["ready"] and first.ready, "it to run as it did before")

            cluster.patch(**revert).wait_healthy()
            assert (first.mysqld_pid != mysqld) == restarts
            assert processes(others) == untouched


def test_volumes_grow_in_place(cluster):
    namespace, before = cluster.namespace, processes(cluster.members)
    with online(cluster, switchovers=0):
        cluster.patch(storage="2Gi").wait_healthy()
        for member in cluster.members:
            assert namespace.get("PersistentVolumeClaim", member.claim)["status"]["capacity"] == {"storage": "2Gi"}

        def template():
            return namespace.get("StatefulSet", "db")["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]

        wait_for(lambda: template() == {"requests": {"storage": "2Gi"}})
    assert processes(cluster.members) == before

    shrinking = namespace.kubectl("patch", "mc", "db", "--type=merge", "-p", "spec: {storage: 1Gi}", check=False)
    assert "cannot shrink: keep 2Gi" in shrinking.stderr


@pytest.mark.long
def test_a_new_agent_waits_for_a_restart(cluster, daemon):
    namespace, absent = cluster.namespace, "localhost/absent:next"
    primary, before, image = cluster.primary, pod_uids(cluster), cluster.status["agentImage"]

    with online(cluster, switchovers=1):
        daemon.stop()
        successor = namespace.daemon(agent_image=absent)
        try:
            wait_for(lambda: cluster.status["pendingAgentImage"] == absent)
            assert "mysqlopctl restart db" in cluster.wait_condition("Healthy")["message"]
            assert pod_uids(cluster) == before

            # This image cannot be had, so the restart gets no further than a replica, until the daemon is mended.
            restart = cluster.operation("Restart")
            wait_cause(cluster, "ImageMissing", absent)
        finally:
            successor.stop()
            daemon.start()

        assert wait_rolled(cluster, before)[-1] == primary.name
        status = cluster.wait_operation(restart)
    assert (status["phase"], status["progress"]) == ("Succeeded", 100)
    assert cluster.status["agentImage"] == image and "pendingAgentImage" not in cluster.status


def scale(cluster, replicas):
    cluster.patch(replicas=replicas).wait_healthy(timeout=900)
    wait_for(lambda: len(cluster.pods()) == replicas and topology(cluster)["proven"] == replicas // 2)


def donors(member):
    return re.findall(r"Cloning (db-\d)\.", member.log())


@pytest.mark.long
def test_down_to_one_and_up_over_stale_volumes_twice(cluster):
    for steps in ([3], [2, 3]):
        switch_over(cluster, cluster.member(2))
        cluster.wait_healthy()
        volumes = [member.volume for member in cluster.members]

        with online(cluster, switchovers=1) as writers:
            scale(cluster, 1)
            writers.wait_progress()
            cluster.member(0).purge_binary_logs()
            clones = [len(donors(cluster.member(ordinal))) for ordinal in (1, 2)]
            for replicas in steps:
                scale(cluster, replicas)

        assert [member.volume for member in cluster.members] == volumes
        assert all(len(donors(cluster.member(ordinal))) > count for ordinal, count in zip((1, 2), clones))

    assert donors(cluster.member(2))[-1] == "db-1"
    assert not [event for event in cluster.events() if event["reason"] == "AwaitingVoters"]


@pytest.mark.long
def test_nine_members_and_back(cluster):
    primary = cluster.primary
    with online(cluster, switchovers=0):
        scale(cluster, 9)
        assert cluster.value("SELECT @@rpl_semi_sync_source_wait_for_replica_count") == 4
        assert all(donors(member)[-1] != primary.name for member in cluster.members[3:])
        scale(cluster, 3)
