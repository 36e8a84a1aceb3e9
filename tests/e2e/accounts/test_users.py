# SPDX-License-Identifier: Apache-2.0
"""MySQLDatabase, MySQLUser and root's password, on a cluster that takes writes throughout."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from urllib.parse import unquote, urlsplit

import pymysql
import pytest
import yaml

from harness import KubeError, Namespace, holds, lab, wait_for
from harness.access import Account, ctl, error_of, plain_login, read_secret, write_secret
from harness.cluster import Cluster
from harness.load import Writers, assert_same_data
from harness.sql import Server

DENIED, LOCKED = 1045, 3118
MARKER = "Zq7marker"
AWKWARD_PASSWORD = f"{MARKER} it's \"a\" `b` \\n\\ $HOME #c %s; --\té密🐬\n"
AWKWARD_NAME = "o'a \"b`c\\d$#%_é密"
LONG = pytest.mark.long


def user(site, resource, **spec):
    return Account(site, "MySQLUser", resource, **spec)


def database(site, resource, **spec):
    return Account(site, "MySQLDatabase", resource, **spec)


def grant(name, *privileges, **more):
    return {"database": name, "privileges": privileges, **more}


def grants(server, name, host="%"):
    """The lines of SHOW GRANTS, without the account."""
    return {line.rsplit(" TO ", 1)[0].rsplit(" FROM ", 1)[0] + " WITH GRANT OPTION" * line.endswith("GRANT OPTION")
            for line, in server.sql("SHOW GRANTS FOR %s@%s", name, host)} - {"GRANT USAGE ON *.*"}


def has_account(server, name):
    return server.value("SELECT COUNT(*) FROM mysql.user WHERE user = %s", name) > 0


def collation(server, name):
    rows = server.sql("SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = %s", name)
    return rows[0][0] if rows else None


def restart_mysqld(member):
    pid = member.mysqld_pid
    member.signal_mysqld(signal.SIGKILL)
    wait_for(lambda: member.mysqld_pid != pid and member.sql("SELECT 1", timeout=5))


def assert_plain_logins(cluster, *logins):
    for member in cluster.members:
        for login in logins:
            assert not plain_login(member, **login), (member, login["user"])
    return True


@contextmanager
def never_refused(cluster, login):
    """Logs in on each member again and again, with whatever login() returns."""
    stop, members = Event(), cluster.members

    def run():
        rounds = 0
        while not stop.wait(0.01):
            for member in members:
                member.sql("SELECT 1", **login())
            rounds += 1
        return rounds

    with ThreadPoolExecutor(1) as pool:
        rounds = pool.submit(run)
        try:
            yield
        finally:
            stop.set()
        assert rounds.result() > 0


class Writer(Server):
    """The load has an account of its own, since root's password changes."""

    def __init__(self, cluster, login):
        self.service, self.login = cluster.rw, login

    def connect(self, **options):
        return self.service.connect(**self.login, **options)


@pytest.fixture(scope="module", params=["8.4.2", pytest.param("8.0.33", marks=LONG), pytest.param("9.6.0", marks=LONG)])
def site(kube, request):
    with Namespace("users") as site:
        site.daemon()
        early = user(site, "ledger", database="ledger").wait("ClusterNotFound")
        cluster = site.cluster(version=request.param, replicas=2).wait_healthy()
        with Writers(Writer(cluster, early.wait().login), count=1, pause=0.2, timeout=5) as writers:
            yield site
            writers.wait_progress()
        writers.assert_kept()
        assert_same_data(Cluster(site, "db"))
        assert not [path for path in site.log_files() if MARKER.encode() in path.read_bytes()]


@pytest.fixture
def cluster(site):
    return Cluster(site, "db").wait_healthy()


