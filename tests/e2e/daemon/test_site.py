# SPDX-License-Identifier: Apache-2.0
"""What a daemon knows of its site, as far as a control plane on the hub can show. test_server_nodes.py has the rest."""

import json
import ssl
import subprocess
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import yaml

from harness import holds, lab, wait_for
from harness.ctl import IDLE, through_api
from harness.daemon import ACCOUNT, SYSTEM_NAMESPACE, manifests
from harness.failover import kill, protected, switch_over, wait_new_primary
from harness.kube_probe import Gateway, Relay

pytestmark = pytest.mark.site("hub")

PKI = lab.RUN / "pki"
CA = {"certificate-authority": str(PKI / "ca.crt")}
API_NAME = "kubernetes.default.svc"


def daemon_through(namespace, port, cluster, **options):
    """A daemon whose kubeconfig names that port on loopback as its API server."""
    daemon = namespace.daemon(start=False, **options)
    config = yaml.safe_load(daemon.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": f"https://127.0.0.1:{port}"} | cluster
    daemon.kubeconfig.write_text(yaml.safe_dump(config))
    return daemon.start()


def test_a_daemon_moves_to_another_address_of_the_api_server_and_returns(namespace):
    api = urlsplit(namespace.server)
    with Relay((api.hostname, api.port)) as relay:
        daemon = daemon_through(namespace, relay.port, CA | {"tls-server-name": API_NAME}, bus=True)
        namespace.cluster("first", replicas=1, **IDLE)
        wait_for(lambda: namespace.find("StatefulSet", "first"))

        def shows(server):
            return server in daemon.ctl("status", check=False).stdout

        relay.down = True
        wait_for(lambda: shows(namespace.server))
        namespace.cluster("second", replicas=1, **IDLE)
        wait_for(lambda: namespace.find("StatefulSet", "second"))

        relay.down = False
        wait_for(lambda: shows(f"127.0.0.1:{relay.port}"))
        namespace.delete("Service", "second")
        wait_for(lambda: namespace.find("Service", "second"))
        daemon.stop()


def test_a_daemon_that_starts_without_its_server_remembers_another(namespace, tmp_path):
    api, cache = urlsplit(namespace.server), tmp_path / "api-servers.json"
    cache.write_text('{"server": ')  # as a power cut may leave it
    with Relay((api.hostname, api.port)) as relay:
        daemon = daemon_through(namespace, relay.port, CA | {"tls-server-name": API_NAME},
                                environment={"CACHE_DIRECTORY": str(tmp_path)})
        wait_for(lambda: api.hostname in cache.read_text())
        daemon.stop()

        relay.down = True
        daemon.start()
        wait_for(lambda: daemon.leads)
        daemon.stop()


class FakeServer(Gateway):
    """Passes a daemon's probe, with a certificate from the lab's CA that has only this name."""

    def __init__(self, directory, name):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                        "-subj", "/CN=other", "-addext", f"subjectAltName={name}", "-CA", PKI / "ca.crt",
                        "-CAkey", PKI / "ca.key", "-out", directory / "crt", "-keyout", directory / "key"],
                       check=True, capture_output=True)
        ThreadingHTTPServer.__init__(self, ("127.0.0.1", 0), self.Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(directory / "crt", directory / "key")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests = []
        self.script = lambda request: (200, {}, "{}") if "/endpointslices" in request.path else (403, {}, "")


@pytest.mark.parametrize("name, cluster, moves", [
    (f"DNS:{API_NAME}", CA, True),
    ("IP:127.0.0.1", CA, False),  # as a kubelet's certificate may be
    (f"DNS:{API_NAME}", {"insecure-skip-tls-verify": True}, False),
])
def test_only_a_verified_api_server_is_moved_to(namespace, tmp_path, name, cluster, moves):
    with FakeServer(tmp_path, "IP:127.0.0.1") as home, FakeServer(tmp_path, name) as other:
        endpoints = {"metadata": {"name": "kubernetes", "namespace": "default", "resourceVersion": "1"},
                     "ports": [{"name": "https", "port": other.port}], "endpoints": [{"addresses": ["127.0.0.1"]}]}

        def cut_off_from_etcd(request):
            if "/default/endpointslices" in request.path and "limit=" in request.path:
                return 200, {}, json.dumps({"metadata": {"resourceVersion": "1"}, "items": [endpoints]})
            return 500, {}, "etcdserver: request timed out"

        home.script = cut_off_from_etcd
        daemon = daemon_through(namespace, home.port, cluster, log_level="debug")
        if moves:
            wait_for(lambda: any("/leases/" in request.path for request in other.requests))
        else:
            wait_for(lambda: "endpointslices" in daemon.log() if cluster != CA else
                     f"Probe of 127.0.0.1:{other.port}: 0 SSL" in daemon.log())
            holds(lambda: not other.requests, 2)
        daemon.stop()


def findings(namespace, check):
    return " ".join(f"{finding['result']}: {finding['message']}"
                    for finding in through_api(namespace).json("doctor") if finding["check"] == check)


@pytest.mark.alone
def test_the_node_of_the_only_daemon_is_found_by_its_address(namespace):
    lab.call("on", "n2", "hostname", "another-name")
    try:
        daemon = namespace.daemon(on="n2", node_name=None)
        wait_for(lambda: "Leading as another-name_" in daemon.log())
    finally:
        lab.call("on", "n2", "hostname", "n2")

    cluster = protected(namespace.cluster(replicas=3))
    assert cluster.primary.node != "n2"
    assert "n2 runs mysqlopd, with no standby elsewhere" in findings(namespace, "site")

    switch_over(cluster, next(member for member in cluster.members if member.node == "n2"))
    assert "about to be moved" in cluster.wait_condition("FailoverReady", "False", "DaemonOnPrimaryNode")["message"]
    namespace.daemon()
    assert cluster.wait_condition("FailoverReady")["message"].endswith("the primary's node.")
    assert "would survive the loss of any one node" in findings(namespace, "site")

    cluster.sql("CREATE DATABASE app")
    cluster.sql("CREATE TABLE app.heap (value INT)")
    assert f"advice: Without a router, clients of {namespace.name}/db need time-outs" in findings(namespace, "cluster")
    wait_for(lambda: "no usable key: app.heap" in findings(namespace, "cluster"), interval=2)


@pytest.mark.long
def test_a_daemon_with_rights_in_one_namespace_fails_over_and_says_what_it_has_not_checked(namespace, tmp_path):
    daemon = namespace.daemon(start=False, kubeconfig=tmp_path / "bound.conf")
    namespace.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": ACCOUNT}})
    for item in manifests("rbac"):
        if item["kind"].endswith("RoleBinding") and item["subjects"][0].get("namespace") == SYSTEM_NAMESPACE:
            namespace.create(item | {"kind": "RoleBinding", "metadata": {"name": f"bound-{item['metadata']['name']}"},
                                     "subjects": [item["subjects"][0] | {"namespace": namespace.name}]})
    lab.call("kubeconfig", namespace.name, ACCOUNT, daemon.kubeconfig)
    daemon.start()

    cluster = protected(namespace.cluster(replicas=3))
    assert "not been able to check" in cluster.wait_condition("FailoverReady")["message"]
    kill(old := cluster.primary)
    wait_new_primary(cluster, old)
