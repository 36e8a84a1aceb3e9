# SPDX-License-Identifier: Apache-2.0
"""The OLM bundles, their catalog, and the objects that subscribe to it."""

import base64
import json
import re

from .kinds import CONTROLLERS
from .sources import NOTICE, TOP, Files, Object, Sources, container, document, find, of_kind, read, set_image

OLM = TOP / "packaging/olm"
CHANNEL = "stable"
CERTIFICATES = "/tmp/k8s-webhook-server/serving-certs"  # where OLM mounts them
PACKAGES = {"mysqlop": ("bundle", CONTROLLERS[:1]), "mysqlop-full": ("bundle-full", CONTROLLERS)}

UI = "urn:alm:descriptor:com.tectonic.ui:"
SPEC_WIDGETS = {"replicas": UI + "podCount", "resources": UI + "resourceRequirements",
                "storageClassName": "urn:alm:descriptor:io.kubernetes:StorageClass"}
TYPE_WIDGETS = {"boolean": "booleanSwitch", "integer": "number", "string": "text"}
STATUS_WIDGETS = {"phase": "urn:alm:descriptor:io.kubernetes.phase",
                  "conditions": "urn:alm:descriptor:io.kubernetes.conditions",
                  "readyReplicas": UI + "podCount", "availableReplicas": UI + "podCount",
                  "primary": "urn:alm:descriptor:io.kubernetes:Pod", "message": "urn:alm:descriptor:text"}


def title(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=MySQL)(?=[A-Z])", " ", name).replace("My SQL", "MySQL")
    return words[0].upper() + words[1:]


def descriptor(name: str, schema: Object, widgets: list[str]) -> Object:
    return {"path": name, "displayName": title(name), "description": schema["description"],
            **({"x-descriptors": widgets} if widgets else {})}


def spec_widgets(name: str, schema: Object) -> list[str]:
    if name in SPEC_WIDGETS:
        return [SPEC_WIDGETS[name]]
    if "enum" in schema:
        return [f"{UI}select:{choice}" for choice in schema["enum"]]
    return [UI + TYPE_WIDGETS.get(schema.get("type", ""), "advanced")]


def children(crd: Object) -> list[str]:
    """The kinds that a comment in the CRD's file names. A kind without children has no such comment."""
    text = (TOP / f"packaging/kubernetes/crds/{crd['spec']['names']['plural']}.yaml").read_text()
    return [kind for line in re.findall(r"^# OLM's console shows: (.*)$", text, re.M) for kind in line.split(", ")]


def owned(crd: Object) -> Object:
    version, kind = crd["spec"]["versions"][0], crd["spec"]["names"]["kind"]
    schema = version["schema"]["openAPIV3Schema"]
    spec, status = (schema["properties"][part]["properties"] for part in ("spec", "status"))
    return {
        "name": crd["metadata"]["name"], "version": version["name"], "kind": kind, "displayName": title(kind),
        "description": schema["description"],
        "resources": [{"kind": child, "name": "", "version": "v1"} for child in children(crd)],
        "specDescriptors": [descriptor(name, field, spec_widgets(name, field)) for name, field in spec.items()],
        "statusDescriptors": [descriptor(name, field, [STATUS_WIDGETS[name]])
                              for name, field in status.items() if name in STATUS_WIDGETS],
    }


def related_images(sources: Sources, controllers: tuple[str, ...]) -> dict[str, str]:
    """mysqlop's image and each controller's default image, keyed by what follows RELATED_IMAGE_ in its variable."""
    defaults = {"mysql": ("src/api/mysql/version.h", "VERSION_DEFAULT"),
                "redis": ("src/api/redis/cluster.h", "REDIS_VERSION_DEFAULT")}
    images = {"AGENT": sources.image}
    for name in defaults.keys() & set(controllers):
        tag = find(defaults[name][0], rf'#define {defaults[name][1]} "(.*)"')
        images[f"{name}_{tag}".upper().replace(".", "_")] = f"docker.io/library/{name}:{tag}"
    return dict(sorted(images.items()))


