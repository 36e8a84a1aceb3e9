/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/selection.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

void selection_done(Selection *selection) {
    free(selection->database);
    free(selection->character_set);
    free(selection->collation);
    strv_free(selection->tables);
    strv_free(selection->views);
    strv_free(selection->broken_views);
    *selection = (Selection){};
}

static int select_database(Selection *selection, Sql *sql, const char *database, Error *error) {
    _cleanup_free_ char *literal = sql_string(database), *quoted = sql_name(database);
    _cleanup_free_ char *query =
        xasprintf("SELECT * FROM information_schema.schemata WHERE schema_name = %s", literal);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(rows))
        return error_set(error, FAILURE_INVALID, "there was no database %s", quoted);

    selection->database = xstrdup(sql_rows_get(rows, "schema_name"));
    selection->character_set = xstrdup(sql_rows_get(rows, "default_character_set_name"));
    selection->collation = xstrdup(sql_rows_get(rows, "default_collation_name"));
    return sql_run(sql, error, "USE %s", quoted);
}

static void add_once(char ***names, const char *name) {
    if (!strv_contains((const char *const *) *names, name))
        strv_append(names, name);
}

/* A view outlives what it refers to, but cannot be created without. It must not keep the rest of the database
 * from being dumped. */
static int add_view(Selection *selection, Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *quoted = sql_name(name);
    _cleanup_error_ Error cause = {};

    int r = sql_run(sql, &cause, "SHOW COLUMNS FROM %s", quoted);
    if (r >= 0) {
        add_once(&selection->views, name);
        return 0;
    }
    if (!selection->whole)
        return error_set(error, FAILURE_INVALID, "view %s did not work (%s)", quoted,
                         error_message(&cause, r));

    log_warning("View %s is left out, since it did not work: %s", quoted, error_message(&cause, r));
    strv_append(&selection->broken_views, name);
    return 0;
}

/* NULL stands for all. The server compares the name, since it may ignore case. */
static int add_named(Selection *selection, Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *literal = name ? sql_string(name) : NULL;
    _cleanup_free_ char *query = xasprintf("SELECT table_name, table_type FROM information_schema.tables"
                                           " WHERE table_schema = DATABASE()%s%s ORDER BY table_name",
                                           name ? " AND table_name = " : "", strempty(literal));
    _cleanup_rows_ SqlRows *rows = NULL;
    bool found = false;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        const char *actual = sql_rows_get(rows, "table_name");

        found = true;
        if (streq(sql_rows_get(rows, "table_type"), "VIEW"))
            r = add_view(selection, sql, actual, error);
        else
            add_once(&selection->tables, actual);
        if (r < 0)
            return r;
    }
    if (found || !name)
        return 0;

    _cleanup_free_ char *database = sql_name(selection->database), *table = sql_name(name);
    return error_set(error, FAILURE_INVALID, "there was no table %s.%s", database, table);
}

int selection_make(Sql *sql, const char *database, char *const *names, Selection *ret, Error *error) {
    _cleanup_selection_ Selection selection = {.whole = strv_length(names) == 0};

    int r = select_database(&selection, sql, database, error);
    if (r < 0)
        return r;

    if (selection.whole) {
        r = add_named(&selection, sql, NULL, error);
        if (r < 0)
            return r;
    }
    STRV_FOREACH (name, names) {
        r = add_named(&selection, sql, *name, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(selection);
    return 0;
}
