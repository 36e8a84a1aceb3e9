# SPDX-License-Identifier: Apache-2.0
"""The verbs install, uninstall, manifests, images and doctor. --root keeps them away from the host's own files."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from harness import Kube, Namespace, install, lab, wait_for
from harness.ctl import IDLE, Ctl, through_api
from harness.daemon import SYSTEM_NAMESPACE, manifests
from harness.namespace import OUR_KINDS

IMAGE = ["--image", os.environ["MYSQLOP_AGENT_IMAGE"]] if "MYSQLOP_AGENT_IMAGE" in os.environ else []


def names(items):
    return {f"{item['kind']}/{item['metadata']['name']}" for item in items}


def existing(items):
    """The names of those of the objects that exist in Kubernetes."""
    return names(item for item in items
                 if Kube(item["metadata"].get("namespace")).find(item["kind"], item["metadata"]["name"]))


def may(kubeconfig, *question):
    return subprocess.run(["kubectl", "--kubeconfig", kubeconfig, "auth", "can-i", *question], text=True,
                          capture_output=True).stdout.strip()


def create_unheld_lease(kube):
    """A Lease without a holder, such as a stopped daemon leaves behind.

    With no Lease at all, mysqlopctl would search every namespace, and find that of another test's daemon.
    """
    kube.apply({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "mysqlopd"}})


def test_manifests_are_the_files_in_packaging(kube):
    def ordered(items):
        return sorted(items, key=lambda item: (item["kind"], item["metadata"]["name"]))

    everything = list(yaml.load_all(Ctl()("manifests", "--controllers", "all").stdout, yaml.CSafeLoader))
    assert ordered(everything) == ordered(manifests("crds") + manifests("rbac"))

    default = names(Ctl().json("manifests")["items"])
    assert {"CustomResourceDefinition/mysqlusers.database.example.com", "ClusterRole/mysqlopd-mysql"} <= default
    assert not [name for name in default if "redis" in name or "webapp" in name or "Deployment" in name]

    text = Ctl()("manifests", "--in-cluster", "--image", "localhost/other:1").stdout
    assert text.count(": localhost/other:1\n") == 2
    result = Kube().kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-", stdin=text)
    assert "deployment.apps/mysqlopd" in result.stdout and "PodSecurity" not in result.stderr


def test_images_need_no_kubernetes(tmp_path):
    own, default = Ctl()("images").stdout.splitlines()
    assert "mysqlop" in own and default == "mysql:8.4"

    examples = sorted(lab.SOURCE.glob("examples/*.yaml"))
    assert {own, "mysql:8.0", "redis:7.4", "nginx:alpine"} <= set(Ctl()("images", *examples).stdout.split())

    (tmp_path / "broken.yaml").write_text("kind: Service\n---\nspec: [\n")
    assert "broken.yaml: document 2" in Ctl()("images", tmp_path / "broken.yaml", status=1).stderr


@pytest.mark.parametrize("path", [
    "etc/rancher/k3s/k3s.yaml", "var/lib/k0s/pki/admin.conf", "etc/rancher/rke2/rke2.yaml",
    "var/snap/microk8s/current/credentials/client.config", "var/lib/microshift/resources/kubeadmin/kubeconfig",
    "etc/kubernetes/admin.conf",
])
def test_install_finds_the_admin_kubeconfig_and_prints_one_with_a_token(kube, tmp_path, path):
    (tmp_path / path).parent.mkdir(parents=True)
    shutil.copy(lab.RUN / "admin.conf", tmp_path / path)
    ctl = Ctl(kubeconfig="")
    ctl.environment["HOME"] = str(tmp_path)

    result = ctl("install", "--print-kubeconfig", "--root", tmp_path)
    assert f"Using {tmp_path / path}." in result.stderr
    assert [list(user["user"]) for user in yaml.safe_load(result.stdout)["users"]] == [["token"]]
    assert not list(tmp_path.glob("**/mysqlop"))


def test_install_changes_nothing_where_it_cannot_finish(kube, tmp_path):
    def writers():
        return kube.get("CustomResourceDefinition", "mysqlclusters.database.example.com")["metadata"]["managedFields"]

    admin, before = through_api(kube), writers()
    (tmp_path / "file").touch()
    assert "cannot write" in admin("install", "--root", tmp_path / "file", status=1).stderr
    assert writers() == before


def test_doctor_names_what_is_wrong_and_how_to_fix_it(namespace, tmp_path):
    namespace.cluster(storageClassName="no-such-class", image="localhost/no-such-image:1", version="8.4", **IDLE)
    create_unheld_lease(namespace)
    result = through_api(namespace)("doctor", status=3).stdout
    assert "failed   daemon   No running mysqlopd was found" in result and "systemctl start mysqlopd" in result
    assert f"no storage class no-such-class, which {namespace.name}/db names" in result
    assert f"localhost/no-such-image:1 is not on {', '.join(lab.nodes())}." in result
    assert "mysql:8.4 is not" not in result

    lab.call("kubeconfig", namespace.name, "default", tmp_path / "nobody.conf")
    found = Ctl(kubeconfig=tmp_path / "nobody.conf").json("doctor")
    assert {finding["check"] for finding in found if finding["result"] != "skipped"} == {"access"}
    assert [finding["result"] for finding in Ctl().json("doctor", status=3)] == ["failed", "failed"]


@pytest.fixture
def reinstall(kube):
    """Afterwards, restores the installation that the other tests expect."""
    yield
    for item in manifests("deployment") + manifests("webhooks"):
        Kube(item["metadata"].get("namespace")).delete(item["kind"], item["metadata"]["name"])
    install(Kube())
    wait_for(lambda: not Kube(SYSTEM_NAMESPACE).list("Pod"), "the daemons to be gone")


@pytest.mark.alone
@pytest.mark.second_lab
def test_uninstall_and_install(kube, reinstall, tmp_path):
    admin, root, system = through_api(kube), ("--root", tmp_path), Kube(SYSTEM_NAMESPACE)

    def kinds():
        return {item["spec"]["names"]["kind"] for item in kube.list("CustomResourceDefinition")} & set(OUR_KINDS)

    def failures():
        return {finding["check"]: finding["message"] for finding in admin.json("doctor", status=3)
                if finding["result"] == "failed"}

    with Namespace("precious") as namespace:
        namespace.cluster(**IDLE)
        assert "these still exist: MySQLCluster " in admin("uninstall", "--yes", *root, status=1).stderr
        assert kinds() == set(OUR_KINDS) and namespace.list("MySQLCluster")
    wait_for(lambda: not any(kube.list(kind) for kind in OUR_KINDS), "every resource to be gone", timeout=60)

    assert "--yes" in admin("uninstall", *root, status=2).stderr
    admin("uninstall", "--yes", "--controllers", "redis", *root)
    assert kinds() == set(OUR_KINDS) - {"RedisCluster"}
    admin("uninstall", "--yes", *root)
    create_unheld_lease(system)
    assert not kinds()
    assert existing(manifests("rbac")) == {f"Namespace/{SYSTEM_NAMESPACE}"}
    assert "mysqlopctl install" in wait_for(lambda: admin("status", status=1)).stderr
    found = failures()
    assert "does not know MySQL" in found["crds"] and "may not" in found["rights"]

    # On a host.
    written = admin.json("install", *root)["kubeconfig"]
    assert written.startswith(f"{tmp_path}/") and os.stat(written).st_mode & 0o007 == 0
    assert kinds() == {kind for kind in OUR_KINDS if kind.startswith("MySQL")}
    wait_for(lambda: may(written, "watch", "mysqlclusters.database.example.com", "-A") == "yes")
    assert may(written, "create", "clusterrolebindings") == may(written, "create", "pods", "--subresource=exec") == "no"
    assert failures().keys() == {"daemon"}
    admin("install", *root)

    # Without --yes, install replaces neither a CRD from a newer release nor a kubeconfig that it did not write.
    crd = "CustomResourceDefinition", "mysqlusers.database.example.com"
    kube.patch(*crd, {"metadata": {"annotations": {"database.example.com/release": "99.0.0"}}})
    assert "from mysqlop 99.0.0" in admin("install", *root, status=2).stderr
    admin("install", "--yes", *root)
    with open(written, "r+") as file:
        ours = file.read()
        file.seek(0)
        file.write(foreign := json.dumps({"current-context": "mine"}).ljust(len(ours)))
    assert "was not made by install" in admin("install", *root, status=2).stderr
    assert open(written).read() == foreign
    admin("install", "--yes", *root)

    # In the cluster.
    system.delete("Lease", "mysqlopd")
    admin("install", "--in-cluster", *IMAGE, "--timeout", "2m")
    nodes = {pod["spec"]["nodeName"] for pod in system.list("Pod")}
    assert len(nodes) == 2
    wait_for(lambda: admin.json("status")["daemon"]["leader"].split("_")[0] in nodes)

    admin("uninstall", "--yes", *root)
    assert not os.path.exists(written) and not system.find("Secret", "mysqlopd-token")
    assert not existing(manifests("deployment") + manifests("webhooks"))
