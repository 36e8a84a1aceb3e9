# SPDX-License-Identifier: Apache-2.0
"""Tests src/lib/kube against the real API server, through the program tests/probe/kube-probe.c."""

import errno
import itertools
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
import yaml

from harness import holds, lab, wait_for
from harness.kube_probe import Gateway, Probe, Relay

PROBE = lab.BUILD / "tests/probe/kube-probe"
PKI = lab.RUN / "pki"
API_NAME = "kubernetes.default.svc"
ADMIN = {"client-certificate": str(PKI / "admin.crt"), "client-key": str(PKI / "admin.key")}

# A credential plugin. Its arguments are ExecCredential statuses: run N prints the Nth, or the last if there are fewer.
PLUGIN = """
import json, os, sys
with open(os.environ["RUNS"], "a+") as runs:
    print(os.environ["KUBERNETES_EXEC_INFO"], file=runs)
    runs.seek(0)
    status = json.loads(sys.argv[min(len(runs.readlines()), len(sys.argv) - 1)])
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


class Tools:
    """Makes the kubeconfigs, credentials, probes and proxies of one test, and cleans them up afterwards."""

    def __init__(self, namespace, directory, stack):
        self.kube, self.directory, self.stack = namespace, directory, stack
        self._numbers = itertools.count()

    def write(self, name, text):
        (self.directory / "new").write_text(text)
        return (self.directory / "new").rename(self.directory / name)

    def kubeconfig(self, user=ADMIN, name=None, via=None, **cluster):
        settings = {"server": self.kube.server, "certificate-authority": str(PKI / "ca.crt")}
        if via:
            settings |= {"server": f"https://127.0.0.1:{via.port}", "tls-server-name": API_NAME}
        settings |= {key.replace("_", "-"): value for key, value in cluster.items()}
        return self.write(name or f"config-{next(self._numbers)}", yaml.safe_dump({
            "current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": settings}], "users": [{"name": "u", "user": user}]}))

    def run(self, *command):
        probe = Probe(command, self.kube.name)
        self.stack.callback(probe.close)
        return probe

    def probe(self, *arguments, **options):
        return self.run(PROBE, self.kubeconfig(*arguments, **options))

    def relay(self):
        api = urlsplit(self.kube.server)
        return self.stack.enter_context(Relay((api.hostname, api.port)))

    def gateway(self):
        return self.stack.enter_context(Gateway())

    def account(self, name):
        """Creates a service account, and returns its user name and a token."""
        self.kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
        answer = self.kube.request("POST", self.kube.path("ServiceAccount", name) + "/token", {"spec": {}})
        return f"system:serviceaccount:{self.kube.name}:{name}", answer["status"]["token"]

    def certificate(self, name):
        """Returns a new certificate from the lab's CA, and its key."""
        paths = self.directory / f"{name}.crt", self.directory / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                        "-subj", f"/CN={name}", "-CA", PKI / "ca.crt", "-CAkey", PKI / "ca.key",
                        "-out", paths[0], "-keyout", paths[1]], check=True, capture_output=True)
        return [path.read_text() for path in paths]

    def plugin(self, *statuses, **settings):
        return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
                         "command": sys.executable, "args": ["-c", PLUGIN, *map(json.dumps, statuses)],
                         "env": [{"name": "RUNS", "value": str(self.directory / "runs")}]} | settings}

    def plugin_runs(self):
        return [json.loads(line) for line in (self.directory / "runs").read_text().splitlines()]

    def put(self, name, **data):
        return self.kube.apply(config_map(name, **data))


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"probe": "yes"}},
            "data": data}


@pytest.fixture
def tools(namespace, tmp_path):
    with ExitStack() as stack:
        yield Tools(namespace, tmp_path, stack)


# Credentials


