/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/definition.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define LABELS "`mysqlop labels`"
#define ENUM_LABELS_MAX 65535
#define SET_LABELS_MAX 64

/* Gives the label with this index, which counts from 0, or NULL if there are fewer. In the session's SQL
 * mode, a number that stands for no label is stored as 0. */
static int read_label(Sql *sql, bool is_set, unsigned index, char **ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_run(sql, error, "UPDATE " LABELS " SET label = %" PRIu64,
                    is_set ? UINT64_C(1) << index : index + 1);
    if (r < 0)
        return r;

    r = sql_query(sql, "SELECT label FROM " LABELS " WHERE label + 0 != 0", &rows, error);
    if (r < 0)
        return r;

    *ret = sql_rows_next(rows) ? xstrdup(sql_rows_get(rows, "label")) : NULL;
    return 0;
}

/* Gives a type such as enum('a','b'). The table is quoted, and so is the column. */
static int read_true_type(Sql *sql, const char *table, const char *column, bool is_set, char **ret,
                          Error *error) {
    _cleanup_buffer_ Buffer type = {};

    /* sql_require_primary_key applies to temporary tables too. */
    int r = sql_run(sql, error,
                    "CREATE TEMPORARY TABLE " LABELS
                    " (id INT DEFAULT 0 PRIMARY KEY) SELECT %s AS label FROM %s LIMIT 0",
                    column, table);
    if (r < 0)
        return r;

    r = sql_run(sql, error, "INSERT INTO " LABELS " (label) VALUES (1)");
    if (r < 0)
        return r;

    buffer_puts(&type, is_set ? "set(" : "enum(");
    for (unsigned i = 0; i < (is_set ? SET_LABELS_MAX : ENUM_LABELS_MAX); i++) {
        _cleanup_free_ char *label = NULL;

        r = read_label(sql, is_set, i, &label, error);
        if (r < 0)
            return r;
        if (!label)
            break;

        _cleanup_free_ char *literal = sql_string(label);
        buffer_printf(&type, "%s%s", i > 0 ? "," : "", literal);
    }
    buffer_puts(&type, ")");

    r = sql_run(sql, error, "DROP TEMPORARY TABLE " LABELS);
    if (r < 0)
        return r;

    *ret = buffer_steal(&type);
    return 0;
}

/* The type has a comma between any two labels, and perhaps further ones. A number too many is stored as 0. */
static char *list_numbers(const char *type, bool is_set) {
    unsigned limit = is_set ? SET_LABELS_MAX : ENUM_LABELS_MAX;
    Buffer numbers = {};

    buffer_puts(&numbers, "(0)");
    for (unsigned i = 0; type && i < limit; i++, type = strchr(type + 1, ','))
        buffer_printf(&numbers, ",(%" PRIu64 ")", is_set ? UINT64_C(1) << i : i + 1);
    return buffer_steal(&numbers);
}

int definition_labels_are_exact(Sql *sql, const char *table, SqlRows *row, Error *error) {
    _cleanup_free_ char *column = sql_name(sql_rows_get(row, "column_name"));
    _cleanup_free_ char *numbers =
        list_numbers(sql_rows_get(row, "column_type"), streq(sql_rows_get(row, "data_type"), "set"));
    _cleanup_free_ char *create =
        xasprintf("CREATE TEMPORARY TABLE " LABELS " SELECT %s AS label, %s AS again FROM %s LIMIT 0", column,
                  column, table);
    _cleanup_free_ char *fill = xasprintf("INSERT INTO " LABELS " (label) VALUES %s", numbers);
    _cleanup_rows_ SqlRows *changed = NULL;

    int r = sql_run_all(sql, STRV(create, fill, "UPDATE " LABELS " SET again = CONVERT(label USING utf8mb4)"),
                        error);
    if (r < 0)
        return r;

    r = sql_query(sql,
                  "SELECT 1 FROM " LABELS
                  " WHERE NOT (CAST(label AS UNSIGNED) <=> CAST(again AS UNSIGNED)) LIMIT 1",
                  &changed, error);
    if (r < 0)
        return r;

    r = sql_run(sql, error, "DROP TEMPORARY TABLE " LABELS);
    return r < 0 ? r : !sql_rows_next(changed);
}

