# SPDX-License-Identifier: Apache-2.0
"""What the tests of WebApp, Application and the webhooks share."""

import base64
import http.client

import pytest
import yaml

from . import Kube, KubeError, condition, lab, wait_for


def example(name: str) -> list[dict]:
    return list(yaml.safe_load_all((lab.SOURCE / "examples" / name).read_text()))


def app(kind: str, name: str, **spec: object) -> dict:
    return {"apiVersion": "app.mycompany.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def secret(name: str, values: dict[str, str]) -> dict:
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}


def allow_root(namespace: Kube) -> None:
    """Relaxes the namespace's Pod Security level, since the stock nginx starts as root."""
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    namespace.patch("Namespace", namespace.namespace, {"metadata": {"labels": labels}})


def wait_reason(namespace: Kube, kind: str, name: str, reason: str) -> dict:
    """Returns the resource once its condition Healthy has that reason for the latest spec."""
    def reached() -> dict:
        item = namespace.get(kind, name)
        assert item["status"]["observedGeneration"] == item["metadata"]["generation"]
        assert condition(item, "Healthy")["observedGeneration"] == item["metadata"]["generation"]
        assert condition(item, "Healthy")["reason"] == reason, condition(item, "Healthy")
        return item
    return wait_for(reached, f"{kind} {name} to be {reason}")


def live_pods(namespace: Kube, selector: str) -> dict[str, dict]:
    pods = namespace.list("Pod", labels=selector)
    return {pod["metadata"]["name"]: pod for pod in pods if "deletionTimestamp" not in pod["metadata"]}


def fetch(namespace: Kube, service: str) -> str:
    spec = namespace.get("Service", service)["spec"]
    connection = http.client.HTTPConnection(spec["clusterIP"], spec["ports"][0]["port"], timeout=3)
    try:
        connection.request("GET", "/")
        return connection.getresponse().read().decode().strip()
    finally:
        connection.close()


def refusal(namespace: Kube, item: dict) -> str:
    with pytest.raises(KubeError) as caught:
        namespace.create(item, dryRun="All")
    return caught.value.message
