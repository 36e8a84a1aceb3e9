/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/read-view.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/seed/checks.h"
#include "cmd/mysqlop-backup/seed/schema.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define UNLOCKED_USEC USEC_PER_SEC /* spent looking for a gap before each lock */
#define LOCKED_USEC (200 * USEC_PER_MSEC)
#define UUID_FIRST_GROUP 8 /* digits */
#define PAUSE_USEC USEC_PER_MSEC

typedef struct LockPlan {
    const char *mode;
    usec_t patience;
    bool all_tables; /* and not only those that have just been written */
} LockPlan;

static const LockPlan plans[] = {
    {"READ", 200 * USEC_PER_MSEC}, {"WRITE", 500 * USEC_PER_MSEC}, {"READ", USEC_PER_SEC, true},
    {"WRITE", USEC_PER_SEC},       {"READ", 2 * USEC_PER_SEC},     {"WRITE", 2 * USEC_PER_SEC, true},
};

void read_view_done(ReadView *view) {
    ARRAY_FOREACH (session, view->sessions, view->count)
        sql_free(*session);
    gtid_set_done(&view->gtids);
    *view = (ReadView){};
}

static int read_owned(Sql *control, char **ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(control, "SELECT @@global.gtid_owned AS owned", &rows, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(rows))
        return error_set(error, -EIO, "cannot read gtid_owned");

    *ret = xstrdup(strempty(sql_rows_get(rows, "owned")));
    return 0;
}

/* Whether a transaction may have made its rows visible, and is not in gtid_executed yet. A replica's applier
 * owns a GTID from the start, and so also while it waits for our lock. Each GTID is followed by #SESSION. */
static int is_committing(Sql *control, Error *error) {
    _cleanup_free_ char *owned = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_buffer_ Buffer owners = {};
    size_t count = 0;

    int r = read_owned(control, &owned, error);
    if (r < 0 || isempty(owned))
        return r;

    for (const char *p = owned; (p = strchr(p, '#')); count++) {
        size_t length = strspn(++p, "0123456789abcdef");

        /* MySQL puts nothing between a session's ID and the next UUID. */
        if (p[length] == '-' && length > UUID_FIRST_GROUP)
            length -= UUID_FIRST_GROUP;
        buffer_printf(&owners, ", %.*s", (int) MIN(length, strspn(p, "0123456789")), p);
    }

    _cleanup_free_ char *query = xasprintf(
        "SELECT COUNT(*) AS waiting FROM information_schema.processlist WHERE id IN (NULL%s) AND (state IN"
        " ('Waiting for table metadata lock', 'Waiting for preceding transaction to commit')"
        " OR state LIKE 'Applying batch of row changes%%')",
        strempty(owners.data));
    r = sql_query(control, query, &rows, error);
    if (r < 0)
        return r;
    return count == 0 || !sql_rows_next(rows) || sql_rows_get_number(rows, "waiting") != count;
}

