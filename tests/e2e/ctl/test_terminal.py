# SPDX-License-Identifier: Apache-2.0
"""mysqlopctl as it is installed, in real shells in a real terminal of 80 columns."""

import subprocess

import pytest

from harness import lab, wait_for
from harness.ctl import IDLE, Terminal, through_api, through_bus

BASH = "bash --norc --noprofile"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    subprocess.run(["make", "-s", "-C", lab.BUILD, f"DESTDIR={root}", "install"], check=True)
    return next(root.glob("**/bin/mysqlopctl")).parents[1]


@pytest.fixture(scope="module")
def environment(shared_namespace, prefix):
    ctl = through_bus(shared_namespace.daemon(bus=True).bus.address)
    shared_namespace.cluster("orders", **IDLE).wait_condition("Ready", "False", "Unschedulable")
    return ctl.environment | {"PATH": f"{prefix}/bin:{ctl.environment['PATH']}", "PAGER": "less"}


def test_every_page_is_installed(prefix):
    pages = {path.name for path in prefix.glob("share/man/man*/*")}
    written = {path.stem for path in lab.SOURCE.glob("man/*.scd")}
    generated = {f"{path.stem[:-1]}.5" for path in lab.SOURCE.glob("packaging/kubernetes/crds/*.yaml")}
    plugin = {"kubectl-mysqlop.1", "kubectl_complete-mysqlop.1"}
    assert pages == written | generated | plugin and "mysqlcluster.5" in pages


def test_mysqlopctl_is_a_plugin_of_kubectl(shared_namespace, environment):
    def kubectl(*arguments):
        return subprocess.run(["kubectl", *arguments], text=True, capture_output=True, env=environment | {
            "KUBECONFIG": through_api(shared_namespace).environment["KUBECONFIG"]})

    assert kubectl("mysqlop", "list", "-n", shared_namespace.name, "--no-legend").stdout.startswith("orders ")
    assert "usage: kubectl mysqlop pause NAME" in kubectl("mysqlop", "pause").stderr
    assert kubectl("__complete", "mysqlop", "swi").stdout.splitlines()[0] == "switchover"

    # The plugin uses kubectl's context. The daemon on the bus would have found the cluster in its own namespace.
    assert "no cluster orders in namespace default" in kubectl("mysqlop", "status", "orders").stderr


@pytest.mark.parametrize("shell, setup", [
    (BASH, "source {}/share/bash-completion/completions/mysqlopctl"),
    ("zsh -f", "fpath=({}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D"),
], ids=["bash", "zsh"])
def test_completion(shared_namespace, environment, prefix, tmp_path, shell, setup):
    (tmp_path / "admin.conf").touch()
    with Terminal(tmp_path, shell, environment) as terminal:
        terminal.type(setup.format(prefix) + "; echo set''up", "Enter")
        terminal.wait_text("\nsetup")
        for typed, completed in [
            ("swi", "switchover"),
            ("status or", "status orders"),
            ("show mc/o", "show mc/orders"),
            ("switchover orders --to o", "switchover orders --to orders-"),
            ("promote orders-1 --acc", "promote orders-1 --accept-data-loss"),
            ("list --output=y", "list --output=yaml"),
            ("-o json list we", "-o json list webapps"),
            ("--kubeconfig adm", "--kubeconfig admin.conf"),
            (f"-n {shared_namespace.name[:4]}", f"-n {shared_namespace.name}"),
        ]:
            terminal.type(f"mysqlopctl {typed}", "Tab")
            terminal.wait_text(f"$ mysqlopctl {completed}")
            terminal.type("", "C-u", "C-l")
            wait_for(lambda: terminal.lines() == ["$"])


def test_a_pager_takes_what_does_not_fit(environment, tmp_path):
    with Terminal(tmp_path, BASH, environment) as terminal:
        terminal.type("mysqlopctl show orders; echo status $?", "Enter")
        assert "Kind=MySQLCluster" in terminal.wait_text("lines 1-")
        terminal.type("q")
        terminal.wait_text("status 0")

        for command in "mysqlopctl show orders --no-pager", "PAGER=/nonexistent mysqlopctl show orders":
            terminal.type(f"clear; {command}; echo {len(command)}-$?", "Enter")
            assert "Members.orders-2.Ready=false" in terminal.wait_text(f"{len(command)}-0")


def test_watch_redraws_within_the_terminal(shared_namespace, environment, tmp_path):
    with Terminal(tmp_path, BASH, environment) as terminal:
        terminal.type("mysqlopctl --watch", "Enter")
        terminal.wait_text("Writes: refused")
        through_api(shared_namespace)("pause", "orders")
        try:
            lines = terminal.wait_text("Paused: ")
        finally:
            through_api(shared_namespace)("resume", "orders")

        assert lines[0].startswith("● mysqlopd") and sum("Writes:" in line for line in lines) == 1
        assert max(map(len, lines)) <= 80


def test_progress_is_live_and_ctrl_c_detaches(shared_namespace, environment, tmp_path):
    with Terminal(tmp_path, BASH, environment) as terminal:
        terminal.type("mysqlopctl scale orders 4", "Enter")
        assert sum("Waiting; " in line for line in terminal.wait_text("s] Waiting; after Ctrl-C")) == 1
        terminal.type("", "C-c")
        terminal.wait_text("Stopped waiting; the change goes on.\n")
        terminal.type("echo status $?", "Enter")
        assert not any("Waiting; " in line for line in terminal.wait_text("status 130"))

    assert shared_namespace.get("MySQLCluster", "orders")["spec"]["replicas"] == 4
