/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/server-position.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"

void server_position_done(ServerPosition *position) {
    gtid_set_done(&position->executed);
    gtid_set_done(&position->purged);
}

int server_position_read(Sql *sql, ServerPosition *ret, Error *error) {
    static const char query[] =
        "SELECT NOT (@@read_only OR @@offline_mode) AS open, @@offline_mode AS offline, "
        "@@global.gtid_executed AS executed, @@global.gtid_purged AS purged, "
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS time";
    _cleanup_rows_ SqlRows *rows = NULL;

    if (sql_query(sql, query, &rows, error) < 0)
        return FAILURE_SOURCE;
    if (!sql_rows_next(rows) || gtid_set_parse(sql_rows_get(rows, "executed"), &ret->executed) < 0 ||
        gtid_set_parse(sql_rows_get(rows, "purged"), &ret->purged) < 0)
        return error_set(error, FAILURE_SOURCE, "the server's GTIDs cannot be read");

    ret->writable = sql_rows_get_number(rows, "open") > 0;
    ret->readable = sql_rows_get_number(rows, "offline") == 0;
    ret->time = sql_rows_get_number(rows, "time");
    return 0;
}

int server_await_gtids(Sql *sql, const GtidSet *gtids, unsigned seconds, Error *error) {
    _cleanup_free_ char *text = gtid_set_format(gtids), *literal = sql_string(text);
    _cleanup_free_ char *query =
        xasprintf("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, %u) AS late", literal, seconds);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;
    return sql_rows_next(rows) && sql_rows_get_number(rows, "late") == 0;
}
