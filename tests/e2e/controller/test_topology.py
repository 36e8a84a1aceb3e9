# SPDX-License-Identifier: Apache-2.0
"""The daemon's side of an election, with mocks for agents: real ones cannot be made to halt at a chosen step,
or to answer at each other's address. Their pods are never scheduled, and get addresses on the hub's loopback."""

import json
import random
import signal
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import holds, olm, wait_for
from harness.cluster import AGENT_PORT

EPOCH = "database.example.com/epoch"
POD_NAME = "statefulset.kubernetes.io/pod-name"
READABLE = "database.example.com/readable"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        agent = self.server
        self.send_response(200)
        self.send_header("Connection", "close")
        self.end_headers()
        with suppress(OSError), agent.changed:
            while not agent.closed:
                self.wfile.write(json.dumps(agent.report()).encode() + b"\n")
                agent.changed.wait(2)

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/accounts":
            answer = json.dumps({"version": 1, "outcomes": {}}).encode() + b"\n"
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(answer)
            return

        self.server.receive(json.loads(body))
        if self.path == "/v1/orders":
            self.send_response(204)
            self.end_headers()
        else:
            self.do_GET()

    def log_message(self, *_):
        pass


class MockAgent(ThreadingHTTPServer):
    """Does at once whatever its record says, except for the fields of its report that override() sets."""

    def __init__(self, cluster, member, tls):
        self.address = "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))
        super().__init__((self.address, AGENT_PORT), Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.cluster, self.member = cluster, member
        self.desired_states, self.overrides, self.closed = [], {}, False
        self.changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    @property
    def record(self):
        return self.desired_states[-1].get("record") if self.desired_states else None

    def receive(self, desired_state):
        with self.changed:
            self.desired_states.append(desired_state)
            self.changed.notify_all()

    def override(self, **overrides):
        with self.changed:
            self.overrides = overrides
            self.changed.notify_all()

    def report(self):
        report = {"version": 1, "member": self.member, "volume": f"{self.member + 1:016x}", "server": "Running",
                  "uuid": f"00000000-0000-0000-0000-{self.member + 1:012x}", "data": "Blank", "settings": "InForce"}
        if record := self.record:
            primary = record["primary"]["member"] == self.member
            report |= {"record": record, "epoch": record["epoch"], "data": "Joined", "witness": True, "serving": True,
                       "writable": primary and record["state"] == "Serving",
                       "following": not primary or record["state"] == "Syncing"}
        return report | self.overrides

    def answer_for(self, pod):
        self.cluster.namespace.patch("Pod", pod, {"status": {
            "podIP": self.address, "podIPs": [{"$patch": "replace"}, {"ip": self.address}],
            "conditions": [{"type": "Ready", "status": "True"}]}}, "strategic", "status")

    def close(self):
        self.closed = True
        self.override()
        self.shutdown()
        self.server_close()


@pytest.fixture
def cluster(namespace, daemon):
    cluster = namespace.cluster(pod={"nodeSelector": {"example.com/node": "none"}}, failover={"timeout": "1.5s"})
    wait_for(lambda: len(cluster.pods()) == 3)
    return cluster


@pytest.fixture
def agents(cluster, tmp_path):
    for key, value in cluster.secret("internal").items():
        (tmp_path / key).write_bytes(value)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.crt")
    tls.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
    tls.verify_mode = ssl.CERT_REQUIRED

    agents = [MockAgent(cluster, member, tls) for member in range(3)]
    for agent in agents:
        agent.answer_for(f"db-{agent.member}")
    cluster.wait_condition("Healthy", timeout=60)
    yield agents
    for agent in agents:
        agent.close()


def route(cluster):
    service = cluster.namespace.get("Service", "db")
    return service["spec"]["selector"][POD_NAME], int(service["metadata"]["annotations"][EPOCH])


def wait_routed(cluster):
    def routed():
        record = cluster.status["topology"]
        assert record["state"] == "Serving", record
        assert route(cluster) == (f"db-{record['primary']['member']}", record["epoch"])
        return route(cluster)[0]

    return wait_for(routed, timeout=60)


def readable(cluster):
    return {pod["metadata"]["name"] for pod in cluster.pods() if pod["metadata"]["labels"][READABLE] == "true"}


def test_a_failover_while_the_service_cannot_be_applied(cluster, agents):
    assert agents[0].desired_states[0]["failoverTimeoutUSec"] == 1500000
    assert (wait_routed(cluster), readable(cluster)) == ("db-0", {"db-1", "db-2"})

    cluster.namespace.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "no-ports"},
                              "spec": {"hard": {"services.nodeports": "0"}}})
    wait_for(lambda: cluster.namespace.get("ResourceQuota", "no-ports")["status"]["hard"])
    cluster.patch(service={"type": "NodePort"})
    cluster.wait_condition("Healthy", "False", "Forbidden")
    agents[0].override(server="Stopped", serving=False, writable=False)
    wait_for(lambda: route(cluster)[0] != "db-0")

    primary = wait_routed(cluster)
    wait_for(lambda: readable(cluster) == {"db-1", "db-2"} - {primary})
    wait_for(lambda: all(agent.record == cluster.status["topology"] for agent in agents))
    epochs = cluster.status["topology"]["epoch"]
    wait_for(lambda: sum(event["reason"] == "TopologyChanged" for event in cluster.events()) == epochs)


