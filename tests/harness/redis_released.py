# SPDX-License-Identifier: Apache-2.0
"""The objects and the running members of a RedisCluster as mysqlop 0.1.0 left them, without TLS."""

import base64
import hashlib
import os
import subprocess

from .namespace import Namespace
from .redis_cluster import CLI, TEST_SPEC, RedisCluster, RedisMember
from .wait import wait_for

NAME = "cache"
SELECTOR = {"app": NAME, "cache.example.com/cluster": NAME}
LABELS = SELECTOR | {"app.kubernetes.io/instance": NAME, "app.kubernetes.io/managed-by": "mysqlop",
                     "app.kubernetes.io/name": "redis"}

# For TEST_SPEC with the image redis:7.4.
SPEC_HASH = "5364f8b22cddc2ac"
CONFIG_KEY = "redis-abd5ab38eb7083e0.conf"
CONFIG = """appendonly "yes"
save ""
cluster-node-timeout "5000"
repl-diskless-sync-delay "0"
maxmemory "644245080"
port 6379
dir /data
cluster-enabled yes
cluster-config-file nodes.conf
cluster-allow-replica-migration no
include /run/redis-accounts/accounts.conf
"""


def _child(api_version: str, kind: str, name: str, **fields: object) -> dict:
    return {"apiVersion": api_version, "kind": kind, **fields,
            "metadata": {"name": name, "labels": LABELS, "annotations": {"cache.example.com/cluster": NAME}}}


def _secret(name: str, values: dict[str, str]) -> dict:
    return _child("v1", "Secret", name,
                  data={key: base64.b64encode(value.encode()).decode() for key, value in values.items()})


def _stateful_set(namespace: str, image: str) -> dict:
    program = "valkey" if "valkey" in image else "redis"
    container = {
        "name": "redis", "image": image, "resources": TEST_SPEC["resources"],
        "command": [f"{program}-server", "/etc/redis/redis.conf", "--cluster-announce-ip", "$(POD_IP)",
                    "--masteruser", f"$(POD_NAME).{namespace}"],
        "env": [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
                {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "config", "mountPath": "/etc/redis"},
                         {"name": "accounts", "mountPath": "/run/redis-accounts"}],
        "securityContext": {"capabilities": {"drop": ["ALL"]}, "allowPrivilegeEscalation": False},
    }
    pod = {
        "containers": [container],
        "volumes": [{"name": "accounts", "secret": {"secretName": f"{NAME}-internal"}},
                    {"name": "config",
                     "configMap": {"name": f"{NAME}-config", "items": [{"key": CONFIG_KEY, "path": "redis.conf"}]}}],
        "securityContext": {"runAsUser": 999, "runAsGroup": 999, "runAsNonRoot": True, "fsGroup": 999,
                            "seccompProfile": {"type": "RuntimeDefault"}},
    }
    annotations = {"cache.example.com/config": CONFIG_KEY, "cache.example.com/spec-hash": SPEC_HASH}
    claim = {"metadata": {"name": "data", "labels": LABELS},
             "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": TEST_SPEC["storage"]}}}}
    return _child("apps/v1", "StatefulSet", NAME, spec={
        "replicas": 6, "selector": {"matchLabels": SELECTOR}, "serviceName": f"{NAME}-headless",
        "podManagementPolicy": "Parallel", "updateStrategy": {"type": "OnDelete"}, "volumeClaimTemplates": [claim],
        "template": {"metadata": {"labels": LABELS, "annotations": annotations}, "spec": pod}})


def released_cluster(namespace: Namespace, image: str) -> RedisCluster:
    """Creates three shards of two members that serve behind their Service. Call it before starting a daemon."""
    password, token = os.urandom(24).hex(), os.urandom(24).hex()
    password_hash, token_hash = ("#" + hashlib.sha256(text.encode()).hexdigest() for text in (password, token))
    accounts = (f"user default on {password_hash} {token_hash} ~* &* +@all\n"
                f"user mysqlop on {token_hash} ~* &* +@all\nmasterauth {token}\n")

    namespace.create(_secret(f"{NAME}-secret", {"password": password}))
    namespace.create(_secret(f"{NAME}-internal", {"password": password, "token": token, "accounts.conf": accounts}))
    namespace.create(_child("v1", "ConfigMap", f"{NAME}-config", data={CONFIG_KEY: CONFIG}))
    namespace.create(_child("v1", "Service", NAME,
                            spec={"selector": SELECTOR, "ports": [{"name": "redis", "port": 6379}]}))
    namespace.create(_stateful_set(namespace.namespace, image))

    cluster = RedisCluster(namespace, NAME).create(image=image)
    members = [RedisMember(cluster, f"{NAME}-{ordinal}") for ordinal in range(6)]
    for member in members:
        wait_for(lambda: member.call("PING"))
        for other in members:
            member.call("ACL", "SETUSER", f"{other.name}.{namespace.namespace}", "on", token_hash, "+@all")
    subprocess.run([CLI, "--cluster", "create", *(f"{member.ip}:6379" for member in members), "--cluster-replicas", "1",
                    "--cluster-yes"], env={"REDISCLI_AUTH": password}, check=True, capture_output=True, timeout=120)
    wait_for(lambda: all("cluster_state:ok" in member.call("CLUSTER", "INFO") for member in members))
    return cluster
