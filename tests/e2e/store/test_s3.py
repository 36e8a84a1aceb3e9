# SPDX-License-Identifier: Apache-2.0
"""The S3 store against SeaweedFS, with mysqld on loopback, in the versions that test_archive.py runs only as `long`."""

import hashlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from harness import wait_for
from harness.backup_program import Archiver, Pod
from harness.loopback_cluster import LoopbackCluster
from harness.seaweed import Seaweed

PREFIX = "site one/é+&"


class Gateway:
    """A proxy in front of the store. It notes in `violations` what a stricter S3 server would refuse, and sends the
    response of `inject`, if that returns one, instead of passing the request on."""

    def __init__(self, s3):
        self.requests, self.violations, self.inject = [], [], lambda method, path: None
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                gateway.requests.append((self.command, self.path))
                if self.headers["x-amz-content-sha256"] != hashlib.sha256(body).hexdigest():
                    gateway.violations.append(f"{self.path} lacks the hash of its body")
                gateway.violations += [name for name in self.headers if "checksum" in name.lower()]

                answer = gateway.inject(self.command, self.path)
                if not answer:
                    upstream = http.client.HTTPConnection(s3.address, s3.ports["s3.port"])
                    upstream.request(self.command, self.path, body, dict(self.headers))
                    response = upstream.getresponse()
                    answer = response.status, response.read(), response.getheader("ETag")
                    upstream.close()
                status, body, etag = answer
                self.send_response_only(status)
                self.send_header("Content-Length", len(body))
                if etag:
                    self.send_header("ETag", etag)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_PUT = do_POST = do_DELETE = relay

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *arguments: None  # a client that was killed
        self.endpoint = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()


def fault(status, code, message="Try again."):
    return status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode(), None


@pytest.fixture(scope="module")
def s3():
    with Seaweed() as s3:
        yield s3


@pytest.fixture
def gateway(s3):
    gateway = Gateway(s3)
    yield gateway
    gateway.server.shutdown()
    gateway.server.server_close()
    assert gateway.violations == []


def pod(cluster, s3, /, kind=Pod, files=None, settings=None, **variables):
    store = {"endpoint": s3.endpoint, "bucket": s3.bucket, "prefix": PREFIX, "pathStyle": True} | (settings or {})
    return kind(cluster, {"s3": store}, s3.credentials | (files or {}), **variables)


def fill(server):
    """Adds data that does not compress, so that an upload has several parts."""
    server.sql("CREATE DATABASE shop")
    server.sql("CREATE TABLE shop.noise (id INT AUTO_INCREMENT PRIMARY KEY, a BLOB)")
    add_noise(server, 10000)


def add_noise(server, count):
    with server.connect() as connection:
        connection.rows("SET cte_max_recursion_depth = %s", count)
        connection.rows("INSERT INTO shop.noise (a) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                        "WHERE i < %s) SELECT RANDOM_BYTES(1024) FROM n", count)


def checksum(server):
    return server.sql("CHECKSUM TABLE shop.noise")[0][1]


@pytest.fixture(scope="module")
def site(s3):
    """One member, with a backup."""
    with LoopbackCluster("8.0.33", 1) as cluster:
        fill(cluster.primary)
        yield SimpleNamespace(cluster=cluster, folder=f"{PREFIX}/{cluster.source_id}/",
                              backup=pod(cluster, s3, backup="first").run("snapshot"))


def test_a_killed_backup_is_unusable_and_the_next_survives_transient_store_errors(s3, gateway, site):
    cluster, through = site.cluster, {"endpoint": gateway.endpoint}
    halfway, killed = threading.Event(), threading.Event()

    def hang_on_the_second_part(method, path):
        if "partNumber=2" in path:
            halfway.set()
            killed.wait()
            return fault(500, "InternalError")

    gateway.inject = hang_on_the_second_part
    job = pod(cluster, s3, settings=through, backup="second").start("snapshot")
    try:
        wait_for(lambda: halfway.is_set() or job.process.poll() is not None, timeout=300)
    finally:
        job.kill()
        killed.set()
    assert halfway.is_set(), job.log
    assert s3.keys(".uploads/")
    assert [backup["name"] for backup in pod(cluster, s3).catalog()["backups"]] == ["first"]
    assert pod(cluster, s3, backup="second").refusal() == ("BackupNotFound", "backup second was never finished")

    def fail_each_once(method, path):
        if gateway.requests.count((method, path)) == 1:
            return fault(200, "InternalError") if method == "POST" else fault(503, "SlowDown")

    gateway.requests.clear()
    gateway.inject = fail_each_once
    third = pod(cluster, s3, settings=through, backup="third").run("snapshot")
    assert third["size"] > 8 << 20 and third["donor"] == "db-0"
    assert s3.keys(".uploads/") == [] and s3.keys(site.folder + "backups/second/") == []

    manifest = json.loads(s3.get(site.folder + "backups/third/manifest.json"))["content"]
    piece, = manifest["pieces"]
    assert hashlib.sha256(s3.get(site.folder + "backups/third/" + piece["name"])).hexdigest() == piece["sha256"]


