# SPDX-License-Identifier: Apache-2.0
"""What the daemon makes of a MySQLCluster, and keeps that way. No pod here is ever scheduled."""

import base64
import re
from pathlib import Path

import pytest
import yaml

from harness import Cluster, Namespace, holds, lab, wait_for

NOWHERE = {"nodeSelector": {"example.com/node": "none"}}
CHILDREN = [("StatefulSet", "db"), ("Service", "db"), ("Service", "db-ro"), ("Service", "db-headless"),
            ("PodDisruptionBudget", "db"), ("Secret", "db-secret"), ("Secret", "db-internal")]
POD_NAME = "statefulset.kubernetes.io/pod-name"


def unscheduled(namespace, name="db", **spec):
    """A cluster with all its children, pods and claims. No node takes the pods, so it costs nothing."""
    cluster = namespace.cluster(name, pod=NOWHERE, **spec)
    wait_for(lambda: cluster.status["replicas"] == cluster.get()["spec"]["replicas"])
    return cluster


def claims(namespace, name):
    return namespace.list("PersistentVolumeClaim", labels=f"app={name}")


def repaired_fields(item):
    """The parts of a child that a repair must bring back."""
    spec = {key: value for key, value in item.get("spec", {}).items() if not key.startswith("clusterIP")}
    owners = [owner["uid"] for owner in item["metadata"].get("ownerReferences", [])]
    headless = item.get("spec", {}).get("clusterIP") == "None"
    return spec, headless, item.get("data"), item["metadata"].get("labels"), owners


def writes(daemon):
    return [(method, path) for method, path in daemon.proxy.requests() if method != "GET" and "/leases" not in path]


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon(proxy=True)


@pytest.fixture(scope="module")
def site(shared_namespace, daemon):
    return shared_namespace


@pytest.fixture(scope="module")
def cluster(site):
    return unscheduled(site)


