/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/status.h"

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"

#define UUID_FIRST_GROUP 8                /* the digits of a UUID before its first dash */
#define NEEDS_CLONE "mysqlop_needs_clone" /* a user variable */

void status_done(Status *status) {
    gtid_set_done(&status->executed);
    gtid_set_done(&status->received);
    gtid_set_done(&status->waiting);
    free(status->receiver_message);
    free(status->failed_gtid);
    account_failure_done(&status->account_failure);
    *status = (Status){};
}

int status_parse_owned(const char *text, GtidSet *ret) {
    _cleanup_buffer_ Buffer buffer = {};

    while (!isempty(text)) {
        size_t length = strcspn(text, "#");

        buffer_append(&buffer, text, length);
        text += length;

        /* Nothing separates the thread's number from the next UUID, which may begin with digits. */
        size_t mark = strcspn(text, ":,-");
        if (text[mark] == '-' && mark > UUID_FIRST_GROUP) {
            text += mark - UUID_FIRST_GROUP;
            buffer_puts(&buffer, ",");
        } else
            text += strspn(text, "#0123456789");
    }
    return gtid_set_parse(buffer.data, ret);
}

/* Returns 1 with *ret at the first row, or 0 if there is no row. */
static int query_row(Sql *sql, const char *statement, SqlRows **ret, Error *error) {
    int r = sql_query(sql, statement, ret, error);
    if (r < 0)
        return r;

    return sql_rows_next(*ret);
}

static int get_gtids(SqlRows *rows, const char *column, GtidSet *ret, Error *error) {
    const char *text = sql_rows_get(rows, column);

    if (!text || (streq(column, "owned") ? status_parse_owned(text, ret) : gtid_set_parse(text, ret)) < 0)
        return error_set(error, -EBADMSG, "mysqld's '%s' is not a set of GTIDs", column);
    return 0;
}

static int read_gtids(Sql *sql, const char *statement, const char *column, GtidSet *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(sql, statement, &rows, error);
    if (r < 0)
        return r;

    return get_gtids(rows, column, ret, error);
}

int status_read_gtids(Sql *sql, GtidSet *executed, GtidSet *waiting, GtidSet *purged, Error *error) {
    int r;

    /* A transaction moves from owned to executed, so in this order none is missed. */
    if (waiting) {
        r = read_gtids(sql, "SELECT @@global.gtid_owned AS owned", "owned", waiting, error);
        if (r < 0)
            return r;
    }
    if (purged) {
        r = read_gtids(sql, "SELECT @@global.gtid_purged AS purged", "purged", purged, error);
        if (r < 0)
            return r;
    }
    return read_gtids(sql, "SELECT @@global.gtid_executed AS executed", "executed", executed, error);
}

/* mysqld's message about the applier's error is not kept, since it may quote rows or a password's hash. */
static int read_upstream_channel(Sql *sql, SqlRows *channel, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    status->from_upstream = true;
    strncpy(status->source_uuid, strempty(sql_rows_get(channel, "Source_UUID")), UUID_SIZE - 1);
    status->seconds_behind = sql_rows_get_number(channel, "Seconds_Behind_Source");
    if (status->receiver_error > 0)
        status->receiver_message = xstrdup(strempty(sql_rows_get(channel, "Last_IO_Error")));
    if (status->applier_error == 0)
        return 0;

    int r =
        query_row(sql,
                  "SELECT applying_transaction AS gtid "
                  "FROM performance_schema.replication_applier_status_by_worker "
                  "WHERE last_error_number > 0 AND applying_transaction <> '' ORDER BY last_error_timestamp",
                  &rows, error);
    if (r <= 0)
        return r;

    status->failed_gtid = xstrdup(sql_rows_get(rows, "gtid"));
    return account_failure_read(sql, &status->account_failure, error);
}

static int read_channel(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(sql, "SHOW REPLICA STATUS", &rows, error);
    if (r <= 0)
        return r;

    status->has_channel = true;
    status->receiving = !streq(sql_rows_get(rows, "Replica_IO_Running"), "No");
    status->connected = streq(sql_rows_get(rows, "Replica_IO_Running"), "Yes");
    status->applying = streq(sql_rows_get(rows, "Replica_SQL_Running"), "Yes");
    status->source_activity = sql_rows_get_number(rows, "Read_Source_Log_Pos");
    status->relay_size = sql_rows_get_number(rows, "Relay_Log_Space");
    status->receiver_error = (unsigned) sql_rows_get_number(rows, "Last_IO_Errno");
    status->applier_error = (unsigned) sql_rows_get_number(rows, "Last_SQL_Errno");

    if (!streq(sql_rows_get(rows, "Channel_Name"), UPSTREAM_CHANNEL))
        return 0;
    return read_upstream_channel(sql, rows, status, error);
}