@pytest.mark.quick
def test_the_examples_let_an_application_pod_connect(site, cluster):
    database_example, user_example = (yaml.safe_load((lab.SOURCE / f"examples/{kind}.yaml").read_text())["spec"]
                                      | {"cluster": "db"} for kind in ("mysqldatabase", "mysqluser"))
    database(site, "shop", **database_example).wait()
    shop = user(site, "shop", **user_example).wait()
    keys = "type host readHost port username password database uri ca.crt public-key.pem"
    wait_for(lambda: set(shop.secret) == set(keys.split()))

    script = """cd /db; export MYSQL_PWD="$(cat password)"
        domain=$(awk '/^search/ {print $2}' /etc/resolv.conf)
        for host in $(cat host) $(cat readHost) db db.$domain; do
          mysql -N -h $host -P $(cat port) -u $(cat username) --ssl-mode=VERIFY_IDENTITY --ssl-ca=ca.crt \
            -e 'SELECT CURRENT_USER(), DATABASE(), @@read_only' $(cat database) || exit 1
        done >/dev/termination-log 2>&1"""
    cluster.wait_replicated()
    member = cluster.primary.pod["spec"]
    site.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": {
        "restartPolicy": "OnFailure", "securityContext": member["securityContext"],
        "volumes": [{"name": "db", "secret": {"secretName": "shop-connection"}}],
        "containers": [{"name": "app", "image": member["containers"][0]["image"], "command": ["sh", "-c", script],
                        "securityContext": member["containers"][0]["securityContext"],
                        "volumeMounts": [{"name": "db", "mountPath": "/db"}]}]}})

    def output():
        status = site.get("Pod", "app")["status"]
        assert status["phase"] == "Succeeded", status
        return status["containerStatuses"][0]["state"]["terminated"]["message"]

    assert wait_for(output).splitlines() == [f"shop@%\tshop\t{read_only}" for read_only in (0, 1, 0, 0)]


def test_grants_converge_both_ways(site, cluster):
    cluster.sql("CREATE DATABASE IF NOT EXISTS g_1")
    account = user(site, "grantee", maxConnections=3, grants=[
        grant("g_1", "select", "INSERT", "GRANT OPTION"), grant("*", "PROCESS", "SHOW_ROUTINE")]).wait()
    assert grants(cluster, "grantee") == {"GRANT PROCESS ON *.*", "GRANT SHOW_ROUTINE ON *.*",
                                          "GRANT SELECT, INSERT ON `g\\_1`.* WITH GRANT OPTION"}
    assert cluster.value("SELECT @@max_user_connections", **account.login) == 3
    assert error_of(cluster, "USE gx1", **account.login) == 1044  # the underscore is no wildcard

    account.patch(maxConnections=None, grants=[grant("g_1", "SELECT", table="late")]).wait("Failed")
    assert "late" in account.ready["message"]
    assert grants(cluster, "grantee") == set()  # a grant that fails holds up no revocation
    cluster.sql("CREATE TABLE g_1.late (id INT PRIMARY KEY)")
    account.wait()
    assert grants(cluster, "grantee") == {"GRANT SELECT ON `g_1`.`late`"}
    assert cluster.value("SELECT @@max_user_connections", **account.login) == 0

    account.patch(grants=[grant("g_1", "PROCESS")]).wait("InvalidSpec")
    assert "spec.grants[0].privileges" in account.ready["message"]
    account.delete()
    assert not has_account(cluster, "grantee")
    wait_for(lambda: not site.find("Secret", "grantee-connection"))


def test_nobody_gets_more_than_root(site, cluster):
    def held(name, host="%"):
        return set(cluster.sql("SELECT privilege_type FROM information_schema.user_privileges WHERE grantee = %s",
                               f"'{name}'@'{host}'"))

    mighty = user(site, "mighty", grants=[grant("*", "ALL", "GRANT OPTION")]).wait()
    assert {("SELECT",), ("CREATE USER",)} < held("mighty") <= held("root")
    assert held("mysqlop-steward", "localhost") == held("root") | {("SYSTEM_USER",)}
    cluster.wait_replicated()
    assert grants(cluster.replicas[0], "mighty") == grants(cluster, "mighty")
    for statement in ("SET sql_log_bin = 0", "SET GLOBAL max_connections = 9", "DELETE FROM mysql.global_grants",
                      "GRANT SYSTEM_USER ON *.* TO mighty", "GRANT SUPER ON *.* TO mighty",
                      "DROP USER 'mysqlop-steward'@localhost", "ALTER USER 'mysqlop-member' IDENTIFIED BY 'x'"):
        assert error_of(cluster, statement, **mighty.login) in (1045, 1142, 1227), statement

    mighty.patch(grants=[]).wait()
    assert grants(cluster, "mighty") == set()


