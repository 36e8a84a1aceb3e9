/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/privileges.h"

#include "api/mysql/grant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"

/* Revoking a table's privilege also takes it from the columns, and the like, so one round may not be enough.
 */
#define ROUNDS_MAX 3

#define AS_TEXT(column) "CAST(" column " AS BINARY)"
#define OF_GRANTEE "WHERE " AS_TEXT("grantee") " = " AS_TEXT("CONCAT('''', @user, '''@', QUOTE(@host))")
#define OF_ACCOUNT \
    "WHERE " AS_TEXT("user") " = " AS_TEXT("@user") " AND " AS_TEXT("host") " = " AS_TEXT("@host")

static const char *const queries[] = {
    "SELECT privilege_type AS privileges, is_grantable FROM information_schema.user_privileges " OF_GRANTEE,
    "SELECT table_schema AS db, privilege_type AS privileges, is_grantable "
    "FROM information_schema.schema_privileges " OF_GRANTEE,
    "SELECT table_schema AS db, table_name AS object, privilege_type AS privileges, is_grantable "
    "FROM information_schema.table_privileges " OF_GRANTEE,
    "SELECT table_schema AS db, table_name AS object, column_name, privilege_type AS privileges, is_grantable "
    "FROM information_schema.column_privileges " OF_GRANTEE,
    "SELECT db, routine_name AS object, routine_type, REPLACE(UPPER(proc_priv), 'GRANT', 'GRANT OPTION') "
    "AS privileges FROM mysql.procs_priv " OF_ACCOUNT,
    "SELECT from_user, from_host FROM (SELECT from_user, from_host, to_user AS user, to_host AS host "
    "FROM mysql.role_edges) AS edges " OF_ACCOUNT,
    NULL,
};

char *account_quote(const char *user, const char *host) {
    _cleanup_free_ char *quoted_user = sql_name(user), *quoted_host = sql_name(host);

    return xasprintf("%s@%s", quoted_user, quoted_host);
}

/* NULL stands for all. */
static char *rights_target(const char *database, const char *table) {
    _cleanup_free_ char *left = database ? sql_name(database) : NULL, *right = table ? sql_name(table) : NULL;

    return xasprintf("%s.%s", left ?: "*", right ?: "*");
}

static void rights_add(Json *rights, const char *target, const char *privilege) {
    if (!json_get(rights, target))
        json_set(rights, target, json_new_object());
    json_set(json_get(rights, target), privilege, json_boolean(true));
}

static char *join_lacking(Json *privileges, Json *others) {
    _cleanup_strv_ char **lacking = NULL;

    JSON_OBJECT_FOREACH (privilege, privileges)
        if (!json_get(others, privilege.key))
            strv_append(&lacking, privilege.key);
    return lacking ? strv_join(lacking, ", ") : NULL;
}

char **privileges_statements(const char *account, Json *have, Json *want) {
    char **statements = NULL;

    /* A global grant inherits its grantor's partial revokes, and names the grantor in the binlog. Root has
     * the right ones, and exists wherever that binlog may be replayed. */
    JSON_OBJECT_FOREACH (target, want) {
        _cleanup_free_ char *missing = join_lacking(target.value, json_get(have, target.key));

        if (missing)
            strv_take(&statements, xasprintf("GRANT %s ON %s TO %s%s", missing, target.key, account,
                                             streq(target.key, PRIVILEGES_GLOBAL) ? " AS " ROOT_QUOTED : ""));
    }

    JSON_OBJECT_FOREACH (target, have) {
        _cleanup_free_ char *surplus = join_lacking(target.value, json_get(want, target.key));

        if (surplus)
            strv_take(&statements, xasprintf("REVOKE %s%s%s FROM %s", surplus, *target.key ? " ON " : "",
                                             target.key, account));
    }
    return statements;
}

static int read_target(Sql *sql, const Grant *grant, char **ret, Error *error) {
    _cleanup_free_ char *target = rights_target(grant->database, grant->table), *text = sql_string(target);
    _cleanup_free_ char *query =
        xasprintf("SELECT IF(@@lower_case_table_names, LOWER(%s), %s) AS target", text, text);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    sql_rows_next(rows);
    *ret = xstrdup(sql_rows_get(rows, "target") ?: target);
    return 0;
}

int privileges_from_grants(Sql *sql, Json *grants, Json **ret, Error *error) {
    _cleanup_json_ Json *rights = json_new_object();

    JSON_ARRAY_FOREACH (json, grants) {
        _cleanup_grant_ Grant grant = {};
        _cleanup_free_ char *target = NULL;

        int r = grant_parse(json, &grant, error);
        if (r >= 0)
            r = read_target(sql, &grant, &target, error);
        if (r < 0)
            return r;

        STRV_FOREACH (privilege, grant.privileges)
            rights_add(rights, target, *privilege);
    }

    *ret = TAKE_PTR(rights);
    return 0;
}