def test_children_belong_to_the_cluster_but_secrets_outlive_it(site, cluster):
    item = cluster.get()
    assert item["metadata"]["finalizers"] == ["database.example.com/finalizer"]
    for kind, name in CHILDREN:
        owners = [owner["uid"] for owner in site.get(kind, name)["metadata"].get("ownerReferences", [])]
        assert owners == ([] if kind == "Secret" else [item["metadata"]["uid"]]), name

    assert len(site.list("Pod", labels=item["status"]["selector"])) == 3  # the namespace is `restricted`
    assert site.get("PodDisruptionBudget", "db")["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
    assert site.get("Service", "db")["spec"]["selector"][POD_NAME] == "db-0"
    assert "ca.key" not in str(site.get("StatefulSet", "db"))


def test_each_service_gets_its_own_fields_and_loses_them_again(site):
    def fields(name):
        spec = site.get("Service", name)["spec"]
        return [spec["type"], spec["ports"][0].get("nodePort"), *map(spec.get, (
            "externalTrafficPolicy", "loadBalancerSourceRanges", "loadBalancerClass"))]

    # Kubernetes hands out the lowest node ports last.
    cluster = unscheduled(site, "exposed", replicas=1, readService={"loadBalancerClass": "example.com/b"}, service={
        "type": "LoadBalancer", "nodePort": 30036, "externalTrafficPolicy": "Local",
        "loadBalancerSourceRanges": ["192.0.2.0/24"], "loadBalancerClass": "example.com/a"})
    uid = site.get("Service", "exposed")["metadata"]["uid"]
    assert fields("exposed") == ["LoadBalancer", 30036, "Local", ["192.0.2.0/24"], "example.com/a"]
    assert fields("exposed-ro")[2:] == ["Local", ["192.0.2.0/24"], "example.com/b"]

    cluster.patch(service={"loadBalancerClass": "example.com/c"})
    assert "loadBalancerClass" in cluster.wait_condition("Healthy", "False", "Rejected")["message"]

    cluster.patch(readService={"type": "NodePort", "nodePort": 30037, "loadBalancerClass": None}, service={
        "nodePort": None, "externalTrafficPolicy": None, "loadBalancerSourceRanges": None,
        "loadBalancerClass": "example.com/a"})
    wait_for(lambda: fields("exposed") == ["LoadBalancer", 30036, "Cluster", None, "example.com/a"])
    wait_for(lambda: fields("exposed-ro") == ["NodePort", 30037, "Cluster", None, None])

    cluster.patch(service=None, readService=None)
    wait_for(lambda: fields("exposed") == fields("exposed-ro") == ["ClusterIP", None, None, None, None])
    assert site.get("Service", "exposed")["metadata"]["uid"] == uid
    cluster.patch(deletionPolicy="Delete").delete()


def template(spec):
    return {"spec": {"template": {"spec": spec}}}


EDITS = {
    "replicas": ("StatefulSet", "db", {"spec": {"replicas": 4}}),
    "strategy": ("StatefulSet", "db", {"spec": {"updateStrategy": {
        "type": "RollingUpdate", "rollingUpdate": {"partition": 9}}}}),
    "image": ("StatefulSet", "db", template({"containers": [{"name": "mysql", "image": "other"}]})),
    "variable": ("StatefulSet", "db", template({"containers": [{"name": "mysql", "env": [{"name": "X"}]}]})),
    "arguments": ("StatefulSet", "db", template({"containers": [{"name": "mysql", "args": ["--help"]}]})),
    "selector-key": ("Service", "db-ro", {"spec": {"selector": {"foreign": "key"}}}),
    "primary": ("Service", "db", {"spec": {"selector": {POD_NAME: "db-2"}}}),
    "port": ("Service", "db", {"spec": {"ports": [{"name": "extra", "port": 80}]}}),
    "type": ("Service", "db", {"spec": {"type": "NodePort"}}),
    "unready": ("Service", "db-ro", {"spec": {"publishNotReadyAddresses": True}}),
    "label": ("Service", "db", {"metadata": {"labels": None}}),
    "owner": ("Service", "db-ro", {"metadata": {"ownerReferences": None}}),
    "budget": ("PodDisruptionBudget", "db", {"spec": {"maxUnavailable": None, "minAvailable": 3}}),
    "password": ("Secret", "db-secret", {"data": {"root-password": None}}),
    "certificate": ("Secret", "db-internal", {"data": {"tls.crt": "eA=="}}),
    "frozen-key": ("Secret", "db-internal", {"immutable": True, "data": {"replication-key": "eA=="}}),
    "key": ("Secret", "db-internal", {"data": {"tls.key": None}}),
    "secret-label": ("Secret", "db-internal", {"metadata": {"labels": None}}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_child_is_put_right(site, cluster, edit):
    kind, name, patch = EDITS[edit]
    before = repaired_fields(site.get(kind, name))
    assert repaired_fields(site.patch(kind, name, patch, "strategic")) != before
    wait_for(lambda: repaired_fields(site.get(kind, name)) == before, timeout=20)


@pytest.mark.parametrize("kind, name", CHILDREN)
def test_a_deleted_child_comes_back_the_same(site, cluster, kind, name):
    before = site.get(kind, name)
    site.delete(kind, name)
    wait_for(lambda: site.get(kind, name)["metadata"]["uid"] != before["metadata"]["uid"], timeout=20)
    assert repaired_fields(site.get(kind, name)) == repaired_fields(before)


def test_an_immutable_field_is_put_right_by_replacing_the_child(site, cluster, daemon):
    before = site.get("Service", "db-headless")
    daemon.stop()
    site.delete("Service", "db-headless")
    site.create({"apiVersion": "v1", "kind": "Service", "spec": {"ports": before["spec"]["ports"]}, "metadata": {
        key: before["metadata"][key] for key in ("name", "labels", "annotations", "ownerReferences")}})
    daemon.start()
    wait_for(lambda: repaired_fields(site.get("Service", "db-headless")) == repaired_fields(before))


def test_a_settled_cluster_costs_no_write_even_to_a_new_daemon(site, cluster, daemon):
    cluster.patch(resources={"requests": {"cpu": "0.01", "memory": "1024Mi"}})  # which the server respells
    wait_for(lambda: [pod["spec"]["containers"][0]["resources"]["requests"]["memory"]
                      for pod in cluster.pods()] == ["1Gi"] * 3)
    wait_for(lambda: all("No node can take" in member["message"] for member in cluster.status["members"]))
    before = cluster.get()["status"]

    daemon.stop()
    successor = site.daemon(proxy=True)
    try:
        wait_for(lambda: "Leading" in successor.log())
        note = {"metadata": {"annotations": {"example.com/note": "another controller's"}}}
        for kind, name in CHILDREN:
            site.patch(kind, name, note)
        site.kubectl("patch", "statefulset", "db", "-p", yaml.safe_dump({"spec": {"template": note}}))
        holds(lambda: writes(successor) == [], 3)
        assert cluster.get()["status"] == before

        site.delete("Service", "db-ro")
        wait_for(lambda: writes(successor), "a write, to show that one would have been seen")
    finally:
        successor.stop()
        daemon.start()


def test_a_new_daemon_keeps_the_agent_image(site, cluster, daemon):
    image = cluster.status["agentImage"]
    daemon.stop()
    successor = site.daemon(agent_image="localhost/mysqlop:next")
    try:
        assert unscheduled(site, "newer", replicas=1).status["agentImage"] == "localhost/mysqlop:next"
        wait_for(lambda: cluster.status["pendingAgentImage"] == "localhost/mysqlop:next", "the old cluster's status")
        assert cluster.status["agentImage"] == image
        assert site.get("StatefulSet", "db")["spec"]["template"]["spec"]["initContainers"][0]["image"] == image
    finally:
        successor.stop()
        daemon.start()


def test_what_is_no_longer_wanted_goes(site):
    cluster = unscheduled(site, "shrinking", service={"annotations": {"example.com/a": "1"}})
    cluster.patch(service=None)
    wait_for(lambda: "example.com/a" not in site.get("Service", "shrinking")["metadata"]["annotations"])

    cluster.patch(replicas=1)
    wait_for(lambda: not site.find("PodDisruptionBudget", "shrinking"))


@pytest.mark.parametrize("pause", [{"spec": {"paused": True}},
                                   {"metadata": {"annotations": {"database.example.com/paused": "true"}}}])
def test_a_paused_cluster_is_left_alone(site, cluster, pause):
    site.patch("MySQLCluster", "db", pause)
    wait_for(lambda: cluster.condition("FailoverReady")["reason"] == "Paused")
    site.delete("Service", "db-ro")
    holds(lambda: not site.find("Service", "db-ro"), 1)

    site.patch("MySQLCluster", "db", {"spec": {"paused": None}, "metadata": {"annotations": None}})
    wait_for(lambda: site.find("Service", "db-ro"))


def test_retain_keeps_claims_and_secrets_for_a_successor_and_delete_removes_them(site):
    cluster = unscheduled(site, "kept", replicas=1)
    secrets = cluster.secret("secret"), cluster.secret("internal")
    cluster.delete()
    assert not site.find("Service", "kept") and len(claims(site, "kept")) == 1

    cluster = unscheduled(site, "kept", replicas=1, deletionPolicy="Delete")
    assert (cluster.secret("secret"), cluster.secret("internal")) == secrets
    cluster.delete()
    assert not site.list("Secret", labels="app=kept")
    wait_for(lambda: not claims(site, "kept"))


def test_a_users_secret_is_used_and_never_touched(site):
    secret = site.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own-secret"},
                          "data": {"password": base64.b64encode(b"wrong key").decode()}})
    cluster = site.cluster("own", pod=NOWHERE, replicas=1, deletionPolicy="Delete")
    assert "root-password" in cluster.wait_condition("Ready", "False", "SecretInvalid")["message"]
    assert not site.find("StatefulSet", "own")

    secret = site.patch("Secret", "own-secret", {"data": {"root-password": secret["data"]["password"]}})
    wait_for(cluster.pods)
    cluster.delete()
    assert site.get("Secret", "own-secret") == secret


def test_credentials_are_not_regenerated_over_data(site, daemon):
    cluster = unscheduled(site, "lost", replicas=1)
    daemon.stop()
    site.delete("Secret", "lost-secret")
    daemon.start()
    assert "lost-secret" in cluster.wait_condition("Ready", "False", "SecretMissing")["message"]
    assert not site.find("Secret", "lost-secret")


def test_the_tuned_example(site):
    example = yaml.safe_load((lab.SOURCE / "examples/mysqlcluster-tuned.yaml").read_text())
    example["metadata"] = {"name": "my-db"}
    example["spec"]["pod"] = NOWHERE
    site.create(example)

    spec = wait_for(lambda: site.get("StatefulSet", "my-db"))["spec"]
    container, = spec["template"]["spec"]["containers"]
    claim, = spec["volumeClaimTemplates"]
    assert (spec["replicas"], spec["podManagementPolicy"], spec["updateStrategy"]) == (
        3, "Parallel", {"type": "OnDelete"})
    assert (container["name"], container["image"]) == ("mysql", "mysql:8.0.35")
    assert container["resources"] == {"requests": {"cpu": "500m", "memory": "1Gi"},
                                      "limits": {"cpu": "2", "memory": "4Gi"}}
    assert (claim["metadata"]["name"], claim["spec"]["resources"]["requests"]["storage"]) == ("data", "500Gi")
    assert spec["template"]["metadata"]["labels"]["app"] == "my-db"
    assert Cluster(site, "my-db").wait_condition("BackedUp", "False", "AwaitingFirstBackup")


def test_the_longest_name_in_the_longest_namespace(kube):
    with Namespace("longest", length=63) as namespace:
        namespace.daemon()
        cluster = unscheduled(namespace, "n" * 45, replicas=2)
        assert len(namespace.list("Service")) == 3 and cluster.secret("internal")["tls.crt"]


def test_gitops_labels_and_the_cluster_domain_reach_no_child(site):
    marks = {"app.kubernetes.io/instance": "argo-app", "kustomize.toolkit.fluxcd.io/name": "flux-app"}
    site.create({"apiVersion": "database.example.com/v1", "kind": "MySQLCluster", "spec": {"pod": NOWHERE},
                 "metadata": {"name": "gitops", "labels": marks, "annotations": marks}})
    wait_for(lambda: Cluster(site, "gitops").status["replicas"] == 3)

    for kind in ("StatefulSet", "Service", "PodDisruptionBudget", "Pod", "PersistentVolumeClaim"):
        children = site.list(kind, labels="app=gitops")
        assert children, kind
        for word in ("argo-app", "flux-app", lab.DOMAIN):
            assert word not in yaml.safe_dump(children), (kind, word)


def test_deleting_the_namespace_ends_though_the_database_is_down(kube):
    with Namespace("deleted") as home, Namespace("daemons") as daemons:
        daemons.daemon(namespace=home.name)
        unscheduled(home, deletionPolicy="Delete")
        kube.delete("Namespace", home.name)
        wait_for(lambda: not kube.find("Namespace", home.name), timeout=180)


@pytest.mark.long
def test_others_secrets_cost_the_daemon_nothing(namespace):
    def resident():
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]) << 10

    daemon = namespace.daemon(environment={"ASAN_OPTIONS": "quarantine_size_mb=0"})
    unscheduled(namespace, "before", replicas=1)
    before, size = resident(), 16 << 10
    for number in range(1000):
        namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"other-{number}"},
                          "stringData": {"value": "x" * size}})

    # Neither from the watch nor from a first list. Each new cluster shows that the daemon is at work.
    for name in ("watching", "listing"):
        unscheduled(namespace, name, replicas=1)
        assert resident() - before < 1000 * size / 2
        daemon.restart()
    namespace.request("DELETE", namespace.path("Secret"))
