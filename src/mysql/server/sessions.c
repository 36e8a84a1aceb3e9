/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/sessions.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"

#define IS_CLIENT                                                                   \
    "client.name = 'thread/sql/one_connection' AND client.processlist_user NOT IN " \
    "('" ACCOUNT_AGENT "', '" ACCOUNT_MEMBER "', '" ACCOUNT_RECONCILER "')"

/* Dump programs are excluded by name. They have moments with neither a lock nor a transaction, and may keep a
 * connection that only waits for their others. */
#define IDLE_SESSIONS                                                                                     \
    "SELECT processlist_id AS id FROM performance_schema.threads AS client WHERE " IS_CLIENT              \
    " AND processlist_command = 'Sleep' AND processlist_id <= %" PRIu64                                   \
    " AND processlist_id NOT IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx)"          \
    " AND NOT EXISTS (SELECT * FROM performance_schema.metadata_locks WHERE owner_thread_id = thread_id)" \
    " AND processlist_id NOT IN (SELECT processlist_id FROM performance_schema.session_connect_attrs"     \
    "  WHERE attr_name = 'program_name' AND attr_value IN"                                                \
    "  ('mysqldump', 'mysqlpump', 'mysqlsh', 'mariadb-dump', 'mydumper'))"

/* Any metadata lock blocks DDL. A change of rows is blocked only by the stronger locks, such as those of LOCK
 * TABLES. */
#define METADATA_WAITS                                                                                    \
    "SELECT wanted.owner_thread_id AS waiter, held.owner_thread_id AS holder, held.object_schema, "       \
    "held.object_name FROM performance_schema.metadata_locks AS wanted "                                  \
    "JOIN performance_schema.metadata_locks AS held ON held.object_type = wanted.object_type "            \
    "AND held.object_schema <=> wanted.object_schema AND held.object_name <=> wanted.object_name "        \
    "WHERE wanted.lock_status = 'PENDING' AND held.lock_status = 'GRANTED' "                              \
    "AND (wanted.lock_type IN ('EXCLUSIVE', 'SHARED_NO_READ_WRITE') "                                     \
    " OR held.lock_type IN ('SHARED_READ_ONLY', 'SHARED_NO_WRITE', 'SHARED_NO_READ_WRITE', 'EXCLUSIVE') " \
    " OR (wanted.lock_type = 'INTENTION_EXCLUSIVE' AND held.lock_type = 'SHARED'))"

/* A read-only server still allows SELECT ... FOR SHARE. */
#define ROW_WAITS \
    "SELECT requesting_thread_id, blocking_thread_id, NULL, NULL FROM performance_schema.data_lock_waits"

#define BLOCKING_SESSIONS                                                                                          \
    "SELECT DISTINCT client.processlist_id AS id, client.processlist_user AS user, "                               \
    "client.processlist_host AS host, CONCAT_WS('.', waits.object_schema, waits.object_name) AS object "           \
    "FROM (" METADATA_WAITS " UNION " ROW_WAITS ") AS waits "                                                      \
    "JOIN performance_schema.replication_applier_status_by_worker AS applier ON applier.thread_id = waits.waiter " \
    "JOIN performance_schema.threads AS client ON client.thread_id = waits.holder "                                \
    "WHERE " IS_CLIENT " ORDER BY id, object"

int sessions_read_newest(Sql *sql, uint64_t *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SELECT MAX(processlist_id) AS id FROM performance_schema.threads", &rows, error);
    if (r < 0)
        return r;

    *ret = sql_rows_next(rows) ? sql_rows_get_number(rows, "id") : 0;
    return 0;
}

static int kill_sessions(Sql *sql, const char *query, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    int count = 0;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    /* A session may have ended by itself since. */
    while (sql_rows_next(rows))
        count += sql_run(sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id")) >= 0;
    return count;
}

int sessions_kill_idle(Sql *sql, uint64_t newest, Error *error) {
    _cleanup_free_ char *query = xasprintf(IDLE_SESSIONS, newest);

    return kill_sessions(sql, query, error);
}

int sessions_describe_blocker(Sql *sql, char **ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, BLOCKING_SESSIONS, &rows, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(rows)) {
        *ret = NULL;
        return 0;
    }

    const char *object = sql_rows_get(rows, "object");
    *ret = xasprintf("session %" PRIu64 " of %s@%s, which holds a lock on %s",
                     sql_rows_get_number(rows, "id"), strempty(sql_rows_get(rows, "user")),
                     strempty(sql_rows_get(rows, "host")), isempty(object) ? "rows" : object);
    return 0;
}

int sessions_kill_blockers(Sql *sql, Error *error) {
    return kill_sessions(sql, BLOCKING_SESSIONS, error);
}
