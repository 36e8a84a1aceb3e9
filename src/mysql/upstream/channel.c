/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/upstream/channel.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "mysql/accounts/local-scope.h"
#include "mysql/server/status.h"
#include "mysql/upstream/account-failure.h"

#define FOR_CHANNEL " FOR CHANNEL '" UPSTREAM_CHANNEL "'"

/* Amazon RDS keeps a heartbeat and its settings in tables that no seed has. mysqld forgets a filter when it
 * restarts, and takes one only while the applier is stopped. */
static int set_filter(Sql *sql, Error *error) {
    return sql_run(sql, error, "%s",
                   "CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = ('mysql.rds\\_%'), "
                   "REPLICATE_IGNORE_DB = (" LOCAL_SCOPE_DATABASE ")" FOR_CHANNEL);
}

/* The receiver acknowledges nothing: the upstream must never count on a copy that a standby's failover may
 * lose. It gives up after one attempt to connect, as a replica's does (mysql/server/replication.c). */
static int change_source(Sql *sql, const Upstream *upstream, const char *ca_path, bool checks_name,
                         bool is_new, Error *error) {
    bool verifies = upstream->tls == UPSTREAM_TLS_VERIFY || upstream->tls == UPSTREAM_TLS_VERIFY_CA;
    bool encrypts = upstream->tls != UPSTREAM_TLS_DISABLED;
    _cleanup_free_ char *host = sql_string(upstream->host), *ca = sql_string(verifies ? ca_path : "");

    int r = sql_run(sql, error,
                    "SET GLOBAL rpl_semi_sync_replica_enabled = 0, GLOBAL sync_relay_log = 10000, "
                    "GLOBAL replica_net_timeout = 15");
    if (r < 0)
        return r;

    return sql_run(
        sql, error,
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %" PRIu64 ", SOURCE_SSL = %d, "
        "SOURCE_SSL_CA = %s, SOURCE_SSL_VERIFY_SERVER_CERT = %d, GET_SOURCE_PUBLIC_KEY = %d, "
        "SOURCE_RETRY_COUNT = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_HEARTBEAT_PERIOD = 2%s" FOR_CHANNEL,
        host, upstream->port, encrypts, ca, checks_name, !encrypts,
        is_new ? ", SOURCE_AUTO_POSITION = 1" : "");
}

int channel_follow(Sql *sql, const Upstream *upstream, const char *ca_path, bool checks_name, Error *error) {
    _cleanup_(status_done) Status status = {};

    int r = status_read(sql, (StatusQuery){}, &status, error);
    if (r < 0)
        return r;

    r = change_source(sql, upstream, ca_path, checks_name, !status.has_channel, error);
    if (r < 0)
        return r;

    r = status.applying ? 0 : set_filter(sql, error);
    if (r < 0)
        return r;

    /* A password in CHANGE REPLICATION SOURCE would be stored in a table, and so in every backup. */
    _cleanup_free_ char *user = sql_string(upstream->user), *password = sql_string(upstream->password);
    return sql_run(sql, error, "START REPLICA USER = %s PASSWORD = %s" FOR_CHANNEL, user, password);
}

int channel_start_applier(Sql *sql, Error *error) {
    int r = account_failure_skip(sql, error);
    if (r < 0)
        return r;

    r = set_filter(sql, error);
    if (r < 0)
        return r;

    return sql_run(sql, error, "START REPLICA SQL_THREAD" FOR_CHANNEL);
}