def test_a_standby_finishes_the_election_of_a_frozen_leader_which_then_does_no_harm(namespace, daemon, cluster, agents):
    standby = namespace.daemon()
    wait_for(lambda: standby.log().count("Connected to the agent") == 3)

    for agent in agents:
        agent.override(epoch=0)  # none ever reports that it has acted on the record
    agents[0].override(server="Stopped", epoch=0)
    wait_for(lambda: cluster.status["topology"]["state"] == "Fencing")
    daemon.signal(signal.SIGSTOP)
    for agent in agents[1:]:
        agent.override()

    assert wait_routed(cluster) != "db-0"
    settled = route(cluster), cluster.status["topology"]
    daemon.signal(signal.SIGCONT)
    wait_for(lambda: "Standing by" in daemon.log())
    assert (route(cluster), cluster.status["topology"]) == settled


def test_olm_is_told_not_to_upgrade_during_an_election(namespace, daemon, cluster, agents):
    def upgradeable(status):
        found, = namespace.get("OperatorCondition", "mysqlop.v1")["spec"]["conditions"]
        assert (found["type"], found["status"]) == ("Upgradeable", status)
        return found["message"]

    olm.define(namespace, olm.OPERATOR_CONDITIONS)
    account = {"kind": "ServiceAccount", "name": "mysqlopd", "namespace": "mysqlop-system"}
    for item in olm.operator_condition("mysqlop.v1", account, namespace.name):
        namespace.create(item)
    daemon.environment["OPERATOR_CONDITION_NAME"] = "mysqlop.v1"
    daemon.restart()
    wait_for(lambda: upgradeable("True"))

    for agent in agents:
        agent.override(epoch=0)
    agents[0].override(server="Stopped", epoch=0)
    assert f"{namespace.name}/db is electing" in wait_for(lambda: upgradeable("False"))
    for agent in agents[1:]:
        agent.override()
    wait_for(lambda: upgradeable("True"))


def test_an_agent_at_another_members_address_and_a_forged_epoch_are_ignored(namespace, cluster, agents):
    agents[1].answer_for("db-2")
    wait_for(lambda: [member["ready"] for member in cluster.status["members"]] == [True, True, False])
    holds(lambda: not cluster.member(2).status["ready"], 1)
    agents[2].answer_for("db-2")
    cluster.wait_condition("Healthy")

    namespace.patch("Service", "db", {"metadata": {"annotations": {EPOCH: "999"}},
                                      "spec": {"selector": {POD_NAME: "db-1"}}})
    assert wait_routed(cluster) == "db-0"


def test_agents_that_do_not_announce_get_no_routers(namespace, cluster, agents):
    cluster.patch(router={"enabled": True, "pod": {"nodeSelector": {"example.com/node": "none"}}})
    assert "mysqlopctl restart db" in cluster.wait_condition("Healthy", "False", "RouterNeedsRestart")["message"]
    assert not namespace.list("DaemonSet")

    for agent in agents:
        agent.override(announces=True)
    wait_for(lambda: namespace.get("DaemonSet", "db-router"))
    cluster.wait_condition("Healthy", "False", "RouterStarting")
    assert wait_routed(cluster) == "db-0"


def test_an_operation_runs_once_across_a_restart(daemon, cluster, agents):
    epoch = cluster.status["topology"]["epoch"]
    agents[0].override(epoch=epoch)  # it never finishes draining
    operation = cluster.operation("Switchover")
    wait_for(lambda: cluster.status["topology"]["epoch"] > epoch)
    daemon.stop()
    agents[0].override()
    daemon.start()

    status = cluster.wait_operation(operation)
    assert status["phase"] == "Succeeded" and status["member"] == wait_routed(cluster) != "db-0"
    assert cluster.status["topology"]["epoch"] == epoch + 3  # Fencing, Syncing, Serving


def test_a_rebuild_frees_a_member_from_a_node_that_is_gone(namespace, cluster, agents):
    def uids(member):
        return {member.pod["metadata"]["uid"], namespace.get("PersistentVolumeClaim", member.claim)["metadata"]["uid"]}

    primary, lost = cluster.member(0), cluster.member(2)
    before = uids(primary), uids(lost)
    assert "is the primary" in cluster.wait_operation(cluster.operation("Rebuild", member="db-0"))["message"]

    namespace.request("POST", namespace.path("Pod", "db-2") + "/binding", {
        "apiVersion": "v1", "kind": "Binding", "metadata": {"name": "db-2"}, "target": {"name": "gone"}})
    agents[2].override(member=8)  # a report from the wrong member ends the link
    operation = cluster.operation("Rebuild", member="db-2")
    wait_for(lambda: not uids(lost) & before[1])

    agents[2].override()
    agents[2].answer_for("db-2")
    assert cluster.wait_operation(operation)["reason"] == "Rebuilt"
    assert uids(primary) == before[0]
