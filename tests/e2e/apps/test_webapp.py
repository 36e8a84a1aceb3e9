# SPDX-License-Identifier: Apache-2.0
"""WebApp. The shared namespace is `restricted`, so no pod starts there and those tests look at the children."""

import pytest

from harness import condition, holds, wait_for
from harness.apps import allow_root, app, example, fetch, live_pods, refusal, secret, wait_reason


@pytest.fixture(scope="module")
def site(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace


def change(namespace, name, **spec):
    namespace.patch("WebApp", name, {"spec": spec})


def wait_deployment(namespace, name):
    """Returns the Deployment once the latest spec has reached it."""
    wait_reason(namespace, "WebApp", name, "PodMissing")
    return namespace.get("Deployment", name)


def container(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.quick
def test_the_example_scales_serves_and_rolls(namespace):
    allow_root(namespace)
    daemon = namespace.daemon(proxy=True)
    name = namespace.create(*example("webapp.yaml"))["metadata"]["name"]
    status = wait_reason(namespace, "WebApp", name, "Running")["status"]
    assert status["availableReplicas"] == 3
    assert not namespace.find("Service", name)

    namespace.kubectl("scale", "webapp", name, "--replicas=5")
    assert wait_reason(namespace, "WebApp", name, "Running")["status"]["availableReplicas"] == 5
    heading, row = (line.split() for line in namespace.kubectl("get", "webapps").stdout.splitlines())
    assert (heading[:3], row[:3]) == (["NAME", "REPLICAS", "AVAILABLE"], [name, "5", "5"])

    old = live_pods(namespace, status["selector"])
    change(namespace, name, replicas=1, image="nginx:stable", port=80)
    wait_reason(namespace, "WebApp", name, "Running")
    (pod_name, pod), = live_pods(namespace, status["selector"]).items()
    assert len(old) == 5 and pod_name not in old
    assert [(c["name"], c["image"]) for c in pod["spec"]["containers"]] == [("web", "nginx:stable")]
    wait_for(lambda: fetch(namespace, name) == pod_name)

    def writes():
        return [path for method, path in daemon.proxy.requests()
                if method != "GET" and "/leases" not in path and "/events" not in path]

    before = writes()
    daemon.restart()
    wait_for(lambda: daemon.leads and daemon.log().count("Watching webapps") == 2)
    holds(lambda: writes() == before, 3, "a new daemon to write nothing")


def test_each_child_comes_and_goes_with_its_field(site):
    site.create(app("WebApp", "parts", image="shop:1", port=8080, env=[{"name": "A", "value": "$(B) 'x'"}],
                    resources={"requests": {"memory": "1024Mi"}},
                    ingress={"host": "shop.example.com", "path": "/a", "className": "edge", "tlsSecret": "shop"},
                    autoscaling={"minReplicas": 2, "maxReplicas": 7, "targetCPUPercent": 60}))
    web = container(wait_deployment(site, "parts"))
    assert web["env"] == [{"name": "A", "value": "$(B) 'x'"}]
    assert web["resources"] == {"requests": {"cpu": "100m", "memory": "1Gi"}}
    assert web["ports"][0]["containerPort"] == site.get("Service", "parts")["spec"]["ports"][0]["port"] == 8080
    paths = [{"path": "/a", "pathType": "Prefix", "backend": {"service": {"name": "parts", "port": {"name": "http"}}}}]
    assert site.get("Ingress", "parts")["spec"] == {
        "ingressClassName": "edge", "tls": [{"hosts": ["shop.example.com"], "secretName": "shop"}],
        "rules": [{"host": "shop.example.com", "http": {"paths": paths}}]}
    scaler = wait_for(lambda: site.get("HorizontalPodAutoscaler", "parts"))["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"]) == (2, 7)
    assert scaler["metrics"][0]["resource"]["target"]["averageUtilization"] == 60

    change(site, "parts", env=None, port=81, ingress={"tlsSecret": None, "className": None})
    web = container(wait_deployment(site, "parts"))
    assert "env" not in web and [port["containerPort"] for port in web["ports"]] == [81]
    assert list(site.get("Ingress", "parts")["spec"]) == ["rules"]

    left = {"autoscaling": "HorizontalPodAutoscaler", "ingress": "Ingress", "port": "Service"}
    for field in list(left):
        change(site, "parts", **{field: None})
        kind = left.pop(field)
        wait_for(lambda: not site.find(kind, "parts"), f"the {kind} to go")
        assert all(site.find(other, "parts") for other in left.values())
    assert "ports" not in container(wait_deployment(site, "parts"))


def test_the_autoscaler_keeps_the_count(site):
    site.create(app("WebApp", "auto", image="shop:1", replicas=3))
    wait_deployment(site, "auto")
    change(site, "auto", autoscaling={"maxReplicas": 9})
    assert wait_deployment(site, "auto")["spec"]["replicas"] == 3

    # The lab has no metrics, but the real autoscaler raises the count to its minimum without them.
    change(site, "auto", autoscaling={"minReplicas": 6})
    wait_for(lambda: site.get("Deployment", "auto")["spec"]["replicas"] == 6)
    change(site, "auto", image="shop:2", replicas=2, autoscaling={"minReplicas": 1})
    deployment = wait_deployment(site, "auto")
    assert (container(deployment)["image"], deployment["spec"]["replicas"]) == ("shop:2", 6)

    change(site, "auto", autoscaling=None)
    assert wait_deployment(site, "auto")["spec"]["replicas"] == 2


def test_only_a_change_of_the_connection_secret_rolls_the_pods(site):
    def template():
        return site.get("Deployment", "linked")["spec"]["template"]

    site.create(app("WebApp", "linked", image="shop:1", database={"user": "u"},
                    env=[{"name": "MYSQL_HOST", "value": "proxy"}]))
    assert "MySQLUser u" in condition(wait_reason(site, "WebApp", "linked", "SecretMissing"), "Ready")["message"]
    assert not site.find("Deployment", "linked")

    site.create(secret("u-connection", {"password": "one"}))
    env = container(wait_deployment(site, "linked"))["env"]
    assert [variable for variable in env if variable["name"] == "MYSQL_HOST"] == [env[-1]]
    first = template()

    site.patch("Secret", "u-connection", {"metadata": {"labels": {"a": "b"}}})
    change(site, "linked", replicas=2)
    assert wait_deployment(site, "linked")["spec"]["template"] == first

    site.apply(secret("u-connection", {"password": "two"}))
    second = wait_for(lambda: template() != first and template())
    site.delete("Secret", "u-connection")
    wait_reason(site, "WebApp", "linked", "SecretMissing")
    assert template() == second


def test_a_foreign_deployment_is_neither_adopted_nor_scaled(site):
    site.kubectl("create", "deployment", "theirs", "--image=theirs", "--replicas=0")
    site.create(app("WebApp", "theirs", image="shop:1", autoscaling={"maxReplicas": 3}))
    assert wait_reason(site, "WebApp", "theirs", "NameTaken")["status"]["phase"] == "Failed"
    assert container(site.get("Deployment", "theirs"))["image"] == "theirs"
    assert not site.find("HorizontalPodAutoscaler", "theirs")


def test_a_bad_image_leaves_the_children_as_they_are(site):
    site.create(app("WebApp", "typo", image="shop:1", port=80))
    wait_deployment(site, "typo")
    change(site, "typo", image="Shop:2", port=None)
    assert "spec.image" in condition(wait_reason(site, "WebApp", "typo", "InvalidSpec"), "Healthy")["message"]
    assert container(site.get("Deployment", "typo"))["image"] == "shop:1" and site.find("Service", "typo")


@pytest.mark.parametrize("name, spec, complaint", [
    ("a.b", {}, "no dots"),
    ("a", {"replicas": 0}, "spec.replicas"),
    ("a", {"replicas": 101}, "spec.replicas"),
    ("a", {"ingress": {}}, "needs a port"),
    ("a", {"port": 80, "ingress": {"tlsSecret": "s"}}, "needs the host"),
    ("a", {"port": 80, "ingress": {"host": "https://a"}}, "spec.ingress.host"),
    ("a", {"autoscaling": {"minReplicas": 3, "maxReplicas": 2}}, "above maxReplicas"),
    ("a", {"env": [{"name": "A"}, {"name": "A"}]}, "Duplicate"),
    ("a", {"env": [{"name": "A", "value": "", "valueFrom": {}}]}, "not both"),
    ("a", {"resources": {"limits": {"memory": "1GB"}}}, "limits.memory"),
])
def test_the_crd_refuses(site, name, spec, complaint):
    assert complaint in refusal(site, app("WebApp", name, image="shop", **spec))