static void take_row(Json *rights, SqlRows *rows) {
    const char *routine = sql_rows_get(rows, "routine_type"), *column = sql_rows_get(rows, "column_name");

    if (sql_rows_get(rows, "from_user")) {
        _cleanup_free_ char *role =
            account_quote(sql_rows_get(rows, "from_user"), strempty(sql_rows_get(rows, "from_host")));

        return rights_add(rights, PRIVILEGES_ROLES, role);
    }

    _cleanup_free_ char *object = rights_target(sql_rows_get(rows, "db"), sql_rows_get(rows, "object"));
    _cleanup_free_ char *target = routine ? xasprintf("%s %s", routine, object) : xstrdup(object);
    _cleanup_free_ char *quoted = column ? sql_name(column) : NULL;
    _cleanup_strv_ char **names = strv_split(strempty(sql_rows_get(rows, "privileges")), ",");

    STRV_FOREACH (name, names) {
        _cleanup_free_ char *privilege = quoted ? xasprintf("%s (%s)", *name, quoted) : xstrdup(*name);

        if (!streq(*name, "USAGE"))
            rights_add(rights, target, privilege);
    }
    if (streq(sql_rows_get(rows, "is_grantable"), "YES"))
        rights_add(rights, target, "GRANT OPTION");
}

static int read_rights(Sql *sql, Json *rights, Error *error) {
    STRV_FOREACH (query, queries) {
        _cleanup_rows_ SqlRows *rows = NULL;

        int r = sql_query(sql, *query, &rows, error);
        if (r < 0)
            return r;
        while (sql_rows_next(rows))
            take_row(rights, rows);
    }
    return 0;
}

/* A partial revoke takes a global right away in one database, and a grant there puts it back. Those on mysql
 * come from root, and stay. */
static int want_restrictions_lifted(Sql *sql, Json *want, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_json_ Json *attributes = NULL;

    int r = sql_query(sql, "SELECT user_attributes FROM mysql.user " OF_ACCOUNT, &rows, error);
    if (r < 0 || !sql_rows_next(rows))
        return r;

    const char *text = strempty(sql_rows_get(rows, "user_attributes"));
    (void) json_parse(text, strlen(text), &attributes, NULL);

    JSON_ARRAY_FOREACH (restriction, json_get(attributes, "Restrictions")) {
        const char *database = json_get_string(restriction, "Database");
        _cleanup_free_ char *target = rights_target(database, NULL);

        JSON_ARRAY_FOREACH (item, json_get(restriction, "Privileges")) {
            const char *name = strempty(json_as_string(item));

            if (json_get(want, PRIVILEGES_GLOBAL, name) &&
                (!streq(database, "mysql") || streq(name, "SELECT")))
                rights_add(want, target, name);
        }
    }
    return 0;
}

static int plan_statements(Sql *sql, const char *account, Json *want, char ***ret, Error *error) {
    _cleanup_json_ Json *have = json_new_object(), *goal = json_copy(want);

    int r = read_rights(sql, have, error);
    if (r >= 0)
        r = want_restrictions_lifted(sql, goal, error);
    if (r >= 0)
        *ret = privileges_statements(account, have, goal);
    return r;
}

static int run_each(Sql *sql, char *const *statements, Error *error) {
    int result = 0;

    STRV_FOREACH (statement, statements) {
        int r = sql_run(sql, result < 0 ? NULL : error, "%s", *statement);
        if (r < 0 && result == 0)
            result = error_wrap(error, r, "%s", *statement);
    }
    return result;
}

int privileges_converge(Sql *sql, const char *user, const char *host, Json *want, Error *error) {
    _cleanup_free_ char *account = account_quote(user, host);
    _cleanup_free_ char *user_text = sql_string(user), *host_text = sql_string(host);

    int r = sql_run(sql, error, "SET @user = %s, @host = LOWER(%s)", user_text, host_text);
    for (unsigned round = 0; r >= 0; round++) {
        _cleanup_strv_ char **statements = NULL;

        r = plan_statements(sql, account, want, &statements, error);
        if (r < 0 || !statements)
            return r < 0 ? r : round > 0;
        if (round == ROUNDS_MAX)
            return error_set(error, -EIO, "%s has no effect", statements[0]);
        r = run_each(sql, statements, error);
    }
    return r;
}