def test_each_form_of_credentials(tools):
    user, token = tools.account("a")
    certificate, key = tools.certificate("carol")
    tools.write("token", token + "\n")

    assert tools.run(PROBE, lab.RUN / "admin.conf").request("list")["errno"] == 0
    assert tools.probe({"client-certificate": "carol.crt", "client-key": "carol.key"}).whoami() == "carol"
    assert tools.probe({"token": token}).whoami() == user
    assert tools.probe({"tokenFile": "token"}).whoami() == user
    assert tools.probe(tools.plugin({"clientCertificateData": certificate, "clientKeyData": key})).whoami() == "carol"

    dave = tools.probe(ADMIN | {"as": "dave", "as-uid": "7", "as-groups": ["g"], "as-user-extra": {"a/b": ["c"]}})
    assert dave.review()["object"]["status"]["userInfo"] == {
        "username": "dave", "uid": "7", "groups": ["g", "system:authenticated"], "extra": {"a/b": ["c"]}}

    refused = tools.probe({"token": "s3cret"}).review()
    assert refused["errno"] == errno.EACCES and "s3cret" not in refused["message"]


def test_basic_authentication_and_a_path_prefix(tools):
    gateway = tools.gateway()
    gateway.script = lambda request: request.forward(request.path.removeprefix("/k8s/c-1"))
    probe = tools.probe({"username": "a", "password": "b"}, via=gateway,
                        server=f"https://127.0.0.1:{gateway.port}/k8s/c-1/")
    assert probe.request("list")["errno"] == 0
    assert gateway.requests[0].path.startswith("/k8s/c-1/api/v1/")
    assert gateway.requests[0].headers["Authorization"] == "Basic YTpi"


def test_the_server_is_verified(tools):
    relay = tools.relay()
    tools.certificate("other")
    assert tools.probe(via=relay).review()["errno"] == 0
    assert tools.probe(via=relay, tls_server_name="wrong.test").review()["errno"] == errno.EKEYREJECTED
    assert tools.probe(certificate_authority="other.crt").review()["errno"] == errno.EKEYREJECTED
    assert tools.probe(certificate_authority=None).review()["errno"] == errno.EKEYREJECTED
    assert tools.probe(certificate_authority=None, insecure_skip_tls_verify=True).review()["errno"] == 0


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_proxy_url(tools, scheme):
    relay = tools.relay()
    probe = tools.probe(server="https://localhost:1", tls_server_name=API_NAME,
                        proxy_url=f"{scheme}://127.0.0.1:{relay.port}")
    assert probe.review()["errno"] == 0
    assert relay.asked_for == ["localhost:1"]


def test_files_are_read_again(tools):
    user, token = tools.account("a")
    tools.write("token", "stale")
    probe = tools.probe({"tokenFile": "token"}, name="config")
    assert probe.review()["errno"] == errno.EACCES
    tools.write("token", token)
    assert probe.whoami() == user

    # A new client certificate is picked up even without a 401, and although a connection is open.
    for name in ("carol", "dave"):
        tools.certificate(name)
        tools.kubeconfig({"client-certificate": f"{name}.crt", "client-key": f"{name}.key"}, name="config")
        wait_for(lambda: probe.whoami() == name)


def test_a_broken_kubeconfig_does_not_replace_a_good_one(tools, capfd):
    probe = tools.probe(name="config")
    user = probe.whoami()
    tools.write("config", "clusters: [")
    wait_for(lambda: probe.whoami() == user and "Keeping the Kubernetes credentials" in capfd.readouterr().err)
    assert probe.whoami() == user


def test_in_cluster_credentials_rotate(tools):
    (first, first_token), (second, second_token) = tools.account("a"), tools.account("b")
    tools.write("token", first_token)
    tools.write("namespace", "team")
    shutil.copy(PKI / "ca.crt", tools.directory)
    api = urlsplit(tools.kube.server)
    as_in_a_pod = ('mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io && '
                   'ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"')
    probe = tools.run("unshare", "--mount", "sh", "-c", as_in_a_pod, tools.directory, "env", "-u", "KUBECONFIG",
                      f"KUBERNETES_SERVICE_HOST={api.hostname}", f"KUBERNETES_SERVICE_PORT={api.port}", PROBE)

    probe.wait("ready", namespace="team")
    assert probe.whoami() == first
    tools.write("token", second_token)
    wait_for(lambda: probe.whoami() == second)


def test_a_plugin_runs_again_after_a_401_and_at_expiry(tools):
    (first, first_token), (second, second_token) = tools.account("a"), tools.account("b")
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3))
    probe = tools.probe(tools.plugin({"token": "revoked"}, {"token": first_token, "expirationTimestamp": expiry},
                                     {"token": second_token}, provideClusterInfo=True))
    assert probe.whoami() == first
    wait_for(lambda: probe.whoami() == second)
    holds(lambda: probe.whoami() == second and len(tools.plugin_runs()) == 3, 1.5)
    assert tools.plugin_runs()[0]["spec"]["cluster"]["server"] == tools.kube.server


