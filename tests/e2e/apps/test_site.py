# SPDX-License-Identifier: Apache-2.0
"""examples/site.yaml: MySQL, Redis and a WebApp under one daemon."""

from harness import Cluster, wait_for
from harness.apps import allow_root, example, fetch, live_pods, secret, wait_reason
from harness.cluster import TEST_SPEC

# Stands in for the application. It listens only once it has reached both servers with what it was given.
APPLICATION = r"""
trap exit TERM
cd /tmp
echo "$MYSQL_CA" >ca.crt
sql() {
  MYSQL_PWD=$MYSQL_PASSWORD mysql --no-defaults --ssl-mode=VERIFY_IDENTITY --ssl-ca=ca.crt --connect-timeout=3 -BN \
    -h "$1" -P "$MYSQL_PORT" -u "$MYSQL_USER" -e "$2" "$MYSQL_DATABASE"
}
redis() { printf 'AUTH %s\r\n%s\r\nQUIT\r\n' "$REDIS_PASSWORD" "$1" | nc -w 3 "$REDIS_HOST" 6379; }

until sql "$MYSQL_HOST" "CREATE TABLE IF NOT EXISTS pods (name VARCHAR(63) PRIMARY KEY);
                         REPLACE INTO pods VALUES ('$HOSTNAME')" &&
  sql "$MYSQL_READ_HOST" "SELECT name FROM pods WHERE name = '$HOSTNAME'" | grep . >index.html &&
  redis "CLUSTER INFO" | grep -o cluster_state:ok >>index.html
do sleep 2; done
httpd -f -p 80 &
wait
"""

SMALLER = {
    "MySQLCluster": TEST_SPEC | {"replicas": 1},
    "RedisCluster": {"replicas": 3, "replicasPerShard": 0, "resources": {"requests": {"cpu": "10m"}}},
    "WebApp": {"replicas": 1, "image": "mysql:8.4.2", "command": ["sh", "-c", APPLICATION]},
}


def test_the_application_reaches_both_and_follows_a_new_password(namespace, daemon):
    def serving_pod():
        selector = wait_reason(namespace, "WebApp", "shop", "Running")["status"]["selector"]
        name, = live_pods(namespace, selector)
        wait_for(lambda: fetch(namespace, "shop").split() == [name, "cluster_state:ok"])
        return name

    allow_root(namespace)
    for item in example("site.yaml"):
        item.get("spec", {}).update(SMALLER.get(item["kind"], {}))
        namespace.create(item)
    cluster = Cluster(namespace, "shop-db").wait_healthy()
    first = serving_pod()

    generation = namespace.get("Deployment", "shop")["metadata"]["generation"]
    namespace.apply(secret("shop-password", {"password": "n3w 'pa$$' \"wörd\" $(MYSQL_HOST)"}))
    wait_for(lambda: namespace.get("Deployment", "shop")["metadata"]["generation"] > generation
             and first not in live_pods(namespace, "app=shop"))
    second = serving_pod()
    assert {first, second} <= {name for name, in cluster.sql("SELECT name FROM shop.pods")}
