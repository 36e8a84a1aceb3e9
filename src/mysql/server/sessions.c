/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/sessions.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/net/silent-peers.h"
#include "mysql/server/session-queries.h"

#define IS_CLIENT "client.name = 'thread/sql/one_connection' AND client.processlist_user NOT IN " OWN_ACCOUNTS

/* A session has no user until its handshake has ended. */
#define IS_CLIENT_OR_EVENT                                                     \
    "client.name IN ('thread/sql/one_connection', 'thread/sql/event_worker') " \
    "AND IFNULL(client.processlist_user, '') NOT IN " OWN_ACCOUNTS

/* A statement that writes holds the global lock. A transaction keeps its locks on the tables that it has
 * written to. information_schema.innodb_trx would not do: it is a cache, which stays as it is for as long as
 * anybody reads it ten times a second. */
#define WRITING_THREADS                                                                     \
    "(SELECT DISTINCT owner_thread_id AS thread_id FROM performance_schema.metadata_locks " \
    "WHERE lock_status = 'GRANTED' AND lock_duration <> 'EXPLICIT' "                        \
    "AND (lock_type IN ('SHARED_WRITE', 'SHARED_WRITE_LOW_PRIO') "                          \
    " OR (object_type = 'GLOBAL' AND lock_type = 'INTENTION_EXCLUSIVE'))) AS writing"

/* performance_schema's timers count picoseconds. */
#define SESSIONS                                                                                         \
    "SELECT processlist_id AS id, processlist_command AS command, "                                      \
    "processlist_state IN ('Waiting for global read lock', 'Waiting for commit lock') AS held, "         \
    "trx.event_id IS NULL AND processlist_time < 2 AS is_new, writing.thread_id IS NOT NULL AS writes, " \
    "trx.event_id AS trx, trx.state = 'ACTIVE' AS active, trx.timer_wait DIV 1000000 AS age, "           \
    "trx.state = 'ACTIVE' AND trx.autocommit = 'NO' AND trx.access_mode = 'READ WRITE' AS may_write "    \
    "FROM performance_schema.threads AS client "                                                         \
    "LEFT JOIN performance_schema.events_transactions_current AS trx USING (thread_id) "                 \
    "LEFT JOIN " WRITING_THREADS " USING (thread_id) "                                                   \
    "WHERE " IS_CLIENT_OR_EVENT " AND processlist_id IS NOT NULL AND processlist_command <> 'Killed' "   \
    "ORDER BY id"

/* DDL may be between transactions, so the statement's time counts too. That is the difference between two
 * whole seconds of the clock, and so up to a second too high. */
#define LONG_WRITE                                                                                    \
    "SELECT STRAIGHT_JOIN processlist_id AS id, processlist_user AS user, processlist_host AS host, " \
    "GREATEST(IF(trx.state = 'ACTIVE', IFNULL(trx.timer_wait DIV 1000000, 0), 0), "                   \
    " IF(processlist_command = 'Sleep', 0, (processlist_time - 1) * 1000000)) AS age "                \
    "FROM " WRITING_THREADS " JOIN performance_schema.threads AS client USING (thread_id) "           \
    "LEFT JOIN performance_schema.events_transactions_current AS trx USING (thread_id) "              \
    "WHERE " IS_CLIENT_OR_EVENT " ORDER BY age DESC, id LIMIT 1"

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

/* A read-only server still allows SELECT ... FOR SHARE. */
#define ROW_WAITS \
    "SELECT requesting_thread_id, blocking_thread_id, NULL, NULL FROM performance_schema.data_lock_waits"

/* After a FLUSH TABLES, a table is opened again only once the statements that use it have ended. mysqld does
 * not say which table a thread waits for, but the thread has its metadata lock by then, unless it runs the
 * FLUSH. */
#define FLUSH_WAITS                                                                                    \
    "SELECT waiter.thread_id, holder.thread_id, held.object_schema, held.object_name "                 \
    "FROM performance_schema.threads AS waiter, performance_schema.threads AS holder "                 \
    "JOIN performance_schema.metadata_locks AS held ON held.owner_thread_id = holder.thread_id "       \
    "WHERE waiter.processlist_state = 'Waiting for table flush' "                                      \
    "AND NOT holder.processlist_state <=> 'Waiting for table flush' "                                  \
    "AND held.object_type = 'TABLE' AND held.lock_status = 'GRANTED' AND holder.processlist_time > 1 " \
    "AND (holder.processlist_command <> 'Sleep' OR held.lock_type = 'SHARED_READ_ONLY') "              \
    "AND NOT EXISTS (SELECT * FROM performance_schema.metadata_locks AS own "                          \
    " WHERE own.owner_thread_id = waiter.thread_id AND own.object_type = 'TABLE' "                     \
    " HAVING SUM(own.object_schema = held.object_schema AND own.object_name = held.object_name) = 0)"

/* Those of FLUSH TABLES WITH READ LOCK and LOCK INSTANCE FOR BACKUP, held or waited for. */
#define DUMP_LOCK_SESSIONS                                                            \
    "SELECT DISTINCT processlist_id AS id FROM performance_schema.threads AS client " \
    "JOIN performance_schema.metadata_locks ON owner_thread_id = thread_id "          \
    "WHERE " IS_CLIENT " AND object_type IN ('GLOBAL', 'BACKUP LOCK') AND lock_type = 'SHARED'"