def test_the_archive_waits_out_a_store_that_refuses_and_restores_from_the_bucket_alone(s3, gateway, site):
    cluster = site.cluster
    with pod(cluster, s3, Archiver, settings={"endpoint": gateway.endpoint}) as archiver:
        archiver.wait_current()
        gateway.inject = lambda method, path: method == "PUT" and fault(403, "QuotaExceeded", "The bucket is full.")
        add_noise(cluster.primary, 9000)  # one transaction of several parts
        cluster.primary.sql("ALTER TABLE shop.noise ADD COLUMN b JSON")
        cluster.primary.sql("UPDATE shop.noise SET b = JSON_ARRAY(id) WHERE id < 100")
        status = wait_for(lambda: (status := archiver.status())["state"] == "Stalled" and status)
        assert status["reason"] == "StoreUnavailable" and "403 QuotaExceeded: The bucket is full." in status["message"]
        assert status["archivedGTIDs"] != cluster.primary.gtids()

        gateway.inject = lambda method, path: None
        archiver.wait_current()
        wait_for(lambda: archiver.status()["state"] == "Archiving")
    assert s3.keys(".uploads/") == []

    restore = pod(cluster, s3, files={"ca.crt": s3.ca}, settings={"endpoint": s3.tls_endpoint}, source_id=None,
                  cluster=None, peer_domain=None)
    assert restore.run("restore")["gtids"] == cluster.primary.gtids()
    with restore.restored() as server:
        assert checksum(server) == checksum(cluster.primary)


def test_each_way_to_a_bucket_works_or_says_why_not(s3, site):
    def survey(status=0, **options):
        return pod(site.cluster, s3, **options).run("survey", status=status)

    by_name = {"endpoint": f"http://localhost:{s3.ports['s3.port']}", "pathStyle": False, "region": "eu-west-3"}
    padded = {name: value + "\n" for name, value in s3.credentials.items()}
    for options in ({"settings": by_name}, {"files": padded}, {"settings": {"prefix": f"/{PREFIX}//"}}):
        assert survey(**options)["sources"][0]["sourceID"] == site.cluster.source_id
    assert survey(settings={"prefix": None})["sources"] == []

    for options, words in [
        ({"settings": {"endpoint": s3.tls_endpoint}}, "certificate"),
        ({"files": {"AWS_SECRET_ACCESS_KEY": "a wrong secret"}}, "403 SignatureDoesNotMatch"),
        ({"settings": {"bucket": "absent"}}, "404 NoSuchBucket"),
    ]:
        result = survey(1, **options)
        assert result["reason"] == "StoreUnavailable" and words in result["message"]
        assert "a wrong secret" not in result["message"]

    for settings in ({"endpoint": "ftp://127.0.0.1"}, {"prefix": "a/../b"}, {"bucket": ""}, {"region": "a:b"}):
        assert survey(2, settings=settings)["reason"] == "InvalidRequest"


def test_a_store_that_is_down_is_named_in_the_status(s3, gateway, site):
    gateway.server.shutdown()
    gateway.server.server_close()
    with pod(site.cluster, s3, Archiver, settings={"endpoint": gateway.endpoint}) as archiver:
        status = wait_for(lambda: (status := archiver.status())["state"] == "Stalled" and status)
    assert status["reason"] == "StoreUnavailable" and f"cannot reach {gateway.endpoint}" in status["message"]
    assert "archivedGTIDs" not in status and "backups" not in status, "nothing may be purged, or taken for deleted"


def test_a_listing_of_several_pages_is_read_to_its_end(s3, gateway, site):
    keys = [f"{site.folder}backups/a-leftover/{number}" for number in range(1001)]
    for key in keys:
        s3.put(key, b"")
    assert pod(site.cluster, s3, settings={"endpoint": gateway.endpoint}).catalog()["backups"][0]["name"] == "first"
    assert any("continuation-token" in path for _, path in gateway.requests)

    pod(site.cluster, s3).run("delete", "a-leftover")
    assert s3.keys(site.folder + "backups/a-leftover/") == []


def test_a_successor_of_the_same_name_leaves_its_predecessor_alone(s3, site):
    before = s3.keys(site.folder)
    with LoopbackCluster("9.6.0", 1) as cluster:
        assert [source["sourceID"] for source in pod(cluster, s3).run("survey")["sources"]] == [site.cluster.source_id]
        assert pod(cluster, s3, cluster="shop/another").run("survey")["sources"] == []

        cluster.primary.sql("CREATE DATABASE shop")
        cluster.primary.sql("CREATE TABLE shop.noise (id INT AUTO_INCREMENT PRIMARY KEY, a BLOB)")
        with pod(cluster, s3, Archiver, retention="1ms") as archiver:
            pod(cluster, s3, backup="first").run("snapshot")
            for _ in range(3):
                add_noise(cluster.primary, 10)
                cluster.primary.sql("FLUSH LOCAL BINARY LOGS")
            archiver.wait_current()

        reason, message = pod(cluster, s3, source_id=None).refusal()
        assert reason == "InvalidRequest" and cluster.source_id in message and site.cluster.source_id in message

        restore = pod(cluster, s3)
        assert restore.run("restore")["transactions"] == 3
        with restore.restored() as server:
            assert checksum(server) == checksum(cluster.primary)

        pod(cluster, s3).run("delete", "--all")
        assert s3.keys(f"{PREFIX}/{cluster.source_id}/") == []
    assert s3.keys(site.folder) == before
