/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/retire.h"

#include <inttypes.h>
#include <mysqld_error.h>

#include "api/mysql/account.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/placeholder.h"
#include "mysql/accounts/privileges.h"

int retire_lock(Sql *sql, const char *user, const char *host, const AccountRow *row, Error *error) {
    _cleanup_free_ char *account = account_quote(user, host);

    if (row->locked)
        return 0;

    int r =
        sql_run(sql, error,
                "ALTER USER %s ACCOUNT LOCK ATTRIBUTE '{\"" ATTRIBUTE_PLACEHOLDER_LOCK "\": true}'", account);
    if (r < 0)
        return r;
    return 1;
}

/* *ret is NULL if the account defines nothing. */
static int find_defined_object(Sql *sql, const char *user, const char *host, char **ret, Error *error) {
    static const struct {
        const char *table, *kind, *database, *name;
    } sources[] = {
        {"views", "'view'", "table_schema", "table_name"},
        {"triggers", "'trigger'", "trigger_schema", "trigger_name"},
        {"routines", "LOWER(routine_type)", "routine_schema", "routine_name"},
        {"events", "'event'", "event_schema", "event_name"},
    };
    _cleanup_free_ char *user_text = sql_string(user), *host_text = sql_string(host);

    ARRAY_FOREACH (source, sources, ELEMENTSOF(sources)) {
        _cleanup_rows_ SqlRows *rows = NULL;

        /* Case matters in a user's name, and not in a host. */
        _cleanup_free_ char *query =
            xasprintf("SELECT %s AS kind, %s AS db, %s AS object FROM information_schema.%s "
                      "WHERE CAST(LEFT(definer, CHAR_LENGTH(%s)) AS BINARY) = CAST(%s AS BINARY) "
                      "AND LOWER(SUBSTRING(definer, CHAR_LENGTH(%s) + 1)) = LOWER(CONCAT('@', %s)) LIMIT 1",
                      source->kind, source->database, source->name, source->table, user_text, user_text,
                      user_text, host_text);

        int r = sql_query(sql, query, &rows, error);
        if (r < 0)
            return r;
        if (!sql_rows_next(rows))
            continue;

        *ret = xasprintf("the %s %s.%s", strempty(sql_rows_get(rows, "kind")),
                         strempty(sql_rows_get(rows, "db")), strempty(sql_rows_get(rows, "object")));
        return 0;
    }

    *ret = NULL;
    return 0;
}

int retire_drop(Sql *sql, const char *user, const char *host, const AccountRow *row, char **definer_of,
                Error *error) {
    _cleanup_free_ char *account = account_quote(user, host), *object = NULL;

    int r = find_defined_object(sql, user, host, &object, error);
    if (r < 0)
        return r;

    if (object) {
        free(*definer_of);
        *definer_of = xasprintf("%s@%s is the definer of %s", user, host, object);
        return retire_lock(sql, user, host, row, error);
    }

    r = sql_run(sql, error, "DROP USER %s", account);
    if (r < 0)
        return r;
    return 1;
}

int retire_end_sessions(Sql *sql, const char *user, const char *host, Error *error) {
    _cleanup_free_ char *user_text = sql_string(user);
    _cleanup_free_ char *query = xasprintf(
        "SELECT processlist_id AS id, processlist_host AS address FROM performance_schema.threads "
        "WHERE name = 'thread/sql/one_connection' AND CAST(processlist_user AS BINARY) = CAST(%s AS BINARY)",
        user_text);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        if (!account_host_matches(host, strempty(sql_rows_get(rows, "address"))))
            continue;

        r = sql_run(sql, error, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
        if (r < 0 && sql_errno(sql) != ER_NO_SUCH_THREAD)
            return r;
        error_done(error);
    }
    return 0;
}
