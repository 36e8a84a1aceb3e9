# SPDX-License-Identifier: Apache-2.0
"""Metrics of the daemon and of real members, the shipped rules and dashboard in a real Prometheus, and the logs."""

import base64
import http.client
import json
import re
import select
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import pytest
import yaml

from harness import frozen, lab, wait_for
from harness.machine import examples

MONITORING = lab.SOURCE / "packaging/monitoring"
TOOLS = lab.STATE / "tools/host/usr/bin"
AGENT_METRICS, AGENT_PROBES = 9104, 9081
OF_A_STANDBY = {"mysqlop_cluster_source_following", "mysqlop_cluster_source_lag_seconds"}  # see ctl/test_standby.py
METRIC = r"\b(?:mysqlop|process)_[a-z_]+"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def get(host, port, path="/metrics", token=None, tls=None):
    kind, options = (http.client.HTTPSConnection, {"context": tls}) if tls else (http.client.HTTPConnection, {})
    with closing(kind(host, port, timeout=60, **options)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
        response = connection.getresponse()
        return response.status, response.read().decode()


def samples(host, port):
    status, text = get(host, port)
    assert status == 200
    return {name: float(value) for name, value in re.findall(r"^([^#].*) (\S+)$", text, re.M)}


def promtool(*arguments, stdin=None, cwd=None):
    result = subprocess.run([TOOLS / "promtool", *arguments], input=stdin, capture_output=True, text=True, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr


def rule_file(directory):
    """A Prometheus rule file, made from the shipped PrometheusRule with the command that the docs give."""
    path = directory / "mysqlop.rules.yml"
    path.write_bytes(subprocess.check_output(["sed", "1,/^spec:/d", MONITORING / "rules.yaml"]))
    return path


def alerts():
    groups = yaml.safe_load((MONITORING / "rules.yaml").read_text())["spec"]["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def cluster(shared_namespace, port):
    shared_namespace.daemon(metrics_address=f"127.0.0.1:{port}", log_level="debug", log_target="json")
    return shared_namespace.cluster(replicas=2, config={"maxConnections": 77}, router={"enabled": True}).wait_healthy()


def test_the_daemon_counts_its_work_and_times_an_election(cluster, port):
    about = f'{{namespace="{cluster.namespace.name}",mysqlcluster="db"}}'
    before = samples("127.0.0.1", port)
    assert cluster.wait_operation(cluster.operation("Switchover"))["phase"] == "Succeeded"
    cluster.wait_healthy()

    def grown(name):
        return samples("127.0.0.1", port)[name] - before.get(name, 0)

    wait_for(lambda: grown('mysqlop_election_duration_seconds_count{cause="Switchover"}') == 1)
    assert grown('mysqlop_elections_total{cause="Switchover"}') == 1
    assert grown('mysqlop_election_duration_seconds_sum{cause="Switchover"}') > 0
    assert grown('mysqlop_reconciles_total{kind="MySQLOperation",result="success"}') > 0
    assert grown('mysqlop_api_requests_total{verb="patch",resource="mysqlclusters",code="200"}') > 0
    assert grown(f"mysqlop_cluster_failovers_total{about}") == 0

    expected = {"mysqlop_leading": 1, "mysqlop_ready": 1, "mysqlop_queue_running": 0,
                'mysqlop_resources{kind="MySQLCluster"}': 1, f"mysqlop_cluster_healthy{about}": 1,
                f"mysqlop_cluster_ready_members{about}": 2, f"mysqlop_cluster_creating{about}": 0}
    wait_for(lambda: expected.items() <= samples("127.0.0.1", port).items())
    promtool("check", "metrics", stdin=get("127.0.0.1", port)[1])


def test_an_agent_reports_its_role_and_its_load(cluster):
    primary, (replica,) = cluster.primary, cluster.replicas
    before = samples(primary.ip, AGENT_METRICS)
    assert before["mysqlop_member_primary"] == before["mysqlop_member_writable"] == before["mysqlop_mysql_up"] == 1
    assert before["mysqlop_mysql_connections_limit"] == 77
    assert 0 < before["mysqlop_mysql_buffer_pool_data_bytes"] <= before["mysqlop_mysql_buffer_pool_size_bytes"]
    assert 0 < before["mysqlop_volume_available_bytes"] < before["mysqlop_volume_size_bytes"]
    assert "mysqlop_member_lag_seconds" not in before

    clients = [primary.connect() for _ in range(20)]
    wait_for(lambda: samples(primary.ip, AGENT_METRICS)["mysqlop_mysql_connections"] > 20)
    assert samples(primary.ip, AGENT_METRICS)["mysqlop_mysql_queries_total"] > before["mysqlop_mysql_queries_total"]
    for client in clients:
        client.close()

    cluster.sql("CREATE DATABASE lagging")
    cluster.sql("CREATE TABLE lagging.t (id INT PRIMARY KEY)")
    cluster.wait_replicated()
    with replica.admin() as blocker:
        blocker.rows("LOCK TABLES lagging.t READ")
        cluster.sql("INSERT INTO lagging.t VALUES (1)")
        wait_for(lambda: samples(replica.ip, AGENT_METRICS)["mysqlop_member_lag_seconds"] >= 1)
    wait_for(lambda: samples(replica.ip, AGENT_METRICS)["mysqlop_member_lag_seconds"] == 0)
    assert samples(replica.ip, AGENT_METRICS)["mysqlop_member_primary"] == 0

    for member in primary, replica:
        promtool("check", "metrics", stdin=get(member.ip, AGENT_METRICS)[1])
    for block in examples("mysqlop-agent.8"):
        command = block.replace("shop", cluster.namespace.name)
        assert "mysqlop" in subprocess.check_output(["sh", "-ec", command], text=True)


def test_a_scrape_that_waits_for_mysqld_holds_up_no_probe(cluster):
    replica, = cluster.replicas
    address, pid = replica.ip, replica.mysqld_pid
    overtaken = []

    def scrape_is_overtaken():
        """A loop that waited for mysqld would answer the scrape first."""
        with socket.create_connection((address, AGENT_METRICS), timeout=60) as scrape:
            scrape.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            assert [get(address, AGENT_PROBES, "/healthz")[0] for _ in range(5)] == [200] * 5
            waiting = not select.select([scrape], [], [], 0)[0]
            overtaken.append(scrape.makefile().read())
            return waiting

    with frozen(pid):
        wait_for(scrape_is_overtaken)

    assert "\nmysqlop_mysql_up 0\n" in overtaken[-1] and "\nmysqlop_member_primary 0\n" in overtaken[-1]
    wait_for(lambda: samples(address, AGENT_METRICS)["mysqlop_mysql_up"] == 1)
    cluster.wait_healthy()


def test_the_monitors_select_the_pods_and_their_ports(cluster):
    daemon, members, routers = yaml.safe_load_all((MONITORING / "monitors.yaml").read_text())
    deployment = next(yaml.safe_load_all((lab.SOURCE / "packaging/kubernetes/deployment/mysqlopd.yaml").read_text()))
    assert daemon["metadata"]["namespace"] == deployment["metadata"]["namespace"]

    router = cluster.namespace.get("DaemonSet", "db-router")["spec"]["template"]
    for monitor, pod in (daemon, deployment["spec"]["template"]), (members, cluster.primary.pod), (routers, router):
        assert monitor["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        ports = [port["name"] for port in pod["spec"]["containers"][0]["ports"]]
        assert monitor["spec"]["podMetricsEndpoints"][0]["port"] in ports


def discover(namespace, config):
    """The targets that Kubernetes service discovery would give. Debian builds Prometheus without that feature."""
    return [{"targets": [f"{pod['status']['podIP']}:{port['containerPort']}"], "labels": {
        "__meta_kubernetes_namespace": namespace.name,
        "__meta_kubernetes_pod_name": pod["metadata"]["name"],
        "__meta_kubernetes_pod_container_port_name": port["name"],
        **{"__meta_kubernetes_pod_label_" + re.sub(r"\W", "_", key): value
           for key, value in pod["metadata"]["labels"].items()}}}
        for pod in namespace.list("Pod", labels=config["selectors"][0]["label"]) if "podIP" in pod["status"]
        for port in pod["spec"]["containers"][0]["ports"]]


@contextmanager
def prometheus(cluster, daemon_port, directory):
    """With the shipped configuration, confined to the test's namespace. Gives a function to ask its API."""
    config = yaml.safe_load((MONITORING / "prometheus.yml").read_text())
    daemon, *jobs = config["scrape_configs"]
    daemon["static_configs"][0]["targets"] = [f"127.0.0.1:{daemon_port}"]
    for job in jobs:
        job["static_configs"] = discover(cluster.namespace, job.pop("kubernetes_sd_configs")[0])
    config |= {"global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
               "rule_files": [str(rule_file(directory))]}
    (directory / "prometheus.yml").write_text(yaml.safe_dump(config))

    port = free_port()

    def ask(path, **query):
        status, text = get("127.0.0.1", port, f"/api/v1/{path}?{urlencode(query)}")
        assert status == 200, text
        return json.loads(text)["data"]

    with open(cluster.namespace.directory / "prometheus.log", "w") as log:
        server = subprocess.Popen([TOOLS / "prometheus", f"--config.file={directory}/prometheus.yml",
                                   f"--storage.tsdb.path={directory}/data", f"--web.listen-address=127.0.0.1:{port}"],
                                  stderr=log, env={})
    try:
        yield ask
    finally:
        server.kill()
        server.wait()


def test_every_series_of_the_dashboard_and_the_rules_exists(cluster, port, tmp_path):
    name = cluster.namespace.name
    nowhere = {"nodeSelector": {"example.com/node": "none"}}
    idle = cluster.namespace.cluster("idle", replicas=1, pod=nowhere, backup={"enabled": True, "pod": nowhere})
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
    queries = [query for query in queries if not OF_A_STANDBY & set(re.findall(METRIC, query))]
    assert len(queries) > 20
    cluster.sql("CREATE DATABASE heap")
    cluster.sql("CREATE TABLE heap.t (n INT)")
    queries += ['mysqlop_cluster_table_without_key{table="heap.t"}', 'up{job="mysqlop-routers",mysqlcluster="db"} == 1']

    with prometheus(cluster, port, tmp_path) as ask:
        for query in queries:
            shown = "idle" if "backup" in query else "db"
            filled = query.replace("$namespace", name).replace("$mysqlcluster", shown)
            wait_for(lambda: ask("query", query=filled.replace("$__rate_interval", "1m"))["result"], query)

        series = set(ask("label/__name__/values")) | OF_A_STANDBY
        used = [rule["expr"] for rule in alerts().values()] + [json.dumps(dashboard["templating"])]
        assert set(re.findall(METRIC, " ".join(used))) <= series

        documented = set(re.findall(METRIC, (lab.SOURCE / "docs/monitoring.md").read_text()))
        series -= {name for name in series if name.startswith("mysqlop_router_")}  # docs/router.md has those
        documented.remove("mysqlop_cluster_drill_restore_seconds")  # it takes a drill that has passed
        assert {re.sub("_(bucket|sum|count)$", "", n) for n in series if re.match(METRIC, n)} == documented

        def pending():
            return {(alert["labels"]["alertname"], alert["labels"].get("mysqlcluster"))
                    for alert in ask("alerts")["alerts"]}
        wait_for(lambda: ("MySQLClusterDegraded", "idle") in pending())
        assert ("MySQLClusterDown", "idle") not in pending()
    idle.delete()


def test_each_alert_fires_when_it_should_and_not_before(tmp_path):
    promtool("check", "rules", rule_file(tmp_path))

    cluster, member = 'namespace="shop",mysqlcluster="db"', 'namespace="shop",mysqlcluster="db",pod="db-0"'
    good = {"mysqlop_leading": 1, "mysqlop_ready": 1, "mysqlop_reload_failed": 0,
            'mysqlop_reconciles_total{result="success"}': "0+5", 'mysqlop_reconciles_total{result="error"}': "0+1"}
    good |= {f"mysqlop_cluster_{name}{{{cluster}}}": value for name, value in dict(
        ready=1, healthy=1, failover_ready=1, stopped=0, creating=0, members=3, failovers_total=2, backed_up=1,
        backup_age_seconds=86400, drill_age_seconds=7 * 86400, drill_failed=0, tables_without_key=0,
        source_following=1, source_lag_seconds=60).items()}
    good |= {f"mysqlop_{name}{{{member}}}": value for name, value in dict(
        mysql_up=1, member_starved=0, member_replicating=1, member_lag_seconds=5, mysql_connections=80,
        mysql_connections_limit=100, volume_available_bytes=20, volume_size_bytes=100).items()}

    down = {"cluster_ready": 0, "cluster_healthy": 0, "cluster_failover_ready": 0}
    cases = [
        (None, {}),
        (None, down | {"cluster_stopped": 1, "cluster_backed_up": 0, "cluster_backup_age_seconds": 999999,
                       "cluster_drill_age_seconds": 999999, "cluster_source_following": 0}),
        (None, {"cluster_failover_ready": 0, "cluster_members": 1}),
        ("MySQLClusterDegraded", down | {"cluster_creating": 1}),
        ("MySQLOperatorNoLeader", {"leading": 0}),
        ("MySQLOperatorNotReady", {"ready": 0}),
        ("MySQLOperatorReloadFailed", {"reload_failed": 1}),
        ("MySQLOperatorReconcileErrors", {'reconciles_total{result="error"}': "0+6"}),
        ("MySQLClusterDown", {"cluster_ready": 0}),
        ("MySQLClusterCannotFailOver", {"cluster_failover_ready": 0}),
        ("MySQLClusterFailedOver", {"cluster_failovers_total": "0+1"}),
        ("MySQLTableWithoutKey", {"cluster_tables_without_key": 1}),
        ("MySQLClusterBackupOld", {"cluster_backup_age_seconds": 27 * 3600}),
        ("MySQLClusterDrillFailed", {"cluster_drill_failed": 1}),
        ("MySQLClusterDrillOld", {"cluster_drill_age_seconds": 9 * 86400}),
        ("MySQLClusterBackupFailing", {"cluster_backed_up": 0}),
        ("MySQLStandbyNotFollowing", {"cluster_source_following": 0}),
        ("MySQLStandbyLagging", {"cluster_source_lag_seconds": 61}),
        ("MySQLMemberDown", {"mysql_up": 0}),
        ("MySQLWritesWaiting", {"member_starved": 1}),
        ("MySQLReplicaNotReplicating", {"member_replicating": 0}),
        ("MySQLReplicaLagging", {"member_lag_seconds": 61}),
        ("MySQLConnectionsNearLimit", {"mysql_connections": 91}),
        ("MySQLVolumeFilling", {"volume_available_bytes": 14}),
    ]
    assert {alert for alert, _ in cases if alert} == alerts().keys()

    def case(alert, changes):
        values = {series: changes.get(short, changes.get(short.partition("{")[0], value))
                  for series, value in good.items() for short in [series.removeprefix("mysqlop_")]}
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        return {"interval": "2m",
                "input_series": [{"series": series, "values": f"{value}x35" if "+" in str(value) else f"{value}+0x35"}
                                 for series, value in values.items()],
                "promql_expr_test": [{"expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                                      "eval_time": "66m", "exp_samples": firing}]}

    tests = {"rule_files": ["mysqlop.rules.yml"], "evaluation_interval": "2m", "tests": [case(*c) for c in cases]}
    (tmp_path / "tests.yml").write_text(yaml.safe_dump(tests))
    promtool("test", "rules", "tests.yml", cwd=tmp_path)


def test_no_log_has_a_secret_even_at_debug(cluster):
    daemon = cluster.namespace.daemons[0]
    user = yaml.safe_load(daemon.kubeconfig.read_text())["users"][0]["user"]
    secrets = [value for suffix in ("secret", "internal") for key, value in cluster.secret(suffix).items()
               if not key.endswith(".crt")]
    parts = [line for value in secrets for line in value.decode().splitlines() if not line.startswith("-----")]
    parts += [base64.b64encode(value).decode() for value in secrets] + list(user.values())

    cluster.namespace.delete("Secret", "db-secret")
    wait_for(lambda: cluster.namespace.find("Secret", "db-secret"))
    entries = [json.loads(line) for line in daemon.log().split("\n")[:-1]]
    assert any(entry["level"] == "debug" and "/secrets" in entry["message"] for entry in entries)
    assert {"kind": "MySQLCluster", "namespace": cluster.namespace.name, "name": "db"}.items() <= next(
        entry for entry in entries if entry.get("reason") == "TopologyChanged").items()

    everything = "".join([daemon.log(), json.dumps([cluster.get(), cluster.namespace.events()]),
                          *(member.log() + get(member.ip, AGENT_METRICS)[1] for member in cluster.members)])
    assert len(parts) > 5 and not [part for part in parts if len(part) > 8 and part in everything]


@pytest.fixture
def reader(namespace):
    """The token of a service account that is bound to the shipped role."""
    namespace.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "prometheus"}})
    namespace.kubectl("create", "clusterrolebinding", namespace.name, "--clusterrole=mysqlop-metrics-reader",
                      f"--serviceaccount={namespace.name}:prometheus")
    yield token_of(namespace, "prometheus")
    namespace.delete("ClusterRoleBinding", namespace.name)


def token_of(namespace, account):
    return namespace.request("POST", namespace.path("ServiceAccount", account) + "/token", {})["status"]["token"]


def test_metrics_can_need_a_token(namespace, reader, tmp_path):
    port, stranger = free_port(), wait_for(lambda: token_of(namespace, "default"))
    daemon = namespace.daemon(metrics_address=f"127.0.0.1:{port}", health_address=f"127.0.0.1:{port}",
                              metrics_auth="token", metrics_cert_dir=tmp_path, log_level="debug")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=metrics", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", tmp_path / "tls.key",
                    "-out", tmp_path / "tls.crt"], check=True, capture_output=True)
    tls = ssl.create_default_context(cafile=tmp_path / "tls.crt")

    def status(token, path="/metrics"):
        return get("127.0.0.1", port, path, token, tls)[0]

    wait_for(lambda: status(None, "/readyz") == 200)
    assert status(None) == 401
    for token, expected in ("not-a-token", 401), (stranger, 403), (reader, 200):
        wait_for(lambda: status(token) == expected)

    def reviews():
        return daemon.log().count("POST /apis/authentication.k8s.io/v1/tokenreviews")

    before = reviews()
    assert "mysqlop_leading" in get("127.0.0.1", port, token=reader, tls=tls)[1]
    assert reviews() == before

    # More wrong tokens at once than are reviewed at once, and among them right ones that it has not seen yet.
    tokens = [token_of(namespace, "prometheus") if n % 20 == 19 else f"wrong-{n}" for n in range(80)]
    # One address may have 12 connections: 6 that are in use, and as many that are still closing.
    with ThreadPoolExecutor(6) as pool:
        for token, answer in zip(tokens, pool.map(status, tokens)):
            assert answer in (503, 401 if token.startswith("wrong") else 200)
    assert status(reader) == 200
    assert not [token for token in (reader, stranger, "not-a-token") if token in daemon.log()]
