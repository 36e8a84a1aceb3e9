# SPDX-License-Identifier: Apache-2.0
"""The admission webhooks, called by the real API server as the shipped configurations say."""

import base64
import http.client
import json
import select
import signal
import socket
import ssl
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import yaml

from harness import KubeError, condition, holds, lab, wait_for
from harness.apps import app, example, secret, wait_reason
from harness.daemon import manifests
from harness.failover import protected, switch_over, wait_new_primary

CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
SECRET = "mysqlopd-webhook"
SKIP_WEBHOOKS = "example.com/skip-webhooks"
BAD = app("Application", "bad", image="Not An Image")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def localise(item, name, port):
    """Adapts a shipped manifest to one test: cluster-wide objects get the namespace's name, and apply only to it."""
    metadata = item["metadata"]
    metadata["namespace" if "namespace" in metadata else "name"] = name
    if item["kind"] == "ClusterRole":
        item["rules"][0]["resourceNames"] = [name]
    if item["kind"] == "ClusterRoleBinding":
        item["roleRef"]["name"] = name
    if item["kind"] == "Service":
        del item["spec"]["selector"]
    for webhook in item.get("webhooks", []):
        webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": name}}
        webhook["objectSelector"] = {"matchExpressions": [{"key": SKIP_WEBHOOKS, "operator": "DoesNotExist"}]}
        service = webhook["clientConfig"]["service"]
        service["namespace"] = name
        if port:
            webhook["clientConfig"] = {"url": f"https://127.0.0.1:{port}{service['path']}"}
    return item


@contextmanager
def webhooks(namespace, port=None, rbac=True):
    """With a port they are called by URL, and otherwise through the Service."""
    items = [localise(item, namespace.name, port) for item in manifests("webhooks")
             if rbac or "Role" not in item["kind"]]
    try:
        for item in items:
            namespace.apply(item)
        yield
    finally:
        for item in items:
            namespace.delete(item["kind"], item["metadata"]["name"])


def set_in_webhooks(namespace, path, value):
    for kind in CONFIGURATIONS:
        namespace.patch(kind, namespace.name, [{"op": "add", "path": f"/webhooks/0/{path}", "value": value}], "json")


def bundle(namespace):
    found = {namespace.get(kind, namespace.name)["webhooks"][0]["clientConfig"]["caBundle"] for kind in CONFIGURATIONS}
    assert len(found) == 1
    return base64.b64decode(found.pop()).decode()


def wait_answering(namespace):
    def both_webhooks_answer():
        labels = {"a": "b"}
        template = {"spec": {"template": {"spec": {"containers": [{"image": "a"}]}}}}
        good = app("Application", "good", selector={"matchLabels": labels}, template=template)
        assert namespace.create(good, dryRun="All")["spec"]["template"]["metadata"]["labels"] == labels
        try:
            namespace.create(BAD, dryRun="All")
        except KubeError as error:
            return "denied the request" in error.message
    wait_for(both_webhooks_answer)


def connect(host, port, ca, name=None):
    context = ssl.create_default_context(cadata=ca)
    return context.wrap_socket(socket.create_connection((host, port), 30), server_hostname=name or host)


def serves(host, port, ca, name=None):
    with connect(host, port, ca, name):
        return True


def self_signed(directory, days=1):
    """With the key in the form that OLM writes."""
    directory.mkdir()
    for command in ("ecparam -name prime256v1 -genkey -noout -out tls.key",
                    f"req -x509 -key tls.key -out tls.crt -days {days} -subj /CN={directory.name} "
                    "-addext subjectAltName=IP:127.0.0.1"):
        subprocess.run(["openssl", *command.split()], cwd=directory, check=True, capture_output=True)
    return (directory / "tls.crt").read_text(), (directory / "tls.key").read_text()


@pytest.fixture(scope="module")
def pair(shared_namespace):
    """A namespace with two daemons that start together behind the Service, with self-managed certificates."""
    namespace = shared_namespace
    namespace.hub, namespace.ports = urlsplit(namespace.server).hostname, set()
    with webhooks(namespace):
        while len(namespace.ports) < 2:
            namespace.ports.add(free_port())
        for port in namespace.ports:
            namespace.daemon(start=False, webhook_address=f"{namespace.hub}:{port}",
                             webhook_configuration=namespace.name, controllers="mysql,webapp,application")
            namespace.create({
                "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
                "metadata": {"name": f"port-{port}", "labels": {"kubernetes.io/service-name": "mysqlopd-webhook"}},
                "ports": [{"name": "https", "port": port}], "endpoints": [{"addresses": [namespace.hub]}]})
        for daemon in namespace.daemons:
            daemon.start()
        # On a loaded machine a slow answer would be ignored, and look like a wrong one.
        set_in_webhooks(namespace, "timeoutSeconds", 30)
        wait_both_trusted(namespace)
        yield namespace