/* All at once, so that it takes one round trip. */
static int run_everywhere(const ReadView *view, const char *statement, Error *error) {
    ARRAY_FOREACH (session, view->sessions, view->count) {
        int r = sql_send(*session, statement, error);
        if (r < 0)
            return r;
    }
    ARRAY_FOREACH (session, view->sessions, view->count) {
        int r = sql_receive(*session, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Returns whether the sessions have begun in a gap between commits. The order of the steps matters. */
static int try_to_begin(ReadView *view, Sql *control, Error *error) {
    _cleanup_gtid_set_ GtidSet after = {};

    int r = seed_read_gtids(control, &view->gtids, error);
    if (r < 0)
        return r;

    r = run_everywhere(view, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", error);
    if (r < 0)
        return r;

    r = seed_count_prepared(control, error);
    if (r != 0)
        return MIN(r, 0);

    r = is_committing(control, error);
    if (r != 0)
        return MIN(r, 0);

    r = seed_read_gtids(control, &after, error);
    return r < 0 ? r : gtid_set_equal(&view->gtids, &after);
}

static int keep_trying(ReadView *view, Sql *control, usec_t duration, Error *error) {
    for (usec_t deadline = clock_monotonic() + duration;; usleep(PAUSE_USEC)) {
        int r = try_to_begin(view, control, error);
        if (r != 0 || clock_monotonic() >= deadline)
            return r;
    }
}

/* The statement stays empty if there is nothing to lock. */
static int write_lock_statement(Sql *control, const LockPlan *plan, Buffer *statement, Error *error) {
    _cleanup_free_ char *query = xasprintf(
        "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE'"
        " AND table_schema NOT IN " SCHEMA_SYSTEM_DATABASES " AND %s /*!80022 AND table_schema NOT IN"
        " (SELECT schema_name FROM information_schema.schemata_extensions WHERE options = 'READ ONLY=1') */",
        plan->all_tables ? "TRUE" : "update_time > NOW() - INTERVAL 30 SECOND");
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(control, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *database = sql_name(strempty(sql_rows_get(rows, "table_schema")));
        _cleanup_free_ char *name = sql_name(strempty(sql_rows_get(rows, "table_name")));

        buffer_printf(statement, "%s %s.%s %s", statement->data ? "," : "LOCK TABLES", database, name,
                      plan->mode);
    }
    return 0;
}

/* The locks end with their session. */
static int try_under_lock(const SeedRequest *request, ReadView *view, Sql *control, const LockPlan *plan,
                          Error *error) {
    _cleanup_(sql_freep) Sql *holder = NULL;
    _cleanup_buffer_ Buffer statement = {};
    _cleanup_error_ Error refusal = {};

    int r = write_lock_statement(control, plan, &statement, error);
    if (r < 0 || !statement.data)
        return r;

    r = seed_connect(request, &holder, NULL, error);
    if (r < 0)
        return r;

    r = sql_run(holder, error, "SET lock_wait_timeout = 2, wait_timeout = 3");
    if (r < 0)
        return r;

    usec_t start = clock_monotonic();
    r = sql_send(holder, statement.data, error);
    if (r < 0)
        return r;

    /* lock_wait_timeout counts for each table anew. */
    if (!sql_has_answer(holder, plan->patience)) {
        log_info("The source has not granted %s locks in time.", plan->mode);
        (void) sql_run(control, NULL, "KILL %" PRIu64, sql_connection_id(holder));
        return 0;
    }
    if (sql_receive(holder, &refusal) < 0) {
        log_info("The source has refused %s locks: %s", plan->mode, refusal.message);
        return 0;
    }

    r = keep_trying(view, control, LOCKED_USEC, error);
    log_info("Held the source's writers up for %" PRIu64 " ms, with %s locks.",
             (clock_monotonic() - start) / USEC_PER_MSEC, plan->mode);
    return r;
}

static int begin(const SeedRequest *request, ReadView *view, Sql *control, Error *error) {
    ARRAY_FOREACH (plan, plans, ELEMENTSOF(plans)) {
        int r = keep_trying(view, control, UNLOCKED_USEC, error);
        if (r == 0)
            r = try_under_lock(request, view, control, plan, error);
        if (r != 0)
            return r;
    }
    return error_set(
        error, -EBUSY,
        "commits never pause, and long transactions or queries keep its tables from being locked");
}

int read_view_open(const SeedRequest *request, Sql *control, size_t wanted, ReadView *ret, Error *error) {
    _cleanup_(read_view_done) ReadView view = {};
    _cleanup_(sql_freep) Sql *spare = NULL;

    /* Keeps a place free, for the locks and for reading the binlog. */
    int r = seed_connect(request, &spare, NULL, error);
    if (r < 0)
        return r;

    for (; view.count < MIN(wanted, READ_VIEW_SESSIONS_MAX); view.count++) {
        r = seed_connect(request, &view.sessions[view.count], NULL, error);
        if (r < 0 && view.count < 2)
            return r;
        if (r < 0)
            break;
    }
    sql_free(TAKE_PTR(spare));

    if (begin(request, &view, control, error) < 0 || run_everywhere(&view, "SAVEPOINT unlocked", error) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot take a snapshot of the source");

    *ret = TAKE_STRUCT(view);
    return 0;
}

int read_view_release(Sql *session, Error *error) {
    return sql_run(session, error, "ROLLBACK TO SAVEPOINT unlocked");
}
