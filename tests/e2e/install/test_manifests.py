# SPDX-License-Identifier: Apache-2.0
"""Checks the generated manifests, Helm chart and OLM bundles against each other and against OLM's rules."""

import base64
import gzip
import json
import os
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from harness import KubeError, lab, olm
from harness.installation import default_image, helm, objects_of

DEPLOY = lab.SOURCE / "deploy"
CHART = DEPLOY / "helm/mysqlop"
BUNDLES = {"mysqlop": "bundle", "mysqlop-full": "bundle-full"}
IMAGE = r"(localhost|[a-z0-9-]+\.[a-z0-9.-]+)/[a-z0-9/-]+:[\w.-]+"
ALLOWED_KINDS = {"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service",
                 "Secret", "ConfigMap", "PodDisruptionBudget", "PriorityClass", "PrometheusRule", "ServiceMonitor"}


def by_name(objects):
    return {(item["kind"], item["metadata"]["name"]): item for item in objects}


def deploy_objects(*names):
    """The objects in the files deploy/NAME.yaml."""
    return by_name(item for name in names for item in objects_of((DEPLOY / f"{name}.yaml").read_text()))


def daemon_of(objects):
    return objects["Deployment", "mysqlopd"]["spec"]["template"]["spec"]["containers"][0]


def test_a_stale_file_is_noticed(tmp_path):
    generate = [lab.SOURCE / "packaging/generate", "--output", tmp_path]
    subprocess.run(generate, check=True)
    (tmp_path / "deploy/install.yaml").write_text("")
    (tmp_path / "bundle/manifests/stray.yaml").write_text("")
    result = subprocess.run([*generate, "--check"], capture_output=True, text=True)
    assert result.returncode == 1
    assert re.findall(r"(\S+) is stale", result.stderr) == ["bundle/manifests/stray.yaml", "deploy/install.yaml"]


def test_mysqlopctl_prints_the_same_objects():
    printed = subprocess.run([lab.BUILD / "mysqlopctl", "manifests", "--in-cluster", "--image", default_image()],
                             capture_output=True, text=True, check=True).stdout
    assert by_name(objects_of(printed)) == deploy_objects("install")


def test_rbac_has_no_wildcard_and_mysql_alone_needs_nothing_of_the_rest():
    def rules(*names):
        return [rule for item in deploy_objects(*names).values() for rule in item.get("rules", [])]

    assert rules("install") and "*" not in json.dumps(rules("install", "redis", "webapp", "application"))
    assert not re.search("cache.example.com|app.mycompany.io|ingresses", json.dumps(rules("install")))


def test_an_overlay_changes_the_image_of_daemon_and_agent(kube, tmp_path):
    shutil.copytree(DEPLOY, tmp_path / "base")
    assert by_name(objects_of(kube.kubectl("kustomize", tmp_path / "base").stdout)) == deploy_objects("install")

    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump({"resources": ["base"], "images": [
        {"name": default_image().rpartition(":")[0], "newName": "example.net/op", "newTag": "7"}]}))
    daemon = daemon_of(by_name(objects_of(kube.kubectl("kustomize", tmp_path).stdout)))
    assert daemon["image"] == "example.net/op:7"
    assert {"name": "MYSQLOP_AGENT_IMAGE", "value": "example.net/op:7"} in daemon["env"]


