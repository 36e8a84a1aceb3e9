# SPDX-License-Identifier: Apache-2.0
"""The S3 store against SeaweedFS, with mysqld on loopback, in the versions that test_archive.py runs only as `long`."""

import base64
import hashlib
import http.client
import json
import re
import shutil
import ssl
import threading
import time
import urllib.error
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import holds, wait_for
from harness.backup_program import SETTINGS, Archiver, Pod
from harness.link import Link
from harness.loopback_cluster import LoopbackCluster
from harness.seaweed import LOOPBACK, Seaweed
from harness.tinyproxy import Tinyproxy

MIB = 1 << 20
PREFIX = "site one/é+&%2B=~*?#<"


class Gateway:
    """A proxy in front of the store. It notes in `violations` what a stricter S3 server would refuse, and sends the
    response of `inject`, if that returns one, instead of passing the request on. If `lose` is true of a request, the
    store gets it, and the client gets no answer."""

    def __init__(self, s3):
        self.requests, self.violations, self.inject = [], [], lambda method, path: None
        self.lose, self.headers = lambda method, path: False, None
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if len(body) < int(self.headers.get("Content-Length", 0)):
                    raise ConnectionError("the request was cut off")
                gateway.requests.append((self.command, self.path))
                gateway.headers = self.headers
                if self.command == "PUT" and self.headers["Content-MD5"] != content_md5(body):
                    gateway.violations.append(f"{self.path} lacks the MD5 that Object Lock needs")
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
                if gateway.lose(self.command, self.path):
                    raise ConnectionError("the answer is lost")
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


def content_md5(body):
    return base64.b64encode(hashlib.md5(body).digest()).decode()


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


@pytest.fixture
def proxy():
    with Tinyproxy() as proxy:
        yield proxy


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

        gateway.inject = lambda method, path: method == "PUT" and (200, b"<html>Please log in.</html>", None)
        status = wait_for(lambda: "not as S3 does" in (status := archiver.status()).get("message", "") and status)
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
    padded = {name: f"\ufeff{value}\r\n" for name, value in s3.credentials.items()}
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

    # Amazon's tokens are in Base64. The real server checks the signature of the request that carries this one.
    token = "1u+/Gc== %2B&é"
    page = ("<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>"
            f"{token.replace('&', '&amp;')}</NextContinuationToken></ListBucketResult>")
    gateway.inject = lambda method, path: "?delimiter" in path and (200, page.encode(), None)
    pod(site.cluster, s3, settings={"endpoint": gateway.endpoint}).run("survey")
    assert [token] in (parse_qs(urlsplit(path).query).get("continuation-token") for _, path in gateway.requests)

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


def test_a_locked_bucket_takes_backups_and_keeps_what_is_deleted(s3, gateway, site):
    rule = (b"<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule><DefaultRetention>"
            b"<Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule></ObjectLockConfiguration>")
    s3.request("PUT", "/locked", headers={"x-amz-bucket-object-lock-enabled": "true"})
    s3.request("PUT", "/locked", "object-lock=", rule, {"content-md5": content_md5(rule)})
    locked = {"endpoint": gateway.endpoint, "bucket": "locked", "prefix": None}

    def versions(kind):
        entries = re.findall(f"<{kind}>(.*?)</{kind}>", s3.request("GET", "/locked", "versions=").decode())
        return [[re.search(f"<{name}>(.*?)<", entry)[1] for name in ("Key", "VersionId")] for entry in entries]

    backup = pod(site.cluster, s3, settings=locked, backup="first").run("snapshot")
    key, version = next(entry for entry in versions("Version") if entry[0].endswith("manifest.json"))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        s3.request("DELETE", f"/locked/{key}", f"versionId={version}")

    pod(site.cluster, s3, settings=locked).run("delete", "first")
    assert pod(site.cluster, s3, settings=locked).catalog()["backups"] == []

    for key, version in versions("DeleteMarker"):
        s3.request("DELETE", f"/locked/{key}", f"versionId={version}")
    assert pod(site.cluster, s3, settings=locked).run("restore")["gtids"] == backup["gtids"]