def test_plugin_failures_name_the_cause(tools):
    for settings, cause in [({"command": "./absent", "installHint": "Install it."}, "No such file or directory. Inst"),
                            ({"args": ["-c", "exit(3)"]}, "exited with status 3"),
                            ({"args": ["-c", "print('s3cret')"]}, "invalid JSON"),
                            ({"args": ["-c", "print('x' * 2000000)"]}, "output is larger than 1 MiB"),
                            ({"interactiveMode": "Always"}, "needs a terminal"),
                            ({}, "must give a token")]:
        answer = tools.probe(tools.plugin({}, **settings)).review()
        assert answer["errno"] == errno.ENOKEY and cause in answer["message"] and "s3cret" not in answer["message"]

    stuck = tools.probe(tools.plugin(command="sleep", args=["600"]))
    assert "has not answered in time" in stuck.request("list", timeout=200)["message"]


# Requests


def test_writes_and_their_conflicts(tools):
    probe = tools.probe()
    created = probe.request("create", body=config_map("a", n="1"))["object"]
    version, uid = created["metadata"]["resourceVersion"], created["metadata"]["uid"]
    assert probe.request("create", body=config_map("a"))["errno"] == errno.EEXIST
    assert probe.request("update", name="a", body=created | {"data": {"n": "2"}})["errno"] == 0
    assert probe.request("update", name="a", body=created)["errno"] == errno.ESTALE
    assert probe.request("merge", name="a", body={"data": {"m": "é\"\n"}})["object"]["data"] == {"n": "2", "m": "é\"\n"}
    assert probe.request("merge", name="a", body={"metadata": {"resourceVersion": version}})["errno"] == errno.ESTALE

    for expected, result in (("1", errno.EINVAL), ("2", 0)):
        patch = [{"op": "test", "path": "/data/n", "value": expected}, {"op": "remove", "path": "/data/m"}]
        assert probe.request("patch", name="a", body=patch)["errno"] == result

    assert probe.request("delete", name="a", uid="another")["errno"] == errno.ESTALE
    assert probe.request("delete", name="a", version=version)["errno"] == errno.ESTALE
    assert probe.request("delete", name="")["errno"] == errno.EINVAL
    assert probe.request("delete", name="a", uid=uid)["errno"] == 0

    missing = probe.request("get", name="a b?")
    assert (missing["errno"], missing["code"], missing["reason"]) == (errno.ENOENT, 404, "NotFound")
    assert missing["message"] == 'configmaps "a b?" not found'

    tools.account("robot")
    token = probe.request("create", plural="serviceaccounts", name="robot", subresource="token", body={"spec": {}})
    assert token["object"]["status"]["token"]


def test_apply_takes_over_and_gives_up_fields(tools):
    probe = tools.probe()
    tools.put("a", shared="theirs", kept="theirs")
    probe.request("apply", name="a", body=config_map("a", shared="ours", dropped="ours"))
    applied = probe.request("apply", name="a", body=config_map("a", shared="ours"))["object"]
    assert applied["data"] == {"shared": "ours", "kept": "theirs"}
    assert {entry["manager"] for entry in applied["metadata"]["managedFields"]} == {"probe", "tests"}


def test_lists_follow_their_pages(tools):
    for name in "abcde":
        tools.put(name)
    gateway = tools.gateway()
    listed = tools.probe(via=gateway).request("list", page_size=2, labels="probe in (yes, no)",
                                              fields="metadata.name!=c")["object"]
    assert [(item["kind"], item["metadata"]["name"]) for item in listed["items"]] == [("ConfigMap", n) for n in "abde"]
    assert "continue=" in gateway.requests[1].path


