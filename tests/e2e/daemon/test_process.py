# SPDX-License-Identifier: Apache-2.0
"""The daemon as a process: its Lease, its signals, and an API server that is not there."""

import socket
import urllib.error
import urllib.request

import yaml

from harness import wait_for

NOWHERE = {"nodeSelector": {"example.com/node": "none"}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def probe(port, path):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as r:
            return r.status
    except urllib.error.HTTPError as error:
        return error.code


def holder(namespace, lease):
    return namespace.get("Lease", lease)["spec"].get("holderIdentity", "").partition("_")[0]


def test_only_the_leader_writes_and_a_standby_takes_over(namespace):
    first = namespace.daemon(node_name="one")
    wait_for(lambda: holder(namespace, "mysqlopd") == "one")
    second = namespace.daemon(node_name="two", proxy=True)
    wait_for(lambda: "A daemon on two stands by" in first.log())

    wait_for(namespace.cluster(replicas=1, pod=NOWHERE).pods)
    assert all(method == "GET" or "/leases" in path for method, path in second.proxy.requests())

    first.kill()
    namespace.delete("Service", "db")
    wait_for(lambda: namespace.find("Service", "db"))
    assert holder(namespace, "mysqlopd") == "two"
    wait_for(lambda: holder(namespace, "mysqlopd-standby") == "")

    second.stop()
    assert holder(namespace, "mysqlopd") == ""


def test_it_starts_without_the_api_server_and_says_so(namespace, tmp_path):
    port = free_port()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
        notify.bind(str(tmp_path / "notify"))
        notify.settimeout(60)
        daemon = namespace.daemon(start=False, health_address=f"127.0.0.1:{port}",
                                  environment={"NOTIFY_SOCKET": str(tmp_path / "notify")})
        good = daemon.kubeconfig.read_text()
        config = yaml.safe_load(good)
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
        daemon.kubeconfig.write_text(yaml.safe_dump(config))

        daemon.start()
        assert notify.recv(4096) == b"READY=1"
    wait_for(lambda: "will keep trying" in daemon.log() and "127.0.0.1" in daemon.log())
    assert (probe(port, "/healthz"), probe(port, "/readyz")) == (200, 503)

    daemon.kubeconfig.write_text(good)
    wait_for(lambda: probe(port, "/readyz") == 200)
