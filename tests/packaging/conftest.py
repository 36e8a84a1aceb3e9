# SPDX-License-Identifier: Apache-2.0
"""These tests run one at a time, with the fixtures of the end-to-end tests."""

import os
from pathlib import Path

import pytest

from e2e.conftest import kube, namespace, pytest_runtest_makereport  # noqa: F401


@pytest.fixture(scope="session")
def built():
    """The directory in which tests/packaging/run has put its builds."""
    return Path(os.environ["PACKAGING"])


@pytest.fixture(scope="session")
def packages(built):
    return built / "clone/build/packages"