#define BLOCKING_SESSIONS                                                                                          \
    "SELECT DISTINCT client.processlist_id AS id, client.processlist_user AS user, "                               \
    "client.processlist_host AS host, CONCAT_WS('.', waits.object_schema, waits.object_name) AS object "           \
    "FROM (" METADATA_WAITS " UNION " ROW_WAITS " UNION " FLUSH_WAITS ") AS waits "                                \
    "JOIN performance_schema.replication_applier_status_by_worker AS applier ON applier.thread_id = waits.waiter " \
    "JOIN performance_schema.threads AS client ON client.thread_id = waits.holder "                                \
    "WHERE " IS_CLIENT " ORDER BY id, object"

/* The sessions that wait for their client while somebody waits for them. Only `processlist` has the client's
 * port. The holder of a row lock is found by its transaction, since the lock on an inserted row is put down
 * to the thread that first asked for it. */
#define SLEEPING_BLOCKERS                                                       \
    "SELECT id, user, host FROM performance_schema.processlist "                \
    "JOIN performance_schema.threads AS client ON processlist_id = id "         \
    "WHERE " IS_CLIENT " AND command = 'Sleep' "                                \
    "AND (thread_id IN (SELECT holder FROM (" METADATA_WAITS ") AS waits) "     \
    " OR id IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx " \
    "  JOIN performance_schema.data_lock_waits ON blocking_engine_transaction_id = trx_id))"

void sessions_done(Sessions *sessions) {
    free(sessions->items);
    *sessions = (Sessions){};
}

static void sessions_append(Sessions *sessions, Session session) {
    sessions->items = xreallocarray(sessions->items, sessions->count + 1, sizeof(Session));
    sessions->items[sessions->count++] = session;
}

void sessions_assign(Sessions *sessions, const Sessions *other) {
    sessions_done(sessions);
    ARRAY_FOREACH (session, other->items, other->count)
        sessions_append(sessions, *session);
}

static int compare_sessions(const void *a, const void *b) {
    const Session *x = a, *y = b;

    return (x->id > y->id) - (x->id < y->id);
}

const Session *sessions_find(const Sessions *sessions, uint64_t id) {
    if (sessions->count == 0)
        return NULL;
    return bsearch(&(Session){.id = id}, sessions->items, sessions->count, sizeof(Session), compare_sessions);
}

static SessionState row_to_state(SqlRows *rows) {
    const char *command = sql_rows_get(rows, "command");

    if (sql_rows_get_number(rows, "held"))
        return SESSION_HELD;
    if (streq(command, "Sleep"))
        return SESSION_SLEEPING;

    /* A scheduled event has the command of a handshake for as long as it runs. */
    return streq(command, "Connect") && !sql_rows_get(rows, "trx") ? SESSION_CONNECTING : SESSION_RUNNING;
}

int sessions_read(Sql *sql, Sessions *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, SESSIONS, &rows, error);
    if (r < 0)
        return r;

    sessions_done(ret);
    while (sql_rows_next(rows))
        sessions_append(ret, (Session){
                                 .id = sql_rows_get_number(rows, "id"),
                                 .state = row_to_state(rows),
                                 .is_new = sql_rows_get_number(rows, "is_new"),
                                 .writes = sql_rows_get_number(rows, "writes"),
                                 .transaction = sql_rows_get_number(rows, "trx"),
                                 .in_transaction = sql_rows_get_number(rows, "active"),
                                 .may_write = sql_rows_get_number(rows, "may_write"),
                                 .transaction_age = sql_rows_get_number(rows, "age"),
                             });
    return 0;
}

static char *describe_session(SqlRows *rows) {
    return xasprintf("session %" PRIu64 " of %s@%s", sql_rows_get_number(rows, "id"),
                     strempty(sql_rows_get(rows, "user")), strempty(sql_rows_get(rows, "host")));
}

int sessions_describe_long_write(Sql *sql, usec_t least, char **ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, LONG_WRITE, &rows, error);
    if (r < 0)
        return r;

    bool found = sql_rows_next(rows);
    *ret = found && sql_rows_get_number(rows, "age") >= least ? describe_session(rows) : NULL;
    return found;
}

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
    _cleanup_free_ char *session = describe_session(rows);
    *ret = xasprintf("%s, which holds a lock on %s", session, isempty(object) ? "rows" : object);
    return 0;
}

int sessions_kill_blockers(Sql *sql, Error *error) {
    return kill_sessions(sql, BLOCKING_SESSIONS, error);
}

int sessions_kill_dump_locks(Sql *sql, const char *why, Error *error) {
    int r = kill_sessions(sql, DUMP_LOCK_SESSIONS, error);
    if (r > 0)
        log_warning("Ending %d sessions that have locked the whole server, as for a dump: %s.", r, why);
    return r;
}

int sessions_kill_abandoned(Sql *sql, usec_t *checked_at, Error *error) {
    _cleanup_strv_ char **silent = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;
    usec_t now = clock_monotonic();

    if (time_since(now, *checked_at) < USEC_PER_SEC)
        return 0;
    *checked_at = now;

    int r = silent_peers_read(&silent, error);
    if (r < 0 || !silent)
        return r;

    r = sql_query(sql, SLEEPING_BLOCKERS, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        if (!strv_contains((const char *const *) silent, strempty(sql_rows_get(rows, "host"))))
            continue;

        _cleanup_free_ char *session = describe_session(rows);
        if (sql_run(sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id")) >= 0)
            log_warning("Ended %s: others wait for its locks, and its client's host does not answer.",
                        session);
    }
    return 0;
}
