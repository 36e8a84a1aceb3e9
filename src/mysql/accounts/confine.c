/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/confine.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/local-scope.h"
#include "mysql/accounts/privileges.h"
#include "mysql/accounts/retire.h"
#include "mysql/accounts/root.h"
#include "mysql/accounts/system.h"

#define IS_SHADOW "(user = '' OR (user = 'root' AND host <> '%'))"

/* The reconciler's account is made at each start, with root's privileges and SYSTEM_USER. Those that start
 * with FLUSH_ are a part of RELOAD. */
#define SURPLUS_QUERY                                                                                \
    "SELECT user, host, GROUP_CONCAT(name SEPARATOR ', ') AS privileges FROM ("                      \
    "SELECT user, host, priv AS name FROM mysql.global_grants WHERE priv NOT LIKE 'FLUSH\\_%' "      \
    "AND priv NOT IN (SELECT priv FROM mysql.global_grants WHERE user = '" ACCOUNT_RECONCILER "' "   \
    "AND host = 'localhost' AND priv <> 'SYSTEM_USER') "                                             \
    "UNION ALL SELECT user, host, 'SUPER' FROM mysql.user WHERE super_priv = 'Y' "                   \
    "UNION ALL SELECT user, host, 'FILE' FROM mysql.user WHERE file_priv = 'Y' "                     \
    "UNION ALL SELECT user, host, 'SHUTDOWN' FROM mysql.user WHERE shutdown_priv = 'Y') AS surplus " \
    "WHERE NOT (" ACCOUNT_IS_BUILT_IN ") AND NOT " IS_SHADOW " GROUP BY user, host"

#define SHADOWS_QUERY "SELECT user, host FROM mysql.user WHERE " IS_SHADOW

#define ROOT_IS_WHOLE_QUERY                                                                           \
    "SELECT 1 FROM mysql.user WHERE user = 'root' AND host = '%' AND account_locked = 'N' "           \
    "AND grant_priv = 'Y' AND NOT EXISTS (SELECT * FROM information_schema.user_privileges "          \
    "WHERE grantee = '''" ACCOUNT_RECONCILER "''@''localhost''' AND privilege_type <> 'SYSTEM_USER' " \
    "AND privilege_type NOT IN (SELECT privilege_type FROM information_schema.user_privileges "       \
    "WHERE grantee = '''root''@''%''')) "                                                             \
    "AND JSON_EXTRACT(user_attributes, '$.additional_password') IS NULL"

/* Takes the row's privileges from its account, or drops the account if the row has none. */
static int confine_account(Sql *sql, SqlRows *row, Error *error) {
    const char *user = sql_rows_get(row, "user"), *host = sql_rows_get(row, "host");
    const char *privileges = sql_rows_get(row, "privileges");
    _cleanup_free_ char *account = account_quote(user, host), *printable = text_printable(account);

    int r = privileges ? sql_run(sql, error, "REVOKE %s ON *.* FROM %s", privileges, account)
                       : sql_run(sql, error, "DROP USER IF EXISTS %s", account);
    if (r < 0)
        return error_wrap(error, r, "%s", printable);

    if (privileges)
        log_warning("Revoked what the source has granted to %s, and root cannot grant: %s.", printable,
                    privileges);
    else
        log_warning("Dropped %s, which came from the source and would take the clients of others.",
                    printable);

    /* A session keeps the global privileges with which it has begun. */
    return retire_end_sessions(sql, user, host, error);
}

/* Both results are at their first row, or NULL. */
static int confine(Sql *sql, SqlRows *surplus, SqlRows *shadows, bool root_is_whole, Error *error) {
    SqlRows *results[] = {surplus, shadows};

    ARRAY_FOREACH (rows, results, ELEMENTSOF(results))
        for (bool has_row = *rows; has_row; has_row = sql_rows_next(*rows)) {
            int r = confine_account(sql, *rows, error);
            if (r < 0)
                return r;
        }
    if (root_is_whole)
        return 0;

    int r = root_restore(sql, error);
    if (r < 0)
        return r;

    log_warning("Restored root, which the source's statements had changed.");
    return 0;
}

/* Leaves *ret NULL if there is no row. */
static int query_any(Sql *sql, const char *query, SqlRows **ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r >= 0 && sql_rows_next(rows))
        *ret = TAKE_PTR(rows);
    return r;
}

int accounts_confine(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *surplus = NULL, *shadows = NULL, *whole_root = NULL;

    int r = sql_run(sql, error, "SET SESSION group_concat_max_len = 1048576");
    if (r < 0)
        return r;

    r = query_any(sql, SURPLUS_QUERY, &surplus, error);
    if (r < 0)
        return r;

    r = query_any(sql, SHADOWS_QUERY, &shadows, error);
    if (r < 0)
        return r;

    r = query_any(sql, ROOT_IS_WHOLE_QUERY, &whole_root, error);
    if (r < 0 || (!surplus && !shadows && whole_root))
        return r;

    r = local_scope_enter(sql, error);
    if (r < 0)
        return r;

    r = confine(sql, surplus, shadows, whole_root, error);
    local_scope_leave(sql);
    return r;
}

int accounts_note_unconfined(Sql *sql, Json *accounts, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r =
        sql_query(sql, "SELECT user, host FROM (" SURPLUS_QUERY ") AS t UNION " SHADOWS_QUERY, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        const char *user = sql_rows_get(rows, "user"), *host = sql_rows_get(rows, "host");
        _cleanup_free_ char *name = account_quote(user, host);

        json_set(accounts, name, JSON_OBJECT({"user", json_string(user)}, {"host", json_string(host)}));
    }
    return 0;
}

int accounts_end_unconfined_sessions(Sql *sql, Json *accounts, Error *error) {
    JSON_OBJECT_FOREACH (account, accounts) {
        int r = retire_end_sessions(sql, json_get_string(account.value, "user"),
                                    json_get_string(account.value, "host"), error);
        if (r < 0)
            return r;
    }
    return 0;
}