@pytest.mark.parametrize("kind, spec, complaint", [
    ("MySQLUser", {"name": "root", "host": "10.%"}, "reserved"),
    ("MySQLUser", {"name": "mysqlop-member"}, "reserved"),
    ("MySQLUser", {"name": "mysql.sys"}, "reserved"),
    ("MySQLUser", {"name": " root"}, "space"),
    ("MySQLUser", {"name": "a\n"}, "control"),
    ("MySQLUser", {"name": "n" * 33}, "32"),
    ("MySQLUser", {"host": "a'b"}, "spec.host"),
    ("MySQLUser", {"grants": [grant("*", "SUPER")]}, "root has"),
    ("MySQLUser", {"grants": [grant("*", "FILE")]}, "root has"),
    ("MySQLUser", {"grants": [grant("mysql", "UPDATE")]}, "only SELECT"),
    ("MySQLUser", {"roles": ["mysqlop-member"]}, "reserved"),
    ("MySQLUser", {"oldPasswordLifetime": "soon"}, "spec.oldPasswordLifetime"),
    ("MySQLUser", {"passwordSecret": {"name": "a"}, "passwordHashSecret": {"name": "b"}}, "together"),
    ("MySQLDatabase", {"name": "mysql"}, "MySQL's own"),
    ("MySQLDatabase", {"name": "🐬"}, "FFFF"),
    ("MySQLDatabase", {"collation": "a; DROP"}, "spec.collation"),
])
def test_bad_input_is_refused_by_name(site, kind, spec, complaint):
    with pytest.raises(KubeError, match=complaint):
        Account(site, kind, "refused", **spec)


def test_awkward_names_and_passwords_and_their_change(site, cluster):
    quoted = "`" + AWKWARD_NAME.replace("`", "``") + "`"
    schema = database(site, "awkward", name=AWKWARD_NAME, deletionPolicy="Delete").wait()
    account = user(site, "awkward", name=AWKWARD_NAME, database=AWKWARD_NAME, passwordSecret={"name": "mine"})
    account.wait("SecretMissing")
    write_secret(site, "mine", {"password": b"nul\0" + MARKER.encode()})
    assert MARKER not in account.wait("SecretInvalid").ready["message"]
    write_secret(site, "mine", {"password": AWKWARD_PASSWORD})

    first = account.wait().login
    assert first == {"user": AWKWARD_NAME, "password": AWKWARD_PASSWORD.encode()}
    cluster.sql(f"CREATE TABLE {quoted}.{quoted} (id INT PRIMARY KEY)", **first)
    uri = urlsplit(account.secret["uri"])
    assert [unquote(part) for part in (uri.username, uri.password, uri.path[1:])] == [
        AWKWARD_NAME, AWKWARD_PASSWORD, AWKWARD_NAME]

    account.patch(grants=[grant(AWKWARD_NAME, "SELECT", table=AWKWARD_NAME)]).wait()
    assert error_of(cluster, f"SELECT * FROM {quoted}.{quoted}", **first) is None
    assert error_of(cluster, f"DELETE FROM {quoted}.{quoted}", **first) == 1142
    with pytest.raises(KubeError, match="cannot be changed"):
        account.patch(name="other")

    write_secret(site, "mine", {"password": f"{MARKER} again"})
    wait_for(lambda: account.secret["password"] == f"{MARKER} again")
    assert (error_of(cluster, **account.login), error_of(cluster, **first)) == (None, None)
    account.patch(oldPasswordLifetime="0s").wait()
    assert (error_of(cluster, **account.login), error_of(cluster, **first)) == (None, DENIED)

    account.delete()
    schema.delete()
    assert not has_account(cluster, AWKWARD_NAME) and not collation(cluster, AWKWARD_NAME)