def test_the_stores_proxy_is_used_with_its_login_which_no_message_has(s3, gateway, proxy, site):
    def survey(settings, files, status=0):
        job = pod(site.cluster, s3, settings={"proxy": proxy.url} | settings, files={"ca.crt": s3.ca} | files)
        job.environment = {"no_proxy": "*"}
        result = job.run("survey", status=status)
        assert "wrong" not in job.log + str(result) and proxy.password not in job.log + str(result)
        return result

    for endpoint, method in (s3.endpoint, "GET"), (s3.tls_endpoint, "CONNECT"):
        assert survey({"endpoint": endpoint}, proxy.credentials)["sources"]
        assert proxy.requests()[-1][0] == method
        assert "the proxy answers 407" in survey({"endpoint": endpoint}, {}, 1)["message"]
        refusal = survey({"endpoint": endpoint}, proxy.credentials | {"PROXY_PASSWORD": "wrong"}, 1)
        assert refusal["reason"] == "StoreUnavailable" and f"through the proxy {proxy.url}" in refusal["message"]

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(s3.directory / "tls.crt", s3.directory / "tls.key")
    with Link((LOOPBACK, proxy.port), context) as link:
        assert survey({"proxy": f"https://{link.authority}"}, proxy.credentials)["sources"]

    # The gateway stands in for the proxy here, since tinyproxy allows only plain passwords.
    gateway.inject = lambda method, path: (403, b"", None)
    survey({"proxy": gateway.endpoint}, {"PROXY_USER": "a@b", "PROXY_PASSWORD": "%41:é /\r\n"}, 1)
    assert base64.b64decode(gateway.headers["Proxy-Authorization"].split()[1]).decode() == "a@b:%41:é /"

    assert "without PROXY_USER" in survey({}, {"PROXY_PASSWORD": "wrong"}, 1)["message"]
    for url in (f"http://site:wrong@{LOOPBACK}:{proxy.port}", f"socks5://{LOOPBACK}", f"{proxy.url}/a"):
        assert survey({"proxy": url}, {}, 2)["reason"] == "InvalidRequest"


def test_proxy_variables_count_only_outside_a_pod_and_only_for_s3(s3, proxy, site):
    url = f"http://{proxy.user}:{proxy.password}@{LOOPBACK}:{proxy.port}"

    def targets(environment, endpoint=s3.tls_endpoint, **variables):
        before = len(proxy.requests())
        job = pod(site.cluster, s3, settings={"endpoint": endpoint}, files={"ca.crt": s3.ca}, **variables)
        job.environment = environment
        assert job.catalog()["backups"] and "without the archiver" not in job.log
        return {target.removeprefix("http://").split("/")[0] for _, target in proxy.requests()[before:]}

    assert targets({"http_proxy": url}, s3.endpoint) == {s3.endpoint.removeprefix("http://")}
    assert targets({"https_proxy": url, "no_proxy": LOOPBACK}) == set()
    assert targets({"https_proxy": url, "KUBERNETES_SERVICE_HOST": LOOPBACK}) == set()

    archiver = pod(site.cluster, s3, Archiver, settings={"endpoint": s3.tls_endpoint}, files={"ca.crt": s3.ca})
    archiver.environment = {"https_proxy": url, "all_proxy": url}
    with archiver:
        archiver.wait_current()
        assert targets(archiver.environment, archiver=archiver.address)
    assert {target for method, target in proxy.requests() if method == "CONNECT"} == {
        s3.tls_endpoint.removeprefix("https://")}


def assert_within(cap, link, start):
    """At no time has more arrived than the cap allows since the start. A slow machine cannot fail this."""
    times, sizes = zip(*((when - start, size) for when, size in link.sent if when >= start))
    for elapsed, total in zip(times, accumulate(sizes)):
        assert total <= cap * (1.05 * elapsed + 0.2), f"{total} bytes after {elapsed:.2f} s"
    return sum(sizes)


def test_a_backup_and_the_archiver_keep_to_one_cap_together(s3, gateway, site):
    cluster, cap, waiting, go = site.cluster, 4 * MIB, set(), threading.Event()

    def hold_the_start_of_each_upload(method, path):
        if path.endswith("?uploads="):
            waiting.add(path)
            go.wait()

    with Link(gateway.server.server_address) as link, ExitStack() as stack:
        capped = {"settings": {"endpoint": f"http://{link.authority}"}, "bandwidth": cap}
        archiver = stack.enter_context(pod(cluster, s3, Archiver, **capped))
        archiver.wait_current()

        gateway.inject = hold_the_start_of_each_upload
        stack.callback(go.set)
        job = pod(cluster, s3, backup="capped", archiver=archiver.address, **capped).start("snapshot")
        stack.callback(job.kill)
        wait_for(lambda: len(waiting) == 1, timeout=300)
        add_noise(cluster.primary, 9000)
        wait_for(lambda: len(waiting) == 2)

        start = time.monotonic()
        go.set()
        backup = job.finish()
        archiver.wait_current()
        assert assert_within(cap, link, start) > backup["size"] + 8 * MIB
        archiver.kill()  # or it would upload its segments again, merged

    result = pod(cluster, s3, backup="never", bandwidth="1Mi").run("snapshot", status=2)
    assert "the bandwidth '1Mi' is not a number" in result["message"]


