/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/privileges.h"

#include "api/mysql/grant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/migration.h"
#include "mysql/accounts/system.h"

/* A REVOKE can take away more than it names. Revoking a privilege on a table, for instance, also takes it
 * from the table's columns. So the privileges are read and corrected again, up to this many times. */
#define ROUNDS_MAX 3

#define AS_BINARY(column) "CAST(" column " AS BINARY)"
#define OF_GRANTEE "WHERE " AS_BINARY("grantee") " = " AS_BINARY("CONCAT('''', @user, '''@', QUOTE(@host))")
#define OF_ACCOUNT \
    "WHERE " AS_BINARY("user") " = " AS_BINARY("@user") " AND " AS_BINARY("host") " = " AS_BINARY("@host")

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

/* Returns a target such as `shop`.*. NULL stands for the star. */
static char *target_format(const char *database, const char *table) {
    _cleanup_free_ char *left = database ? sql_name(database) : NULL, *right = table ? sql_name(table) : NULL;

    return xasprintf("%s.%s", left ?: "*", right ?: "*");
}

static void privilege_set_add(Json *set, const char *target, const char *privilege) {
    if (!json_get(set, target))
        json_set(set, target, json_new_object());
    json_set(json_get(set, target), privilege, json_boolean(true));
}

/* Lists the privileges that are not among `others`, with commas. Returns NULL if there are none. */
static char *join_difference(Json *privileges, Json *others) {
    _cleanup_strv_ char **lacking = NULL;

    JSON_OBJECT_FOREACH (privilege, privileges)
        if (!json_get(others, privilege.key))
            strv_append(&lacking, privilege.key);
    return lacking ? strv_join(lacking, ", ") : NULL;
}

char **privileges_statements(const char *account, Json *have, Json *want, bool partial_revokes) {
    char **statements = NULL;

    /* While partial_revokes is on, a global grant inherits the partial revokes of its grantor, and names the
     * grantor in the binlog. It is made AS root, which has the right partial revokes and exists on every
     * member. Otherwise it names no grantor, since a server that follows from outside may lack root@%. */
    JSON_OBJECT_FOREACH (target, want) {
        _cleanup_free_ char *missing = join_difference(target.value, json_get(have, target.key));

        if (missing)
            strv_take(
                &statements,
                xasprintf("GRANT %s%s%s TO %s%s", missing, *target.key ? " ON " : "", target.key, account,
                          partial_revokes && streq(target.key, PRIVILEGES_GLOBAL) ? " AS " ROOT_QUOTED : ""));
    }

    JSON_OBJECT_FOREACH (target, have) {
        _cleanup_free_ char *surplus = join_difference(target.value, json_get(want, target.key));

        if (surplus)
            strv_take(&statements, xasprintf("REVOKE %s%s%s FROM %s", surplus, *target.key ? " ON " : "",
                                             target.key, account));
    }
    return statements;
}

/* In a grant on a whole database, the name is a pattern unless partial_revokes is on. */
static int read_target(Sql *sql, const Grant *grant, char **ret, Error *error) {
    _cleanup_free_ char *pattern =
        grant->database && !grant->table ? database_pattern(grant->database) : NULL;
    _cleanup_free_ char *literal = target_format(grant->database, grant->table);
    _cleanup_free_ char *escaped = target_format(pattern ?: grant->database, grant->table);
    _cleanup_free_ char *literal_text = sql_string(literal), *escaped_text = sql_string(escaped);
    _cleanup_free_ char *query = xasprintf("SELECT IF(@@lower_case_table_names, LOWER(name), name) AS target "
                                           "FROM (SELECT IF(@@partial_revokes, %s, %s) AS name) AS chosen",
                                           literal_text, escaped_text);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    sql_rows_next(rows);
    *ret = xstrdup(sql_rows_get(rows, "target") ?: escaped);
    return 0;
}

/* Root gets these privileges once no member lacks the guard (migration.h), and nobody gets them sooner. */
static int check_guarded(Sql *sql, Json *set, Error *error) {
    _cleanup_strv_ char **guarded = strv_split(ROOT_GUARDED_PRIVILEGES, ",");

    STRV_FOREACH (item, guarded) {
        const char *name = *item + strspn(*item, " ");

        if (!json_get(set, PRIVILEGES_GLOBAL, name))
            continue;

        int r = migration_awaits_guard(sql, error);
        if (r <= 0)
            return r;
        return error_set(error, -EAGAIN,
                         "%s cannot be granted until every member has been restarted with a new agent", name);
    }
    return 0;
}

