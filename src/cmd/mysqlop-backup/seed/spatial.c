/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/spatial.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define SYSTEMS "information_schema.st_spatial_reference_systems"

/* MySQL keeps these numbers for its own systems. It only warns if a user takes one that is free. */
#define IS_RESERVED "(srs_id < 32768 OR srs_id BETWEEN 60000000 AND 69999999 OR srs_id >= 2000000000)"

#define MYSQL_ER_CANT_MODIFY_SRS_USED_BY_COLUMN 3716

static void append_attribute(Buffer *statement, const char *keyword, const char *value) {
    _cleanup_free_ char *literal = value ? sql_string(value) : NULL;

    if (literal)
        buffer_printf(statement, " %s %s", keyword, literal);
}

static char *make_statement(SqlRows *row) {
    Buffer statement = {};

    buffer_printf(&statement, "CREATE SPATIAL REFERENCE SYSTEM IF NOT EXISTS %" PRIu64,
                  sql_rows_get_number(row, "srs_id"));
    append_attribute(&statement, "NAME", sql_rows_get(row, "srs_name"));
    append_attribute(&statement, "DEFINITION", sql_rows_get(row, "definition"));
    append_attribute(&statement, "DESCRIPTION", sql_rows_get(row, "description"));
    append_attribute(&statement, "ORGANIZATION", sql_rows_get(row, "organization"));
    if (sql_rows_get(row, "organization"))
        buffer_printf(&statement, " IDENTIFIED BY %" PRIu64,
                      sql_rows_get_number(row, "organization_coordsys_id"));
    return buffer_steal(&statement);
}

int spatial_read(Sql *upstream, Sql *local, char ***ret, Error *error) {
    _cleanup_rows_ SqlRows *ours = NULL, *theirs = NULL;
    _cleanup_strv_ char **statements = NULL;
    _cleanup_buffer_ Buffer query = {};

    int r = sql_query(local, "SELECT srs_id FROM " SYSTEMS " WHERE " IS_RESERVED, &ours, error);
    if (r < 0)
        return r;

    buffer_puts(&query, "SELECT * FROM " SYSTEMS " WHERE srs_id NOT IN (0");
    while (sql_rows_next(ours))
        buffer_printf(&query, ",%" PRIu64, sql_rows_get_number(ours, "srs_id"));
    buffer_puts(&query, ")");

    r = sql_query(upstream, query.data, &theirs, error);
    if (r < 0)
        return r;

    while (sql_rows_next(theirs))
        strv_take(&statements, make_statement(theirs));
    *ret = TAKE_PTR(statements);
    return 0;
}

int spatial_create(Sql *local, char *const *statements, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(local, "SELECT srs_id FROM " SYSTEMS " WHERE NOT " IS_RESERVED, &rows, error);
    if (r < 0)
        return r;

    /* If a kept table's column has the system, the upstream could not change it either. */
    while (sql_rows_next(rows)) {
        r = sql_run(local, error, "DROP SPATIAL REFERENCE SYSTEM %" PRIu64,
                    sql_rows_get_number(rows, "srs_id"));
        if (r < 0 && sql_errno(local) != MYSQL_ER_CANT_MODIFY_SRS_USED_BY_COLUMN)
            return r;
    }

    return statements ? sql_run_all(local, (const char *const *) statements, error) : 0;
}
