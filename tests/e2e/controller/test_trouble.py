# SPDX-License-Identifier: Apache-2.0
"""What only the daemon can see to be wrong becomes a condition and an Event. No mysqld runs here."""

import pytest

from harness import Namespace, condition, lab, wait_for
from harness.daemon import manifests

NOWHERE = {"nodeSelector": {"example.com/node": "none"}}


@pytest.fixture(scope="module")
def site(shared_namespace):
    shared_namespace.daemon()
    return shared_namespace


def wait_failed(cluster, reason, *words):
    """Waits until the condition Ready and a warning Event both give this reason, with these words."""
    message = cluster.wait_condition("Ready", "False", reason, timeout=90)["message"]
    assert all(word in message for word in words), message
    assert cluster.status["phase"] == "Failed"
    wait_for(lambda: any((event["type"], event["reason"]) == ("Warning", reason) and words[0] in event["message"]
                         for event in cluster.events()), f"an Event {reason}")


def test_a_name_that_is_taken(site):
    foreign = site.create({"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 80}]}, "metadata": {
        "name": "taken-ro", "labels": {"database.example.com/cluster": "taken"}}})
    cluster = site.cluster("taken", replicas=1, pod=NOWHERE)
    wait_failed(cluster, "NameTaken", "Service taken-ro")
    cluster.delete()
    assert site.get("Service", "taken-ro") == foreign


def test_a_name_that_comes_free(site):
    foreign = site.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "freed"},
                           "spec": {"ports": [{"port": 80}]}})
    cluster = site.cluster("freed", replicas=1, pod=NOWHERE)
    wait_failed(cluster, "NameTaken", "Service freed")
    since = cluster.condition("Ready")["lastTransitionTime"]
    assert site.get("Service", "freed") == foreign

    site.delete("Service", "freed")
    assert cluster.wait_condition("Ready", "False", "Unschedulable")["lastTransitionTime"] == since
    assert site.get("Service", "freed")["spec"]["ports"][0]["port"] == 3306


def test_a_missing_storage_class(site):
    wait_failed(site.cluster("classless", replicas=1, storageClassName="gold"), "StorageClassMissing", "gold")


def test_no_node_fits_until_the_spec_is_mended(site):
    cluster = site.cluster("homeless", replicas=1, pod=NOWHERE, image="localhost/absent:8.4.2")
    wait_failed(cluster, "Unschedulable", "homeless-0", "selector")
    cluster.patch(pod=None)
    wait_failed(cluster, "ImageMissing", "localhost/", "homeless-0")


def test_a_missing_agent_image_is_replaced_by_that_of_the_next_daemon(namespace):
    daemon = namespace.daemon(agent_image="localhost/absent:1")
    cluster = namespace.cluster(replicas=1)
    wait_failed(cluster, "ImageMissing", "localhost/absent:1")
    daemon.stop()
    namespace.daemon(agent_image="localhost/absent:2")
    wait_for(lambda: "localhost/absent:2" in cluster.condition("Ready")["message"])


def test_a_spec_that_only_the_daemon_can_refuse(site):
    cluster = site.cluster("invalid", pod=NOWHERE, storage="9999999Ei")
    wait_failed(cluster, "InvalidSpec", "spec.storage")
    assert not site.find("StatefulSet", "invalid")


def test_a_child_that_the_server_refuses(site):
    cluster = site.cluster("refused", pod=NOWHERE | {"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]})
    wait_failed(cluster, "Rejected", "StatefulSet refused", "tolerations")


def grant(namespace, account, without=None):
    """The shipped rights for one namespace, less some (resource, verb)."""
    role = next(item for item in manifests("rbac")
                if (item["kind"], item["metadata"]["name"]) == ("ClusterRole", "mysqlopd-mysql"))
    rules = [rule | {"resources": [name], "verbs": [verb for verb in rule["verbs"] if (name, verb) != without]}
             for rule in role["rules"] for name in rule["resources"]]
    rules.append({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]})
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "narrow"}}
    namespace.apply(head | {"kind": "Role", "rules": rules})
    namespace.apply(head | {"kind": "RoleBinding", "subjects": [account], "roleRef": {
        "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "narrow"}})


def test_403_in_one_namespace_holds_up_no_other(namespace):
    namespace.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "narrow"}})
    account = {"kind": "ServiceAccount", "name": "narrow", "namespace": namespace.name}
    kubeconfig = namespace.directory / "narrow.conf"
    lab.call("kubeconfig", namespace.name, "narrow", kubeconfig)

    with (Namespace("no-rights") as no_rights, Namespace("no-list") as no_list, Namespace("no-create") as no_create,
          Namespace("no-delete") as no_delete):
        grant(namespace, account)
        grant(no_list, account, ("secrets", "list"))
        grant(no_create, account, ("statefulsets", "create"))
        grant(no_delete, account, ("services", "delete"))
        places = (no_rights, no_list, no_create, no_delete, namespace)
        daemon = namespace.daemon(kubeconfig=kubeconfig, namespace=",".join(place.name for place in places))
        clusters = {place: place.cluster(replicas=1, pod=NOWHERE) for place in places}

        wait_for(lambda: clusters[no_delete].pods() and clusters[namespace].pods())
        no_delete.delete("MySQLCluster", "db")
        wait_failed(clusters[no_list], "Forbidden", "secrets")
        wait_failed(clusters[no_create], "Forbidden", "StatefulSet db")
        assert not no_list.list("Secret")

        for place in (no_rights, no_list, no_create):
            grant(place, account)
        wait_for(lambda: all(clusters[place].pods() for place in (no_rights, no_list, no_create)))

        clusters[no_delete].wait_gone()  # the finalizer gives up
        wait_for(lambda: any(event["reason"] == "CleanupIncomplete" for event in clusters[no_delete].events()))
        daemon.stop()  # or it would put back the finalizers that closing a namespace strips


def test_operations_run_one_at_a_time_and_say_why_they_fail(site):
    cluster = site.cluster("busy", pod=NOWHERE)
    wait_for(cluster.pods)

    def status(name):
        return site.get("MySQLOperation", name)["status"]

    first = cluster.operation("Switchover")
    wait_for(lambda: status(first)["reason"] == "Waiting")
    second = cluster.operation("Switchover", member="busy-7")
    wait_for(lambda: status(second)["phase"] == "Pending" and first in status(second)["message"])

    site.delete("MySQLOperation", first)
    assert "no such member" in cluster.wait_operation(second)["message"]

    cluster.name = "absent"
    orphan = cluster.operation("Switchover")
    assert cluster.wait_operation(orphan)["reason"] == "ClusterNotFound"
    assert condition(site.get("MySQLOperation", orphan), "Succeeded")["status"] == "False"