@pytest.mark.quick
def test_a_client_without_tls_logs_in_on_every_member(site, cluster, tmp_path):
    root = {"user": "root", "password": cluster.password}
    network = cluster.primary.ip.split(".")[0] + ".%"
    logins = [root]
    for name, spec in ("plain", {}), ("plain-limited", {"host": network, "maxConnections": 2}):
        account = user(site, name, **spec).wait()
        logins.append(account.login)
        assert_plain_logins(cluster, root, account.login)

    # An account that nobody has declared shows that this client does depend on the cache, or else on the key.
    key = tmp_path / "key.pem"
    key.write_text(wait_for(lambda: account.secret["public-key.pem"]))
    assert ctl(site, "credentials", "db", "--key", "public-key.pem").stdout == key.read_text()
    cluster.sql("CREATE USER undeclared IDENTIFIED BY 'word'")
    cluster.wait_replicated()
    for member in cluster.members:
        assert "ERROR 2061" in plain_login(member, "undeclared", b"word")
        assert not plain_login(member, "undeclared", b"word", key)

    with cluster.primary.admin() as admin:
        admin.rows("FLUSH PRIVILEGES")
    cluster.wait_replicated()
    wait_for(lambda: assert_plain_logins(cluster, *logins[1:], root), timeout=20)
    assert all("ERROR 2061" in plain_login(member, "undeclared", b"word") for member in cluster.members)


@pytest.mark.long
def test_ready_waits_for_a_replica_until_that_serves_no_clients(site, cluster):
    replica, = cluster.replicas
    with replica.admin() as admin:
        admin.rows("FLUSH LOCAL TABLES WITH READ LOCK")
        account = user(site, "patient")
        wait_for(lambda: "every member" in account.ready["message"])
        account.wait()
        assert not admin.rows("SELECT 1 FROM mysql.user WHERE user = 'patient'")
    wait_for(lambda: assert_plain_logins(cluster, account.login))

    assert cluster.wait_operation(cluster.operation("Rebuild", member=replica.name))["phase"] == "Succeeded"
    assert_plain_logins(cluster, account.login)


@pytest.mark.long
def test_ready_waits_until_a_replica_refuses_a_leaked_password(site, cluster):
    account = user(site, "leaky").wait()
    leaked = account.login
    write_secret(site, "leaky-connection", {"password": "second"})
    wait_for(lambda: account.status["oldPasswordExpires"])

    replica, = cluster.replicas
    with replica.admin() as admin:
        admin.rows("FLUSH LOCAL TABLES WITH READ LOCK")
        account.patch(oldPasswordLifetime="0s")
        wait_for(lambda: error_of(cluster, **leaked) == DENIED and account.ready["reason"] == "Pending")
        holds(lambda: account.ready["reason"] == "Pending", 1.5)
    account.wait()
    assert error_of(replica, **leaked) == DENIED


def test_a_placeholder_follows_its_user_through_rotation_and_deletion(site, cluster):
    name = ("held", cluster.primary.ip.split(".")[0] + ".%")
    database(site, "held").wait()
    cluster.sql("CREATE USER %s@%s IDENTIFIED BY RANDOM PASSWORD ACCOUNT LOCK ATTRIBUTE %s", *name,
                '{"mysqlopDefiner": true, "mysqlopLocked": true}')
    cluster.sql("CREATE DEFINER = %s@%s VIEW held.one AS SELECT 1", *name)
    account = user(site, "held", database="held").wait()
    first = account.login

    write_secret(site, "held-connection", {"password": "second"})
    wait_for(lambda: account.status["oldPasswordExpires"])
    assert_plain_logins(cluster, first, account.login)
    assert cluster.value("SELECT CURRENT_USER()", **first) == "@".join(name)

    account.delete()
    assert cluster.sql("SELECT host, account_locked FROM mysql.user WHERE user = 'held'") == [(name[1], "Y")]
    wait_for(lambda: [event for event in site.events("held") if "@".join(name) in event["message"]])


