# SPDX-License-Identifier: Apache-2.0
"""A RedisCluster from mysqlop 0.1.0 is upgraded to TLS, and its certificates are then used and renewed."""

import base64
import socket
import ssl
import subprocess

import pytest

from harness import Namespace, wait_for
from harness.pki import Authority
from harness.redis_cluster import CLI, Writer, some_keys
from harness.redis_released import released_cluster

pytestmark = pytest.mark.filterwarnings("ignore:.*ClusterNode.__del__")

SECRET = "cache-internal-tls"


@pytest.fixture(scope="module", params=["redis:7.4", pytest.param("redis:8.6", marks=pytest.mark.long),
                                        pytest.param("valkey/valkey:9.1", marks=pytest.mark.long)])
def upgraded(kube, request):
    """The cluster, and the keys that were acknowledged before and during its upgrade."""
    with Namespace("redis-tls") as namespace:
        cluster = released_cluster(namespace, request.param)
        with Writer(cluster) as writer:
            namespace.daemon(controllers="redis")
            cluster.wait_healthy(600)
            writer.wait_progress()
        yield cluster, writer.written


@pytest.fixture
def cluster(upgraded):
    return upgraded[0]


def secret_text(cluster, key):
    return base64.b64decode(cluster.namespace.get("Secret", SECRET)["data"][key]).decode()


def client_context(cluster):
    return ssl.create_default_context(cadata=cluster.namespace.get("ConfigMap", "cache-ca")["data"]["ca.crt"])


def connect(cluster, context, address, port):
    return context.wrap_socket(socket.create_connection((address, port), timeout=20),
                               server_hostname=f"cache.{cluster.namespace.namespace}.svc")


def shown_certificate(cluster, member):
    with connect(cluster, client_context(cluster), member.ip, 6380) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))


def test_the_upgrade_to_tls_keeps_every_key(upgraded):
    cluster, written = upgraded
    cluster.check()
    assert cluster.missing(written) == []
    assert all(member.restarts == 0 for member in cluster.members)

    for master, replica in cluster.shards:
        assert replica.info("replication")["master_port"] == "6380"
        assert f"laddr={master.ip}:6380" in master.call("CLIENT", "LIST", "TYPE", "replica")

    # A bus link from before the last member had a certificate would still be plain.
    for member in cluster.members:
        assert member.call("CONFIG", "GET", "tls-cluster")[1] == "yes"
        assert member.log().count("Address updated for node") >= 5


def test_claims_and_the_password_cannot_be_pruned(cluster):
    kept = [*cluster.namespace.list("PersistentVolumeClaim"), cluster.namespace.get("Secret", "cache-secret")]
    assert len(kept) == 7
    for item in kept:
        annotations = item["metadata"]["annotations"]
        assert "Prune=false" in annotations["argocd.argoproj.io/sync-options"]
        assert annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        assert annotations["helm.sh/resource-policy"] == "keep"


def test_each_kind_of_client_is_told_its_own_port(cluster, tmp_path):
    (tmp_path / "ca.crt").write_text(cluster.namespace.get("ConfigMap", "cache-ca")["data"]["ca.crt"])
    service = cluster.namespace.get("Service", "cache")["spec"]["clusterIP"]
    master, replica = cluster.shards[0]

    def cli(*arguments):
        return subprocess.run([CLI, *arguments], env={"REDISCLI_AUTH": cluster.password}, capture_output=True,
                              text=True, timeout=60).stdout.strip()

    for member in cluster.members:
        assert {node[1] for _, _, *nodes in member.call("CLUSTER", "SLOTS") for node in nodes} == {6379}
    tls = ("--tls", "--cacert", tmp_path / "ca.crt", "-p", "6380")
    assert cli("-h", replica.ip, "SET", "k", "v").endswith(":6379")
    assert cli(*tls, "-h", replica.ip, "SET", "k", "v").endswith(":6380")
    assert cli(*tls, "-c", "-h", service, "SET", "k", "over TLS") == "OK"
    assert cli("-c", "-h", master.ip, "GET", "k") == "over TLS"


def test_the_bus_demands_the_clusters_certificate(cluster, tmp_path):
    member = cluster.members[0]
    foreign = Authority(tmp_path / "ca").issue(tmp_path / "foreign", "member", "DNS:cache")
    with_foreign = client_context(cluster)
    with_foreign.load_cert_chain(foreign / "tls.crt", foreign / "tls.key")

    for context in (client_context(cluster), with_foreign):
        with pytest.raises((ssl.SSLError, ConnectionResetError)):
            with connect(cluster, context, member.ip, 16379) as connection:
                connection.suppress_ragged_eofs = False
                connection.recv(1)


@pytest.mark.long
def test_a_certificate_that_is_due_is_renewed_without_a_restart(cluster, tmp_path):
    for key in ("ca.crt", "ca.key"):
        (tmp_path / key).write_text(secret_text(cluster, key))
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=old "
                   "-CA ca.crt -CAkey ca.key -out tls.crt -keyout tls.key".split(), cwd=tmp_path, check=True,
                   capture_output=True)
    before, pids = secret_text(cluster, "tls.crt"), [member.pid for member in cluster.members]
    old = (tmp_path / "tls.crt").read_text()

    cluster.namespace.patch("Secret", SECRET, {"data": {key: base64.b64encode((tmp_path / key).read_bytes()).decode()
                                                        for key in ("tls.crt", "tls.key")}})
    renewed = wait_for(lambda: {secret_text(cluster, "tls.crt")} - {before, old}).pop()
    wait_for(lambda: all(shown_certificate(cluster, member) == renewed for member in cluster.members), timeout=300)
    assert [member.pid for member in cluster.wait_healthy().members] == pids


@pytest.mark.long
def test_a_new_ca_restarts_the_members_with_their_keys(cluster):
    data, old = cluster.put(some_keys("new-ca", 300)), secret_text(cluster, "ca.crt")
    cluster.namespace.delete("Secret", SECRET)
    wait_for(lambda: secret_text(cluster, "ca.crt") != old)
    wait_for(lambda: all(shown_certificate(cluster, member) == secret_text(cluster, "tls.crt")
                         for member in cluster.members), timeout=300)
    assert cluster.wait_healthy().missing(data) == []
