/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/migration.h"

#include <pthread.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"

/* The grants of MySQL's own accounts are as a stock server has them, and mysqlop's are made at each start. */
#define IS_USERS_GRANT "user NOT LIKE 'mysql.%' AND user NOT LIKE 'mysqlop-%'"

#define ESCAPED_NAME "REPLACE(REPLACE(REPLACE(db, '\\\\', '\\\\\\\\'), '_', '\\\\_'), '%', '\\\\%')"

/* The guard stands in only for partial revokes of writes to the database mysql. */
#define WRITES                                                                                           \
    "'[\"INSERT\", \"UPDATE\", \"DELETE\", \"CREATE\", \"DROP\", \"ALTER\", \"INDEX\", \"REFERENCES\", " \
    "\"CREATE VIEW\", \"CREATE ROUTINE\", \"ALTER ROUTINE\", \"TRIGGER\"]'"

#define OBSTACLES                                                                                               \
    "SELECT CONCAT(user, '@', host) AS account, CONCAT('a partial revoke on ', revoked.name) AS cause "         \
    "FROM mysql.user, JSON_TABLE(user_attributes, '$.Restrictions[*]' COLUMNS ("                                \
    "name VARCHAR(64) COLLATE utf8mb4_bin PATH '$.Database', privileges JSON PATH '$.Privileges')) AS revoked " \
    "WHERE revoked.name <> 'mysql' OR NOT JSON_CONTAINS(" WRITES ", revoked.privileges) "                       \
    "UNION ALL SELECT CONCAT(user, '@', host), "                                                                \
    "CONCAT('a grant on ', CONVERT(db USING utf8mb4), ', whose name is too long to escape') "                   \
    "FROM mysql.db WHERE " IS_USERS_GRANT " AND CHAR_LENGTH(" ESCAPED_NAME ") > 64"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool migration_lock_acquire(void) {
    return pthread_mutex_lock(&mutex) == 0;
}

void migration_lock_release(const bool *taken) {
    if (*taken)
        pthread_mutex_unlock(&mutex);
}

static int holds(Sql *sql, const char *condition, Error *error) {
    _cleanup_free_ char *query = xasprintf("SELECT 1 FROM DUAL WHERE %s", condition);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    return sql_rows_next(rows);
}

int migration_awaits_guard(Sql *sql, Error *error) {
    return holds(sql,
                 "@@partial_revokes AND EXISTS (SELECT * FROM mysql.user "
                 "WHERE user = 'root' AND host = '%' AND reload_priv = 'N')",
                 error);
}

static int check_obstacles(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, OBSTACLES, &rows, error);
    if (r < 0 || !sql_rows_next(rows))
        return r;

    _cleanup_free_ char *account = text_printable(sql_rows_get(rows, "account"));
    _cleanup_free_ char *cause = text_printable(sql_rows_get(rows, "cause"));
    return error_set(error, -EBUSY, "%s has %s", account, cause);
}

static int rewrite_grants(Sql *sql, Error *error) {
    int r = check_obstacles(sql, error);
    if (r < 0)
        return r;

    r = holds(sql, GRANTS_AWAIT_MIGRATION, error);
    if (r < 0)
        return r;

    /* The longer names first, since `a_b` becomes `a\_b`, which may be there as well. */
    if (r > 0) {
        r = sql_run(sql, error, "%s",
                    "UPDATE mysql.db SET db = " ESCAPED_NAME " WHERE " IS_USERS_GRANT
                    " ORDER BY CHAR_LENGTH(db) DESC");
        if (r < 0)
            return r;
    }

    return sql_run_all(sql,
                       STRV("UPDATE mysql.user SET user_attributes = "
                            "NULLIF(JSON_REMOVE(user_attributes, '$.Restrictions'), JSON_OBJECT()) "
                            "WHERE " HAS_PARTIAL_REVOKES,
                            "COMMIT"),
                       error);
}

static int reload_without_partial_revokes(Sql *sql, Error *error) {
    return sql_run_all(sql, STRV("FLUSH LOCAL PRIVILEGES", "SET GLOBAL partial_revokes = OFF"), error);
}

int migration_change_tables(Sql *sql, Error *error) {
    _cleanup_migration_lock_ bool locked = migration_lock_acquire();

    int r = migration_awaits_guard(sql, error);
    if (r > 0)
        r = sql_run(sql, error, "%s",
                    "GRANT " ROOT_GUARDED_PRIVILEGES " ON *.* TO " ROOT_QUOTED
                    " WITH GRANT OPTION AS " ROOT_QUOTED);
    if (r < 0)
        return r;

    r = holds(sql, "EXISTS (SELECT * FROM mysql.user WHERE " HAS_PARTIAL_REVOKES ")", error);
    if (r <= 0)
        return r;

    /* Whole rows would overwrite the passwords that each member has for mysqlop's accounts. */
    r = sql_run_all(sql, STRV("SET binlog_row_image = MINIMAL, binlog_row_value_options = ''", "BEGIN"),
                    error);
    if (r < 0)
        return r;

    r = rewrite_grants(sql, error);
    if (r < 0) {
        (void) sql_run(sql, NULL, "ROLLBACK");
        return r;
    }

    r = reload_without_partial_revokes(sql, error);
    if (r < 0)
        return r;

    /* Until a replica has reloaded, a GRANT that it applies would pass root's partial revokes on. */
    r = sql_run(sql, error, "FLUSH PRIVILEGES");
    if (r < 0)
        return r;
    return 1;
}

int migration_follow_tables(Sql *sql, Error *error) {
    _cleanup_migration_lock_ bool locked = migration_lock_acquire();

    int r = holds(sql, "NOT @@partial_revokes", error);
    if (r != 0)
        return r;

    r = holds(sql, "NOT EXISTS (SELECT * FROM mysql.user WHERE " HAS_PARTIAL_REVOKES ")", error);
    if (r <= 0)
        return r;

    r = reload_without_partial_revokes(sql, error);
    if (r < 0)
        return r;
    return 1;
}
