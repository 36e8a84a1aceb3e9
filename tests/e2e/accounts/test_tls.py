# SPDX-License-Identifier: Apache-2.0
"""Certificates are renewed and replaced while clients write, and nothing restarts or reconnects."""

import signal
import socket
import ssl
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import Namespace, lab, wait_for
from harness.access import Account, error_of, write_secret
from harness.cluster import AGENT_PORT, CLUSTER_LABEL
from harness.load import Writers, assert_same_data

DAY = 24 * 3600
INSECURE_TRANSPORT = 3159
CLIENT_PORT, MEMBER_PORT = 3306, 33062

OPENSSL_CONFIG = """
[ca]
default_ca = own
[own]
database = index
new_certs_dir = .
rand_serial = yes
default_md = sha256
policy = any
copy_extensions = copy
[any]
commonName = supplied
"""


def make_certificate(directory, name, extension, issuer=None, lifetime=30 * DAY, key="ec"):
    """Returns a certificate that became valid a day ago, and its key."""
    def openssl(*arguments):
        subprocess.run(["openssl", *arguments], cwd=directory, check=True, capture_output=True)

    def date(offset):
        return time.strftime("%y%m%d%H%M%SZ", time.gmtime(time.time() + offset))

    (directory / "config").write_text(OPENSSL_CONFIG)
    (directory / "index").write_text("")
    openssl("req", "-new", "-nodes", "-newkey", key, *["-pkeyopt", "ec_paramgen_curve:P-256"] * (key == "ec"),
            "-subj", f"/CN={name}", "-addext", extension, "-keyout", f"{name}.key", "-out", "request")
    signer = ["-cert", f"{issuer}.crt"] if issuer else ["-selfsign"]
    openssl("ca", "-batch", "-notext", "-config", "config", *signer, "-keyfile", f"{issuer or name}.key",
            "-startdate", date(-DAY), "-enddate", date(lifetime), "-in", "request", "-out", f"{name}.crt")
    return [(directory / f"{name}.{suffix}").read_text() for suffix in ("crt", "key")]


def make_secret(directory, name, host, **options):
    ca, ca_key = make_certificate(directory, f"{name}-ca", "basicConstraints=critical,CA:TRUE", **options)
    certificate, key = make_certificate(directory, name, f"subjectAltName=DNS:{host}", f"{name}-ca", **options)
    return {"ca.crt": ca, "ca.key": ca_key, "tls.crt": certificate, "tls.key": key}


def served(member, port, ca, host):
    """The certificate on that port, which must be good for the host."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=ca)
    with socket.create_connection((member.ip, port), timeout=20) as plain:
        if port != AGENT_PORT:  # MySQL greets first, and is then asked for TLS
            plain.recv(int.from_bytes(plain.recv(4, socket.MSG_WAITALL)[:3], "little"), socket.MSG_WAITALL)
            plain.sendall(b"\x20\0\0\1" + struct.pack("<IIB23x", 0x8a00, 1 << 24, 45))
        with context.wrap_socket(plain, server_hostname=host) as secure:
            return secure.getpeercert()


def wait_served(cluster, ca, host, ports=(CLIENT_PORT,), accept=bool):
    def everywhere():
        for member in cluster.members:  # any change makes the kubelet refresh its Secrets, ahead of its minute
            cluster.namespace.patch("Pod", member.name, {"metadata": {"annotations": {"now": str(time.time())}}})
        return all(accept(served(member, port, ca, host)) for member in cluster.members for port in ports)

    wait_for(everywhere, f"a certificate for {host}", timeout=240, interval=3)


@contextmanager
def undisturbed(cluster):
    def state():
        streams = cluster.sql("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")
        links = cluster.namespace.daemons[0].log().count("Connected to the agent")
        return [member.mysqld_pid for member in cluster.members], streams, links

    before = state()
    with Writers(cluster, count=1, pause=0.2, timeout=5) as writers:
        yield
        writers.wait_progress()
    assert state() == before
    writers.assert_kept()
    assert_same_data(cluster)


def switch_over(cluster):
    """After a switchover, every connection between members is new."""
    assert cluster.wait_operation(cluster.operation("Switchover"))["phase"] == "Succeeded"
    cluster.wait_healthy()


@contextmanager
def aged_cluster(directory, lifetime, **spec):
    """Its certificates are near their end. They are not renewed until adopt() makes them the cluster's."""
    with Namespace("tls") as site:
        site.daemon()
        write_secret(site, "db-internal", make_secret(directory, "member", "mysqlop-agent", lifetime=lifetime)
                     | {"replication-key": "k" * 64})
        yield site.cluster(replicas=2, failover={"timeout": "20s"}, **spec).wait_healthy()


def adopt(cluster):
    mark = {CLUSTER_LABEL: cluster.name}
    cluster.namespace.patch("Secret", "db-internal", {"metadata": {"labels": mark, "annotations": mark}})


