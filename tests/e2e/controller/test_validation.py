# SPDX-License-Identifier: Apache-2.0
"""What the API server makes of our manifests, with no daemon running."""

import re
import secrets

import pytest
import yaml

from harness import KubeError, lab
from harness.cluster import API_VERSION
from harness.daemon import manifests


def manifest(kind, spec, name="db"):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": yaml.safe_load(f"{{{spec}}}")}


def refusal(attempt):
    with pytest.raises(KubeError) as caught:
        attempt()
    assert caught.value.code in (400, 422), caught.value
    return caught.value.message


def creation_refusal(namespace, item):
    return refusal(lambda: namespace.create(item, dryRun="All"))


def change(namespace, kind, name, spec):
    return namespace.request("PATCH", namespace.path(kind, name), {"spec": yaml.safe_load(f"{{{spec}}}")},
                             "application/merge-patch+json", dryRun="All")


@pytest.mark.parametrize("spec, expected", [
    ("replicas: 0", "spec.replicas"),
    ("replicas: 10", "spec.replicas"),
    ("replica: 3", 'unknown field "spec.replica"'),
    ("version: 8.0", "spec.version in body must be of type string"),
    ("version: latest", "spec.version: .*must be a version"),
    ("version: '8'", "spec.version: .*must be a version"),
    ("version: '5.7'", "spec.version: .*8.0.26 or later"),
    ("version: 8.0.9", "spec.version: .*8.0.26 or later"),
    ("version: 8.0.25", "spec.version: .*8.0.26 or later"),
    ("image: 'mysql: 8.4'", "spec.image"),
    ("storage: 100GB", "spec.storage: .*quantity"),
    ("storage: 500", "spec.storage: .*256Mi"),
    ("storage: -1Gi", "spec.storage: .*256Mi"),
    ("source: {credentialsSecret: a, caSecret: b}", "spec.source.host: Required"),
    ("source: {host: 'old:3306', credentialsSecret: a, caSecret: b}", "spec.source.host: .*without a port"),
    ("source: {host: old, credentialsSecret: a}", "spec.source.caSecret: .*set tls to Unverified"),
    ("source: {host: old, credentialsSecret: a, caSecret: b, tls: Disabled}", "spec.source.caSecret: .*not used"),
    ("storageClassName: Fast SSD", "spec.storageClassName"),
    ("resources: {limits: {memory: 512m}}", "spec.resources.limits.memory: .*256Mi"),
    ("resources: {requests: {cpu: two}}", "spec.resources.requests.cpu: .*quantity"),
    ("resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}", "spec.resources.requests.cpu: .*above"),
    ("resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}", "spec.resources.requests.memory: .*above"),
    ("resources: {requests: {ephemeral-storage: 2Gi}, limits: {ephemeral-storage: 1Gi}}", "ephemeral-storage: .*above"),
    ("config: {innodbBufferPoolSize: 4G}", "spec.config.innodbBufferPoolSize: .*less than"),
    ("config: {innodbBufferPoolSize: 1g}, resources: {limits: {memory: 1050M}}", "innodbBufferPoolSize: .*less than"),
    ("config: {innodbBufferPoolSize: 75%}", "spec.config.innodbBufferPoolSize: .*a size"),
    ("config: {innodbBufferPoolSize: 512}", "spec.config.innodbBufferPoolSize: .*5M or more"),
    ("config: {maxConnections: 0}", "spec.config.maxConnections"),
    ("config: {maxConnections: 99, parameters: {max-connections: 99}}", "spec.config.maxConnections: .*also set"),
    ("config: {parameters: {wait_timeout: 1, Wait-Timeout: 2}}", "spec.config.parameters: .*twice"),
    ("config: {parameters: {'--wait_timeout': 1}}", "--wait_timeout is not the name"),
    ('config: {parameters: {sql_mode: "x\\nread_only=0"}}', "spec.config.parameters.sql_mode"),
    ("config: {parameters: {slow_query_log: ON}}", "spec.config.parameters.slow_query_log"),
    ("config: {parameters: {lower_case_table_names: 2}}", "lower_case_table_names must be 0 or 1"),
    ("config: {parameters: {wait_timeout: 1, Sync-Binlog: 0}}", "parameters: .*Sync-Binlog is managed by mysqlop"),
    ("config: {parameters: {loose-skip-log-bin: ''}}", "loose-skip-log-bin is managed by mysqlop"),
    ("config: {parameters: {rpl_semi_sync_master_timeout: 1}}", "rpl_semi_sync_master_timeout is managed"),
    ("config: {parameters: {log-error-services: log_sink_json}}", "log-error-services is managed"),
    ("config: {parameters: {innodb_doublewrite: 0}}", "parameters: .*innodb_doublewrite is managed"),
    ("config: {parameters: {Loose-InnoDB-Doublewrite: DETECT_ONLY}}", "Doublewrite is managed"),
    ("config: {parameters: {skip_innodb_doublewrite: 1}}", "skip_innodb_doublewrite is managed"),
    ("config: {parameters: {innodb_flush_method: nosync}}", "innodb_flush_method is managed"),
    ("config: {parameters: {innodb_checksum_algorithm: none}}", "innodb_checksum_algorithm is managed"),
    ("durability: required", "spec.durability"),
    ("failover: {timeout: '2'}", "spec.failover.timeout: .*duration"),
    ("failover: {timeout: 100ms}", "spec.failover.timeout: .*500ms"),
    ("failover: {timeout: 2h}", "spec.failover.timeout: .*1h"),
    ("service: {type: ExternalName}", "spec.service.type"),
    ("service: {annotations: {database.example.com/epoch: '9'}}", "spec.service.annotations"),
    ("service: {nodePort: 30306}", "spec.service: .*nodePort .* need the type NodePort"),
    ("service: {type: NodePort, loadBalancerClass: a}", "spec.service: .*loadBalancerClass .* need the type"),
    ("service: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1]}", "loadBalancerSourceRanges.0."),
    ("service: {type: NodePort, nodePort: 30306}, readService: {nodePort: 30306}", "readService.nodePort: .*differ"),
    ("service: {type: NodePort}, readService: {type: ClusterIP, externalTrafficPolicy: Local}", "spec.readService"),
    ("readService: {loadBalancerSourceRanges: [10.0.0.0/8]}", "spec.readService: .*need the type LoadBalancer"),
    ("init: {}", "spec.init: .*needs a configMap"),
    ("config: {plugins: [../x.so]}", "plugins.0.: .*must be the name of a library"),
    ("config: {plugins: [component_validate_password]}", "component_validate_password is a component"),
    ("pod: {volumes: [{name: run, emptyDir: {}}]}", "run is reserved"),
    ("pod: {sidecars: [{name: mysql, image: a}]}", "mysql is reserved"),
    ("pod: {sidecars: [{name: a, image: a, ports: [{containerPort: 9104}]}]}", "containerPort: .*used by mysqld"),
    ("pod: {sidecars: [{name: a, image: a, volumeMounts: [{name: run, mountPath: /r}]}]}", "volume run belongs"),
    ("pod: {initContainers: [{name: a, image: a, volumeMounts: [{name: data, mountPath: /d}]}]}", "with readOnly"),
    ("backup: {pod: {sidecars: []}}", 'unknown field "spec.backup.pod.sidecars"'),
    ("pod: {labels: {team: a, app: b}}", "spec.pod.labels: .* app is set by mysqlop"),
    ("pod: {labels: {database.example.com/readable: 'true'}}", "spec.pod.labels: .*readable is set by mysqlop"),
    ("pod: {labels: {'my team': a}}", "spec.pod.labels: .*my team is not a valid key"),
    ("pod: {labels: {team: a b}}", "spec.pod.labels.team"),
    ("pod: {securityContext: {runAsUser: 0}}", "spec.pod.securityContext.runAsUser"),
    ("backup: {schedule: '0 2 * *'}", "spec.backup.schedule"),
    ("backup: {schedule: '0 0 2 * * *'}", "spec.backup.schedule"),
    ("backup: {schedule: '60 2 * * *'}", "spec.backup.schedule"),
    ("backup: {schedule: '0 1,24 * * *'}", "spec.backup.schedule"),
    ("backup: {schedule: '0 2 0 * *'}", "spec.backup.schedule"),
    ("backup: {schedule: '*/0 * * * *'}", "spec.backup.schedule"),
    ("backup: {schedule: 'TZ=UTC 0 2 * * *'}", "spec.backup.schedule"),
    ("backup: {timeZone: CEST}", "spec.backup.timeZone: .*Europe/Berlin"),
    ("backup: {retention: '7'}", "spec.backup.retention: .*7d"),
    ("backup: {store: {volume: {}, s3: {bucket: b, credentialsSecret: s}}}", "spec.backup.store: .*either"),
    ("backup: {store: {s3: {bucket: b}}}", "spec.backup.store.s3.credentialsSecret"),
    ("backup: {store: {s3: {bucket: b, credentialsSecret: s, endpoint: s3.example.com}}}", "s3.endpoint: .*URL"),
    ("backup: {scratch: {size: 1m}}", "spec.backup.scratch.size"),
    ("backup: {pod: {labels: {app: b}}}", "spec.backup.pod.labels: .* app is set by mysqlop"),
    ("restore: {cluster: a, store: {}}", "spec.restore: .*not both"),
    ("restore: {time: '2030-01-31 14:30'}", "spec.restore.time"),
    ("restore: {beforeGTID: '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5'}", "spec.restore.beforeGTID: .*one GTID"),
    ("deletionPolicy: Orphan", "spec.deletionPolicy"),
])
def test_a_wrong_cluster_is_refused_by_field(shared_namespace, spec, expected):
    message = creation_refusal(shared_namespace, manifest("MySQLCluster", spec))
    assert re.search(expected, message), message