def wait_both_trusted(pair):
    def both_daemons_are_trusted():
        ca = bundle(pair)
        assert ca == base64.b64decode(pair.get("Secret", SECRET)["data"]["ca.crt"]).decode()
        return all(serves(pair.hub, port, ca, f"mysqlopd-webhook.{pair.name}.svc") for port in pair.ports) and ca
    ca = wait_for(both_daemons_are_trusted)
    wait_answering(pair)
    return ca


def test_an_application_gets_its_defaults(pair):
    pod = {"spec": {"containers": [{"name": "c", "image": "shop:1"}]}}
    selector, labelled = {"matchLabels": {"a": "b"}}, {"metadata": {"labels": {"a": "b"}}}
    stored = pair.create(app("Application", "short", selector=selector, template={"spec": {"template": pod}}))
    assert stored["spec"] == {"enabled": True, "selector": selector, "template": labelled | {
        "spec": {"replicas": 1, "selector": selector, "template": labelled | pod}}}

    with pytest.raises(KubeError, match="denied the request: spec.selector: does not match"):
        pair.patch("Application", "short", {"spec": {"selector": {"matchLabels": {"a": "c"}}}})


def test_every_example_is_admitted(pair):
    for path in sorted((lab.SOURCE / "examples").glob("*.yaml")):
        for item in filter(None, example(path.name)):
            if item["apiVersion"].partition("/")[0].endswith(("example.com", "mycompany.io")):
                item["metadata"].pop("namespace", None)
                pair.create(item, dryRun="All")


INVALID_SPECS = yaml.safe_load("""
image:
  {kind: Application, spec: {image: "nginx:"}, says: "spec.image: .nginx:. is not an image reference"}
selector:
  kind: Application
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: c}}, spec: {}}}
  says: "spec.selector: does not match"
request:
  kind: WebApp
  spec: {image: a, resources: {requests: {cpu: 2}, limits: {cpu: 1}}}
  says: spec.resources.requests.cpu
cron:
  {kind: MySQLCluster, spec: {backup: {enabled: true, schedule: "0 2 30 2 *"}}, says: spec.backup.schedule}
zone:
  {kind: MySQLCluster, spec: {backup: {enabled: true, timeZone: Europe/Atlantis}}, says: spec.backup.timeZone}
user:
  {kind: MySQLUser, spec: {cluster: db, grants: [{database: a, privileges: [PROCESS]}]}, says: spec.grants}
""")


@pytest.mark.parametrize("name", INVALID_SPECS)
def test_the_webhook_and_the_controller_say_the_same(pair, name):
    kind, spec, says = INVALID_SPECS[name].values()
    item = {"apiVersion": "/".join(pair.path(kind).split("/")[2:4]), "kind": kind, "metadata": {"name": name},
            "spec": spec}
    with pytest.raises(KubeError, match=f"denied the request: {says}") as caught:
        pair.create(item)

    item["metadata"]["labels"] = {SKIP_WEBHOOKS: ""}
    pair.create(item)
    reported = wait_for(lambda: [c["message"] for c in pair.get(kind, name)["status"]["conditions"]
                                 if c["reason"] == "InvalidSpec"])
    assert reported[0] == caught.value.message.partition("denied the request: ")[2]
    pair.delete(kind, name)


def test_a_downgrade_that_only_the_members_reveal_is_refused(pair):
    cluster = pair.cluster("old", replicas=1, version="8.4").wait_healthy()
    with pytest.raises(KubeError, match="denied the request: spec.version: MySQL 8.4.2 cannot be downg") as caught:
        cluster.patch(version="8.4.1")

    pair.patch("MySQLCluster", "old", {"metadata": {"labels": {SKIP_WEBHOOKS: ""}}})
    cluster.patch(version="8.4.1")
    reported = condition(wait_reason(pair, "MySQLCluster", "old", "UpgradeRefused"), "Healthy")["message"]
    assert caught.value.message.endswith(f"denied the request: {reported}")
    cluster.delete()
    cluster.wait_gone()


def test_redis_is_not_taken_back_to_an_earlier_series(pair):
    pair.create(*example("rediscluster.yaml"))
    status = {"members": [{"name": "my-cache-0", "version": "7.4.7"}]}
    pair.patch("RedisCluster", "my-cache", {"status": status}, subresource="status")
    with pytest.raises(KubeError, match="denied the request: spec.version: members run 7.4.7"):
        pair.patch("RedisCluster", "my-cache", {"spec": {"version": "7.2"}})
    pair.delete("RedisCluster", "my-cache")


def test_a_mistake_that_was_admitted_earlier_blocks_no_other_change(pair):
    pair.create(BAD | {"metadata": {"name": "old", "labels": {SKIP_WEBHOOKS: ""}}})
    pair.patch("Application", "old", {"metadata": {"labels": None}})
    result = pair.kubectl("patch", "application", "old", "--type=merge", "-p", '{"spec": {"enabled": false}}')
    assert "Warning: spec.image" in result.stderr
    pair.kubectl("delete", "application", "old")