def test_a_rotation_fails_no_login_and_outlasts_the_primary_and_the_daemon(site, cluster):
    write_secret(site, "rotated", {"password": f"{MARKER} 1"})
    account = user(site, "rotated", host=cluster.primary.ip.split(".")[0] + ".%", passwordSecret={"name": "rotated"})
    first = account.wait().login
    name = (first["user"], cluster.value("SELECT host FROM mysql.user WHERE user = 'rotated'"))
    cluster.sql("ALTER USER %s@%s FAILED_LOGIN_ATTEMPTS 1 PASSWORD_LOCK_TIME UNBOUNDED", *name)

    with never_refused(cluster, lambda: first), never_refused(cluster, lambda: account.login):
        write_secret(site, "rotated", {"password": f"{MARKER} 2"})
        until = wait_for(lambda: account.wait().status["oldPasswordExpires"])
        second = account.login
    assert first != second and until in account.ready["message"]
    assert_plain_logins(cluster, first, second)
    cluster.sql("ALTER USER %s@%s FAILED_LOGIN_ATTEMPTS 0", *name)

    # Neither a new daemon, nor a new primary, nor the repair of a change by hand pushes the old password out.
    site.daemons[0].restart()
    assert cluster.wait_operation(cluster.operation("Switchover"))["phase"] == "Succeeded"
    cluster.wait_healthy().sql("ALTER USER %s@%s IDENTIFIED BY 'by hand'", *name)
    assert account.patch(maxConnections=9).wait().status["oldPasswordExpires"] == until
    restart_mysqld(cluster.replicas[0])
    wait_for(lambda: assert_plain_logins(cluster, first, second))
    assert error_of(cluster, user="rotated", password=b"by hand") == DENIED

    account.patch(oldPasswordLifetime="3s")
    write_secret(site, "rotated", {"password": f"{MARKER} 3"})
    wait_for(lambda: account.secret["password"] == f"{MARKER} 3")
    wait_for(lambda: error_of(cluster, **second) == DENIED and "oldPasswordExpires" not in account.status)
    assert (error_of(cluster, **first), error_of(cluster, **account.login)) == (DENIED, None)
    assert "oldPassword" not in account.secret


def test_an_account_that_exists_is_taken_over_only_if_asked(site, cluster):
    theirs = {"user": "theirs", "password": b"word"}
    cluster.sql("CREATE USER theirs IDENTIFIED BY 'word' FAILED_LOGIN_ATTEMPTS 1 PASSWORD_LOCK_TIME UNBOUNDED")
    cluster.sql("GRANT PROCESS ON *.* TO theirs")
    account = user(site, "theirs").wait("AccountExists")
    assert "spec.adopt" in account.ready["message"]
    account.delete()
    assert error_of(cluster, **theirs) is None and grants(cluster, "theirs") == {"GRANT PROCESS ON *.*"}

    write_secret(site, "known", {"password": "word"})
    user(site, "knows", name="theirs", passwordSecret={"name": "known"}, deletionPolicy="Retain").wait().delete()
    assert error_of(cluster, **theirs) is None and grants(cluster, "theirs") == set()

    account = user(site, "takes", name="theirs").wait("AccountExists").patch(adopt=True).wait()
    assert error_of(cluster, **account.login) is None and error_of(cluster, **theirs)
    account.delete()
    assert not has_account(cluster, "theirs")

    # This is how 0.1.0 made an account, and how its backups have it.
    cluster.sql("CREATE USER earlier IDENTIFIED WITH caching_sha2_password BY 'lost'"
                " PASSWORD EXPIRE NEVER PASSWORD HISTORY 0 PASSWORD REUSE INTERVAL 0 DAY")
    assert error_of(cluster, **user(site, "earlier").wait().login) is None