def renew(cluster):
    """Returns the new CA."""
    old = cluster.secret("internal")["ca.crt"].decode()
    account = Account(cluster.namespace, "MySQLUser", "renewed").wait()
    assert account.secret["ca.crt"] == old

    with undisturbed(cluster):
        adopt(cluster)
        new = wait_for(lambda: account.secret["ca.crt"] != old and account.secret["ca.crt"])
        served(cluster.primary, CLIENT_PORT, new, "mysqlop-agent")
        wait_served(cluster, old, "db", (CLIENT_PORT, MEMBER_PORT, AGENT_PORT),
                    lambda certificate: ssl.cert_time_to_seconds(certificate["notAfter"]) > time.time() + 365 * DAY)
    return new


@pytest.fixture(scope="module")
def cluster(kube, tmp_path_factory):
    with aged_cluster(tmp_path_factory.mktemp("certificates"), 3600) as cluster:
        yield cluster


def test_the_ca_and_the_certificate_are_renewed(cluster):
    ca = renew(cluster)
    subprocess.run(["openssl", "x509", "-noout", "-checkend", str(365 * DAY)], input=ca.encode(), check=True)
    cluster.namespace.daemons[0].restart()
    switch_over(cluster)


@pytest.mark.long
@pytest.mark.parametrize("version", ["8.0.33", "9.6.0"])
def test_the_old_certificates_are_not_missed_once_they_expire(kube, tmp_path, version):
    end = time.time() + 200
    with aged_cluster(tmp_path, 200, version=version) as cluster:
        ca = renew(cluster)
        wait_for(lambda: time.time() > end + 5, timeout=300)
        cluster.namespace.daemons[0].restart()
        switch_over(cluster)
        wait_served(cluster, ca, "db")


def test_extra_names_and_another_cluster_domain(cluster):
    site = cluster.namespace
    adopt(cluster)

    # What a kubelet with --cluster-domain=corp.example would have written for this pod.
    mounted = Path(f"/proc/{cluster.primary.agent_pid}/root/etc/resolv.conf")
    sandboxes = (lab.RUN / "nodes" / cluster.primary.node).glob("containerd/*/sandboxes/*/resolv.conf")
    resolver, = (path for path in sandboxes if path.samefile(mounted))
    resolver.write_text(resolver.read_text().replace("search ", f"search {site.name}.svc.corp.example "))
    ca = Account(site, "MySQLUser", "stranger").wait().secret["ca.crt"]

    with undisturbed(cluster):
        cluster.patch(tls={"extraNames": ["db.example.org", "192.0.2.7"]})
        for host in ("db.example.org", "192.0.2.7", f"db-ro.{site.name}.svc.corp.example"):
            wait_served(cluster, ca, host)
    with pytest.raises(ssl.SSLCertVerificationError):
        served(cluster.primary, CLIENT_PORT, ca, "other.example.org")


def test_the_users_own_certificate_and_required(cluster, tmp_path):
    site = cluster.namespace
    adopt(cluster)
    account = Account(site, "MySQLUser", "client").wait()
    own_ca = cluster.secret("internal")["ca.crt"].decode()
    plain = account.login | {"ssl": None}
    assert error_of(cluster, **account.login) is None and error_of(cluster, **plain) is None

    first, second = (make_secret(tmp_path, name, f"{name}.example.org", key=key)
                     for name, key in (("first", "rsa:2048"), ("second", "ec")))
    with undisturbed(cluster):
        cluster.patch(tls={"secretName": "db-tls", "required": True})
        assert "db-tls" in cluster.wait_condition("Healthy", "False", "SecretMissing")["message"]
        write_secret(site, "db-tls", first | {"tls.key": second["tls.key"]})
        assert "does not belong" in cluster.wait_condition("Healthy", "False", "SecretInvalid")["message"]

        write_secret(site, "db-tls", first)
        wait_for(lambda: first["ca.crt"] in account.secret["ca.crt"])
        wait_served(cluster, account.secret["ca.crt"], "first.example.org")
        for member in cluster.members:
            wait_for(lambda: error_of(member, **plain) == INSECURE_TRANSPORT)
            served(member, MEMBER_PORT, own_ca, "mysqlop-agent")

        write_secret(site, "db-tls", second)
        wait_served(cluster, second["ca.crt"], "second.example.org")

    switch_over(cluster)
    replica, = cluster.replicas
    pid = replica.mysqld_pid
    replica.signal_mysqld(signal.SIGKILL)
    wait_for(lambda: replica.mysqld_pid != pid)
    cluster.wait_healthy()
    served(replica, CLIENT_PORT, second["ca.crt"], "second.example.org")
    assert error_of(replica, **plain) == INSECURE_TRANSPORT

    with undisturbed(cluster):
        cluster.patch(tls=None)
        wait_served(cluster, own_ca, "db")
        wait_for(lambda: error_of(cluster, **plain) is None)
