# SPDX-License-Identifier: Apache-2.0
"""Fixtures for every end-to-end test. docs/development.md shows how to use them."""

import os

import pytest

from harness import Kube, Namespace, condition, install, lab, wait_for


def pytest_collection_modifyitems(items):
    """Skips the tests that are for another site, before any of their fixtures is made."""
    for item in items:
        if (marker := item.get_closest_marker("site")) and lab.SITE not in marker.args:
            if not marker.args or set(marker.args) - {"hub", "n1", "all"}:
                raise pytest.UsageError(f"{item.nodeid}: the sites are hub, n1 and all, and not {marker.args}")
            item.add_marker(pytest.mark.skip(reason=f"needs LAB_CONTROL_PLANE={' or '.join(marker.args)}"))


@pytest.fixture(scope="session")
def kube():
    """A client for the lab's API server, with the CRDs and RBAC installed."""
    kube = Kube()
    if not os.environ.get("E2E_INSTALLED"):
        install(kube)
    return kube


@pytest.fixture
def namespace(kube, request):
    """A new Namespace for one test."""
    with Namespace(request.node.name.removeprefix("test_")) as namespace:
        yield namespace


@pytest.fixture
def daemon(namespace):
    """A running daemon that manages the test's namespace."""
    return namespace.daemon()


@pytest.fixture(scope="module")
def shared_namespace(kube, request):
    """A Namespace for a cluster that the tests of one file share."""
    with Namespace(request.module.__name__.removeprefix("e2e.").replace("test_", "")) as namespace:
        yield namespace


@pytest.fixture(autouse=True)
def undo_faults_and_check_for_crashes(request):
    """After each test, undoes the faults that it has left in the lab, and checks the open namespaces for crashes. So
    a crash in a shared namespace fails the test during which it happened."""
    lab.shared = not request.node.get_closest_marker("alone")
    yield
    if lab.restore():
        kube = Kube()
        for node in lab.servers():
            wait_for(lambda: Kube(via=node).request("GET", "/readyz"), f"the API server on {node}")
        wait_for(lambda: all(condition(node, "Ready")["status"] == "True" for node in kube.list("Node")),
                 "every node to be Ready")
    for namespace in Namespace.live:
        namespace.check()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Adds the diagnostics of each open namespace to the report of a failed test, and keeps their logs."""
    report = (yield).get_result()
    if report.failed:
        for namespace in Namespace.live:
            namespace.failed = True
            report.sections += [(f"{namespace.name}: {title}", text) for title, text in namespace.diagnostics()]