static int read_received(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    _cleanup_free_ char *statement =
        xasprintf("SELECT received_transaction_set AS received, count_received_heartbeats AS heartbeats "
                  "FROM performance_schema.replication_connection_status WHERE channel_name = '%s'",
                  status->from_upstream ? UPSTREAM_CHANNEL : "");

    int r = query_row(sql, statement, &rows, error);
    if (r <= 0)
        return r;

    /* Shifted beyond any binlog position, so that a change in one cannot cancel a change in the other. */
    status->source_activity += sql_rows_get_number(rows, "heartbeats") << 40;
    return get_gtids(rows, "received", &status->received, error);
}

static int read_semi_sync_replicas(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(sql, "SHOW GLOBAL STATUS LIKE 'Rpl\\_semi\\_sync\\_source\\_clients'", &rows, error);
    if (r > 0)
        status->semi_sync_replicas = (unsigned) sql_rows_get_number(rows, "Value");
    return r;
}

int status_set_needs_clone(Sql *sql, bool needs_clone, Error *error) {
    return sql_run(sql, error, "SET @" NEEDS_CLONE " = %d", needs_clone);
}

static int read_clone_needs(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(sql,
                      "SELECT SUM(variable_value = '0') AS with_data, SUM(variable_value = '1') AS needing "
                      "FROM performance_schema.threads JOIN performance_schema.user_variables_by_thread "
                      "USING (thread_id) WHERE processlist_user = '" ACCOUNT_MEMBER "' "
                      "AND processlist_time < 3 AND variable_name = '" NEEDS_CLONE "'",
                      &rows, error);
    if (r > 0) {
        status->members_with_data = (unsigned) sql_rows_get_number(rows, "with_data");
        status->members_needing_clone = (unsigned) sql_rows_get_number(rows, "needing");
    }
    return r;
}

static int read_sessions(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(sql,
                      "SELECT MAX(IF(processlist_command LIKE 'Binlog Dump%', processlist_id, 0)) AS newest, "
                      "SUM(processlist_command IN ('Sleep', 'Query') AND processlist_time < 3) AS heard, "
                      "SUM(processlist_command = 'clone') AS clones "
                      "FROM performance_schema.threads WHERE processlist_user = '" ACCOUNT_MEMBER "'",
                      &rows, error);
    if (r > 0) {
        status->newest_replica_connection = sql_rows_get_number(rows, "newest");
        status->members_heard = (unsigned) sql_rows_get_number(rows, "heard");
        status->donating = sql_rows_get_number(rows, "clones") > 0;
    }
    return r;
}

static int read_clone_progress(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(
        sql, "SELECT 100 * SUM(data) DIV SUM(estimate) AS percent FROM performance_schema.clone_progress",
        &rows, error);
    if (r > 0)
        status->clone_percent = (unsigned) MIN(sql_rows_get_number(rows, "percent"), 100U);
    return r;
}

static int read_prepared(Sql *sql, Status *status, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_row(sql, "XA RECOVER CONVERT XID", &rows, error);
    status->has_prepared = r > 0;
    return r;
}

int status_read(Sql *sql, StatusQuery query, Status *status, Error *error) {
    status_done(status);

    int r = read_channel(sql, status, error);
    if (r < 0)
        return r;

    if (status->has_channel) {
        r = read_received(sql, status, error);
        if (r < 0)
            return r;
    }

    r = status_read_gtids(sql, &status->executed, query.waiting ? &status->waiting : NULL, NULL, error);
    if (r < 0)
        return r;

    if (query.prepared) {
        r = read_prepared(sql, status, error);
        if (r < 0)
            return r;
    }
    if (query.semi_sync_replicas) {
        r = read_semi_sync_replicas(sql, status, error);
        if (r < 0)
            return r;
    }
    if (query.sessions) {
        r = read_sessions(sql, status, error);
        if (r < 0)
            return r;
    }
    if (status->donating) {
        r = read_clone_needs(sql, status, error);
        if (r < 0)
            return r;
    }
    if (query.clone) {
        r = read_clone_progress(sql, status, error);
        if (r < 0)
            return r;
    }
    return 0;
}
