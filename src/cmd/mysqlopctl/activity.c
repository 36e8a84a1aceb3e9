/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/activity.h"

#include "cmd/mysqlopctl/transport/member-query.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/server/session-queries.h"

/* The holder of a row lock is found by its transaction, since the lock on an inserted row is put down to the
 * thread that first asked for it. */
#define BLOCKERS                                                                                      \
    "SELECT waiter, GROUP_CONCAT(id ORDER BY id) AS ids FROM ("                                       \
    "SELECT waiter, processlist_id AS id FROM (" METADATA_WAITS ") AS waits "                         \
    "JOIN performance_schema.threads ON thread_id = holder WHERE holder <> waiter "                   \
    "UNION SELECT requesting_thread_id, trx_mysql_thread_id FROM performance_schema.data_lock_waits " \
    "JOIN information_schema.innodb_trx ON trx_id = blocking_engine_transaction_id) AS pairs GROUP BY waiter"

/* performance_schema's timers count picoseconds. */
#define SESSIONS                                                                                             \
    "SET group_concat_max_len = 1000000; "                                                                   \
    "SELECT processlist_id AS id, processlist_user AS user, IFNULL(processlist_host, '') AS host, "          \
    "IFNULL(processlist_db, '') AS `database`, processlist_command AS command, "                             \
    "IFNULL(processlist_state, '') AS state, processlist_time AS seconds, "                                  \
    "IF(trx.state = 'ACTIVE', trx.timer_wait DIV 1000000000000, NULL) AS transactionSeconds, "               \
    "IFNULL(blockers.ids, '') AS blockedBy, "                                                                \
    "IF(processlist_command = 'Sleep', '', IFNULL(processlist_info, '')) AS statement "                      \
    "FROM performance_schema.threads AS client "                                                             \
    "LEFT JOIN performance_schema.events_transactions_current AS trx USING (thread_id) "                     \
    "LEFT JOIN (" BLOCKERS ") AS blockers ON waiter = thread_id "                                            \
    "WHERE " SESSIONS_OF_USERS " AND processlist_id <> CONNECTION_ID() "                                     \
    "ORDER BY processlist_command = 'Sleep', transactionSeconds IS NULL AND processlist_command = 'Sleep', " \
    "seconds DESC, id"

/* Once the table is full, one row without a digest counts all further statements. query_sample_text is not
 * read, since it has values. */
#define QUERIES                                                                                         \
    "SELECT IFNULL(schema_name, '') AS `database`, IFNULL(digest, '') AS digest, "                      \
    "IFNULL(digest_text, '(all statements for which performance_schema_digests_size left no room)') "   \
    "AS statement, count_star AS calls, sum_errors AS errors, "                                         \
    "sum_timer_wait DIV 1000000 AS totalMicroseconds, avg_timer_wait DIV 1000000 AS meanMicroseconds, " \
    "max_timer_wait DIV 1000000 AS maxMicroseconds, sum_lock_time DIV 1000000 AS lockMicroseconds, "    \
    "sum_rows_examined AS rowsExamined, sum_rows_sent AS rowsSent, sum_rows_affected AS rowsAffected, " \
    "sum_no_index_used AS callsWithoutIndex, CONCAT(REPLACE(last_seen, ' ', 'T'), 'Z') AS lastSeen "    \
    "FROM performance_schema.events_statements_summary_by_digest WHERE count_star > 0"

static Json *number_new(const char *text) {
    uint64_t number;

    return text_to_u64(text, &number) < 0 ? NULL : json_int((int64_t) MIN(number, (uint64_t) INT64_MAX));
}

/* Turns all values of the rows into numbers, except for those of these keys. A NULL loses its key. */
static void convert_numbers(Json *rows, const char *const *text_keys) {
    JSON_ARRAY_FOREACH (row, rows)
        JSON_OBJECT_FOREACH (field, row)
            if (!strv_contains(text_keys, field.key))
                json_set(row, field.key, number_new(json_as_string(field.value)));
}

int activity_read_sessions(Transport *transport, const char *member, Json **ret, Error *error) {
    Json *rows = NULL;

    int r = member_query(transport, member, SESSIONS, &rows, error);
    if (r < 0)
        return r;

    convert_numbers(rows, STRV("user", "host", "database", "command", "state", "blockedBy", "statement"));
    JSON_ARRAY_FOREACH (row, rows) {
        _cleanup_strv_ char **ids = strv_split(strempty(json_get_string(row, "blockedBy")), ",");
        Json *blockers = json_new_array();

        STRV_FOREACH (id, ids)
            json_append(blockers, number_new(*id));
        json_set(row, "blockedBy", blockers);
        json_set(row, "member", json_string(member));
    }
    *ret = rows;
    return 0;
}

int activity_read_queries(Transport *transport, const char *member, QueryOrder order, unsigned limit,
                          Json **ret, Error *error) {
    static const char *const columns[] = {
        [QUERY_ORDER_TOTAL] = "sum_timer_wait",
        [QUERY_ORDER_MEAN] = "avg_timer_wait",
        [QUERY_ORDER_CALLS] = "count_star",
        [QUERY_ORDER_EXAMINED] = "sum_rows_examined",
    };
    _cleanup_free_ char *query =
        xasprintf(QUERIES " ORDER BY %s DESC, digest LIMIT %u", columns[order], limit);
    Json *rows = NULL;

    int r = member_query(transport, member, query, &rows, error);
    if (r < 0)
        return r;

    convert_numbers(rows, STRV("database", "digest", "statement", "lastSeen"));
    JSON_ARRAY_FOREACH (row, rows)
        json_set(row, "member", json_string(member));
    *ret = rows;
    return 0;
}