def test_a_definer_is_locked_and_not_dropped(site, cluster):
    database(site, "defined").wait()
    account = user(site, "definer", database="defined").wait()
    login = account.login
    for statement in ("CREATE TABLE defined.t (id INT PRIMARY KEY, n INT)",
                      "CREATE TRIGGER defined.fill BEFORE INSERT ON defined.t FOR EACH ROW SET NEW.n = 7"):
        cluster.sql(statement, **login)

    account.delete()
    event, = wait_for(lambda: [event for event in site.events("definer") if event["reason"] == "AccountLocked"])
    assert "the trigger defined.fill" in event["message"]
    assert error_of(cluster, **login) == LOCKED
    cluster.sql("INSERT INTO defined.t (id) VALUES (1)")
    assert cluster.value("SELECT n FROM defined.t") == 7

    account = user(site, "successor", name="definer", database="defined").wait()
    cluster.sql("DROP TRIGGER defined.fill", **account.login)
    account.delete()
    assert not has_account(cluster, "definer")


def test_a_user_takes_a_hash_and_roles(site, cluster):
    login = {"user": "hashed", "password": AWKWARD_PASSWORD.encode()}
    for statement in "CREATE ROLE watcher", "GRANT PROCESS ON *.* TO watcher":
        cluster.sql(statement)
    cluster.sql("CREATE USER elsewhere IDENTIFIED BY %s", AWKWARD_PASSWORD)
    digest = cluster.value("SELECT HEX(authentication_string) FROM mysql.user WHERE user = 'elsewhere'")

    write_secret(site, "hash", {"hash": MARKER})
    account = user(site, "hashed", passwordHashSecret={"name": "hash"}, roles=["watcher", "later"])
    assert MARKER not in account.wait("SecretInvalid").ready["message"]
    write_secret(site, "hash", {"hash": f"\ufeff0x{digest}\r\n"})
    assert "later" in account.wait("Failed").ready["message"]
    cluster.sql("CREATE ROLE later")
    assert not {"password", "uri"} & set(account.wait().secret)
    assert "hash" in ctl(site, "credentials", "db", "--user", "hashed", "--key", "password", status=4).stderr
    cluster.wait_replicated()
    for member in cluster.members:
        assert member.value("SELECT CURRENT_ROLE()", **login) == "`later`@`%`,`watcher`@`%`"
    assert error_of(cluster, "SHOW ENGINE INNODB STATUS", **login) is None

    account.patch(roles=["later"]).wait()
    assert error_of(cluster, "SHOW ENGINE INNODB STATUS", **login) == 1227

    write_secret(site, "clear", {"password": AWKWARD_PASSWORD})
    assert wait_for(lambda: account.patch(passwordHashSecret=None, passwordSecret={"name": "clear"}).login) == login
    account.patch(passwordHashSecret={"name": "hash"}, passwordSecret=None).wait()
    wait_for(lambda: "password" not in account.secret)


def test_roots_password_follows_its_secret(site, cluster):
    old = cluster.password
    write_secret(site, "db-secret", {"root-password": "x" * 257})
    assert "256 bytes" in cluster.wait_condition("Healthy", "False", "SecretInvalid")["message"]
    assert error_of(cluster) is None

    write_secret(site, "db-secret", {"root-password": AWKWARD_PASSWORD})
    for member in cluster.members:
        wait_for(lambda: member.sql("SELECT 1", password=AWKWARD_PASSWORD.encode()))
        assert error_of(member, password=old) == DENIED
    assert read_secret(site, "db-secret") == {"root-password": AWKWARD_PASSWORD}
    assert ctl(site, "credentials", "db", "--key", "password").stdout == AWKWARD_PASSWORD
    wait_for(lambda: ctl(site, "sql", "db", "--no-legend", "SELECT CURRENT_USER()").stdout == "root@%\n")

    write_secret(site, "db-secret", {"root-password": old})
    wait_for(lambda: cluster.sql("SELECT 1"))


