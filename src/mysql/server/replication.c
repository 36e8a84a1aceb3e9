/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/replication.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "mysql/accounts/system.h"
#include "mysql/server/paths.h"
#include "mysql/server/sessions.h"
#include "mysql/server/status.h"

#define ERROR_STOP_UNDER_BACKUP_LOCK 3857
#define KILL_WAIT_USEC (20 * USEC_PER_MSEC)

#define _cleanup_status_ _cleanup_(status_done)

/* The receiver gives up after one attempt to connect, and the agent starts it again once the source answers.
 * A receiver that is connecting to an address that does not answer cannot be stopped until the attempt times
 * out, which would hold up an election. For the same reason replica_net_timeout is longer than the failover
 * timeout, so that the agent notices a silent source before the receiver tries to reconnect. */
static int change_source(Sql *sql, const ReplicationSource *replication_source, usec_t failover_timeout,
                         bool is_new, Error *error) {
    _cleanup_free_ char *host = sql_string(replication_source->address);
    usec_t heartbeat = MIN(failover_timeout / 10, USEC_PER_SEC);

    int r = sql_run(sql, error,
                    "SET GLOBAL rpl_semi_sync_replica_enabled = %d, GLOBAL sync_relay_log = %d, "
                    "GLOBAL replica_net_timeout = %" PRIu64,
                    replication_source->acknowledges, replication_source->syncs ? 1 : 10000,
                    failover_timeout / USEC_PER_SEC + 4);
    if (r < 0)
        return r;

    return sql_run(sql, error,
                   "CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %d, SOURCE_SSL = 1, "
                   "SOURCE_SSL_CA = '" PATH_TLS_CA "', SOURCE_SSL_CERT = '" PATH_TLS_CERTIFICATE "', "
                   "SOURCE_SSL_KEY = '" PATH_TLS_KEY "', "
                   "SOURCE_RETRY_COUNT = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_HEARTBEAT_PERIOD = %.3f%s",
                   host, MYSQL_MEMBER_PORT, (double) heartbeat / USEC_PER_SEC,
                   is_new ? ", SOURCE_AUTO_POSITION = 1" : "");
}

int replication_follow(Sql *sql, const ReplicationSource *replication_source, const char *password,
                       usec_t failover_timeout, bool *ret_discarded, Error *error) {
    _cleanup_status_ Status before = {}, after = {};

    int r = status_read(sql, (StatusQuery){}, &before, error);
    if (r < 0)
        return r;
    if (before.has_channel && !before.applying)
        return error_set(error, -EAGAIN, "the applier has stopped");

    /* After a failure `after` is empty or incomplete, so all that was received counts as discarded. */
    r = change_source(sql, replication_source, failover_timeout, !before.has_channel, error);
    if (r >= 0)
        r = status_read(sql, (StatusQuery){}, &after, error);

    gtid_set_add(&after.received, &after.executed);
    *ret_discarded = !gtid_set_contains(&after.received, &before.received);
    if (r < 0)
        return r;

    /* A password in CHANGE REPLICATION SOURCE would be stored in a table that root can read. This one is
     * not. */
    _cleanup_free_ char *secret = sql_string(password);
    return sql_run(sql, error, "START REPLICA USER = '" ACCOUNT_MEMBER "' PASSWORD = %s", secret);
}

int replication_stop_receiving(Sql *sql, Error *error) {
    return sql_run(sql, error, "STOP REPLICA IO_THREAD");
}

int replication_start_applier(Sql *sql, Error *error) {
    return sql_run(sql, error, "START REPLICA SQL_THREAD");
}

/* An applier that has half of a transaction waits a minute for the rest before it stops, unless its workers
 * are killed. Killing a worker logs an alarming error, so idle workers are spared unless `all` is set. */
static int kill_workers(Sql *sql, bool all, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql,
                      "SELECT processlist_id AS id, applying_transaction <> '' OR EXISTS (SELECT * "
                      "FROM performance_schema.replication_applier_status_by_coordinator "
                      "WHERE processing_transaction <> '') AS busy FROM performance_schema.threads "
                      "JOIN performance_schema.replication_applier_status_by_worker USING (thread_id)",
                      &rows, error);
    if (r < 0)
        return r;

    /* When one worker is killed the others end too, so some of these statements fail. */
    while (sql_rows_next(rows))
        if (all || sql_rows_get_number(rows, "busy"))
            (void) sql_run(sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
    return 0;
}

/* After a statement has failed: whether a client's backup lock was the cause, and is being released. */
static bool ends_backup_lock(Sql *sql) {
    if (sql_errno(sql) != ERROR_STOP_UNDER_BACKUP_LOCK ||
        sessions_kill_dump_locks(sql, "the applier has to stop", NULL) <= 0)
        return false;

    usleep(KILL_WAIT_USEC);
    return true;
}

int replication_stop(Sql *sql, Error *error) {
    /* The first round times out if the half transaction had not reached a worker yet. Later rounds kill all
     * workers. */
    for (unsigned round = 0;; round++) {
        _cleanup_status_ Status status = {};

        int r = status_read(sql, (StatusQuery){}, &status, error);
        if (r < 0 || (!status.receiving && !status.applying))
            return r;

        r = replication_stop_receiving(sql, error);
        if (r < 0)
            return r;
        r = kill_workers(sql, round > 0, error);
        if (r < 0)
            return r;
        r = sql_run_all(sql,
                        STRV("SET GLOBAL rpl_stop_replica_timeout = 2", "STOP REPLICA SQL_THREAD",
                             "SET GLOBAL rpl_stop_replica_timeout = DEFAULT"),
                        error);
        if (r < 0 && !ends_backup_lock(sql))
            return r;
    }
}

int replication_reset(Sql *sql, Error *error) {
    int r = replication_stop(sql, error);
    if (r < 0)
        return r;

    return sql_run(sql, error, "RESET REPLICA ALL");
}

static pthread_mutex_t replication_mutex = PTHREAD_MUTEX_INITIALIZER;

bool replication_lock_acquire(usec_t timeout) {
    if (timeout == USEC_INFINITY)
        return pthread_mutex_lock(&replication_mutex) == 0;

    usec_t end = clock_realtime() + timeout;
    const struct timespec deadline = {(time_t) (end / USEC_PER_SEC), (long) (end % USEC_PER_SEC * 1000)};
    return pthread_mutex_timedlock(&replication_mutex, &deadline) == 0;
}

void replication_lock_release(const bool *taken) {
    if (*taken)
        pthread_mutex_unlock(&replication_mutex);
}
