/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/scheduled-events.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/gtid.h"
#include "mysql/binlog/stream.h"
#include "mysql/server/options.h"

#define TABLE SCHEDULED_EVENTS_TABLE
#define ER_NO_SUCH_TABLE 1146

/* The third status has another name from MySQL 8.2 on. */
#define IS_REPLICATED "status NOT IN ('ENABLED', 'DISABLED')"

/* execute_at is in the event's own time zone. */
#define COLUMNS                                                                                   \
    "event_schema, event_name, definer, collation_connection, status, originator, " IS_REPLICATED \
    " AS replicated, "                                                                            \
    "UNIX_TIMESTAMP(last_altered) AS altered_at, event_type = 'ONE TIME' AND "                    \
    "IFNULL(CONVERT_TZ(execute_at, time_zone, '+00:00') <= UTC_TIMESTAMP(), TRUE) AS past"

/* Returns `schema`.`event`, quoted for SQL. The table has the names in this form too. */
static char *event_name(SqlRows *rows) {
    _cleanup_free_ char *schema = sql_name(strempty(sql_rows_get(rows, "event_schema")));
    _cleanup_free_ char *name = sql_name(strempty(sql_rows_get(rows, "event_name")));

    return xasprintf("%s.%s", schema, name);
}

static int query_events(Sql *sql, const char *condition, SqlRows **ret, Error *error) {
    _cleanup_free_ char *query =
        xasprintf("SELECT " COLUMNS " FROM information_schema.events WHERE %s", condition);

    return sql_query(sql, query, ret, error);
}

/* Call this after reading the events, so that the set has the transactions that have changed them. */
static int read_executed(Sql *sql, GtidSet *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SELECT @@global.gtid_executed AS executed", &rows, error);
    if (r < 0)
        return r;

    sql_rows_next(rows);
    r = gtid_set_parse(sql_rows_get(rows, "executed"), ret);
    if (r < 0)
        return error_wrap(error, r, "cannot parse gtid_executed");
    return 0;
}

/* Reads the events for which the condition holds, and what is_foreign() needs. */
static int read_events(Sql *sql, const char *condition, SqlRows **ret, GtidSet *ret_executed, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_events(sql, condition, &rows, error);
    if (r < 0)
        return r;

    r = read_executed(sql, ret_executed, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(rows);
    return 0;
}

static bool is_foreign(SqlRows *event, const GtidSet *executed) {
    ARRAY_FOREACH (range, executed->ranges, executed->count)
        if (options_server_id(range->source) == sql_rows_get_number(event, "originator"))
            return false;
    return sql_rows_get_number(event, "replicated");
}

static int read_recorded(Sql *sql, char ***ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SELECT name FROM " TABLE, &rows, error);
    if (r < 0)
        return sql_errno(sql) == ER_NO_SUCH_TABLE ? 0 : r;

    while (sql_rows_next(rows))
        strv_append(ret, sql_rows_get(rows, "name"));
    return 0;
}

/* ALTER EVENT would replace the event's definer and collation by those of this session, so the event's own
 * are given again. */
static int alter_event(Sql *sql, SqlRows *rows, const char *name, const char *status, Error *error) {
    _cleanup_free_ char *definer = xstrdup(strempty(sql_rows_get(rows, "definer")));
    char *at = strrchr(definer, '@');

    if (!at)
        return error_set(error, -EBADMSG, "event %s has no definer", name);
    *at = '\0';

    _cleanup_free_ char *user = sql_name(definer), *host = sql_name(at + 1);
    _cleanup_free_ char *collation = sql_string(strempty(sql_rows_get(rows, "collation_connection")));

    int r = sql_run(sql, error, "SET SESSION collation_connection = %s", collation);
    if (r < 0)
        return error_wrap(error, r, "cannot alter event %s", name);

    r = sql_run(sql, error, "ALTER DEFINER = %s@%s EVENT %s %s", user, host, name, status);
    if (r < 0)
        return error_wrap(error, r, "cannot alter event %s", name);

    return sql_run(sql, error, SQL_SESSION);
}

int scheduled_events_enable(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_strv_ char **recorded = NULL;
    _cleanup_gtid_set_ GtidSet executed = {};
    int result = 0;

    int r = read_recorded(sql, &recorded, error);
    if (r < 0)
        return r;

    r = read_events(sql,
                    IS_REPLICATED " AND NOT (event_comment LIKE '" SCHEDULED_EVENT_IMPORT_MARK
                                  "%' AND last_altered = created)",
                    &rows, &executed, error);
    if (r < 0)
        return r;

    /* If one event cannot be enabled, the others still are. */
    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = event_name(rows);

        if (strv_contains((const char *const *) recorded, name) || is_foreign(rows, &executed))
            continue;

        r = alter_event(sql, rows, name, "ENABLE", error);
        result = MIN(result, r);
    }
    return result;
}