def test_drift_is_put_right_with_no_daemon(site, cluster):
    database(site, "drift", collation="utf8mb4_bin").wait()
    account = user(site, "drifter", grants=[grant("*", "SELECT"), grant("drift", "INSERT")]).wait()
    user(site, "vanisher", host="10.%").wait()
    before, daemon = grants(cluster, "drifter"), site.daemons[0]

    daemon.stop()
    try:
        with cluster.connect() as root:
            for statement in (
                    "CREATE TABLE drift.t (id INT PRIMARY KEY)", "CREATE PROCEDURE drift.p() SELECT 1",
                    "CREATE ROLE stray", "GRANT stray TO drifter", "GRANT UPDATE (id), DROP ON drift.t TO drifter",
                    "GRANT EXECUTE ON PROCEDURE drift.p TO drifter WITH GRANT OPTION", "DROP USER vanisher@'10.%'",
                    "GRANT PROCESS, ROLE_ADMIN ON *.* TO drifter WITH GRANT OPTION",
                    "REVOKE INSERT ON drift.* FROM drifter", "REVOKE SELECT ON *.* FROM drifter",
                    "ALTER USER drifter IDENTIFIED BY 'other' WITH MAX_USER_CONNECTIONS 1",
                    "CREATE USER 'mysqlop-member'@'10.%', 'mysqlop-agent'@'%', ''@'192.0.2.%'",
                    "CREATE USER 'mysqlop-console'@'10.%'",
                    "ALTER DATABASE drift CHARACTER SET latin1"):
                root.rows(statement)

        def mended():
            assert grants(cluster, "drifter") == before
            assert cluster.value("SELECT @@max_user_connections", **account.login) == 0
            return has_account(cluster, "vanisher") and collation(cluster, "drift") == "utf8mb4_bin"

        wait_for(mended, interval=2)
        ours = "SELECT user, host FROM mysql.user WHERE user = '' OR LEFT(user, 8) = 'mysqlop-' ORDER BY user"
        for member in cluster.members:
            wait_for(lambda: member.sql(ours) == [
                ("mysqlop-agent", "localhost"), ("mysqlop-console", "%"), ("mysqlop-kill", "localhost"),
                ("mysqlop-member", "%"), ("mysqlop-steward", "localhost")])
        version = site.get("MySQLUser", "drifter")["metadata"]["resourceVersion"]
        hashes = cluster.sql("SELECT user, authentication_string FROM mysql.user")
    finally:
        daemon.start()

    # A new daemon rewrites neither a status nor a password.
    user(site, "newcomer").wait().delete()
    assert site.get("MySQLUser", "drifter")["metadata"]["resourceVersion"] == version
    assert cluster.sql("SELECT user, authentication_string FROM mysql.user") == hashes


def test_the_first_resource_keeps_a_name_and_the_next_inherits_it(site, cluster):
    first = user(site, "z-first", name="shared", grants=[grant("a", "SELECT")]).wait()
    second = user(site, "a-second", name="shared", grants=[grant("b", "SELECT")]).wait("Conflict")
    assert "z-first" in second.ready["message"] and not site.find("Secret", "a-second-connection")
    user(site, "third", name="shared").wait("Conflict").delete()
    assert grants(cluster, "shared") == {"GRANT SELECT ON `a`.*"} and error_of(cluster, **first.login) is None

    first.delete()
    assert error_of(cluster, **second.wait().login) is None
    assert grants(cluster, "shared") == {"GRANT SELECT ON `b`.*"}

    owner = database(site, "owner", name="precious", deletionPolicy="Delete").wait()
    cluster.sql("CREATE TABLE precious.t (id INT PRIMARY KEY)")
    database(site, "twin", name="Precious").wait("Conflict").delete()
    competitor = database(site, "competitor", name="precious").wait("Conflict")
    owner.delete()
    competitor.wait().delete()
    assert cluster.sql("SHOW TABLES IN precious") == [("t",)]


def test_a_generated_password_outlasts_its_secret_and_with_retain_its_resource(site, cluster):
    account = user(site, "retained", deletionPolicy="Retain").wait()
    secret, login = account.secret, account.login
    site.delete("Secret", "retained-connection")
    assert wait_for(lambda: account.secret) == secret

    account.delete()
    assert error_of(cluster, **login) is None
    assert user(site, "retained").wait().secret == secret

    write_secret(site, "retained-connection", {"password": "chosen"})
    wait_for(lambda: ":chosen@" in account.secret["uri"])
    assert (error_of(cluster, **account.login), error_of(cluster, **login)) == (None, None)

    write_secret(site, "taken-connection", {"password": "theirs"})
    user(site, "taken").wait("NameTaken").delete()
    assert read_secret(site, "taken-connection") == {"password": "theirs"} and not has_account(cluster, "taken")


