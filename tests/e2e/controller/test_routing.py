# SPDX-License-Identifier: Apache-2.0
"""Where the Services of a real cluster lead: after a switchover, without the controller manager, and while the routers
are switched on and off. The tests share the cluster, and leave it without routers."""

import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import holds, lab, wait_for
from harness.access import Account, ctl
from harness.daemon import manifests
from harness.load import in_background
from harness.sql import Connection

ROUTERS = "app.kubernetes.io/name=mysqlop-router"
STEPPED_IN = "in place of the controller manager"


@pytest.fixture(scope="module")
def daemon(shared_namespace):
    return shared_namespace.daemon(proxy=True, bus=True)


@pytest.fixture(scope="module")
def cluster(shared_namespace, daemon):
    cluster = shared_namespace.cluster().wait_healthy()
    cluster.sql("CREATE DATABASE app")
    cluster.sql("CREATE TABLE app.t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)")
    return cluster


def writes(daemon):
    return [path for method, path in daemon.proxy.requests() if method != "GET" and "/leases" not in path]


def slices(cluster, service="db"):
    return cluster.namespace.list("EndpointSlice", labels=f"kubernetes.io/service-name={service}")


def targets(cluster, service="db"):
    return {endpoint["targetRef"]["name"] for item in slices(cluster, service) for endpoint in item["endpoints"] or []
            if endpoint["conditions"]["ready"]}


def routers(cluster):
    return {pod["metadata"]["name"]: pod for pod in cluster.namespace.list("Pod", labels=ROUTERS)}


def write_once(cluster):
    """Unlike cluster.sql(), this never tries a second time."""
    with Connection(cluster.rw.ip, cluster.password) as connection:
        connection.rows("INSERT INTO app.t (n) VALUES (1)")


def wait_writes(cluster):
    """On a busy machine kube-proxy can take longer than the daemon allows it, so the first write may be repeated."""
    wait_for(lambda: write_once(cluster) is None)
    for _ in range(20):
        write_once(cluster)


def switch_over_and_write(cluster):
    ctl(cluster.namespace, "switchover", "db")
    for _ in range(20):
        write_once(cluster)


def assert_restart_writes_nothing(cluster, daemon):
    def settled():
        before = writes(daemon)
        holds(lambda: writes(daemon) == before, 2)
        return before

    cluster.wait_healthy()
    before, connections = wait_for(settled), daemon.log().count("Connected to the agent")
    daemon.restart()
    wait_for(lambda: daemon.leads and daemon.log().count("Connected to the agent") >= connections + 3)
    holds(lambda: writes(daemon) == before, 3)


@pytest.mark.alone
@pytest.mark.long
def test_every_connection_can_write_once_a_switchover_has_returned(cluster):
    """This needs a kube-proxy that is not starved of processor time."""
    for _ in range(5):
        switch_over_and_write(cluster.wait_healthy())


def test_the_service_leads_to_the_primary_once_a_switchover_has_returned(cluster, daemon):
    cluster.sql("CREATE TABLE app.heap (n INT)")
    tables = {"count": 1, "names": ["app.heap"]}
    wait_for(lambda: cluster.status["tablesWithoutKey"] == tables)

    old = cluster.primary
    ctl(cluster.namespace, "switchover", "db")
    assert targets(cluster) == {cluster.primary.name} != {old.name}
    wait_writes(cluster)
    assert cluster.status["tablesWithoutKey"] == tables
    assert_restart_writes_nothing(cluster, daemon)
    shown = daemon.ctl("status", "-n", cluster.namespace.name).stdout
    assert re.search(r"Tables: 1 without a key.*\s+app\.heap", shown)

    cluster.sql("DROP TABLE app.heap")
    wait_for(lambda: "tablesWithoutKey" not in cluster.status)


