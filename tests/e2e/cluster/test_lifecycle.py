# SPDX-License-Identifier: Apache-2.0
"""One cluster of three from creation to deletion, beside a neighbour that can never start."""

import http.client
import itertools
import json
import re
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harness import frozen, holds, lab, wait_for
from harness.cluster import AGENT_PORT
from harness.failover import switch_over

row_ids = itertools.count(1)


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon()


@pytest.fixture(scope="module")
def neighbour(shared_namespace, daemon):
    return shared_namespace.cluster("neighbour", replicas=1, storageClassName="absent")


@pytest.fixture(scope="module")
def shared_cluster(shared_namespace, neighbour):
    return shared_namespace.cluster(replicas=3)


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.wait_healthy()
    shared_cluster.sql("CREATE DATABASE IF NOT EXISTS app")
    shared_cluster.sql("CREATE TABLE IF NOT EXISTS app.t (id INT PRIMARY KEY)")
    return shared_cluster


@pytest.fixture
def no_daemon(cluster, daemon):
    """Stops the daemon while the status says Healthy. One that has just started may first record a new address."""
    def stop_while_healthy():
        daemon.stop()
        if cluster.condition("Healthy")["status"] == "True":
            return True
        daemon.start()
        cluster.wait_healthy()

    wait_for(stop_while_healthy)
    yield
    daemon.start()


def write(cluster, **options):
    row = next(row_ids)
    cluster.sql("INSERT INTO app.t VALUES (%s)", row, **options)
    return row


def wait_everywhere(cluster, row):
    for member in cluster.members:
        wait_for(lambda: member.sql("SELECT id FROM app.t WHERE id = %s", row, timeout=5), f"row {row} on {member}")


def test_a_broken_neighbour_holds_nobody_up(cluster, neighbour):
    neighbour.wait_condition("Ready", "False")
    wait_everywhere(cluster, write(cluster))


def test_kubectl_get(cluster):
    def table(*options):
        header, row = cluster.namespace.kubectl("get", "mc", "db", *options).stdout.splitlines()
        return dict(zip(header.split(), row.split()))

    assert list(table()) == ["NAME", "REPLICAS", "READY", "PHASE", "AGE"]
    expected = {"REPLICAS": "3", "READY": "3", "PHASE": "Running", "PRIMARY": cluster.primary.name, "VERSION": "8.4.2"}
    assert table("-o", "wide").items() >= expected.items()
    cluster.namespace.kubectl("wait", "--for=condition=Ready", "mc/db")


def test_kubectl_describe(cluster):
    text, events = cluster.namespace.kubectl("describe", "mc", "db").stdout.split("\nEvents:")
    for expected in ("Ready", "Healthy", "FailoverReady", "BackedUp"):
        assert re.search(rf"Type:\s+{expected}\n", text)
    assert re.search(rf"Primary:\s+{cluster.primary.name}\n", text)
    assert "Normal" in events


def test_the_agent_is_pid_1_of_a_locked_down_pod(cluster):
    for member in cluster.members:
        agent = Path(f"/proc/{member.agent_pid}")
        assert f"PPid:\t{agent.name}\n" in Path(f"/proc/{member.mysqld_pid}/status").read_text()
        assert re.search(r"Uid:\t999\t.*CapEff:\t0+\n.*NoNewPrivs:\t1", (agent / "status").read_text(), re.DOTALL)
        assert re.search(r"^\S+ / \S+ ro,", (agent / "mounts").read_text(), re.MULTILINE)
        assert not (agent / "root/var/run/secrets/kubernetes.io").exists()
        assert not (agent / "root/etc/mysqlop/ca.key").exists()


def issue(cluster, name, directory):
    """A client certificate with that common name from the cluster's authority, as a file with its key."""
    secret = wait_for(lambda: cluster.secret("internal"))
    authority, path = directory / "authority.pem", directory / f"{cluster.name}-{name}.pem"
    authority.write_bytes(secret["ca.crt"] + secret["ca.key"])
    path.write_bytes(subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-",
         "-subj", f"/CN={name}", "-CA", authority, "-CAkey", authority, "-addext", "basicConstraints=CA:FALSE",
         "-addext", "extendedKeyUsage=clientAuth"], check=True, capture_output=True).stdout)
    return path


