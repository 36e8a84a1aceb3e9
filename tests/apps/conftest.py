# SPDX-License-Identifier: Apache-2.0
"""These tests run one at a time, and share one cluster of three for each version of MySQL. It has backups on, so
that a tool which looks for replicas also comes upon the archiver."""

import os
import shutil

import pytest

from e2e.conftest import kube, pytest_runtest_makereport  # noqa: F401
from harness import Namespace
from harness.backups import TEST_BACKUP

from .programs import Programs
from .servers import stock_server


@pytest.fixture(scope="session", params=os.environ["APPS_VERSIONS"].split())
def version(request):
    return request.param


@pytest.fixture(scope="session")
def shared_cluster(kube, version):  # noqa: F811
    with Namespace(f"apps-{version}") as namespace:
        namespace.daemon()
        yield namespace.cluster(replicas=3, version=version, backup=TEST_BACKUP)


@pytest.fixture
def cluster(shared_cluster):
    """Whatever a program has done, all members must end up with the same transactions and the same rows."""
    yield shared_cluster.wait_healthy()
    shared_cluster.wait_healthy().wait_replicated()
    tables = shared_cluster.sql(
        "SELECT CONCAT('`', table_schema, '`.`', table_name, '`') FROM information_schema.tables "
        "WHERE table_type = 'BASE TABLE' AND table_schema NOT IN ('mysql', 'sys', 'performance_schema')")
    if tables:
        statement = "CHECKSUM TABLE " + ", ".join(table for table, in tables)
        first, *others = [member.sql(statement) for member in shared_cluster.members]
        assert others == [first, first]
    shared_cluster.namespace.check()


@pytest.fixture
def programs(tmp_path, version):
    return Programs(tmp_path, version)


@pytest.fixture
def stock(programs):
    with stock_server(programs) as server:
        yield server
    shutil.rmtree(programs.directory / "stock")
