# SPDX-License-Identifier: Apache-2.0
"""Each controller is installed, granted and run by itself."""

import re

import pytest
import yaml

from harness import holds, lab, wait_for
from harness.apps import app, wait_reason
from harness.daemon import MANIFESTS


def grant(namespace, *files):
    """Gives the namespace's default account what those files give the daemon's, within the namespace."""
    for file in files:
        for item in yaml.safe_load_all((MANIFESTS / "rbac" / file).read_text()):
            if item["kind"].endswith("RoleBinding"):
                namespace.apply(item | {
                    "kind": "RoleBinding", "metadata": {"name": "default-" + item["metadata"]["name"]},
                    "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": namespace.name}]})


def limited_daemon(namespace, *files, **options):
    wait_for(lambda: namespace.find("ServiceAccount", "default"))
    grant(namespace, "lease.yaml", *files)
    lab.call("kubeconfig", namespace.name, "default", namespace.directory / "default.conf")
    return namespace.daemon(kubeconfig=namespace.directory / "default.conf", **options)


@pytest.mark.parametrize("kind, other", [("WebApp", "Application"), ("Application", "WebApp")])
def test_one_controller_runs_with_only_its_own_role(namespace, kind, other):
    daemon = limited_daemon(namespace, f"{kind.lower()}.yaml", controllers=kind.lower(), proxy=True)
    namespace.create(app(other, "ignored", image="shop:1"))
    wait_for(lambda: "Watching" in daemon.log())
    holds(lambda: not any("/deployments" in path for _, path in daemon.proxy.requests()), 1, "no watch without a use")
    namespace.create(app(kind, "served", image="shop:1"))
    wait_reason(namespace, kind, "served", "PodMissing")

    assert "status" not in namespace.get(other, "ignored")
    assert not [path for _, path in daemon.proxy.requests() if re.search(f"/(mysql[^o]|redis|{other.lower()})", path)]


@pytest.mark.alone
def test_a_kind_costs_nothing_until_its_crd_arrives(kube, namespace):
    def asked(ending):
        return sum(path.endswith(ending) for _, path in daemon.proxy.requests())

    try:
        kube.kubectl("delete", "crd", "applications.app.mycompany.io")
        wait_for(lambda: "applications" not in str(kube.request("GET", "/apis/app.mycompany.io/v1")))
        daemon = limited_daemon(namespace, "mysql.yaml", controllers="mysql,application", proxy=True)
        wait_for(lambda: "Waiting for the CRD of applications" in daemon.log())
        wait_for(namespace.cluster(replicas=1, pod={"nodeSelector": {"example.com/node": "none"}}).pods)

        wait_for(lambda: asked("/apis/app.mycompany.io/v1") >= 4)
        holds(lambda: asked("/applications") == 1, 1, "a single refused request")
        assert "Cannot watch applications" not in daemon.log()
    finally:
        kube.kubectl("apply", "--server-side", "-f", MANIFESTS / "crds/applications.yaml")

    wait_for(lambda: "Cannot watch applications" in daemon.log(), "a warning about the missing role")
    grant(namespace, "application.yaml")
    namespace.create(app("Application", "late", image="shop:1"))
    wait_reason(namespace, "Application", "late", "PodMissing")
