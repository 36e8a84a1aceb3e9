/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/scheduled-events.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define TABLE "mysql.mysqlop_disabled_events"
#define ER_NO_SUCH_TABLE 1146

/* A name here is ready for use in a statement. */
static char *event_name(SqlRows *rows) {
    _cleanup_free_ char *schema = sql_name(strempty(sql_rows_get(rows, "event_schema")));
    _cleanup_free_ char *name = sql_name(strempty(sql_rows_get(rows, "event_name")));

    return xasprintf("%s.%s", schema, name);
}

static int read_noted(Sql *sql, char ***ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SELECT name FROM " TABLE, &rows, error);
    if (r < 0)
        return sql_errno(sql) == ER_NO_SUCH_TABLE ? 0 : r;

    while (sql_rows_next(rows))
        strv_append(ret, sql_rows_get(rows, "name"));
    return 0;
}

/* ALTER EVENT takes the definer and the collation from its session unless it is told better. */
static int enable_event(Sql *sql, SqlRows *rows, const char *name, Error *error) {
    _cleanup_free_ char *definer = xstrdup(strempty(sql_rows_get(rows, "definer")));
    char *at = strrchr(definer, '@');

    if (!at)
        return error_set(error, -EBADMSG, "event %s has no definer", name);
    *at = '\0';

    _cleanup_free_ char *user = sql_name(definer), *host = sql_name(at + 1);
    _cleanup_free_ char *collation = sql_string(strempty(sql_rows_get(rows, "collation_connection")));

    int r = sql_run(sql, error, "SET SESSION collation_connection = %s", collation);
    if (r >= 0)
        r = sql_run(sql, error, "ALTER DEFINER = %s@%s EVENT %s ENABLE", user, host, name);
    return r < 0 ? error_wrap(error, r, "cannot enable event %s", name) : sql_run(sql, error, SQL_SESSION);
}

int scheduled_events_take_over(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_strv_ char **noted = NULL;

    int r = read_noted(sql, &noted, error);
    if (r >= 0)
        r = sql_query(sql,
                      "SELECT event_schema, event_name, definer, collation_connection "
                      "FROM information_schema.events WHERE status NOT IN ('ENABLED', 'DISABLED')",
                      &rows, error);

    /* One that cannot be enabled keeps no other from running. */
    while (rows && sql_rows_next(rows)) {
        _cleanup_free_ char *name = event_name(rows);

        if (!strv_contains((const char *const *) noted, name)) {
            int enabled = enable_event(sql, rows, name, error);

            r = MIN(r, enabled);
        }
    }
    return r;
}

static int note(Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *value = sql_string(name);

    int r =
        sql_run(sql, error,
                "CREATE TABLE IF NOT EXISTS " TABLE " (name VARBINARY(1100) PRIMARY KEY) ENGINE = InnoDB");
    return r < 0 ? r : sql_run(sql, error, "INSERT INTO " TABLE " VALUES (%s)", value);
}

static int forget(Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *value = sql_string(name);

    return sql_run(sql, error, "DELETE FROM " TABLE " WHERE name = %s", value);
}

int scheduled_events_note_disabled(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_strv_ char **noted = NULL, **disabled = NULL;

    int r = read_noted(sql, &noted, error);
    if (r >= 0)
        r = sql_query(
            sql, "SELECT event_schema, event_name FROM information_schema.events WHERE status <> 'ENABLED'",
            &rows, error);
    while (r >= 0 && sql_rows_next(rows))
        strv_take(&disabled, event_name(rows));

    STRV_FOREACH (name, disabled)
        if (r >= 0 && !strv_contains((const char *const *) noted, *name))
            r = note(sql, *name, error);
    STRV_FOREACH (name, noted)
        if (r >= 0 && !strv_contains((const char *const *) disabled, *name))
            r = forget(sql, *name, error);
    return r;
}
