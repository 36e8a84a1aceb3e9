/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/keyless.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/report.h"

#define DDL_BEGUN                                                                                          \
    "SHOW GLOBAL STATUS WHERE variable_name IN ('Com_create_table', 'Com_alter_table', 'Com_drop_table', " \
    "'Com_rename_table', 'Com_create_index', 'Com_drop_index', 'Com_drop_db')"

/* All DDL holds this lock, which keeps out LOCK INSTANCE FOR BACKUP. */
#define DDL_RUNNING                                                    \
    "SELECT COUNT(*) AS count FROM performance_schema.metadata_locks " \
    "WHERE object_type = 'BACKUP LOCK' AND lock_type = 'INTENTION_EXCLUSIVE'"

/* The sizes in information_schema.tables would open each table, so those that InnoDB has stored are used. */
#define KEYLESS_TABLES                                                                               \
    "SELECT COUNT(*) OVER () AS count, CONCAT(t.table_schema, '.', t.table_name) AS name "           \
    "FROM information_schema.tables AS t "                                                           \
    "LEFT JOIN (SELECT table_schema AS db, table_name AS name FROM information_schema.statistics "   \
    " WHERE non_unique = 0 AND is_visible = 'YES' GROUP BY table_schema, table_name, index_name "    \
    " HAVING SUM(nullable = 'YES' OR column_name IS NULL) = 0) AS keyed "                            \
    " ON keyed.db = t.table_schema AND keyed.name = t.table_name "                                   \
    "LEFT JOIN (SELECT database_name AS db, SUBSTRING_INDEX(table_name, '#p#', 1) AS base, "         \
    " SUM(clustered_index_size) AS pages FROM mysql.innodb_table_stats GROUP BY db, base) AS sizes " \
    " ON sizes.db = t.table_schema AND sizes.base = t.table_name "                                   \
    "WHERE t.table_type = 'BASE TABLE' AND keyed.db IS NULL "                                        \
    "AND t.table_schema NOT IN ('mysql', 'sys', 'performance_schema') "                              \
    "ORDER BY sizes.pages DESC, t.table_schema, t.table_name LIMIT %d"

int keyless_read_ddl_mark(Sql *sql, uint64_t *ret, Error *error) {
    _cleanup_rows_ SqlRows *begun = NULL, *running = NULL;
    uint64_t mark = 0;

    int r = sql_query(sql, DDL_BEGUN, &begun, error);
    if (r < 0)
        return r;

    r = sql_query(sql, DDL_RUNNING, &running, error);
    if (r < 0)
        return r;

    while (sql_rows_next(begun))
        mark += sql_rows_get_number(begun, "Value") << 20;
    *ret = mark + (sql_rows_next(running) ? sql_rows_get_number(running, "count") : 0);
    return 0;
}

int keyless_find(Sql *sql, uint64_t *ret_count, Json **ret_names, Error *error) {
    _cleanup_free_ char *query = xasprintf(KEYLESS_TABLES, KEYLESS_TABLES_MAX);
    _cleanup_rows_ SqlRows *rows = NULL;

    /* The user's settings must not hide generated keys. MySQL before 8.0.30 has none, and refuses this. */
    (void) sql_run(sql, NULL, "SET show_gipk_in_create_table_and_information_schema = ON");

    /* With a hash join, the optimizer may pair every database with every index. */
    int r = sql_run(sql, error, "SET optimizer_switch = 'default,block_nested_loop=off'");
    if (r < 0)
        return r;

    r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    *ret_count = 0;
    *ret_names = json_new_array();
    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = text_printable(strempty(sql_rows_get(rows, "name")));

        *ret_count = sql_rows_get_number(rows, "count");
        json_append(*ret_names, json_string(name));
    }
    return 0;
}