def test_status_names_the_write_that_a_switchover_waits_for(cluster):
    primary = cluster.wait_healthy().primary
    with cluster.connect() as holder, cluster.connect() as writer:
        holder.rows("SELECT GET_LOCK('gate', 0)")
        session = str(writer.value("SELECT CONNECTION_ID()"))
        write = in_background(writer, "INSERT INTO app.t (n) VALUES (1), (GET_LOCK('gate', 600))")
        wait_for(lambda: holder.value("SELECT time FROM information_schema.processlist WHERE id = %s", session) >= 4)

        operation = cluster.operation("Switchover")
        wait_for(lambda: "long write" in cluster.namespace.get("MySQLOperation", operation)["status"]["message"])
        wait_for(lambda: re.search(rf"long write.*\b{session}\b", primary.status["message"]))
        holder.rows("DO RELEASE_LOCK('gate')")
        write.result()
    assert cluster.wait_operation(operation)["phase"] == "Succeeded"


@contextmanager
def connecting(cluster):
    """Connects to both Services over and over, and asserts that each attempt succeeds."""
    stopping = threading.Event()

    def connect(address):
        count = 0
        while not stopping.wait(0.02):
            Connection(address, cluster.password).close()
            count += 1
        return count

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(connect, service.ip) for service in (cluster.rw, cluster.ro)]
        try:
            yield
        finally:
            stopping.set()
    assert all(client.result() > 0 for client in clients)


@contextmanager
def watching_ports(cluster):
    """Asserts that each version of the slices of db-ro has members on their port, or routers on theirs."""
    template = '{.ports[*].port} {.endpoints[*].targetRef.name}{"\\n"}'
    watch = subprocess.Popen(["kubectl", "-n", cluster.namespace.name, "get", "endpointslices", "--watch", "-l",
                              "kubernetes.io/service-name=db-ro", f"-ojsonpath={template}"],
                             stdout=subprocess.PIPE, text=True)
    try:
        versions = [watch.stdout.readline()]
        yield
    finally:
        watch.terminate()
    versions += watch.communicate()[0].splitlines()
    assert {(port, "router" in name) for port, *names in map(str.split, versions) for name in names or [None]} == {
        ("3306", False), ("3307", True)}, versions


@contextmanager
def port_forward(cluster):
    forward = subprocess.Popen(["kubectl", "-n", cluster.namespace.name, "port-forward", "--address=127.0.0.1",
                                "svc/db", ":3306"], stdout=subprocess.PIPE, text=True)
    try:
        yield int(re.search(r":(\d+) ->", forward.stdout.readline())[1])
    finally:
        forward.terminate()
        forward.communicate()


def switch_routers_off(cluster):
    cluster.patch(router=None)
    wait_for(lambda: not cluster.namespace.find("DaemonSet", "db-router") and not routers(cluster))


def test_the_routers_are_switched_on_and_off_under_load(cluster, daemon):
    namespace = cluster.wait_healthy().namespace
    members = {member.pod["metadata"]["uid"] for member in cluster.members}
    network = cluster.primary.ip.rsplit(".", 2)[0]
    outsider = Account(namespace, "MySQLUser", "outsider", host="192.0.2.%").wait()
    insider = Account(namespace, "MySQLUser", "insider", host=f"{network}.0.0/16").wait()

    ready = cluster.condition("Ready")["lastTransitionTime"]
    with connecting(cluster), watching_ports(cluster):
        cluster.patch(router={"enabled": True}).wait_healthy()
    assert cluster.condition("Ready")["lastTransitionTime"] == ready
    assert targets(cluster) == targets(cluster, "db-ro") == routers(cluster).keys()
    wait_for(lambda: cluster.status["router"]["sameNode"])
    assert "Router: serving, 3 of 3 ready" in daemon.ctl("status", "-n", namespace.name).stdout

    outsider.wait("HostExcludesRouters")
    assert cluster.value("SELECT COUNT(*) FROM mysql.user WHERE user = 'outsider'") == 1
    login, addresses = insider.wait().login, {pod["status"]["podIP"] for pod in routers(cluster).values()}
    wait_for(lambda: cluster.value("SELECT SUBSTRING_INDEX(USER(), '@', -1)", **login) in addresses)
    with port_forward(cluster) as port, Connection("127.0.0.1", cluster.password, port=port) as connection:
        assert connection.value("SELECT @@hostname") == cluster.primary.name

    before = len(writes(daemon))
    switch_over_and_write(cluster)
    assert_restart_writes_nothing(cluster, daemon)
    assert not [path for path in writes(daemon)[before:] if re.search("services|endpointslices|daemonsets", path)]

    ready = cluster.condition("Ready")["lastTransitionTime"]
    with connecting(cluster), watching_ports(cluster):
        switch_routers_off(cluster)
    assert cluster.condition("Ready")["lastTransitionTime"] == ready
    assert targets(cluster) == {cluster.primary.name} and "router" not in cluster.wait_healthy().status
    outsider.wait()
    assert members == {member.pod["metadata"]["uid"] for member in cluster.members}