/* The row is of information_schema.columns, whose type is the very text that the statement has. */
static int mend_labels(Sql *sql, const char *table, SqlRows *row, char **statement, Error *error) {
    const char *shown = sql_rows_get(row, "column_type");
    _cleanup_free_ char *column = sql_name(sql_rows_get(row, "column_name")), *type = NULL;
    _cleanup_free_ char *line = xasprintf("\n  %s %s", column, shown);

    const char *start = strstr(*statement, line);
    if (!start)
        return error_set(error, -EIO, "cannot find column %s in its definition", column);

    int r = read_true_type(sql, table, column, streq(sql_rows_get(row, "data_type"), "set"), &type, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the labels of column %s", column);

    _cleanup_free_ char *old = *statement;
    *statement = xasprintf("%.*s\n  %s %s%s", (int) (start - old), old, column, type, start + strlen(line));
    return 0;
}

/* The row is of information_schema.columns. MySQL gives the default of a NOT NULL column only together with a
 * row, so in an empty table that keeps its six digits. */
static int mend_float_default(Sql *sql, const char *table, SqlRows *row, char **statement, Error *error) {
    const char *shown = sql_rows_get(row, "column_default");
    _cleanup_free_ char *column = sql_name(sql_rows_get(row, "column_name"));
    _cleanup_free_ char *line = xasprintf("\n  %s float", column),
                        *clause = xasprintf(" DEFAULT '%s'", shown);
    _cleanup_free_ char *query = xasprintf(
        "SELECT CAST(DEFAULT(%s) AS DOUBLE) AS value FROM (SELECT 1 AS `mysqlop 1`) AS `mysqlop 1` LEFT JOIN %s ON TRUE LIMIT 1",
        column, table);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    const char *value = sql_rows_next(rows) ? sql_rows_get(rows, "value") : NULL;
    if (!value || (float) strtod(value, NULL) == (float) strtod(shown, NULL))
        return 0;

    const char *start = strstr(strstr(*statement, line) ?: "", clause);
    if (!start)
        return error_set(error, -EIO, "cannot find the default of column %s in its definition", column);

    _cleanup_free_ char *old = *statement;
    *statement = xasprintf("%.*s DEFAULT '%s'%s", (int) (start - old), old, value, start + strlen(clause));
    return 0;
}

static int read_shown(Sql *sql, const char *table, char **ret, Error *error) {
    _cleanup_free_ char *query = xasprintf("SHOW CREATE TABLE %s", table);
    _cleanup_rows_ SqlRows *rows = NULL;

    /* The statement is labelled as utf8mb3, so converting it would spoil an emoji in an expression. */
    int r = sql_run(sql, error, "SET character_set_results = binary");
    if (r < 0)
        return r;

    r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    r = sql_run(sql, error, "SET character_set_results = utf8mb4");
    if (r < 0)
        return r;
    if (!sql_rows_next(rows) || !sql_rows_get(rows, "Create Table"))
        return error_set(error, -EIO, "mysqld does not show its definition");

    *ret = xstrdup(sql_rows_get(rows, "Create Table"));
    return 0;
}

int table_definition(Sql *sql, const char *name, char **ret, Error *error) {
    _cleanup_free_ char *table = sql_name(name), *literal = sql_string(name), *statement = NULL;
    _cleanup_free_ char *query = xasprintf(
        "SELECT column_name, data_type, column_type, column_default FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND table_name = %s AND (" DEFINITION_DOUBTFUL_LABELS
        " OR (data_type = 'float' AND column_default != 0 AND extra NOT LIKE 'DEFAULT_GENERATED%%'))",
        literal);
    _cleanup_rows_ SqlRows *doubtful = NULL;

    int r = read_shown(sql, table, &statement, error);
    if (r < 0)
        return r;

    r = sql_query(sql, query, &doubtful, error);
    if (r < 0)
        return r;

    while (sql_rows_next(doubtful)) {
        r = streq(sql_rows_get(doubtful, "data_type"), "float")
                ? mend_float_default(sql, table, doubtful, &statement, error)
                : mend_labels(sql, table, doubtful, &statement, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_PTR(statement);
    return 0;
}