@pytest.mark.parametrize("spec", [
    "replicas: 9, version: '26.10', storage: 1.5Ti, storageClassName: ''",
    "version: 8.0.26, image: 'example.org:5000/db/mysql:8.0.26-oracle', imagePullSecrets: [{name: pull}]",
    "version: 8.0.100, storage: 1073741824",
    "resources: {requests: {cpu: '0.5', memory: 8Gi}}, config: {innodbBufferPoolSize: 6G}",
    "resources: {requests: {cpu: 1}, limits: {cpu: 1000m, memory: 2Gi}}, config: {innodbBufferPoolSize: 1.5GiB}",
    "config: {innodbBufferPoolSize: 134217728}",
    "config: {parameters: {sql-mode: '', long_query_time: '0.5', log_bin_trust_function_creators: 1}}",
    "config: {parameters: {%s}}" % ", ".join(f"loose_a_long_name_for_a_plugins_option_{i:03}: 1" for i in range(100)),
    "config: {logValues: true, parameters: {loose-innodb-doublewrite: 1, innodb_flush_method: O_DIRECT}}",
    "failover: {enabled: false, timeout: 1m30s}, durability: Fsync, paused: true, deletionPolicy: Delete",
    "pod: {labels: {example.org/team: a}, tolerations: [{operator: Exists}], securityContext: {runAsUser: 1000}}",
    "service: {type: LoadBalancer, nodePort: 30306}, readService: {loadBalancerSourceRanges: ['2001:db8::/32']}",
    "pod: {env: [{name: MALLOC_ARENA_MAX, value: '4'}], volumeMounts: [{name: a, mountPath: /var/lib/mysql-files}]}",
    "backup: {schedule: '*/15 0-6,22 1,15 JAN-mar mon-fri'}",
    "backup: {schedule: '@daily', timeZone: America/Argentina/Buenos_Aires, retention: 1w36h}",
    "restore: {store: {volume: {claimName: nas}}, backup: nightly, time: '2030-01-31T14:30:00.5-03:30'}",
], ids=lambda spec: spec[:60])
def test_an_unusual_cluster_is_accepted(shared_namespace, spec):
    item = manifest("MySQLCluster", spec)
    assert shared_namespace.create(item, dryRun="All")["spec"] == {"replicas": 3} | item["spec"]