@pytest.mark.long
def test_the_services_leave_routers_that_are_gone_even_while_the_spec_is_refused(cluster, daemon):
    def lead_to_routers():
        return routers(cluster) and targets(cluster) == targets(cluster, "db-ro") == routers(cluster).keys()

    cluster.patch(router={"enabled": True}).wait_healthy()
    before = routers(cluster).keys()
    daemon.options["agent_image"] = "localhost/mysqlop:next"
    daemon.restart()
    wait_for(lambda: cluster.status["pendingAgentImage"])
    assert cluster.namespace.get("DaemonSet", "db-router")["metadata"]["generation"] == 1
    del daemon.options["agent_image"]
    daemon.restart()

    with connecting(cluster):
        cluster.patch(router={"pod": {"labels": {"round": "2"}}})
        wait_for(lambda: not before & routers(cluster).keys() and lead_to_routers())

    cluster.patch(storage="9999999Ei")
    cluster.wait_condition("Healthy", "False", "InvalidSpec")
    assert lead_to_routers()
    for selector, reached in ({"example.com/node": "none"}, lambda: targets(cluster) == {cluster.primary.name}), \
                             (None, lead_to_routers):
        cluster.namespace.patch("DaemonSet", "db-router", {"spec": {"template": {"spec": {"nodeSelector": selector}}}})
        wait_for(reached)
        cluster.wait_condition("Ready")
        wait_for(lambda: write_once(cluster) is None)

    cluster.patch(storage="1Gi", paused=True, router={"enabled": False})
    cluster.wait_condition("Healthy", "False", "RouterStopping")
    holds(lead_to_routers, 3)

    cluster.patch(paused=False, stopped=True, router={"enabled": True})
    wait_for(lambda: not cluster.pods() and not cluster.namespace.find("DaemonSet", "db-router"))
    cluster.patch(stopped=False).wait_healthy()
    assert lead_to_routers()
    switch_routers_off(cluster)


def test_a_daemon_with_the_rights_of_the_last_release_still_moves_the_service(cluster, daemon):
    namespace = cluster.wait_healthy().namespace
    namespace.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "old"}})
    roles = [item for item in manifests("rbac") if item["metadata"]["name"] == "mysqlopd-mysql" and "rules" in item
             or item["kind"] == "Role"]
    rules = [rule for role in roles for rule in role["rules"]
             if not {"endpointslices", "daemonsets"} & set(rule["resources"])]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "old"}}
    namespace.create(rbac | {"kind": "Role", "rules": rules})
    namespace.create(rbac | {"kind": "RoleBinding", "roleRef": {"kind": "Role", "name": "old"},
                             "subjects": [{"kind": "ServiceAccount", "name": "old", "namespace": namespace.name}]})
    lab.call("kubeconfig", namespace.name, "old", namespace.directory / "old.conf")

    daemon.stop()
    old = namespace.daemon(kubeconfig=namespace.directory / "old.conf")
    try:
        wait_for(lambda: old.leads and old.log().count("Connected to the agent") == 3)
        lost = cluster.primary
        lost.signal_mysqld(signal.SIGKILL)
        wait_for(lambda: cluster.primary != lost)
        cluster.wait_healthy()
        assert old.log().count("Cannot see endpointslices") == old.log().count("Cannot see daemonsets") == 1

        cluster.patch(router={"enabled": True})
        assert "DaemonSet db-router" in cluster.wait_condition("Healthy", "False", "Forbidden")["message"]
        cluster.patch(router=None).wait_healthy()
    finally:
        old.stop()
        daemon.start()


