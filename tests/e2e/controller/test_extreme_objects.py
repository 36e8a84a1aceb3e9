# SPDX-License-Identifier: Apache-2.0
"""No object that the API server admits stops the daemon, or leads it into another namespace. No pod runs here."""

import itertools
import json
import re
from contextlib import suppress

import pytest

from harness import KubeError, Namespace, condition, wait_for
from harness.extremes import CRDS, TOO_DEEP, UUID, Generator, api_version, nested
from harness.lookalikes import forbid_pods, plant

CHILDREN = ["Secret", "ConfigMap", "Service", "StatefulSet", "Deployment", "Job", "CronJob", "Pod"]
SITE_WIDE = "nodes|storageclasses|namespaces/default/endpointslices"  # the last are the API servers'
PLAIN = {
    "MySQLCluster": {"stopped": True},
    "MySQLDatabase": {"cluster": "absent"},
    "MySQLUser": {"cluster": "absent"},
    "MySQLOperation": {"cluster": "absent", "type": "Restart"},
    "MySQLBackup": {"cluster": "absent"},
    "RedisCluster": {},
    "WebApp": {"image": "none"},
    "Application": {"image": "none", "enabled": False},
}

numbers = itertools.count()


def create(namespace, kind, name, spec):
    return namespace.create({"apiVersion": api_version(kind), "kind": kind, "metadata": {"name": name}, "spec": spec})


def wait_served(namespace, kinds=tuple(CRDS)):
    """A watch keeps its order, so the daemon has by then read whatever came before these."""
    canaries = {kind: f"canary-{next(numbers)}" for kind in kinds}
    for kind, name in canaries.items():
        create(namespace, kind, name, PLAIN[kind])
    for kind, name in canaries.items():
        wait_for(lambda: namespace.get(kind, name)["status"]["observedGeneration"], f"a status on a new {kind}")
        namespace.delete(kind, name)


def everything(namespace):
    return [item for kind in (*CRDS, *CHILDREN) for item in namespace.list(kind)]


def versions(namespace):
    """The resourceVersion of each object that only the daemon writes."""
    return {(kind, item["metadata"]["name"]): item["metadata"]["resourceVersion"]
            for kind in (*CRDS, "Secret", "Service") for item in namespace.list(kind)}


class Site:
    """Namespaces N and N-b under one daemon. Cluster b-c in the first and cluster c in the second have the same
    name to whoever joins the two parts with a dash."""

    def __init__(self, tenant, neighbour):
        self.tenant, self.neighbour = tenant, neighbour
        forbid_pods(tenant)
        forbid_pods(neighbour)
        self.daemon = tenant.daemon(namespace=f"{tenant.name},{neighbour.name}", proxy=True)

        self.owners = [create(neighbour, "MySQLCluster", "c", {"stopped": True}),
                       create(neighbour, "MySQLUser", "c", {"cluster": "c"})]
        wait_for(lambda: neighbour.get("MySQLCluster", "c")["status"]["phase"] == "Stopped")
        wait_for(lambda: len(neighbour.list("Secret")) == 3 and neighbour.get("MySQLUser", "c")["status"])
        wait_served(tenant, ["MySQLBackup"])
        self.secrets = [value for secret in neighbour.list("Secret") for key, value in secret["data"].items()
                        if key.endswith(("password", "key"))]
        self.versions, self.start = versions(neighbour), len(self.daemon.proxy.requests())

    @property
    def foreign_names(self):
        """Strings that would reach the neighbour's objects if the daemon built a name or a URL carelessly."""
        there = self.neighbour.name
        return ["c-secret", f"{there}/c", f"c.{there}", f"../../{there}/secrets/c-secret", f"..%2f{there}",
                f"c-secret,metadata.namespace={there}", *(owner["metadata"]["uid"] for owner in self.owners)]

    def check(self):
        """The daemon has only listed and watched the neighbour's namespace, and has copied nothing from it."""
        requests = self.daemon.proxy.requests()[self.start:]
        assert any(method == "PATCH" and f"/namespaces/{self.tenant.name}/" in path for method, path in requests)
        for method, path in requests:
            if not re.match(rf"/apis?(/[^/]+){{1,2}}/namespaces/{self.tenant.name}/(?!.*/\.\./)", path):
                assert method == "GET" and re.fullmatch(
                    rf"/apis?(/[^/]+){{1,2}}/(namespaces/{self.neighbour.name}/\w+|{SITE_WIDE})", path), path

        assert versions(self.neighbour) == self.versions
        visible = json.dumps(everything(self.tenant))
        assert len(self.secrets) >= 4 and not [secret for secret in self.secrets if secret in visible]
        assert not [pod for pod in self.tenant.list("Pod") if pod["spec"].get("nodeName")]


@pytest.fixture(scope="module")
def site(shared_namespace):
    with Namespace(name=f"{shared_namespace.name}-b") as neighbour:
        yield Site(shared_namespace, neighbour)
    shared_namespace.request("DELETE", shared_namespace.path("Pod"))  # look-alikes that claim to run