def test_throttled_requests_are_retried(tools):
    gateway = tools.gateway()
    probe = tools.probe(via=gateway)
    answers = [(429, {"Retry-After": "1"}, "Too many requests"), (429, {}, ""), (503, {"Retry-After": "1"}, "")]
    gateway.script = lambda request: answers.pop(0) if answers else None
    start = time.monotonic()
    assert probe.request("list")["errno"] == 0
    assert time.monotonic() - start > 2 and len(gateway.requests) == 4

    for answer, result, text in [((429, {"Retry-After": "3600"}, "Too many\n"), errno.EBUSY, "429: Too many"),
                                 ((502, {}, "Bad \x1b"), errno.EREMOTEIO, "502: Bad \\x1b"),
                                 ((200, {}, "<html>"), errno.EBADMSG, "API server"),
                                 ((200, {}, "{}"), errno.EBADMSG, "API server")]:
        answers.append(answer)
        failure = probe.request("list")
        assert failure["errno"] == result and failure["message"].endswith(text)


def test_urgent_requests_bypass_the_queue(tools):
    gateway, gate = tools.gateway(), threading.Event()
    gateway.script = lambda request: gate.wait(120) and None if request.path.endswith("/slow") else None
    probe = tools.probe(via=gateway)
    slow = [probe.send("request", verb="get", name="slow") for _ in range(5)]
    wait_for(lambda: len(gateway.requests) == 2)
    assert probe.request("list", urgent=True)["errno"] == 0
    assert len(gateway.requests) == 3
    gate.set()
    assert [probe.answer(number)["code"] for number in slow] == [404] * 5


# Informers


def test_an_informer_follows_its_selection(tools):
    for name in "abc":
        tools.put(name, owner="x")
    probe = tools.probe()
    probe.inform(labels="probe=yes", page_size=2)
    assert list(probe.cached()) == ["a", "b", "c"]

    version = tools.kube.patch("ConfigMap", "a", {"metadata": {"annotations": {"trimmed": "away"}}})
    tools.put("b", owner="y")
    tools.kube.patch("ConfigMap", "c", {"metadata": {"labels": None}})
    wait_for(lambda: probe.changes()[3:] == [({"owner": "x"}, {"owner": "y"}), ({"owner": "x"}, None)])

    cache = probe.call("cache", name="a", owner="x")
    identity = {key: version["metadata"][key] for key in ("name", "namespace", "uid", "resourceVersion")}
    assert cache["named"] == config_map("a", owner="x") | {"metadata": identity}
    assert cache["owned"] == [cache["named"]]


def test_an_informer_spans_namespaces(tools):
    probe = tools.probe()
    probe.inform(namespace=None, fields=f"metadata.name={tools.kube.name}")
    tools.put(tools.kube.name, n="1")
    wait_for(lambda: probe.call("cache", name=tools.kube.name)["named"]["data"] == {"n": "1"})


def test_an_informer_reports_a_missing_crd_or_missing_rights_and_recovers(tools):
    user, token = tools.account("a")
    probe, absent = tools.probe({"token": token}), tools.probe()
    absent.send("inform", api_version="absent.example.com/v1")
    assert "CustomResourceDefinition" in absent.wait("state", synced=False, errno=errno.ENOENT)["message"]

    probe.send("inform")
    assert user in probe.wait("state", synced=False, errno=errno.EPERM)["message"]
    tools.kube.kubectl("create", "role", "r", "--verb=list,watch", "--resource=configmaps")
    tools.kube.kubectl("create", "rolebinding", "r", "--role=r", f"--user={user}")
    probe.wait("state", synced=True, errno=0)


def test_an_informer_finds_what_it_missed(tools):
    for name in ("changed", "deleted", "replaced", "same"):
        tools.put(name, n=name)
    relay = tools.relay()
    probe = tools.probe(via=relay)
    probe.inform(labels="probe")

    relay.down = True
    wait_for(lambda: probe.printed("state")[-1]["errno"])
    tools.kube.delete("ConfigMap", "deleted")
    tools.kube.delete("ConfigMap", "replaced")
    tools.put("changed", n="2")
    tools.put("replaced", n="replaced")
    relay.down = False

    probe.wait("state", errno=0)
    assert probe.changes()[4:] == [({"n": "changed"}, {"n": "2"}), ({"n": "replaced"}, None),
                                   (None, {"n": "replaced"}), ({"n": "deleted"}, None)]