def test_the_chart_has_the_same_objects_and_each_value_counts():
    def render(*values):
        flags = [word for value in values for word in ("--set-json", value)]
        return objects_of(helm("template", "mysqlop", CHART, "-n", "mysqlop-system", *flags).stdout)

    helm("lint", "--strict", CHART)
    everything = by_name(render('controllers=["mysql","redis","webapp","application"]'))
    assert deploy_objects("install", "redis", "webapp", "application").keys() ^ everything.keys() == {
        ("Namespace", "mysqlop-system")}
    assert all(item == everything[key] for key, item in deploy_objects("install").items()
               if key[0] not in ("Namespace", "CustomResourceDefinition", "Deployment"))

    objects = render('image="example.net/op:7"', 'imagePullSecrets=[{"name":"pull"}]', 'namespaces=["a","123"]',
                     "replicas=1", 'resources={"limits":{"memory":"1Gi"}}', 'nodeSelector={"edge":"yes"}',
                     'tolerations=[{"operator":"Exists"}]', 'env=[{"name":"MYSQLOP_LOG_LEVEL","value":"debug"}]')
    spec, daemon = by_name(objects)["Deployment", "mysqlopd"]["spec"], daemon_of(by_name(objects))
    assert spec["replicas"] == 1 and spec["template"]["spec"].items() >= {
        "imagePullSecrets": [{"name": "pull"}], "nodeSelector": {"edge": "yes"},
        "tolerations": [{"operator": "Exists"}]}.items()
    assert (daemon["image"], daemon["resources"]["limits"]) == ("example.net/op:7", {"memory": "1Gi"})
    assert {variable["name"]: variable.get("value") for variable in daemon["env"]}.items() >= {
        "MYSQLOP_AGENT_IMAGE": "example.net/op:7", "MYSQLOP_NAMESPACE": "a,123", "MYSQLOP_LOG_LEVEL": "debug"}.items()
    assert [(item["kind"], item["metadata"].get("namespace")) for item in objects
            if item.get("roleRef", {}).get("name") == "mysqlopd-mysql"] == [
        ("RoleBinding", "a"), ("RoleBinding", "123")]

    for mistake in ('controllers=["mysql","reddis"]', "replica=1"):
        assert "schema" in helm("template", CHART, "--set-json", mistake, check=False).stderr


@pytest.mark.parametrize("package", BUNDLES)
def test_the_bundles_layout(package):
    folder = lab.SOURCE / BUNDLES[package]
    paths = list((folder / "manifests").iterdir())
    assert all(path.is_file() and path.name[0] != "." and len(objects_of(path.read_text())) == 1 for path in paths)
    assert len(gzip.compress(b"".join(path.read_bytes() for path in paths))) < 0.85 * 2**20
    assert {item["kind"] for item in olm.read_bundle(folder)[1]} <= ALLOWED_KINDS

    annotations = yaml.safe_load((folder / "metadata/annotations.yaml").read_text())["annotations"]
    assert annotations.items() >= {f"operators.operatorframework.io.bundle.{key}.v1": value for key, value in {
        "mediatype": "registry+v1", "manifests": "manifests/", "metadata": "metadata/", "package": package,
        "channels": "stable", "channel.default": "stable"}.items()}.items()
    assert "com.redhat.openshift.versions" in annotations  # since there is a minKubeVersion
    dockerfile = (folder / "bundle.Dockerfile").read_text()
    assert dict(re.findall(r"(?m)^LABEL (\S+)=(\S+)$", dockerfile)) == annotations and "\nFROM scratch\n" in dockerfile