@pytest.mark.parametrize("source, table, spec", [
    ("pod-extras.c", "reserved_variables", "pod: {env: [{name: '%s'}]}"),
    ("pod-extras.c", "reserved_paths", "pod: {volumeMounts: [{name: a, mountPath: '%s'}]}"),
    ("settings.c", "refused_plugins", "config: {plugins: ['%s']}"),
], ids=["variables", "paths", "plugins"])
def test_the_crd_refuses_the_names_that_the_daemon_does(shared_namespace, source, table, spec):
    macros = dict(re.findall(r'#define (\w+) (".*")', (lab.SOURCE / "src/protocol/agent.h").read_text()))
    rows = (lab.SOURCE / "src/api/mysql" / source).read_text().split(f"{table}[] = {{")[1].split("};")[0]
    names = [macros.get(word, word).strip('"').replace("*", "x") for word in re.findall(r"\{([^,]+),", rows)]
    assert len(names) > 5
    for name in names:
        assert f"{name} " in creation_refusal(shared_namespace, manifest("MySQLCluster", spec % name))


def test_names(shared_namespace):
    assert shared_namespace.create(manifest("MySQLCluster", "", "a" * 45), dryRun="All")
    for name, expected in ("a" * 46, "at most 45"), ("1db", "start with a letter"), ("my.db", "no dots"):
        assert expected in creation_refusal(shared_namespace, manifest("MySQLCluster", "", name))