int privileges_from_grants(Sql *sql, Json *grants, Json **ret, Error *error) {
    _cleanup_json_ Json *set = json_new_object();

    JSON_ARRAY_FOREACH (json, grants) {
        _cleanup_grant_ Grant grant = {};
        _cleanup_free_ char *target = NULL;

        int r = grant_parse(json, &grant, error);
        if (r < 0)
            return r;
        r = read_target(sql, &grant, &target, error);
        if (r < 0)
            return r;

        STRV_FOREACH (privilege, grant.privileges)
            privilege_set_add(set, target, *privilege);
    }

    int r = check_guarded(sql, set, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(set);
    return 0;
}

/* Takes a row from any of the queries above. A column that the query lacks reads as NULL. */
static void add_row(Json *set, SqlRows *rows) {
    const char *routine = sql_rows_get(rows, "routine_type"), *column = sql_rows_get(rows, "column_name");

    if (sql_rows_get(rows, "from_user")) {
        _cleanup_free_ char *role =
            account_quote(sql_rows_get(rows, "from_user"), strempty(sql_rows_get(rows, "from_host")));

        return privilege_set_add(set, PRIVILEGES_ROLES, role);
    }

    _cleanup_free_ char *object = target_format(sql_rows_get(rows, "db"), sql_rows_get(rows, "object"));
    _cleanup_free_ char *target = routine ? xasprintf("%s %s", routine, object) : xstrdup(object);
    _cleanup_free_ char *quoted = column ? sql_name(column) : NULL;
    _cleanup_strv_ char **names = strv_split(strempty(sql_rows_get(rows, "privileges")), ",");

    STRV_FOREACH (name, names) {
        _cleanup_free_ char *privilege = quoted ? xasprintf("%s (%s)", *name, quoted) : xstrdup(*name);

        if (!streq(*name, "USAGE"))
            privilege_set_add(set, target, privilege);
    }
    if (streq(sql_rows_get(rows, "is_grantable"), "YES"))
        privilege_set_add(set, target, "GRANT OPTION");
}

static int read_privileges(Sql *sql, Json *set, Error *error) {
    STRV_FOREACH (query, queries) {
        _cleanup_rows_ SqlRows *rows = NULL;

        int r = sql_query(sql, *query, &rows, error);
        if (r < 0)
            return r;
        while (sql_rows_next(rows))
            add_row(set, rows);
    }
    return 0;
}

/* On data that is not migrated yet, a partial revoke excludes one database from a global privilege, and a
 * grant on that database lifts it. This adds such grants to `want`. The partial revokes of writes to the
 * database mysql are inherited from root, and stay. */
static int want_partial_revokes_lifted(Sql *sql, Json *want, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_json_ Json *attributes = NULL;

    int r = sql_query(sql, "SELECT user_attributes FROM mysql.user " OF_ACCOUNT, &rows, error);
    if (r < 0 || !sql_rows_next(rows))
        return r;

    const char *text = strempty(sql_rows_get(rows, "user_attributes"));
    (void) json_parse(text, strlen(text), &attributes, NULL);

    JSON_ARRAY_FOREACH (restriction, json_get(attributes, "Restrictions")) {
        const char *database = json_get_string(restriction, "Database");
        _cleanup_free_ char *target = target_format(database, NULL);

        JSON_ARRAY_FOREACH (item, json_get(restriction, "Privileges")) {
            const char *name = strempty(json_as_string(item));

            if (json_get(want, PRIVILEGES_GLOBAL, name) &&
                (!streq(database, "mysql") || streq(name, "SELECT")))
                privilege_set_add(want, target, name);
        }
    }
    return 0;
}

static int plan_statements(Sql *sql, const char *account, Json *want, char ***ret, Error *error) {
    _cleanup_json_ Json *have = json_new_object(), *goal = json_copy(want);
    _cleanup_rows_ SqlRows *partial_revokes = NULL;

    int r = sql_query(sql, "SELECT 1 FROM DUAL WHERE @@partial_revokes", &partial_revokes, error);
    if (r < 0)
        return r;

    r = read_privileges(sql, have, error);
    if (r < 0)
        return r;

    r = want_partial_revokes_lifted(sql, goal, error);
    if (r < 0)
        return r;

    *ret = privileges_statements(account, have, goal, sql_rows_next(partial_revokes));
    return 0;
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
    if (r < 0)
        return r;

    for (unsigned round = 0;; round++) {
        _cleanup_strv_ char **statements = NULL;

        r = plan_statements(sql, account, want, &statements, error);
        if (r < 0)
            return r;
        if (!statements)
            return round > 0;
        if (round == ROUNDS_MAX)
            return error_set(error, -EIO, "%s has no effect", statements[0]);

        r = run_each(sql, statements, error);
        if (r < 0)
            return r;
    }
}