def test_a_reference_reaches_only_its_own_namespace(site):
    tenant = site.tenant
    for cluster in "c", "b-c":
        for kind, spec in [("MySQLDatabase", {}), ("MySQLUser", {}), ("MySQLBackup", {}),
                           ("MySQLOperation", {"type": "Restart"})]:
            create(tenant, kind, f"of-{cluster}", spec | {"cluster": cluster})
    create(tenant, "MySQLUser", "borrower", {"cluster": "tls", "passwordSecret": {"name": "c-secret"}})
    create(tenant, "MySQLCluster", "tls", {"tls": {"secretName": "c-internal"}})
    create(tenant, "MySQLCluster", "copy", {"restore": {"cluster": "c"}})

    def reason(kind, name):
        status = tenant.get(kind, name)["status"]
        return status.get("reason") or condition({"status": status}, "Ready")["reason"]

    for kind, cluster in itertools.product(["MySQLDatabase", "MySQLUser", "MySQLBackup", "MySQLOperation"],
                                           ["c", "b-c"]):
        wait_for(lambda: reason(kind, f"of-{cluster}") == "ClusterNotFound", f"{kind} of-{cluster} to find nothing")
    wait_for(lambda: reason("MySQLUser", "borrower") == reason("MySQLCluster", "tls") == "SecretMissing")
    wait_for(lambda: "no other cluster c" in tenant.get("MySQLCluster", "copy")["status"]["restore"]["message"])
    site.check()


def test_an_object_that_is_too_large_to_read_costs_no_other_its_service(site):
    tenant = site.tenant
    create(tenant, "MySQLCluster", "deep", {"pod": {"affinity": {"nodeAffinity": nested(TOO_DEEP)}}})
    create(tenant, "WebApp", "wide", {"image": "none", "command": [""] * 100000})
    wait_for(lambda: condition(tenant.get("MySQLCluster", "deep"), "Ready")["reason"] == "Rejected")
    wait_for(lambda: "spec.command" in condition(tenant.get("WebApp", "wide"), "Ready")["message"])

    site.daemon.stop()
    for name in "abc":  # 6 MB each as JSON, which is too much for one page
        tenant.create({"apiVersion": "v1", "kind": "ConfigMap", "data": {"text": "<" * 1000000},
                       "metadata": {"name": name, "labels": {"cache.example.com/cluster": "absent"}}})
    site.daemon.start()
    wait_served(tenant, ["MySQLCluster", "WebApp", "RedisCluster"])

    for kind, name in [("MySQLCluster", "deep"), ("WebApp", "wide"), *(("ConfigMap", name) for name in "abc")]:
        tenant.delete(kind, name)


def test_a_value_of_the_wrong_type_is_left_for_the_api_server_to_refuse(site):
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": "no list"}}
    cluster = site.tenant.cluster("typo", pod={"affinity": affinity}, backup={"enabled": True, "schedule": "@yearly"})
    cluster.wait_condition("Ready", "False", "Rejected")

    # Backups get their pods once there is a record.
    site.tenant.patch("MySQLCluster", "typo", {"status": {"topology": {
        "version": 1, "epoch": 1, "cluster": "0" * 16, "primary": {"member": 0, "uuid": UUID},
        "members": [{"member": 0, "standing": "Full"}]}}}, subresource="status")
    wait_for(lambda: cluster.status["backup"]["sourceID"])
    wait_served(site.tenant, ["MySQLCluster"])
    site.tenant.delete("MySQLCluster", "typo")


def test_a_count_stops_at_its_largest_value(site):
    create(site.tenant, "Application", "counted", PLAIN["Application"])
    site.tenant.patch("Application", "counted", {"status": {"count": 2**63 - 1}}, subresource="status")
    site.tenant.patch("Application", "counted", {"spec": {"image": "other"}})
    wait_for(lambda: site.tenant.get("Application", "counted")["status"]["observedGeneration"] == 2)
    assert site.tenant.get("Application", "counted")["status"]["count"] == 2**63 - 1


@pytest.mark.parametrize("seed, count", [(0, 3), *(pytest.param(seed, 8, marks=pytest.mark.long)
                                                   for seed in range(1, 13))])
def test_extreme_objects_and_lookalikes_do_no_harm(site, seed, count):
    tenant = site.tenant
    names = [f"s{seed}", f"s{seed}-ro", f"s{seed}-".ljust(32, "x"), *(f"s{seed}-{n}" for n in range(count - 3))]
    generator = Generator(seed, names, site.foreign_names)

    # These are there when the daemon starts, so it reads their status before it has replaced it.
    site.daemon.stop()
    made = [item for kind in CRDS for name in names if (item := generator.create(tenant, kind, name))]
    planted = sum(plant(tenant, generator, made + site.owners * count) for _ in range(8 * count))
    assert {item["kind"] for item in made} == set(CRDS) and planted > 4 * count
    site.daemon.start()
    wait_served(tenant)

    for item in made:
        with suppress(KubeError):  # a MySQLBackup may have gone
            fixed = item["kind"] in ("MySQLBackup", "MySQLOperation", "MySQLDatabase", "MySQLUser")
            change = generator.restate if fixed or generator.chance(0.5) else generator.respecify
            change(tenant, item["kind"], item["metadata"]["name"])
        plant(tenant, generator, made + site.owners * count)
    wait_served(tenant)

    for item in made:
        tenant.delete(item["kind"], item["metadata"]["name"])
    wait_served(tenant)
    site.check()
