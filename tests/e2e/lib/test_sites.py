# SPDX-License-Identifier: Apache-2.0
"""The tests of failover on real sites rest on the lab: a server's control plane must share the fate of its node."""

import socket
import ssl
import subprocess

import pytest

from harness import Kube, frozen, lab, leaders, wait_for

pytestmark = [pytest.mark.alone, pytest.mark.site("n1", "all")]


def answers(kube):
    """Whether the API server is alive, whatever the state of etcd."""
    return kube.kubectl("--server", kube.server, "--request-timeout=2s", "get", "--raw", "/livez/ping",
                        check=False).returncode == 0


def resolves(node):
    command = [lab.SOURCE / "tests/lab/lab", "on", node, "env", "RES_OPTIONS=timeout:1 attempts:1",
               "getent", "hosts", f"kubernetes.default.svc.{lab.DOMAIN}."]
    return subprocess.run(command, capture_output=True).returncode == 0


def note(namespace, name):
    namespace.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})


def test_the_servers_look_like_those_of_k3s(kube):
    for role in ("control-plane", "etcd"):
        labelled = kube.list("Node", labels=f"node-role.kubernetes.io/{role}=true")
        assert [node["metadata"]["name"] for node in labelled] == lab.servers()

    def listed():
        return sorted(each["addresses"][0] for each in Kube("default").get("EndpointSlice", "kubernetes")["endpoints"])

    wait_for(lambda: listed() == [lab.address(node) for node in lab.servers()])
    tls = ssl.create_default_context(cafile=lab.RUN / "pki/ca.crt")
    for node in lab.servers():
        with tls.wrap_socket(socket.create_connection((lab.address(node), 6443)), server_hostname=node) as stream:
            names = {name for _, name in stream.getpeercert()["subjectAltName"]}
        assert names >= {"kubernetes.default.svc", "127.0.0.1", lab.address(node)}
        assert not names & {lab.address(other) for other in lab.nodes() if other != node}


def test_stop_api_stops_every_api_server():
    servers = [Kube(via=node) for node in lab.servers()]
    wait_for(lambda: all(map(answers, servers)))
    lab.stop_api()
    assert not any(map(answers, servers))
    lab.start_api()
    assert answers(Kube())


@pytest.mark.site("n1")
def test_the_api_dns_and_daemon_die_with_the_one_server_and_return(namespace):
    daemon, = namespace.site_daemons()
    wait_for(lambda: daemon.leads and resolves("n2"))
    assert namespace.get("Lease", "mysqlopd")["spec"]["holderIdentity"].startswith("n1_")
    assert daemon.pid in lab.processes("n1")
    note(namespace, "before")

    lab.unplug("n1")
    assert not answers(namespace) and not resolves("n2")
    lab.plug("n1")
    wait_for(lambda: answers(namespace))

    with frozen(daemon.pid):
        lab.power_off("n1")
    assert not answers(namespace) and not resolves("n2")
    wait_for(lambda: not daemon.running)

    lab.power_on("n1")
    daemon.start()
    wait_for(lambda: daemon.leads and resolves("n2") and namespace.get("ConfigMap", "before"))


@pytest.mark.site("all")
def test_three_servers_survive_the_loss_of_the_one_that_leads(namespace):
    daemons = namespace.site_daemons()
    for node in ("n2", "n1"):  # the hub's load balancer prefers n1
        leaders.move_etcd_leader(node)
        leaders.move_controller_manager_leader(node)
        assert leaders.etcd_leader() == leaders.controller_manager_leader() == node

    lab.power_off("n1")
    note(namespace, "meanwhile")
    assert not answers(Kube(via="n1")) and resolves("n2")
    assert leaders.etcd_leader() != "n1"
    wait_for(lambda: leaders.controller_manager_leader() != "n1")
    assert [daemon.running for daemon in daemons] == [False, True, True]
    wait_for(lambda: any(daemon.leads for daemon in daemons))

    # The hub's provisioner still serves, with no scheduler needed since the claim names its node.
    namespace.create({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data", "annotations": {"volume.kubernetes.io/selected-node": "n2"}},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}})
    wait_for(lambda: namespace.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")

    lab.power_on("n1")
    daemons[0].start()
    wait_for(lambda: Kube(namespace.name, via="n1").get("ConfigMap", "meanwhile"))