def test_what_cannot_change(shared_namespace):
    shared_namespace.create(manifest("MySQLCluster", "version: '8.0', storage: 1Gi", "fixed"))
    for spec, expected in [
        ("storageClassName: fast", "spec.storageClassName"),
        ("config: {parameters: {lower-case-table-names: 1}}", "lower_case_table_names"),
    ]:
        message = refusal(lambda: change(shared_namespace, "MySQLCluster", "fixed", spec))
        assert expected in message and "cannot be changed" in message, message

    assert "innodb_log_checksums is managed" in refusal(
        lambda: change(shared_namespace, "MySQLCluster", "fixed", "config: {parameters: {innodb_log_checksums: 0}}"))

    assert change(shared_namespace, "MySQLCluster", "fixed",
                  "replicas: 5, storage: 1024Mi, config: {parameters: {lower_case_table_names: 0}}")


@pytest.mark.parametrize("status, spec, expected", [
    ("version: '8.0.33'", "version: '8.4.2', image: other", None),
    ("version: '8.0.33'", "version: '8.0.9999'", "must be a version"),
    ("version: '8.0.33'", "version: '8.0.100'", None),
    ("version: '8.0.33'", "version: '8.0'", None),
    ("version: '8.0.33'", "version: '8.0.32'", "cannot be downgraded: keep 8.0.33"),
    ("version: '8.0.33'", "version: '9.6.0'", "the path is 8.0, 8.4, 9.7, 26.x"),
    ("version: '8.0', upgradingTo: '8.4'", "version: '8.0'", "cannot be downgraded: keep 8.4"),
    ("version: '8.0', upgradingTo: '8.4'", "version: '9.6'", "some members still run 8.0"),
    ("version: '8.4'", "version: '9.7'", None),
    ("version: '8.4'", "version: null", None),
    ("version: '9.6.0'", "version: '26.7'", "cannot skip an LTS"),
    ("version: '9.7'", "version: '26.7'", None),
    ("version: '26.7'", "version: '26.10'", None),
    ("version: '26.7'", "version: '9.7'", "cannot be downgraded"),
    ("storage: 2Gi", "storage: 2048Mi", None),
    ("storage: 2Gi", "storage: null", None),
    ("storage: 2Gi", "storage: 2G", "cannot shrink: keep 2Gi"),
    ("storage: 200Gi", "storage: null", "cannot shrink"),
    ("storage: 200Gi", "replicas: 5", None),
])
def test_versions_and_volumes_only_go_up_from_what_the_members_have(shared_namespace, status, spec, expected):
    kind, name = "MySQLCluster", f"up-{secrets.token_hex(4)}"
    shared_namespace.create(manifest(kind, "version: '99.0', storage: 9Gi", name))
    shared_namespace.request("PATCH", shared_namespace.path(kind, name) + "/status",
                             {"status": yaml.safe_load(f"{{topology: {{epoch: 1}}, {status}}}")},
                             "application/merge-patch+json")
    if expected:
        assert expected in refusal(lambda: change(shared_namespace, kind, name, spec))
    else:
        assert change(shared_namespace, kind, name, spec)