@pytest.mark.long
def test_a_blocked_drop_holds_up_neither_a_switchover_nor_its_finalizer(site, cluster):
    stuck = database(site, "stuck", deletionPolicy="Delete").wait()
    account = user(site, "bystander").wait()
    cluster.sql("CREATE TABLE stuck.t (id INT PRIMARY KEY)")
    cluster.wait_replicated()
    old, (new,) = cluster.primary, cluster.replicas
    pid = old.mysqld_pid

    # The agent's own account is not dropped with the clients, so these locks outlast the switchover.
    with old.admin() as here, new.admin() as there:
        for session in (here, there):
            session.rows("BEGIN")
            session.rows("SELECT * FROM stuck.t")
        site.delete("MySQLDatabase", "stuck")
        wait_for(lambda: here.rows("SELECT 1 FROM performance_schema.threads WHERE processlist_user ="
                                   " 'mysqlop-steward' AND processlist_state LIKE 'Waiting for%'"), interval=0.1)
        assert cluster.wait_operation(cluster.operation("Switchover"))["phase"] == "Succeeded"
        assert (cluster.wait_healthy().primary, old.mysqld_pid) == (new, pid)

        account.patch(grants=[grant("stuck", "SELECT")]).wait()
        stuck.delete()
        wait_for(lambda: "CleanupIncomplete" in [event["reason"] for event in site.events("stuck")])
        account.patch(grants=[]).wait()  # the agent's list of accounts now lacks the drop
    holds(lambda: collation(cluster, "stuck"), 6)


def test_a_user_moves_to_another_cluster_with_its_password(site, cluster):
    schema = database(site, "mover", characterSet="utf8").wait()
    account = user(site, "mover", database="mover").wait()
    before = account.secret

    schema.patch(cluster="next")
    account.patch(cluster="next").wait("ClusterNotFound")
    session = cluster.connect(**account.login)  # the old cluster serves until the new one does
    site.daemons[0].restart()
    other = site.cluster("next", replicas=1, version="8.0.33")
    wait_for(lambda: other.secret("internal"))
    account.patch(authPlugin="mysql_native_password")
    wait_for(lambda: account.secret["host"] == f"next.{site.name}.svc", timeout=240)
    assert other.member(0).sql("SELECT plugin FROM mysql.user WHERE user = 'mover'") == [("mysql_native_password",)]

    schema.wait()
    other.wait_healthy().sql("CREATE TABLE mover.t (id INT PRIMARY KEY)", **account.wait().login)
    assert account.secret["password"] == before["password"]
    assert account.secret["ca.crt"] == other.secret("internal")["ca.crt"].decode() != before["ca.crt"]
    wait_for(lambda: account.secret["public-key.pem"] != before["public-key.pem"])
    assert error_of(cluster, **account.login) == LOCKED and "leaving" not in account.status
    with session, pytest.raises(pymysql.OperationalError):
        session.rows("CREATE TABLE mover.late (id INT PRIMARY KEY)")

    other.patch(paused=True).wait_condition("Ready")
    assert "resumed" in account.patch(grants=[]).wait("Pending").ready["message"]
    assert grants(other, "mover")

    # A cluster that cannot lock the account holds up no move, and does so once it can.
    assert "not locked in next" in account.patch(cluster="db", authPlugin=None).wait().ready["message"]
    assert error_of(cluster, **account.login) is None and account.status["leaving"] == ["next"]
    other.patch(paused=False)
    wait_for(lambda: "leaving" not in account.status)
    assert error_of(other, **account.login) == LOCKED

    account.patch(cluster="next").wait()
    other.delete()
    account.delete()
    assert "CleanupIncomplete" not in [event["reason"] for event in site.events("mover")]
