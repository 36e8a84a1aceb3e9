# SPDX-License-Identifier: Apache-2.0
"""A cluster whose store is behind a proxy and a slow link. tests/e2e/store/test_s3.py has the details, without pods."""

from datetime import datetime

import pytest

from harness import holds, wait_for
from harness.backups import TEST_BACKUP, Backups, wait_restore
from harness.link import Link
from harness.seaweed import HUB, LOOPBACK, Seaweed
from harness.tinyproxy import Tinyproxy

CAP = 64 * 1024


@pytest.mark.long
def test_a_cluster_is_backed_up_and_restored_through_a_proxy_within_its_cap(namespace, daemon):
    # The endpoint is on the hub's loopback, which a pod can reach only through the proxy.
    with Seaweed() as s3, Tinyproxy(HUB) as proxy, Link((LOOPBACK, s3.ports["s3.port.https"])) as link:
        namespace.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3"},
                         "stringData": s3.credentials | proxy.credentials | {"ca.crt": s3.ca}})
        store = {"endpoint": f"https://{link.authority}", "bucket": s3.bucket, "proxy": proxy.url,
                 "credentialsSecret": "s3", "caSecret": "s3"}
        cluster = namespace.cluster(replicas=1, backup=TEST_BACKUP | {"store": {"s3": store}, "bandwidth": "64Ki"})
        backups = Backups(cluster.wait_healthy()).wait_current()

        link.fail_after(4 * CAP)
        backups.start("second")
        wait_for(lambda: link.failed, timeout=300)
        cluster.sql("CREATE DATABASE meanwhile")
        assert proxy.url in cluster.wait_condition("BackedUp", "False", "StoreUnavailable")["message"]
        holds(lambda: backups.objects()["second"]["phase"] == "Running", 20)
        assert proxy.password not in str(cluster.get()) + str(namespace.list("Pod"))
        link.mend()
        backups.wait("second")

        first = next(status for name, status in backups.objects().items() if name != "second")
        start, end = (datetime.fromisoformat(first[name]) for name in ("startTime", "completionTime"))
        assert (end - start).total_seconds() > first["size"] / CAP > 20

        backups.wait_current().wait_archived()
        copy = backups.restore("copy")
        assert wait_restore(copy)["backup"] == "second"
        assert copy.wait_healthy().sql("SHOW DATABASES LIKE 'meanwhile'")
