/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/scheduled-events.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define TABLE SCHEDULED_EVENTS_TABLE
#define ER_NO_SUCH_TABLE 1146

/* Returns `schema`.`event`, quoted for SQL. The table has the names in this form too. */
static char *event_name(SqlRows *rows) {
    _cleanup_free_ char *schema = sql_name(strempty(sql_rows_get(rows, "event_schema")));
    _cleanup_free_ char *name = sql_name(strempty(sql_rows_get(rows, "event_name")));

    return xasprintf("%s.%s", schema, name);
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
static int enable_event(Sql *sql, SqlRows *rows, const char *name, Error *error) {
    _cleanup_free_ char *definer = xstrdup(strempty(sql_rows_get(rows, "definer")));
    char *at = strrchr(definer, '@');

    if (!at)
        return error_set(error, -EBADMSG, "event %s has no definer", name);
    *at = '\0';

    _cleanup_free_ char *user = sql_name(definer), *host = sql_name(at + 1);
    _cleanup_free_ char *collation = sql_string(strempty(sql_rows_get(rows, "collation_connection")));

    int r = sql_run(sql, error, "SET SESSION collation_connection = %s", collation);
    if (r < 0)
        return error_wrap(error, r, "cannot enable event %s", name);

    r = sql_run(sql, error, "ALTER DEFINER = %s@%s EVENT %s ENABLE", user, host, name);
    if (r < 0)
        return error_wrap(error, r, "cannot enable event %s", name);

    return sql_run(sql, error, SQL_SESSION);
}

int scheduled_events_enable(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_strv_ char **recorded = NULL;
    int result = 0;

    int r = read_recorded(sql, &recorded, error);
    if (r < 0)
        return r;

    r = sql_query(sql,
                  "SELECT event_schema, event_name, definer, collation_connection "
                  "FROM information_schema.events WHERE status NOT IN ('ENABLED', 'DISABLED') "
                  "AND NOT (event_comment LIKE '" SCHEDULED_EVENT_IMPORT_MARK
                  "%' AND last_altered = created)",
                  &rows, error);
    if (r < 0)
        return r;

    /* If one event cannot be enabled, the others still are. */
    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = event_name(rows);

        if (strv_contains((const char *const *) recorded, name))
            continue;

        r = enable_event(sql, rows, name, error);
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

    int r = read_recorded(sql, &recorded, error);
    if (r < 0)
        return r;

    r = sql_query(sql,
                  "SELECT event_schema, event_name FROM information_schema.events WHERE status <> 'ENABLED'",
                  &rows, error);
    if (r < 0)
        return r;
    while (sql_rows_next(rows))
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