@pytest.mark.long
def test_an_upload_at_the_least_bandwidth_outlasts_the_time_outs(s3, gateway, site):
    cluster, cap = site.cluster, 16384
    with pod(cluster, s3, Archiver) as archiver:
        archiver.wait_current()
    with Link(gateway.server.server_address) as link:
        with pod(cluster, s3, Archiver, settings={"endpoint": f"http://{link.authority}"}, bandwidth=cap) as archiver:
            archiver.wait_current()
            gateway.requests.clear()
            start = time.monotonic()
            add_noise(cluster.primary, 1400)
            wait_for(lambda: archiver.status()["archivedGTIDs"] == cluster.primary.gtids(), timeout=300)
            assert 80 * cap < assert_within(cap, link, start) < 110 * cap, "it was sent once, and over 80 s"


@pytest.mark.long
def test_a_slow_link_beyond_a_proxy_is_not_taken_for_dead(s3, proxy, site):
    with pod(site.cluster, s3, Archiver) as archiver:
        archiver.wait_current()
    with Link(("127.0.0.1", s3.ports["s3.port.https"])) as link:
        settings = {"endpoint": f"https://{link.authority}", "proxy": proxy.url}
        with pod(site.cluster, s3, Archiver, proxy.credentials | {"ca.crt": s3.ca}, settings) as archiver:
            archiver.wait_current()
            link.seconds_per_byte = 1 / 32768
            add_noise(site.cluster.primary, 3000)
            wait_for(lambda: archiver.status()["archivedGTIDs"] == site.cluster.primary.gtids(), timeout=400)
            assert sum(size for _, size in link.sent) < 7 << 20, "it was sent at most twice"


