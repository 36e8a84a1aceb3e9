# SPDX-License-Identifier: Apache-2.0
"""Application, with no webhook. No pod starts in the shared namespace, which is `restricted`."""

import pytest

from harness import condition, holds, wait_for
from harness.apps import allow_root, app, example, refusal, wait_reason


@pytest.fixture(scope="module")
def site(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace


def change(namespace, name, **spec):
    namespace.patch("Application", name, {"spec": spec})


def status(namespace, name):
    return namespace.get("Application", name)["status"]


def template(**container):
    return {"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "shop:1", **container}]}}}}


@pytest.mark.quick
def test_both_examples_run_and_count_only_changes(namespace):
    allow_root(namespace)
    daemon = namespace.daemon()
    for item in example("applications.yaml"):
        namespace.create(item)
    for name, replicas in ("by-image", 1), ("by-template", 2):
        assert wait_reason(namespace, "Application", name, "Running")["status"]["ready"] is True
        assert namespace.get("Deployment", name)["status"]["readyReplicas"] == replicas

    before = status(namespace, "by-image")
    namespace.patch("Application", "by-image", {"metadata": {"annotations": {"a": "b"}}})
    daemon.restart()
    count = status(namespace, "by-template")["count"]
    namespace.patch("Deployment", "by-template", {"metadata": {"labels": {"a": "b"}}})
    wait_for(lambda: status(namespace, "by-template")["count"] > count)
    holds(lambda: (status(namespace, "by-image"), status(namespace, "by-template")["count"]) == (before, count + 1), 2)

    change(namespace, "by-image", enabled=False)
    wait_for(lambda: condition(wait_reason(namespace, "Application", "by-image", "Disabled"), "Healthy")["status"]
             == "True")
    assert not namespace.find("Deployment", "by-image")
    disabled = status(namespace, "by-image")
    assert disabled["ready"] is False and disabled["count"] > before["count"]

    change(namespace, "by-image", image="nginx:stable")
    assert wait_reason(namespace, "Application", "by-image", "Disabled")["status"]["count"] == disabled["count"] + 1

    change(namespace, "by-image", enabled=True)
    assert wait_reason(namespace, "Application", "by-image", "Running")["status"]["ready"] is True


def test_an_edited_or_deleted_deployment_is_restored(site):
    site.create(app("Application", "kept", image="shop:1"))
    assert wait_reason(site, "Application", "kept", "PodMissing")["status"]["ready"] is False
    original = site.get("Deployment", "kept")

    def pod(**spec):
        return {"template": {"spec": spec}}

    for edit in ({"replicas": 4}, {"paused": True}, {"minReadySeconds": 9},
                 {"strategy": {"type": "Recreate", "rollingUpdate": None}},
                 pod(containers=[{"name": "app", "image": "other"}]),
                 pod(containers=[{"name": "app", "env": [{"name": "A", "value": "b"}]}]),
                 pod(containers=[{"name": "more", "image": "other"}]),
                 pod(nodeSelector={"a": "b"})):
        assert site.patch("Deployment", "kept", {"spec": edit}, "strategic")["spec"] != original["spec"]
        wait_for(lambda: site.get("Deployment", "kept")["spec"] == original["spec"], f"{edit} to be undone")

    site.delete("Deployment", "kept")
    wait_for(lambda: site.get("Deployment", "kept")["metadata"]["uid"] != original["metadata"]["uid"])
    assert site.get("Deployment", "kept")["spec"] == original["spec"]


def test_a_new_selector_or_name_replaces_the_deployment_but_not_with_a_bad_one(site):
    site.create(app("Application", "moved", image="shop:1"))
    wait_reason(site, "Application", "moved", "PodMissing")
    old = site.get("Deployment", "moved")

    change(site, "moved", image=None, selector={"matchLabels": {"tier": "web"}}, template=template(name="Not A Name"))
    assert "Not A Name" in condition(wait_reason(site, "Application", "moved", "Rejected"), "Healthy")["message"]
    assert site.get("Deployment", "moved")["metadata"]["uid"] == old["metadata"]["uid"]

    change(site, "moved", template=template())
    wait_for(lambda: site.get("Deployment", "moved")["spec"]["selector"] == {"matchLabels": {"tier": "web"}})
    wait_for(lambda: not site.list("ReplicaSet", labels="app=moved"), "the old ReplicaSet to go")

    change(site, "moved", template={"metadata": {"name": "renamed"}})
    wait_for(lambda: site.find("Deployment", "renamed") and not site.find("Deployment", "moved"))


def test_an_invalid_application_can_still_be_disabled(site):
    site.create(app("Application", "typo", image="shop:1"))
    wait_reason(site, "Application", "typo", "PodMissing")
    change(site, "typo", image="shop::2")
    wait_reason(site, "Application", "typo", "InvalidSpec")
    assert site.get("Deployment", "typo")["spec"]["template"]["spec"]["containers"][0]["image"] == "shop:1"
    change(site, "typo", enabled=False)
    wait_for(lambda: not site.find("Deployment", "typo"))


# 50 s is longer than the 45 s after which the finalizers of other kinds give up.
@pytest.mark.parametrize("seconds", [1, pytest.param(50, marks=pytest.mark.long)])
def test_the_finalizer_holds_until_the_deployment_is_gone(site, seconds):
    site.create(app("Application", "held", image="shop:1"))
    wait_reason(site, "Application", "held", "PodMissing")
    site.patch("Deployment", "held", {"metadata": {"finalizers": ["example.com/hold"]}})

    site.delete("Application", "held")
    assert "Deployment held" in condition(wait_reason(site, "Application", "held", "Deleting"), "Healthy")["message"]
    assert site.get("Deployment", "held")["metadata"]["deletionTimestamp"]
    holds(lambda: site.find("Application", "held"), seconds)

    site.patch("Deployment", "held", {"metadata": {"finalizers": None}})
    wait_for(lambda: not site.find("Application", "held"))


def test_an_orphaned_deployment_stays(site):
    site.create(app("Application", "orphan", image="shop:1"))
    wait_reason(site, "Application", "orphan", "PodMissing")
    site.kubectl("delete", "application", "orphan", "--cascade=orphan")
    assert not {"ownerReferences", "deletionTimestamp"} & set(site.get("Deployment", "orphan")["metadata"])


@pytest.mark.parametrize("spec, complaint", [
    ({}, "either image or template"),
    ({"image": "a", "template": template(), "selector": {"matchLabels": {"a": "b"}}}, "either image or template"),
    ({"template": template()}, "must be given with template"),
    ({"image": "a", "selector": {"matchLabels": {"a": "b"}}}, "only with it"),
    ({"template": template(), "selector": {}}, "must not be empty"),
    ({"template": template(), "selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "need values"),
])
def test_the_crd_refuses(site, spec, complaint):
    assert complaint in refusal(site, app("Application", "a", **spec))