@pytest.mark.alone
def test_a_failover_moves_the_services_without_the_controller_manager(cluster, daemon):
    if lab.servers():
        pytest.skip("this stops the hub's controller manager")

    lost = cluster.wait_healthy().primary
    lab.stop("hub", "controllers")
    lost.signal_mysqld(signal.SIGKILL)
    wait_for(lambda: cluster.primary != lost and cluster.assert_condition("Ready"))
    assert targets(cluster) == {cluster.primary.name}
    wait_writes(cluster)
    cluster.wait_healthy()
    wait_for(lambda: targets(cluster, "db-ro") == {member.name for member in cluster.replicas})
    wait_for(lambda: STEPPED_IN in daemon.log())

    # The controller manager has caught up once it has made a slice for a new Service. It finds nothing to change.
    def written():
        return [(item["endpoints"], item["ports"]) for service in ("db", "db-ro") for item in slices(cluster, service)]

    def corrections():
        return [path for path in writes(daemon) if "endpointslices" in path]

    before = written(), corrections()
    lab.start("hub", "controllers")
    cluster.namespace.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "probe"},
                              "spec": {"selector": {"app": "none"}, "ports": [{"port": 1}]}})
    wait_for(lambda: slices(cluster, "probe"))
    holds(lambda: (written(), corrections()) == before, 3)

    # With the selector kept, Kubernetes follows a new pod by itself.
    daemon.stop()
    cluster.primary.delete_pod(grace=1)
    wait_for(lambda: [endpoint["addresses"] for endpoint in slices(cluster)[0]["endpoints"] or []]
             == [[cluster.primary.ip]])
    daemon.start()
    cluster.wait_healthy()


@pytest.mark.alone
@pytest.mark.long
def test_before_1_34_clients_are_bound_to_their_node_only_while_each_has_a_router(cluster, kube):
    """A Node with an old kubelet's version, and no machine behind it, stands in for an old site. The hub is no node, so
    the policy Local drops its connections."""
    def policies():
        specs = [cluster.namespace.get("Service", name)["spec"] for name in ("db", "db-ro")]
        return {(spec["internalTrafficPolicy"], spec.get("trafficDistribution")) for spec in specs}

    def greets(node):
        program = f"import socket; print(socket.create_connection(('{cluster.rw.ip}', 3306), 5).recv(99))"
        return "8.4" in lab.call("on", node, "/usr/bin/python3", "-c", program)

    kube.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "old"},
                 "status": {"nodeInfo": {"kubeletVersion": "v1.29.4"}}})
    try:
        cluster.patch(router={"enabled": True, "pod": {"nodeSelector": {"kubernetes.io/os": "linux"}}})
        wait_for(lambda: cluster.status["router"]["sameNode"])
        assert policies() == {("Local", None)} and all(map(greets, lab.nodes()))

        cluster.patch(router={"pod": {"nodeSelector": {"kubernetes.io/hostname": "n1"}}})
        wait_for(lambda: len(routers(cluster)) == 1 and "may get another" in cluster.status["router"]["message"])
        assert policies() == {("Cluster", None)} and all(map(greets, lab.nodes()))
    finally:
        kube.delete("Node", "old")

    wait_for(lambda: policies() == {("Cluster", "PreferSameNode")})
    switch_routers_off(cluster)
    assert policies() == {("Cluster", None)}