@pytest.mark.parametrize("package", BUNDLES)
def test_the_service_version_meets_the_rules_of_operator_hub(package):
    csv, manifests = olm.read_bundle(lab.SOURCE / BUNDLES[package])
    spec, annotations = csv["spec"], csv["metadata"]["annotations"]
    version = subprocess.run([lab.BUILD / "mysqlopd", "--version"], capture_output=True, text=True).stdout.split()[-1]

    assert (csv["apiVersion"], csv["metadata"]["name"]) == ("operators.coreos.com/v1alpha1", f"{package}.v{version}")
    assert spec["version"] == version and re.fullmatch(r"\d+\.\d+\.\d+", spec["minKubeVersion"])
    assert 3 <= len(spec["displayName"]) <= 50 and len(spec["description"]) >= 20 and "@" not in spec["description"]
    assert len(spec["provider"]["name"]) >= 3 and spec["keywords"] and spec["maintainers"] and spec["links"]
    assert all(one["name"] and re.fullmatch(r"\S+@\S+\.\w+", one["email"]) for one in spec["maintainers"])
    assert all(link["name"] and link["url"].startswith("https://") for link in spec["links"])
    assert {mode["type"] for mode in spec["installModes"] if mode["supported"]} == {
        "OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"}
    assert (annotations["capabilities"], annotations["categories"]) == ("Full Lifecycle", "Database")
    assert annotations["support"] and len(annotations["description"]) >= 10 and "://" in annotations["repository"]
    assert datetime.fromisoformat(annotations["createdAt"]).tzinfo

    icon, = spec["icon"]
    picture = ElementTree.fromstring(base64.b64decode(icon["base64data"]))
    assert icon["mediatype"] == "image/svg+xml" and picture.get("width") == picture.get("height")

    owned = spec["customresourcedefinitions"]["owned"]
    assert sorted(one["name"] for one in owned) == sorted(
        item["metadata"]["name"] for item in manifests if item["kind"] == "CustomResourceDefinition")
    assert all(one["description"] and one["specDescriptors"] and one["statusDescriptors"] for one in owned)
    assert all(one["kind"].startswith("MySQL") for one in owned) == (package == "mysqlop")
    assert sorted((item["apiVersion"], item["kind"]) for item in json.loads(annotations["alm-examples"])) == sorted(
        (f"{one['name'].partition('.')[2]}/{one['version']}", one["kind"]) for one in owned)

    strategy = spec["install"]["spec"]
    container, = strategy["deployments"][0]["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["requests"] and container["image"] == annotations["containerImage"]
    rights = json.dumps([strategy["permissions"], strategy["clusterPermissions"]])
    assert not re.search(r"\*|customresourcedefinitions", rights)
    related = {one["name"]: one["image"] for one in spec["relatedImages"]}
    assert container["image"] in related.values() and all(re.fullmatch(IMAGE, name) for name in related.values())
    assert related == {variable["name"].removeprefix("RELATED_IMAGE_").lower().replace("_", "-"): variable["value"]
                       for variable in container["env"] if variable["name"].startswith("RELATED_IMAGE_")}
    hooked = {name for hook in spec["webhookdefinitions"] for rule in hook["rules"] for name in rule["resources"]}
    assert hooked and hooked <= {one["name"].partition(".")[0] for one in owned}

    entries = objects_of((DEPLOY / f"olm/catalog/{package}/catalog.yaml").read_text())
    catalog = {item["schema"]: item for item in entries}
    assert catalog["olm.package"]["defaultChannel"] == catalog["olm.channel"]["name"] == "stable"
    assert catalog["olm.channel"]["entries"][0]["name"] == catalog["olm.bundle"]["name"] == csv["metadata"]["name"]


@pytest.mark.parametrize("package", BUNDLES)
def test_the_api_server_takes_the_examples(namespace, package):
    csv, _ = olm.read_bundle(lab.SOURCE / BUNDLES[package])
    for example in json.loads(csv["metadata"]["annotations"]["alm-examples"]):
        assert namespace.create(example, dryRun="All")["metadata"]["uid"]


@pytest.mark.skipif("OLM_CSV_CRD" not in os.environ,
                    reason="OLM_CSV_CRD does not name OLM's operators.coreos.com_clusterserviceversions.yaml")
def test_the_service_versions_fit_olms_own_schema(namespace):
    olm.define(namespace, objects_of(Path(os.environ["OLM_CSV_CRD"]).read_text())[0])
    for folder in BUNDLES.values():
        csv, _ = olm.read_bundle(lab.SOURCE / folder)
        namespace.create(csv, dryRun="All")
        csv["spec"]["webhookDefinitions"] = []
        with pytest.raises(KubeError, match="webhookDefinitions"):
            namespace.create(csv, dryRun="All")
