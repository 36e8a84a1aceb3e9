# SPDX-License-Identifier: Apache-2.0
"""The Helm chart. Its templates are the manifests with a few values replaced by expressions."""

import re
from typing import Any

from .kinds import CONTROLLERS
from .sources import NAMESPACE, NOTICE, Files, Object, Sources, container, document, dump, of_kind, set_image

CHART = "deploy/helm/mysqlop"

# The chart's values, each with the comment that it gets in values.yaml.
VALUES = {
    "image": "The daemon's image. New members also take their agent from it.",
    "imagePullSecrets": "For the daemons' own pods.",
    "controllers": f"Any of {', '.join(CONTROLLERS)}. Each brings its CRDs and its rights.",
    "namespaces": "Manage only these, which must exist, and get no rights in others. Empty means all.",
    "replicas": "How many daemons run, each on a node of its own. One of them is the leader.",
    "resources": "The requests and limits of each daemon.",
    "nodeSelector": "The labels that a daemon's node must have.",
    "tolerations": "The taints that the daemons tolerate.",
    "env": "Further settings, as the environment variables in mysqlopd(8).",
}


def expression(text: str) -> str:
    """Marks a template expression in a way that survives being written as YAML. render() makes it {{ text }}."""
    return f"<<{text}>>"


def value(name: str) -> str:
    return expression(f"toJson .Values.{name}")


def render(objects: list[Object]) -> str:
    text = dump(objects).replace(f"namespace: {NAMESPACE}\n", "namespace: {{ .Release.Namespace | quote }}\n")
    return "---\n" + re.sub(r"'?<<(.*?)>>'?", r"{{ \1 }}", text)


def template(*parts: str) -> str:
    return f"{{{{- /* {NOTICE} */}}}}\n" + "".join(part.rstrip("\n") + "\n" for part in parts)


def daemon_template(common: list[Object]) -> str:
    deployment, = of_kind(common, "Deployment")
    set_image(deployment, value("image"))
    deployment["spec"]["replicas"] = value("replicas")
    deployment["spec"]["template"]["spec"] |= {
        name: value(name) for name in ("imagePullSecrets", "nodeSelector", "tolerations")}
    container(deployment)["resources"] = value("resources")
    container(deployment)["env"] += [
        {"name": "MYSQLOP_CONTROLLERS", "value": expression('join "," .Values.controllers | quote')},
        {"name": "MYSQLOP_NAMESPACE", "value": expression('join "," .Values.namespaces | quote')}, "MORE"]
    text = render([item for item in common if item["kind"] != "Namespace"])
    return template(re.sub(r"( *)- MORE", r"{{- range .Values.env }}\n\1- {{ toJson . }}\n{{- end }}", text))


def controller_template(sources: Sources, name: str) -> str:
    rbac = sources.objects("rbac", name)
    bindings = of_kind(rbac, "ClusterRoleBinding")
    narrow = [item | {"kind": "RoleBinding", "metadata": item["metadata"] | {"namespace": expression("quote .")}}
              for item in bindings]
    return template(
        f'{{{{- if has "{name}" .Values.controllers }}}}',
        f'---\n{{{{ .Files.Get "files/{name}-crds.yaml" }}}}',
        render([item for item in rbac if item not in bindings]),
        "{{- range .Values.namespaces }}",
        render(narrow).replace(" .Release", " $.Release"),
        "{{- else }}",
        render(bindings),
        "{{- end }}\n{{- end }}")


def crds(sources: Sources, name: str) -> str:
    """Helm never upgrades what is in a chart's crds/, so the CRDs are installed as templates. They are marked to be
    kept on uninstall, because deleting a CRD deletes all its resources."""
    objects = sources.objects("crds", name)
    for crd in objects:
        crd["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
    return document(*objects)


def values(sources: Sources) -> str:
    deployment, = of_kind(sources.common(), "Deployment")
    defaults: dict[str, Any] = {
        "image": sources.image, "controllers": ["mysql"], "replicas": deployment["spec"]["replicas"],
        "resources": container(deployment)["resources"], "nodeSelector": {}}
    return f"# {NOTICE}\n" + "".join(
        f"\n# {meaning}\n{dump([{name: defaults.get(name, [])}])}" for name, meaning in VALUES.items())


def files(sources: Sources) -> Files:
    schema = ('{"additionalProperties": false, "properties": {\n  "global": {},\n' + ",\n".join(
        f'  "{name}": {{}}' if name != "controllers" else
        f'  "{name}": {{"minItems": 1, "items": {{"enum": {list(CONTROLLERS)}}}}}'.replace("'", '"')
        for name in VALUES) + "\n}}\n")
    return {f"{CHART}/{path}": text for path, text in {
        "Chart.yaml": document({
            "apiVersion": "v2", "name": "mysqlop", "description": "A Kubernetes operator for MySQL",
            "version": sources.version, "appVersion": sources.version}),
        "values.yaml": values(sources),
        "values.schema.json": schema,
        "templates/daemon.yaml": daemon_template(sources.common()),
        **{f"templates/{name}.yaml": controller_template(sources, name) for name in CONTROLLERS},
        **{f"files/{name}-crds.yaml": crds(sources, name) for name in CONTROLLERS},
    }.items()}