static int table_insert(Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *value = sql_string(name);

    int r =
        sql_run(sql, error,
                "CREATE TABLE IF NOT EXISTS " TABLE " (name VARBINARY(1100) PRIMARY KEY) ENGINE = InnoDB");
    if (r < 0)
        return r;

    return sql_run(sql, error, "INSERT INTO " TABLE " VALUES (%s)", value);
}

static int table_delete(Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *value = sql_string(name);

    return sql_run(sql, error, "DELETE FROM " TABLE " WHERE name = %s", value);
}

int scheduled_events_record_disabled(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_strv_ char **recorded = NULL, **disabled = NULL;
    _cleanup_gtid_set_ GtidSet executed = {};

    int r = read_recorded(sql, &recorded, error);
    if (r < 0)
        return r;

    r = read_events(sql, "status <> 'ENABLED'", &rows, &executed, error);
    if (r < 0)
        return r;
    while (sql_rows_next(rows))
        if (!is_foreign(rows, &executed))
            strv_take(&disabled, event_name(rows));

    STRV_FOREACH (name, disabled) {
        if (strv_contains((const char *const *) recorded, *name))
            continue;

        r = table_insert(sql, *name, error);
        if (r < 0)
            return r;
    }

    STRV_FOREACH (name, recorded) {
        if (strv_contains((const char *const *) disabled, *name))
            continue;

        r = table_delete(sql, *name, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int scheduled_events_list_foreign(Sql *sql, char ***ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_gtid_set_ GtidSet executed = {};

    int r = read_events(sql, IS_REPLICATED, &rows, &executed, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows))
        if (is_foreign(rows, &executed))
            strv_take(ret, event_name(rows));
    return 0;
}

int scheduled_events_read(Sql *upstream, Json **ret, Error *error) {
    _cleanup_json_ Json *answer = json_new_object();
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_events(upstream, "TRUE", &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = event_name(rows);

        json_set(answer, name,
                 JSON_OBJECT({"status", json_string(sql_rows_get(rows, "status"))},
                                           {"alteredAt", json_string(sql_rows_get(rows, "altered_at"))}));
    }
    *ret = TAKE_PTR(answer);
    return 0;
}

/* Returns why the upstream's word on an event, which may be NULL, does not settle whether it is to run. */
static const char *find_doubt(SqlRows *event, Json *word, bool is_final) {
    const char *status = json_get_string(word, "status");

    /* A replicated statement keeps its time. An event that a seed has changed last has the seed's. */
    bool is_same = streq(json_get_string(word, "alteredAt"), sql_rows_get(event, "altered_at")) ||
                   sql_rows_get_number(event, "originator") == SERVER_ID_NON_MEMBER;
    if (!word || !is_same)
        return "the source has not said whether it is enabled";
    if (streq(status, "DISABLED"))
        return NULL;
    if (!streq(status, "ENABLED"))
        return "the source has it only as a replica";
    return !is_final && sql_rows_get_number(event, "past") ? "it may have run on the source already" : NULL;
}

int scheduled_events_enable_foreign(Sql *sql, Json *answer, bool is_final, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_gtid_set_ GtidSet executed = {};
    int result = 0;

    int r = read_events(sql, IS_REPLICATED, &rows, &executed, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = event_name(rows), *printable = text_printable(name);
        const char *doubt = find_doubt(rows, json_get(answer, name), is_final);

        if (!is_foreign(rows, &executed))
            continue;
        if (doubt)
            log_warning("The event %s stays disabled, since %s.", printable, doubt);
        if (doubt || !streq(json_get_string(answer, name, "status"), "ENABLED"))
            continue;

        r = alter_event(sql, rows, name, "ENABLE", error);
        if (r >= 0)
            log_info("Enabled the event %s, as it was on the source.", printable);
        result = MIN(result, r);
    }
    return result;
}

int scheduled_events_defer_single(Sql *sql, Error *error) {
    const char *version = sql_server_version(sql);
    bool says_slave = text_skip_prefix(version, "8.0.") || text_skip_prefix(version, "8.1.");
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = query_events(sql, "status = 'ENABLED' AND event_type = 'ONE TIME' AND on_completion = 'PRESERVE'",
                         &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = event_name(rows);

        r = alter_event(sql, rows, name, says_slave ? "DISABLE ON SLAVE" : "DISABLE ON REPLICA", error);
        if (r < 0)
            return r;
    }
    return 0;
}
