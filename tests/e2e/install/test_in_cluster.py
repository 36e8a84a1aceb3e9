# SPDX-License-Identifier: Apache-2.0
"""Daemons in pods, installed by install.yaml, by Helm, and as OLM would, each with only the rights that it ships."""

import pytest

from harness import Kube, Namespace, install, lab, olm, wait_for
from harness.daemon import SYSTEM_NAMESPACE
from harness.failover import protected, switch_over, under_load, wait_new_primary
from harness.installation import generate, helm, image, objects_of, wait_daemons, wait_webhook

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generated"))


@pytest.fixture
def home(kube):
    """The namespace in which the operator is installed."""
    with Namespace("operator") as namespace:
        yield namespace


def may(account_namespace, verb, resource, namespace):
    return Kube().kubectl("auth", "can-i", verb, resource, "-n", namespace, check=False,
                          *["--as", f"system:serviceaccount:{account_namespace}:mysqlopd"]).stdout.strip() == "yes"


@pytest.fixture
def system(kube, generated):
    path, system = generated / "deploy/install.yaml", Kube(SYSTEM_NAMESPACE)
    kube.kubectl("apply", "--server-side", "--force-conflicts", "-f", path)
    yield system
    for item in objects_of(path.read_text()):
        if item["kind"] in ("Deployment", "PodDisruptionBudget") or "Webhook" in item["kind"]:
            system.delete(item["kind"], item["metadata"]["name"])
    wait_for(lambda: not system.list("Pod"), "the daemons to stop")


@pytest.mark.long
def test_a_failover_when_the_leading_daemon_goes_with_the_primarys_node(system, namespace):
    pods = wait_daemons(system)
    assert len({pod["spec"]["nodeName"] for pod in pods}) == 2
    wait_webhook(namespace)

    cluster = protected(namespace.cluster(replicas=3))
    node = wait_for(lambda: next(pod["spec"]["nodeName"] for pod in pods if system.get("Lease", "mysqlopd")["spec"][
        "holderIdentity"].startswith(pod["spec"]["nodeName"])))
    old = next(member for member in cluster.members if member.node == node)
    switch_over(cluster, old)
    protected(cluster).wait_condition("FailoverReady")

    with under_load(cluster) as writers:
        lab.power_off(node)
        wait_new_primary(cluster, old)
        writers.wait_progress()
        lab.power_on(node)

    # The shipped roles for users are aggregated into Kubernetes' built-in view and edit roles.
    for role in ("view", "edit"):
        namespace.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")
    wait_for(lambda: namespace.kubectl("get", "mc", "db", "--as=view"))
    scale = ("scale", "mc", "db", "--replicas=3")
    wait_for(lambda: namespace.kubectl(*scale, "--as=edit"))
    assert "forbidden" in namespace.kubectl(*scale, "--as=view", check=False).stderr


@pytest.mark.long
def test_helm_for_listed_namespaces(kube, generated, home, namespace):
    try:
        # The chart's roles and CRDs already exist for the other tests, so Helm has to take them over.
        helm("install", "mysqlop", generated / "deploy/helm/mysqlop", "-n", home.name, "--take-ownership",
             "--force-conflicts", "--set", f"namespaces={{{namespace.name}}},replicas=1")
        wait_daemons(home)
        wait_webhook(namespace)
        assert may(home.name, "list", "secrets", namespace.name) and not may(home.name, "list", "secrets", "default")
        cluster = namespace.cluster(replicas=1).wait_healthy()
        cluster.sql("CREATE DATABASE kept")

        helm("uninstall", "mysqlop", "-n", home.name)
        wait_for(lambda: not home.list("Pod"), "the daemon to stop")
        assert "deletionTimestamp" not in cluster.get()["metadata"] and cluster.sql("SHOW DATABASES LIKE 'kept'")
    finally:
        helm("uninstall", "mysqlop", "-n", home.name, "--ignore-not-found")
        install(kube)


def test_olm_in_its_own_namespace(generated, home):
    with olm.installed(generated / "bundle", home, [home.name], RELATED_IMAGE_MYSQL_8_4="mysql:8.4.2") as csv:
        wait_daemons(home)
        wait_webhook(home)
        assert not may(home.name, "list", "secrets", "default")

        cluster = home.cluster(replicas=1, version=None).wait_healthy()
        pod = cluster.member(0).pod["spec"]
        assert (pod["containers"][0]["image"], pod["initContainers"][0]["image"]) == ("mysql:8.4.2", image())
        upgradeable, = home.get("OperatorCondition", csv["metadata"]["name"])["spec"]["conditions"]
        assert (upgradeable["type"], upgradeable["status"]) == ("Upgradeable", "True")


def test_olm_for_all_namespaces_with_every_kind(generated, home, namespace):
    with olm.installed(generated / "bundle-full", home, []):
        wait_daemons(home)
        wait_webhook(namespace)
        namespace.create({"apiVersion": "app.mycompany.io/v1", "kind": "Application", "metadata": {"name": "app"},
                          "spec": {"image": "busybox"}})
        namespace.cluster(replicas=1).wait_healthy()
        assert namespace.get("Deployment", "app")
        home.delete("Deployment", "mysqlopd")
        wait_for(lambda: not home.list("Pod"), "the daemons to stop")