def deployment(sources: Sources, controllers: tuple[str, ...]) -> Object:
    item, = of_kind(sources.common(), "Deployment")
    daemon = container(item)
    daemon["env"] = [variable for variable in daemon["env"] if variable["name"] != "MYSQLOP_AGENT_IMAGE"]
    set_image(item, sources.image)
    daemon["env"] += [
        {"name": "MYSQLOP_CONTROLLERS", "value": ",".join(controllers)},
        {"name": "MYSQLOP_NAMESPACE",
         "valueFrom": {"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}}},
        {"name": "MYSQLOP_WEBHOOK_CERT_DIR", "value": CERTIFICATES},
        *({"name": f"RELATED_IMAGE_{name}", "value": image}
          for name, image in related_images(sources, controllers).items())]
    return {"name": item["metadata"]["name"], "spec": item["spec"]}


def permissions(rbac: list[Object], *bindings: str) -> list[Object]:
    """The RBAC rules that the daemon gets through bindings of these kinds."""
    bound = {item["roleRef"]["name"] for item in of_kind(rbac, *bindings)}
    return [rule for role in of_kind(rbac, "Role", "ClusterRole") if role["metadata"]["name"] in bound
            for rule in role["rules"]]


def webhooks(sources: Sources, crds: list[Object], daemon: str) -> list[Object]:
    common, plurals = sources.common(), {crd["spec"]["names"]["plural"] for crd in crds}
    port, = of_kind(sources.objects("webhooks"), "Service")[0]["spec"]["ports"]
    definitions = []
    for configuration in of_kind(common, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        for hook in configuration["webhooks"]:
            rules = [rule | {"resources": kept} for rule in hook["rules"]
                     if (kept := [name for name in rule["resources"] if name in plurals])]
            if rules:
                definitions.append({
                    "type": configuration["kind"].replace("WebhookConfiguration", "AdmissionWebhook"),
                    "generateName": hook["name"], "deploymentName": daemon, "containerPort": port["port"],
                    "targetPort": port["targetPort"], "webhookPath": hook["clientConfig"]["service"]["path"],
                    **{key: hook[key] for key in ("admissionReviewVersions", "sideEffects", "failurePolicy",
                                                  "timeoutSeconds")},
                    "rules": rules})
    return definitions


def service_version(sources: Sources, package: str, controllers: tuple[str, ...], crds: list[Object]) -> Object:
    csv, extras = read(OLM / "base.yaml")
    kinds = [crd["spec"]["names"]["kind"] for crd in crds]
    examples = [next(item for item in sources.examples() if item["kind"] == kind) for kind in kinds]
    for example in examples:
        example["metadata"].pop("namespace", None)
    daemon = deployment(sources, controllers)
    account = {"serviceAccountName": daemon["spec"]["template"]["spec"]["serviceAccountName"]}
    namespaced = permissions(sources.objects("rbac"), "RoleBinding") + permissions(
        [item for name in controllers for item in sources.objects("rbac", name)], "ClusterRoleBinding")

    csv["metadata"]["name"] = f"{package}.v{sources.version}"
    csv["metadata"]["annotations"] |= {"containerImage": sources.image, "alm-examples": json.dumps(examples, indent=2)}
    csv["spec"] |= extras["packages"][package]
    csv["spec"] |= {
        "description": csv["spec"]["description"].replace("@OTHERS@\n", extras["others"][package]),
        "version": sources.version,
        "icon": [{"mediatype": "image/svg+xml",
                  "base64data": base64.b64encode((OLM / "icon.svg").read_bytes()).decode()}],
        "customresourcedefinitions": {"owned": [owned(crd) for crd in crds]},
        "install": {"strategy": "deployment", "spec": {
            "deployments": [daemon], "permissions": [account | {"rules": namespaced}],
            "clusterPermissions": [account | {"rules": permissions(sources.objects("rbac"), "ClusterRoleBinding")}]}},
        "webhookdefinitions": webhooks(sources, crds, daemon["name"]),
        "relatedImages": [{"name": name.lower().replace("_", "-"), "image": image}
                          for name, image in related_images(sources, controllers).items()],
    }
    return csv


def catalog(sources: Sources, package: str, csv: Object, crds: list[Object]) -> str:
    name, spec = csv["metadata"]["name"], csv["spec"]
    image = re.sub(r"[^/]*$", f"{package}-bundle:{sources.version}", sources.image, count=1)
    provided = [{"type": "olm.gvk", "value": {"group": crd["spec"]["group"], "kind": crd["spec"]["names"]["kind"],
                                              "version": crd["spec"]["versions"][0]["name"]}} for crd in crds]
    return document(
        {"schema": "olm.package", "name": package, "defaultChannel": CHANNEL, "icon": spec["icon"][0]},
        {"schema": "olm.channel", "package": package, "name": CHANNEL,
         "entries": [{"name": name, "skipRange": f"<{sources.version}"}]},
        {"schema": "olm.bundle", "package": package, "name": name, "image": image,
         "properties": [{"type": "olm.package", "value": {"packageName": package, "version": sources.version}},
                        *provided],
         "relatedImages": [{"name": "", "image": image}, *spec["relatedImages"]]})


def package_files(sources: Sources, package: str) -> Files:
    folder, controllers = PACKAGES[package]
    crds = [crd for name in controllers for crd in sources.objects("crds", name)]
    csv = service_version(sources, package, controllers, crds)
    budget, = of_kind(sources.common(), "PodDisruptionBudget")
    del budget["metadata"]["namespace"]
    labels = {f"operators.operatorframework.io.bundle.{key}.v1": value for key, value in {
        "mediatype": "registry+v1", "manifests": "manifests/", "metadata": "metadata/", "package": package,
        "channels": CHANNEL, "channel.default": CHANNEL}.items()}
    labels["com.redhat.openshift.versions"] = read(OLM / "base.yaml")[1]["openshift"]

    return {
        f"{folder}/manifests/{package}.clusterserviceversion.yaml": document(csv),
        **{f"{folder}/manifests/{crd['metadata']['name']}.crd.yaml": document(crd) for crd in crds},
        f"{folder}/manifests/mysqlopd.poddisruptionbudget.yaml": document(budget),
        f"{folder}/metadata/annotations.yaml": document({"annotations": labels}),
        f"{folder}/bundle.Dockerfile": f"# {NOTICE}\nFROM scratch\n" + "".join(
            f"LABEL {key}={value}\n" for key, value in labels.items())
        + "COPY manifests /manifests/\nCOPY metadata /metadata/\n",
        f"deploy/olm/catalog/{package}/catalog.yaml": catalog(sources, package, csv, crds),
    }


def files(sources: Sources) -> Files:
    subscription = read(OLM / "subscription.yaml")
    of_kind(subscription, "CatalogSource")[0]["spec"]["image"] = re.sub(
        r"[^/]*$", f"mysqlop-catalog:{sources.version}", sources.image, count=1)
    return {
        **{name: text for package in PACKAGES for name, text in package_files(sources, package).items()},
        "deploy/olm/subscription.yaml": document(*subscription),
    }