def test_an_expired_version_means_a_new_list(tools):
    gateway = tools.gateway()
    # A new API server can still watch a built-in kind from version 1, but not a kind that was installed later.
    expired = tools.kube.path("MySQLCluster") + "?watch=true&resourceVersion=1"
    gateway.script = lambda request: request.forward(expired) if "watch=true" in request.path else None
    clusters = {"api_version": "database.example.com/v1", "kind": "MySQLCluster", "plural": "mysqlclusters"}
    assert tools.probe().request("watch", version="1", **clusters)["errno"] == errno.EIDRM

    probe = tools.probe(via=gateway)
    probe.inform(labels="probe")
    tools.put("a", n="1")
    wait_for(lambda: probe.cached() == {"a": {"n": "1"}})
    assert [state["errno"] for state in probe.printed("state")] == [0]


def test_a_watch_resumes_from_its_bookmark(tools):
    gateway = tools.gateway()
    bookmark = json.dumps({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "99999999999"}}})
    gateway.script = lambda request: (200, {}, bookmark + "\n") if "watch=true" in request.path else None
    probe = tools.probe(via=gateway)
    probe.inform(labels="probe")
    assert "resourceVersion=99999999999&" in wait_for(lambda: gateway.requests[2].path)
    assert probe.changes() == []


def test_a_hung_watch_is_replaced(tools):
    relay = tools.relay()
    probe = tools.probe(via=relay)
    probe.inform(labels="probe", watch_period=1000)
    relay.hang()
    tools.put("a", n="1")
    wait_for(lambda: probe.cached() == {"a": {"n": "1"}})
    assert probe.printed("state", errno=errno.ETIMEDOUT)


def test_a_writer_never_reads_an_older_version(tools):
    gateway, events = tools.gateway(), []
    gateway.script = lambda request: (200, {}, "".join(events.pop(0)) if events else "") \
        if "watch=true" in request.path else None
    probe = tools.probe(via=gateway)
    probe.inform(labels="probe")
    first, second, marker = tools.put("a", n="1"), tools.put("a", n="2"), tools.put("b", n="3")

    assert probe.cached(feed=second) == {"a": {"n": "2"}}
    assert probe.cached(feed=first) == {"a": {"n": "2"}}
    events.append([json.dumps({"type": kind, "object": item}) + "\n" for kind, item in
                   [("ADDED", first), ("MODIFIED", second), ("ADDED", marker), ("DELETED", marker)]])
    wait_for(lambda: probe.changes() == [(None, {"n": "2"}), (None, {"n": "3"}), ({"n": "3"}, None)])
    assert probe.cached(feed=marker) == {"a": {"n": "2"}}


@pytest.mark.alone
@pytest.mark.second_lab
def test_api_server_restart(tools):
    probe = tools.probe()
    probe.inform(labels="probe")
    join_election(probe, "a").wait("lease", held=True)

    lab.stop_api()
    probe.wait("lease", held=False)
    wait_for(lambda: probe.printed("state")[-1]["errno"])
    probe.process.send_signal(signal.SIGSTOP)
    try:
        lab.start_api()
        wait_for(lambda: tools.put("missed", n="1"))
    finally:
        probe.process.send_signal(signal.SIGCONT)

    wait_for(lambda: probe.cached() == {"missed": {"n": "1"}})
    probe.wait("state", errno=0)
    probe.wait("lease", held=True)


# Events


def test_events_are_merged_truncated_and_rate_limited(tools):
    probe, subject, noisy = tools.probe(), tools.put("a" * 199 + "-" + "b" * 53), tools.put("noisy")
    for number in range(120):
        probe.send("event", regarding=noisy, reason="Noise", note=str(number))
    for _ in range(5):
        probe.send("event", regarding=subject, reason="Repeated", note="xx" + "€" * 1000)

    def events(about):
        return tools.kube.events(about["metadata"]["name"])

    wait_for(lambda: [event["series"]["count"] for event in events(subject)] == [5])
    assert events(subject)[0]["message"] == "xx" + "€" * 340
    assert "Repeated" in tools.kube.kubectl("describe", "configmap", subject["metadata"]["name"]).stdout
    assert 100 <= len(events(noisy)) < 120

    tools.kube.delete("Event", events(subject)[0]["metadata"]["name"])
    probe.send("event", regarding=subject, reason="Repeated", note="xx" + "€" * 1000)
    wait_for(lambda: [event["series"]["count"] for event in events(subject)] == [6])


# The Lease


def join_election(probe, identity, duration=4000, renew_deadline=3000):
    assert probe.call("lease", identity=identity, duration=duration, renew_deadline=renew_deadline)["errno"] == 0
    return probe


