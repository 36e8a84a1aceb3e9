# SPDX-License-Identifier: Apache-2.0
"""Helpers for the tests that install mysqlop from deploy/install.yaml, with Helm, or from an OLM bundle."""

import functools
import os
import subprocess

import pytest
import yaml

from . import KubeError, lab, wait_for
from .cluster import API_VERSION


@functools.cache
def default_image():
    deployment, = (item for item in objects_of((lab.SOURCE / "deploy/install.yaml").read_text())
                   if item["kind"] == "Deployment")
    return deployment["spec"]["template"]["spec"]["containers"][0]["image"]


def image():
    """The mysqlop image under test."""
    return os.environ.get("MYSQLOP_AGENT_IMAGE") or default_image()


def generate(directory):
    subprocess.run([lab.SOURCE / "packaging/generate", "--image", image(), "--output", directory], check=True)
    return directory


def objects_of(text):
    return [item for item in yaml.load_all(text, yaml.CSafeLoader) if item]


def helm(*arguments, check=True):
    result = subprocess.run([lab.tool("kubernetes-helm") / "bin/helm", *map(str, arguments)], text=True,
                            capture_output=True)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def wait_daemons(kube):
    def ready():
        deployment = kube.get("Deployment", "mysqlopd")
        return deployment["status"]["readyReplicas"] == deployment["spec"]["replicas"]

    wait_for(ready, "the daemons' pods to be ready")
    return kube.list("Pod", labels="app.kubernetes.io/name=mysqlopd")


def wait_webhook(namespace):
    """Waits until the webhook refuses a spec that the CRD alone accepts.

    The API server ignores the webhook for as long as it cannot reach it.
    """
    def refused():
        try:
            namespace.create({"apiVersion": API_VERSION, "kind": "MySQLCluster", "metadata": {"name": "bad"},
                              "spec": {"backup": {"enabled": True, "timeZone": "Europe/Atlantis"}}}, dryRun="All")
        except KubeError as error:
            if "webhook" not in error.message or "Europe/Atlantis" not in error.message:
                pytest.fail(error.message)
            return True

    wait_for(refused, "the webhook to refuse a time zone")
