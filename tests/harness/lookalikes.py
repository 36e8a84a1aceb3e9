# SPDX-License-Identifier: Apache-2.0
"""Creates look-alikes: objects with the names and labels of the daemon's children, and contents drawn by a Generator.

None of them runs anything, and their pods' addresses are on loopback.
"""

import base64
import json
from contextlib import suppress

from .extremes import INTEGERS, TIMES, Generator
from .kube import Kube, KubeError
from .wait import wait_for

OWNER_LABELS = ["database.example.com/cluster", "cache.example.com/cluster", "database.example.com/user",
                "app.mycompany.io/webapp", "app.mycompany.io/application"]
ANNOTATIONS = ["epoch", "fields", "settings", "spec-hash", "job", "restore", "source-id", "store"]
SECRET_KEYS = ["root-password", "password", "token", "ca.crt", "ca.key", "tls.crt", "tls.key", "replication-key"]
TASKS = ["archive", "snapshot", "restore", "survey", "delete"]

POD = {"schedulerName": "nobody", "restartPolicy": "Never",
       "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
       "containers": [{"name": name, "image": "none", "securityContext": {
           "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}}
           for name in ("mysql", "redis", "backup")]}


def forbid_pods(kube: Kube) -> None:
    """Sets quotas that refuse all pods except those with activeDeadlineSeconds, which only a look-alike has.

    The quotas also refuse ControllerRevisions and ReplicaSets. So the StatefulSet and Deployment controllers fail at
    their first step, and create no claims either.
    """
    quotas = {"pods": {"hard": {"pods": "0"}, "scopes": ["NotTerminating"]},
              "others": {"hard": dict.fromkeys(["count/controllerrevisions.apps", "count/replicasets.apps",
                                                "services.nodeports", "services.loadbalancers"], "0")}}
    for name, spec in quotas.items():
        kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": name}, "spec": spec})
    wait_for(lambda: all(quota["status"]["used"].keys() == quota["spec"]["hard"].keys()
                         for quota in kube.list("ResourceQuota")) and kube.get("ServiceAccount", "default"))


def _pod_status(g: Generator) -> dict:
    result = {"reason": g.text(), "message": g.text(), "size": g.pick(INTEGERS), "time": g.pick(TIMES)}
    states = [{"running": {"startedAt": g.pick(TIMES[:4])}},
              {"waiting": {"reason": g.pick(["ErrImagePull", "CrashLoopBackOff", g.text()])}},
              {"terminated": {"exitCode": g.pick([0, 1, 2, -2**31]), "message": json.dumps(g.mutated(result, 0.3))}}]
    return {"phase": g.pick(["Pending", "Running", "Running", "Failed"]), "podIP": f"127.77.0.{g.pick([1, 2, 3])}",
            "conditions": [{"type": "Ready", "status": g.pick(["True", "False"])},
                           {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": g.text()}],
            "containerStatuses": [{"name": container["name"], "state": g.pick(states)}
                                  for container in POD["containers"]]}


def _draw(g: Generator, owner: str) -> tuple[str, str, str, dict]:
    """Returns the API version, kind, name and content of a look-alike of one of `owner`'s children."""
    member, labels = f"{owner}-{g.pick([0, 0, 1, 2, 8, 119])}", {"look": "alike"}
    template = {"metadata": {"labels": labels}, "spec": POD | {"restartPolicy": "Always"}}
    workload = {"replicas": g.pick([0, 2**31 - 1]), "selector": {"matchLabels": labels}, "template": template}
    pod = ("v1", "Pod", member, {"spec": POD | {"activeDeadlineSeconds": 3600}})
    data = {key: base64.b64encode(g.pick([g.text(), "a" * 48]).encode()).decode()
            for key in SECRET_KEYS if g.chance(0.8)}
    return g.pick([
        pod, pod, pod,
        ("v1", "PersistentVolumeClaim", g.pick([f"data-{member}", f"{owner}-backups"]), {"spec": {
            "accessModes": ["ReadWriteOnce"], "storageClassName": "",
            "resources": {"requests": {"storage": g.pick(["1", "7Ei", "1e30"])}}}}),
        ("v1", "Secret", owner + g.pick(["", "-secret", "-internal", "-connection"]),
         {"data": data, "immutable": g.chance(0.2)}),
        ("v1", "ConfigMap", f"{owner}-config", {"data": {"a": g.text()}, "immutable": g.chance(0.2)}),
        ("v1", "Service", owner + g.pick(["", "-ro", "-headless"]), {"spec": {
            "clusterIP": "None", "selector": {"statefulset.kubernetes.io/pod-name": g.pick([member, "0", ""])}}}),
        ("apps/v1", "StatefulSet", owner, {"spec": workload | {"replicas": g.pick([0, 200])}}),
        ("apps/v1", "Deployment", owner + g.pick(["", "-archiver"]), {"spec": workload | {"paused": True}}),
        ("batch/v1", "Job", g.pick(g.names), {"spec": {"suspend": True, "template": {"spec": POD}}}),
    ])


def plant(kube: Kube, g: Generator, owners: list[dict]) -> bool:
    """Creates a look-alike, whose controller may be any of `owners`. Returns whether the API server admitted it."""
    name = g.pick(g.names)
    version, kind, child, content = _draw(g, name)
    marks = dict.fromkeys(OWNER_LABELS, name)
    metadata = {"name": child, "labels": marks | {"database.example.com/task": g.pick(TASKS)},
                "annotations": {f"database.example.com/{key}": g.text() for key in ANNOTATIONS if g.chance(0.5)}}
    if g.chance(0.7):
        metadata["annotations"] |= marks
    if g.chance(0.3):
        owner = g.pick(owners)
        metadata["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
                                        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]
    status = _pod_status(g)

    with suppress(KubeError):
        kube.create({"apiVersion": version, "kind": kind, "metadata": metadata, **content})
        if kind == "Pod":
            kube.patch(kind, child, {"status": status}, subresource="status")
        return True
    return False