@contextmanager
def agent_answer(member, certificate, method, path, body=None):
    context = ssl.create_default_context(cadata=member.cluster.secret("internal")["ca.crt"].decode())
    if certificate:
        context.load_cert_chain(certificate)
    with closing(http.client.HTTPConnection("mysqlop-agent")) as connection:
        plain = socket.create_connection((member.ip, AGENT_PORT), timeout=30)
        connection.sock = context.wrap_socket(plain, server_hostname="mysqlop-agent")
        connection.request(method, path, body, {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            yield response


def call_agent(*arguments):
    """Returns the status and the first line of the answer. Hanging up on the caller counts as 403."""
    try:
        with agent_answer(*arguments) as response:
            return response.status, response.readline()
    except (ssl.SSLError, ConnectionError):
        return 403, b""


def test_an_agent_answers_only_its_own_cluster(cluster, neighbour, tmp_path):
    member = cluster.primary
    own_daemon = issue(cluster, "mysqlopd", tmp_path)
    status, report = call_agent(member, own_daemon, "GET", "/v1/reports")
    assert status == 200 and json.loads(report)
    status, desired = call_agent(member, own_daemon, "GET", "/v1/orders")
    assert status == 200

    for foreign_certificate in (None, issue(neighbour, "mysqlopd", tmp_path)):
        assert call_agent(member, foreign_certificate, "GET", "/v1/reports")[0] in (401, 403)
        assert call_agent(member, foreign_certificate, "GET", "/v1/orders")[0] in (401, 403)
        assert call_agent(member, foreign_certificate, "PUT", "/v1/orders", desired)[0] in (401, 403)

    peer = issue(cluster, "member", tmp_path)
    assert call_agent(member, peer, "GET", "/v1/orders")[0] == 200
    assert call_agent(member, peer, "PUT", "/v1/orders", desired)[0] == 403
    assert call_agent(member, own_daemon, "PUT", "/v1/orders", b"{")[0] == 400
    assert call_agent(member, own_daemon, "PUT", "/v1/orders", desired)[0] == 204

    assert call_agent(member, peer, "PUT", "/v1/reports", desired)[0] == 403
    assert call_agent(member, own_daemon, "PUT", "/v1/reports", b"{")[0] == 400
    status, report = call_agent(member, own_daemon, "PUT", "/v1/reports", desired)
    assert status == 200 and member.name == f"db-{json.loads(report)['member']}"


def test_a_link_that_asks_for_fewer_heartbeats_still_gets_reports(cluster, tmp_path):
    member, certificate = cluster.primary, issue(cluster, "mysqlopd", tmp_path)
    with agent_answer(member, certificate, "GET", "/v1/reports?calm=1") as slow, \
            agent_answer(member, certificate, "GET", "/v1/reports") as usual:
        before = json.loads(slow.readline())["position"]
        next(line for line in usual if line == b"\n")
        write(cluster)
        while (line := slow.readline()) != b"\n" and json.loads(line)["position"] == before:
            pass
        assert line != b"\n"


def test_a_commit_waits_for_a_replica(cluster):
    with ThreadPoolExecutor() as pool, frozen(*(member.mysqld_pid for member in cluster.replicas)):
        commit = pool.submit(write, cluster)
        holds(lambda: not commit.done() or commit.exception(), 3, "a commit that no replica has")
    cluster.wait_healthy()
    wait_everywhere(cluster, write(cluster) if commit.exception() else commit.result())


def test_a_second_pass_writes_nothing(cluster, no_daemon):
    namespace = cluster.namespace
    successor = namespace.daemon(proxy=True)

    def writes():
        return [(method, path) for method, path in successor.proxy.requests()
                if method != "GET" and "/leases" not in path]

    def quiet():
        write(cluster)
        assert writes() == []
        return True

    try:
        wait_for(lambda: any(method == "PUT" for method, _ in successor.proxy.requests()), "the Lease to be taken")
        namespace.patch("MySQLCluster", "db", {"metadata": {"annotations": {"example.com/note": "look again"}}})
        holds(quiet, 8)

        # The daemon was at work all along, and a write would have been seen.
        namespace.delete("PodDisruptionBudget", "db")
        wait_for(lambda: any("/poddisruptionbudgets" in path for _, path in writes()))
    finally:
        successor.stop()


def test_no_route_to_the_pods_is_named_and_harmless(cluster):
    primary = cluster.primary
    cause = re.compile(r"route|reach|connect", re.IGNORECASE)
    with lab.no_route([member.ip for member in cluster.members], AGENT_PORT):
        wait_for(lambda: cluster.condition("Healthy")["status"] != "True")
        wait_for(lambda: cause.search(cluster.condition("Healthy")["message"]))
        wait_for(lambda: any(event["type"] == "Warning" and cause.search(event["message"])
                             for event in cluster.events()))
        wait_everywhere(cluster, write(cluster))
        assert cluster.ro.value("SELECT 1") == 1
    assert cluster.wait_healthy().primary == primary


@pytest.mark.parametrize("role", ["replica", "primary"])
def test_a_member_resumes_its_role_without_the_daemon(cluster, no_daemon, role):
    primary = cluster.primary
    member = primary if role == "primary" else cluster.replicas[0]

    for restart in (lambda: member.signal_mysqld(signal.SIGKILL), member.delete_pod):
        before, old_mysqld = write(cluster), member.mysqld_pid
        restart()
        wait_for(lambda: member.mysqld_pid != old_mysqld, f"a new mysqld on {member}")
        after = wait_for(lambda: write(cluster, timeout=5), "the Service to take a write", timeout=180)
        wait_everywhere(cluster, before)
        wait_everywhere(cluster, after)
        assert [member for member in cluster.members if not member.value("SELECT @@read_only")] == [primary]
        wait_for(lambda: member.ready)


def test_the_harness_takes_no_old_status_for_a_current_one(cluster, no_daemon):
    def assert_refuted(name):
        assert cluster.condition(name)["status"] == "True"
        with pytest.raises(AssertionError):
            cluster.wait_condition(name, timeout=0)

    # This replica is read-only and answers SQL, but has no agent to restart replication.
    replica = cluster.replicas[0]
    with replica.admin() as admin, frozen(replica.agent_pid):
        admin.rows("STOP REPLICA")
        assert_refuted("Healthy")
    cluster.wait_condition("Healthy")

    cluster.primary.signal_mysqld(signal.SIGKILL)
    for name in ("Ready", "Healthy", "FailoverReady"):
        assert_refuted(name)
    cluster.wait_condition("Healthy")


@pytest.mark.quick
def test_kubectl_scale_to_five_and_back(cluster):
    def scale(replicas):
        cluster.namespace.kubectl("scale", "mysqlcluster", "db", f"--replicas={replicas}")
        cluster.wait_healthy(timeout=400)
        wait_for(lambda: len(cluster.pods()) == len(cluster.status["members"]) == replicas)
        wait_for(lambda: cluster.value("SELECT @@rpl_semi_sync_source_wait_for_replica_count") == replicas // 2)
        wait_everywhere(cluster, early)
        wait_everywhere(cluster, write(cluster))

    early = write(cluster)
    cluster.wait_replicated()
    for member in cluster.members:
        member.purge_binary_logs()
    pods = {pod["metadata"]["uid"] for pod in cluster.pods()}

    scale(5)
    assert len({member.value("SELECT @@server_uuid") for member in cluster.members}) == 5
    scale(3)
    assert {pod["metadata"]["uid"] for pod in cluster.pods()} == pods


def test_kubectl_delete_keeps_data_and_password_for_the_next_apply(cluster):
    namespace = cluster.namespace
    switch_over(cluster, cluster.member(2))
    row, secret = write(cluster.wait_healthy()), cluster.secret("secret")

    namespace.kubectl("delete", "mysqlcluster", "db")
    cluster.wait_gone()
    for kind, name in (("StatefulSet", "db"), ("Service", "db"), ("Service", "db-ro"), ("PodDisruptionBudget", "db")):
        wait_for(lambda: not namespace.find(kind, name), f"{kind} {name} to go")

    cluster.create(replicas=3).wait_healthy()
    assert cluster.secret("secret") == secret and cluster.primary == cluster.member(2)
    wait_everywhere(cluster, row)
    wait_everywhere(cluster, write(cluster))