class Outages(ExitStack):
    """Each method starts a job, lets the store go away in the midst of it, and notes how to bring the store back and
    what to check then. The jobs wait side by side."""

    def __init__(self, cluster, s3):
        super().__init__()
        self.cluster, self.s3, self.jobs = cluster, s3, []

    def add(self, job, verb, away, cause, mend, check):
        self.callback(job.start(verb).kill)
        wait_for(lambda: away() or job.process.poll() is not None, timeout=300)
        self.jobs.append(SimpleNamespace(pod=job, cause=cause, mend=mend, check=check))

    def link(self, target, silent=False):
        link = self.enter_context(Link(target))
        link.fail_after(9 * MIB, silent)  # in the second part
        return link

    def assert_restored(self, job):
        with job.restored() as server:
            assert checksum(server) == checksum(self.cluster.primary)

    def assert_stored(self, read, folder):
        piece, = json.loads(read(folder + "manifest.json"))["content"]["pieces"]
        assert hashlib.sha256(read(folder + piece["name"])).hexdigest() == piece["sha256"]

    def proxy_down_in_a_backup(self, proxy):
        """Afterwards the answers to a part, and to the completion of the upload, are lost once each."""
        gateway, link = Gateway(self.s3), self.link((LOOPBACK, proxy.port))
        self.callback(gateway.server.shutdown)
        gateway.lose = lambda method, path: (("partNumber=2" in path or "?uploadId" in path) and
                                             gateway.requests.count((method, path)) == 1)
        prefix = f"outage-{link.port}"

        def check(job, result):
            sent = [re.search(r"\?(partNumber=\d+|upload[sI])", path)[1] for method, path in gateway.requests
                    if method != "GET" and "?" in path]
            assert sent[:4] == ["uploads", "partNumber=1", "partNumber=2", "partNumber=2"]
            assert sent[-2:] == ["uploadI"] * 2 and gateway.violations == []
            self.assert_stored(self.s3.get, f"{prefix}/{self.cluster.source_id}/backups/a/")

        job = pod(self.cluster, self.s3, files=proxy.credentials, backup="a",
                  settings={"endpoint": gateway.endpoint, "proxy": f"http://{link.authority}", "prefix": prefix})
        self.add(job, "snapshot", lambda: link.failed, f"through the proxy http://{link.authority}", link.mend, check)

    def archiver_replaced_in_a_backup(self, volume):
        first, second = (Archiver(self.cluster, {"directory": str(volume)}, bandwidth=16 * MIB) for _ in range(2))
        self.enter_context(first).wait_current()
        link = self.link((first.address, 9443))

        def mend():
            self.enter_context(second).wait_current()
            link.target = second.address, 9443
            link.mend()

        def check(job, result):
            assert link.total < result["size"] + 4 * MIB, "the first part is not sent again"
            self.assert_stored(lambda key: (volume / key).read_bytes(), f"{self.cluster.source_id}/backups/b/")

        job = Pod(self.cluster, {"archiver": {}}, backup="b", archiver=link.authority, bandwidth=16 * MIB)
        self.add(job, "snapshot", lambda: link.failed, "cannot reach the archiver", mend, check)
        first.kill()

    def bad_gateway_in_a_replay(self):
        """By then mysqld runs, with settings that would end an idle connection after a second."""
        gateway, down = Gateway(self.s3), threading.Event()
        self.callback(gateway.server.shutdown)

        def fail_segments_after_the_data(method, path):
            if "/binlogs/" in path and any("/data-" in earlier for _, earlier in gateway.requests):
                down.set()
                return 502, b"<html>Bad Gateway", None

        def mend():
            gateway.inject = lambda method, path: None

        gateway.inject = fail_segments_after_the_data
        job = pod(self.cluster, self.s3, settings={"endpoint": gateway.endpoint})
        job.variables["settings"] = json.dumps(SETTINGS | {"wait_timeout": "1", "interactive_timeout": "1"})
        self.add(job, "restore", down.is_set, "answers 502", mend, lambda job, result: self.assert_restored(job))

    def silence_in_a_backup(self):
        link = self.link((LOOPBACK, self.s3.ports["s3.port.https"]), silent=True)
        job = pod(self.cluster, self.s3, files={"ca.crt": self.s3.ca}, backup="c",
                  settings={"endpoint": f"https://{link.authority}", "prefix": "silence"})
        self.add(job, "snapshot", lambda: link.failed, "Timeout", link.mend,
                 lambda job, result: self.assert_stored(self.s3.get, f"silence/{self.cluster.source_id}/backups/c/"))

    def silence_in_a_restore(self):
        link = self.link((LOOPBACK, self.s3.ports["s3.port"]), silent=True)
        job = pod(self.cluster, self.s3, settings={"endpoint": f"http://{link.authority}"})
        self.add(job, "restore", lambda: link.failed, "Timeout", link.mend,
                 lambda job, result: self.assert_restored(job))

    def no_name_in_a_restore(self):
        """In a mount namespace of its own, the job resolves names only by a file."""
        link = self.link((LOOPBACK, self.s3.ports["s3.port"]))
        job = pod(self.cluster, self.s3, settings={"endpoint": f"http://store.test:{link.port}"})
        hosts, services = job.root / "hosts", job.root / "nsswitch.conf"
        hosts.write_text(f"{LOOPBACK} store.test\n")
        services.write_text("hosts: files\n")
        mounts = "".join(f"{shutil.which('mount')} --bind {file} /etc/{file.name} && " for file in (hosts, services))
        job.wrapper = [shutil.which("unshare"), "--mount", "/bin/sh", "-c", mounts + 'exec "$0" "$@"']

        def mend():
            hosts.write_text(f"{LOOPBACK} store.test\n")
            link.mend()

        self.add(job, "restore", lambda: link.failed, "resolve host", mend,
                 lambda job, result: self.assert_restored(job))
        hosts.write_text("")


@pytest.mark.parametrize("seconds", [20, pytest.param(600, marks=pytest.mark.long)])
def test_an_outage_costs_only_the_wait(s3, proxy, site, tmp_path, seconds):
    with pod(site.cluster, s3, Archiver) as archiver:
        add_noise(site.cluster.primary, 10)
        archiver.wait_current()

    with Outages(site.cluster, s3) as outages:
        outages.proxy_down_in_a_backup(proxy)
        outages.archiver_replaced_in_a_backup(tmp_path)
        outages.bad_gateway_in_a_replay()
        if seconds > 120:  # it takes a minute to notice silence, and as long for a cached address to expire
            outages.silence_in_a_backup()
            outages.silence_in_a_restore()
            outages.no_name_in_a_restore()

        holds(lambda: [job.pod.log for job in outages.jobs if job.pod.process.poll() is not None] == [], seconds)
        for job in outages.jobs:
            job.mend()
        for job in outages.jobs:
            job.check(job.pod, job.pod.finish())
            assert re.search(f"Waiting for the store.*{job.cause}(.|\n)*The store is back", job.pod.log), job.pod.log
            assert proxy.password not in job.pod.log