@pytest.mark.parametrize("body, status", [
    ("", 400), ("[", 400), ("[]", 400), ('{"request": {"uid": "u"}}', 400),
    (json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "u"}}), 200),
    pytest.param(f"[{'{},' * 170000}0]", 413, id="costly"), pytest.param("[" * 200 + "]" * 200, 400, id="deep"),
])
def test_a_body_that_is_not_a_review_gets_an_error(pair, body, status):
    connection = http.client.HTTPConnection(pair.hub)
    connection.sock = connect(pair.hub, min(pair.ports), bundle(pair), f"mysqlopd-webhook.{pair.name}.svc")
    connection.request("POST", "/validate", body)
    assert connection.getresponse().status == status
    connection.close()


def test_two_daemons_keep_one_ca(pair, tmp_path):
    first = bundle(pair)
    set_in_webhooks(pair, "clientConfig/caBundle", "")
    assert wait_both_trusted(pair) == first

    pair.delete("Secret", SECRET)
    second = wait_both_trusted(pair)
    assert second != first

    ageing, key = self_signed(tmp_path / "ageing", days=300)
    pair.patch("Secret", SECRET, secret(SECRET, {"ca.crt": ageing, "ca.key": key}))
    wait_for(lambda: wait_both_trusted(pair) not in (second, ageing))

    def versions():
        return [pair.get(kind, name)["metadata"]["resourceVersion"]
                for kind, name in (("Secret", SECRET), *((kind, pair.name) for kind in CONFIGURATIONS))]

    settled = versions()
    pair.daemons[0].restart()
    wait_both_trusted(pair)
    holds(lambda: versions() == settled, 2)


def test_a_daemon_on_a_host_uses_the_ca_that_it_is_given(namespace, tmp_path):
    port = free_port()
    namespace.create(secret(SECRET, {"other": "thing"}))
    daemon = namespace.daemon(webhook_address=f"127.0.0.1:{port}", webhook_configuration=namespace.name)
    wait_for(lambda: "unable to call the webhooks" in daemon.log() and "forbidden" in daemon.log())

    with webhooks(namespace, port):
        wait_for(lambda: "it needs the keys ca.crt and ca.key" in daemon.log())
        assert list(namespace.get("Secret", SECRET)["data"]) == ["other"]

        ca, key = self_signed(tmp_path / "theirs")
        namespace.apply(secret(SECRET, {"ca.crt": ca, "ca.key": key}))
        wait_answering(namespace)
        assert bundle(namespace) == ca


def test_a_mounted_certificate_is_reloaded(namespace, tmp_path):
    def mount(version):
        """Swaps the symbolic link, as the kubelet does when a mounted Secret changes."""
        (tmp_path / "..new").symlink_to(version)
        (tmp_path / "..new").rename(tmp_path / "..data")

    def trust(ca):
        set_in_webhooks(namespace, "clientConfig/caBundle", base64.b64encode(ca.encode()).decode())
        wait_answering(namespace)

    port = free_port()
    (first, first_key), (second, second_key) = self_signed(tmp_path / "first"), self_signed(tmp_path / "second")
    for name in "tls.crt", "tls.key":
        (tmp_path / name).symlink_to(f"..data/{name}")
    daemon = namespace.daemon(webhook_address=f"127.0.0.1:{port}", webhook_cert_dir=tmp_path)
    wait_for(lambda: "tls.crt: No such file" in daemon.log())

    with webhooks(namespace, port, rbac=False):
        mount("first")
        trust(first)

        (tmp_path / "second/tls.key").write_text(first_key)
        mount("second")
        wait_for(lambda: "does not belong" in daemon.log())
        assert serves("127.0.0.1", port, first)

        (tmp_path / "second/tls.key").write_text(second_key)
        wait_for(lambda: serves("127.0.0.1", port, second))
        trust(second)
    assert "unable to call" not in daemon.log() and not namespace.find("Secret", SECRET)


def test_a_webhook_that_hangs_blocks_no_failover_and_no_finalizer(namespace, daemon):
    def called():
        """Whether anybody has connected since this was last asked."""
        calls = 0
        while select.select([silent], [], [], 0)[0]:
            silent.accept()[0].close()
            calls += 1
        return calls > 0

    cluster = namespace.cluster(replicas=2)
    for name in "first", "second":
        namespace.create(app("Application", name, image="shop:1"))
        wait_reason(namespace, "Application", name, "PodMissing")
    protected(cluster)

    with socket.create_server(("127.0.0.1", 0)) as silent, webhooks(namespace, silent.getsockname()[1], rbac=False):
        def the_webhook_times_out():
            namespace.create(BAD, dryRun="All")
            return called()
        wait_for(the_webhook_times_out)

        switch_over(cluster)
        protected(cluster)
        old = cluster.primary
        old.signal_mysqld(signal.SIGSTOP)
        wait_new_primary(cluster, old)
        cluster.sql("CREATE DATABASE written")
        cluster.delete()
        cluster.wait_gone()
        namespace.kubectl("delete", "application", "first")
        assert not called()

        # OLM's configurations have no match conditions.
        set_in_webhooks(namespace, "matchConditions", [])
        wait_for(lambda: namespace.patch("Application", "second", {"metadata": {"labels": {"a": "b"}}}) and called())
        namespace.kubectl("delete", "application", "second")
        assert called()