def test_kubectl_scales_a_cluster_without_a_spec(shared_namespace):
    shared_namespace.create({"apiVersion": API_VERSION, "kind": "MySQLCluster", "metadata": {"name": "bare"}})
    heading, row = (line.split() for line in shared_namespace.kubectl("get", "mc", "bare").stdout.splitlines())
    assert heading == ["NAME", "REPLICAS", "READY", "PHASE", "AGE"] and row[:2] == ["bare", "3"]

    shared_namespace.kubectl("scale", "mc", "bare", "--replicas=5")
    assert shared_namespace.get("MySQLCluster", "bare")["spec"] == {"replicas": 5}
    assert "spec.replicas" in shared_namespace.kubectl("scale", "mc", "bare", "--replicas=0", check=False).stderr


@pytest.mark.parametrize("spec, expected", [
    ("type: Switchover", "spec.cluster"),
    ("cluster: db, type: Explode", "spec.type"),
    ("cluster: db, type: Rebuild", "spec.member"),
    ("cluster: db, type: Rebuild, member: other-1", "spec.member"),
    ("cluster: db, type: Switchover, member: db-2-1", "spec.member"),
    ("cluster: db, type: Promote, member: db-1", "spec.acceptDataLoss"),
    ("cluster: db, type: Promote, member: db-1, acceptDataLoss: false", "spec.acceptDataLoss"),
    ("cluster: db, type: Switchover, acceptDataLoss: true", "spec.acceptDataLoss"),
    ("cluster: db, type: Verify, member: db-1", "spec.member"),
    ("cluster: db, type: Restart, backup: monday", "spec.backup"),
    ("cluster: db, type: Verify, time: noon", "only to Export"),
    ("cluster: db, type: Export, time: noon, beforeGTID: x", "not both"),
])
def test_a_wrong_operation_is_refused_by_field(shared_namespace, spec, expected):
    assert expected in creation_refusal(shared_namespace, manifest("MySQLOperation", spec))


def test_an_operation_cannot_change(shared_namespace):
    shared_namespace.create(manifest("MySQLOperation", "cluster: db, type: Switchover", "once"))
    assert "cannot be changed" in refusal(lambda: change(shared_namespace, "MySQLOperation", "once", "member: db-1"))


def without_defaults(stored, given):
    if isinstance(stored, dict) and isinstance(given, dict):
        return {key: without_defaults(value, given[key]) for key, value in stored.items() if key in given}
    if isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        return list(map(without_defaults, stored, given))
    return stored


def test_the_examples_apply(shared_namespace):
    paths = sorted((lab.SOURCE / "examples").glob("*.yaml"))
    assert paths
    for path in paths:
        # One names a namespace, which a dry run needs as much as a real one does.
        text = path.read_text().replace("namespace: production", f"namespace: {shared_namespace.name}")
        applied = shared_namespace.kubectl("apply", "--dry-run=server", "-o", "yaml", "-f", "-", stdin=text)
        answer = yaml.safe_load(applied.stdout)
        given = [item.get("spec") for item in yaml.safe_load_all(text)]
        assert without_defaults([item.get("spec") for item in answer.get("items", [answer])], given) == given, path.name


def test_every_field_is_explained():
    def unexplained(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if name != "metadata" and not field.get("description"):
                yield f"{path}.{name}"
            yield from unexplained(field, f"{path}.{name}")

    for crd in manifests("crds"):
        for version in crd["spec"]["versions"]:
            assert not list(unexplained(version["schema"]["openAPIV3Schema"], crd["spec"]["names"]["kind"]))
