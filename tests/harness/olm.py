# SPDX-License-Identifier: Apache-2.0
"""Stands in for OLM, which the lab cannot install: creates from a bundle the objects that OLM would create."""

import base64
import copy
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import yaml

from .kube import Kube, condition
from .namespace import Namespace
from .wait import wait_for

RBAC = "rbac.authorization.k8s.io"
CERTIFICATE_MOUNTS = {"webhook-cert": ("/tmp/k8s-webhook-server/serving-certs", "tls"),
                      "apiservice-cert": ("/apiserver.local.config/certificates", "apiserver")}

# A stub of OLM's OperatorCondition CRD: the same name and version, without the schema.
OPERATOR_CONDITIONS = {
    "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": "operatorconditions.operators.coreos.com"},
    "spec": {"group": "operators.coreos.com", "scope": "Namespaced",
             "names": {"kind": "OperatorCondition", "plural": "operatorconditions"},
             "versions": [{"name": "v2", "served": True, "storage": True, "schema": {"openAPIV3Schema": {
                 "type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]}}


def read_bundle(folder: Path) -> tuple[dict, list[dict]]:
    """The ClusterServiceVersion, and the other manifests."""
    objects = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in sorted((folder / "manifests").iterdir())]
    csv, = (item for item in objects if item["kind"] == "ClusterServiceVersion")
    return csv, [item for item in objects if item is not csv]


def define(kube: Kube, crd: dict) -> None:
    kube.apply(crd)
    wait_for(lambda: condition(kube.get(crd["kind"], crd["metadata"]["name"]), "Established")["status"] == "True"
             and kube.path(crd["spec"]["names"]["kind"]), f"{crd['metadata']['name']} to be served")


def grant(name: str, rules: list[dict], account: dict, namespace: str = "") -> list[dict]:
    scope, metadata = ("", {"name": name, "namespace": namespace}) if namespace else ("Cluster", {"name": name})
    return [{"apiVersion": f"{RBAC}/v1", "kind": f"{scope}Role", "metadata": metadata, "rules": rules},
            {"apiVersion": f"{RBAC}/v1", "kind": f"{scope}RoleBinding", "metadata": metadata, "subjects": [account],
             "roleRef": {"apiGroup": RBAC, "kind": f"{scope}Role", "name": name}}]


def operator_condition(name: str, account: dict, namespace: str) -> list[dict]:
    rule = {"apiGroups": ["operators.coreos.com"], "resources": ["operatorconditions"], "resourceNames": [name],
            "verbs": ["get", "update", "patch"]}
    return [{"apiVersion": "operators.coreos.com/v2", "kind": "OperatorCondition", "metadata": {"name": name},
             "spec": {}}, *grant(name, [rule], account, namespace)]


def serving_certificate(host: str) -> dict[str, str]:
    def openssl(*arguments: str, stdin: bytes = b"") -> bytes:
        return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=True).stdout

    key = openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout")  # an EC PRIVATE KEY, as OLM's is
    certificate = openssl("req", "-x509", "-key", "/dev/stdin", "-subj", "/CN=webhook", "-addext",
                          f"subjectAltName=DNS:{host}", stdin=key)
    return {"tls.crt": base64.b64encode(certificate).decode(), "tls.key": base64.b64encode(key).decode()}


def webhooks(csv: dict, deployment: dict, namespace: str, targets: list[str]) -> list[dict]:
    service, pod = f"{deployment['metadata']['name']}-service", deployment["spec"]["template"]["spec"]
    data, hooks = serving_certificate(f"{service}.{namespace}.svc"), csv["spec"]["webhookdefinitions"]
    for name, (path, stem) in CERTIFICATE_MOUNTS.items():
        items = [{"key": f"tls.{end}", "path": f"{stem}.{end}"} for end in ("crt", "key")]
        pod.setdefault("volumes", []).append(
            {"name": name, "secret": {"secretName": f"{service}-cert", "items": items}})
        pod["containers"][0].setdefault("volumeMounts", []).append({"name": name, "mountPath": path})

    selector = {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": targets}]}
    return [
        {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": {"name": f"{service}-cert"},
         "data": data},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": service}, "spec": {
            "selector": deployment["spec"]["selector"]["matchLabels"],
            "ports": [{"port": hooks[0]["containerPort"], "targetPort": hooks[0]["targetPort"]}]}},
        *({"apiVersion": "admissionregistration.k8s.io/v1",
           "kind": hook["type"].replace("AdmissionWebhook", "WebhookConfiguration"),
           "metadata": {"name": f"{hook['generateName']}-{namespace}"},
           "webhooks": [{
               "name": hook["generateName"], "namespaceSelector": selector if targets else {},
               "clientConfig": {"caBundle": data["tls.crt"], "service": {
                   "namespace": namespace, "name": service, "path": hook["webhookPath"],
                   "port": hook["containerPort"]}},
               **{key: hook[key] for key in ("admissionReviewVersions", "sideEffects", "failurePolicy",
                                             "timeoutSeconds", "rules")}}]} for hook in hooks)]


def render(csv: dict, namespace: str, targets: list[str], environment: dict[str, str]) -> list[dict]:
    """The objects for a CSV. No targets means all namespaces, and environment is a Subscription's config.env."""
    strategy, name = csv["spec"]["install"]["spec"], csv["metadata"]["name"]
    (permissions,), (cluster_permissions,), (entry,) = (
        strategy[key] for key in ("permissions", "clusterPermissions", "deployments"))
    account = {"kind": "ServiceAccount", "name": permissions["serviceAccountName"], "namespace": namespace}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": entry["name"]},
                  "spec": copy.deepcopy(entry["spec"])}
    template = deployment["spec"]["template"]
    template["metadata"]["annotations"] = csv["metadata"]["annotations"] | {
        "olm.targetNamespaces": ",".join(targets), "olm.operatorNamespace": namespace}
    container, environment = template["spec"]["containers"][0], environment | {"OPERATOR_CONDITION_NAME": name}
    container["env"] = [variable for variable in container["env"] if variable["name"] not in environment] + [
        {"name": key, "value": value} for key, value in environment.items()]

    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account["name"]}},
        *grant(f"{namespace}-cluster", cluster_permissions["rules"], account),
        *(item for target in {namespace, *(targets or [""])}
          for item in grant(f"{namespace}-targets", permissions["rules"], account, target)),
        *operator_condition(name, account, namespace),
        *webhooks(csv, deployment, namespace, targets),
        deployment]


@contextmanager
def installed(folder: Path, namespace: Namespace, targets: list[str], **environment: str) -> Iterator[dict]:
    csv, manifests = read_bundle(folder)
    for crd in [OPERATOR_CONDITIONS] + [item for item in manifests if item["kind"] == "CustomResourceDefinition"]:
        define(namespace, crd)
    objects = [item for item in manifests if item["kind"] != "CustomResourceDefinition"]
    objects += render(csv, namespace.name, targets, environment)
    try:
        for item in objects:
            namespace.create(item)
        yield csv
    finally:
        for item in objects:
            if item["kind"].startswith(("Cluster", "Mutating", "Validating")):
                namespace.delete(item["kind"], item["metadata"]["name"])