def test_a_released_lease_needs_no_waiting(tools):
    first = join_election(tools.probe(), "first", 3600000, 60000)
    first.wait("lease", held=True)
    second = join_election(tools.probe(), "second")
    second.wait("lease", held=False, holder="first")
    before = tools.kube.get("Lease", "probe")["spec"]
    wait_for(lambda: tools.kube.get("Lease", "probe")["spec"]["renewTime"] != before["renewTime"])

    first.send("release")
    first.wait("released")
    second.wait("lease", held=True)
    after = tools.kube.get("Lease", "probe")["spec"]
    assert (before["leaseTransitions"], after["leaseTransitions"]) == (0, 1)
    assert after["acquireTime"] > before["acquireTime"]


def test_a_lease_is_lost_before_it_is_taken_and_can_be_won_again(tools):
    relay = tools.relay()
    first = join_election(tools.probe(via=relay), "first")
    first.wait("lease", held=True)
    second = join_election(tools.probe(), "second")
    second.wait("lease", holder="first")
    holds(lambda: not second.printed("lease", held=True), 5)

    relay.down = True
    second.wait("lease", held=True)
    assert not first.printed("lease")[-1]["held"] and first.printed("lease")[-1]["message"]

    relay.down = False
    first.wait("lease", held=False, holder="second")
    second.process.send_signal(signal.SIGSTOP)
    try:
        first.wait("lease", held=True)
    finally:
        second.process.send_signal(signal.SIGCONT)
    second.wait("lease", held=False, holder="first")


def test_a_leader_outlasts_a_hung_connection_and_a_deleted_lease(tools):
    relay = tools.relay()
    probe = join_election(tools.probe(via=relay), "only", 8000, 6000)
    probe.wait("lease", held=True)
    relay.hang()
    tools.kube.delete("Lease", "probe")
    wait_for(lambda: tools.kube.get("Lease", "probe")["spec"]["holderIdentity"] == "only")
    assert not probe.printed("lease", held=False)


def test_a_request_that_is_dropped_is_repeated_long_before_its_timeout(tools):
    relay = tools.relay()
    join_election(tools.probe(via=relay), "only", 7200000, 3600000).wait("lease", held=True)
    relay.hang()
    renewals = set()
    wait_for(lambda: renewals.add(tools.kube.get("Lease", "probe")["spec"]["renewTime"]) or len(renewals) > 2)


def foreign_lease(renewal):
    return 200, {}, json.dumps({"metadata": {"name": "probe", "resourceVersion": str(renewal)}, "spec": {
        "holderIdentity": "other", "leaseDurationSeconds": 3, "renewTime": f"2020-01-01T00:00:00.{renewal:06}Z"}})


def test_repeating_does_not_defeat_a_slow_server(tools):
    gateway = tools.gateway()

    def first_is_slow(request):
        if request is not gateway.requests[0]:
            return 429, {}, "Too many requests"
        wait_for(lambda: len(gateway.requests) > 5)
        return foreign_lease(1)

    gateway.script = first_is_slow
    probe = join_election(tools.probe(via=gateway), "only", 120000, 60000)
    assert wait_for(lambda: probe.printed("lease"))[0]["holder"] == "other"


def test_a_lease_expires_during_an_outage(tools):
    gateway, renewals = tools.gateway(), itertools.count(1)
    gateway.script = lambda request: foreign_lease(next(renewals))
    probe = join_election(tools.probe(via=gateway), "standby")
    wait_for(lambda: probe.printed("lease", holder="other"))
    gateway.script = lambda request: (403, {}, "")

    def has_written():  # the gateway implements no PUT
        return any("501" in line.get("message", "") for line in probe.printed("lease"))

    # Each read shows a renewal that is news to the standby. The first has expired all the same.
    holds(lambda: not has_written(), 4.5)
    gateway.script = lambda request: foreign_lease(next(renewals))
    wait_for(has_written)


def test_a_lease_reports_bad_options_and_missing_rights(tools):
    probe = tools.probe({"token": tools.account("a")[1]})
    assert "must exceed" in probe.call("lease", identity="a", duration=3000, renew_deadline=3000)["message"]
    assert "forbidden" in join_election(probe, "a").wait("lease", held=False)["message"]
