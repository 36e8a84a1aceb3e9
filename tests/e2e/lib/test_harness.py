# SPDX-License-Identifier: Apache-2.0
"""The other tests rely on the harness's own checks. These tests show that each of those checks can fail."""

import signal
import subprocess
from pathlib import Path

import pytest

from harness import KubeError, frozen, wait_for

RESTRICTED = {
    "runAsNonRoot": True, "runAsUser": 999, "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
}


def create_pod(namespace, script, security):
    wait_for(lambda: namespace.get("ServiceAccount", "default"))
    namespace.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": {"containers": [{
        "name": "main", "image": "busybox", "imagePullPolicy": "Never",
        "command": ["sh", "-c", script], "securityContext": security}]}})


def test_namespaces_enforce_the_restricted_level(namespace):
    with pytest.raises(KubeError, match="restricted"):
        create_pod(namespace, "true", {})


def test_a_sanitizer_report_from_a_deleted_pod_is_found(namespace):
    leak_report = "echo ==1==ERROR: LeakSanitizer: detected memory leaks >&2; exit"
    create_pod(namespace, f"trap '{leak_report}' TERM; echo started; sleep inf & wait", RESTRICTED)
    wait_for(lambda: "started" in namespace.pod_logs.files("probe")[0].read_text())
    namespace.check()

    namespace.delete("Pod", "probe")
    wait_for(lambda: not namespace.find("Pod", "probe"))
    with pytest.raises(RuntimeError, match="detected memory leaks"):
        namespace.check()


def test_a_wait_says_what_it_last_saw(namespace):
    with pytest.raises(AssertionError, match='waited 0 s for a pod; last saw .*"absent" not found'):
        wait_for(lambda: namespace.get("Pod", "absent"), "a pod", timeout=0)


def test_a_frozen_process_may_end_before_it_is_released():
    with subprocess.Popen(["sleep", "600"]) as ends, subprocess.Popen(["sleep", "600"]) as stays:
        with frozen(ends.pid, stays.pid, then=signal.SIGKILL):
            wait_for(lambda: "(stopped)" in Path(f"/proc/{stays.pid}/status").read_text())
            ends.kill()
            ends.wait()
        assert stays.wait(timeout=60) == -signal.SIGKILL
