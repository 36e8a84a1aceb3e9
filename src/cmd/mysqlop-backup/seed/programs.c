/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/programs.h"

#include <mysqld_error.h>

#include "cmd/mysqlop-backup/seed/schema.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define STAND_IN "`mysqlop missing table`"

/* Says in which columns of SHOW CREATE a kind has what. Column 0 is the name, so 0 stands for none. */
typedef struct Kind {
    const char *name;
    const char *listing; /* gives "db" and "name", in the order of their creation here */
    unsigned statement, character_set, collation, sql_mode, database_collation, time_zone;
} Kind;

#define LISTING(table, prefix, rest)                                                         \
    "SELECT " prefix "_schema AS db, " prefix "_name AS name FROM information_schema." table \
    " WHERE " prefix "_schema NOT IN " SCHEMA_SYSTEM_DATABASES rest

/* Views may call functions. */
static const Kind kinds[] = {
    {"FUNCTION", LISTING("routines", "routine", " AND routine_type = 'FUNCTION'"), 2, 3, 4, 1, 5},
    {"PROCEDURE", LISTING("routines", "routine", " AND routine_type = 'PROCEDURE'"), 2, 3, 4, 1, 5},
    {"TRIGGER", LISTING("triggers", "trigger", " ORDER BY action_order"), 2, 3, 4, 1, 5},
    {"EVENT", LISTING("events", "event", ""), 3, 4, 5, 1, 6, 2},
    {"VIEW", LISTING("tables", "table", " AND table_type = 'VIEW'"), 1, 2, 3},
};

typedef struct Program {
    const Kind *kind;
    char *database, *quoted;
    Buffer statement;
    char *settings;           /* what follows SET */
    char *database_collation; /* quoted; NULL for a view */
} Program;

struct Programs {
    Program *items;
    size_t count;
};

void programs_free(Programs *programs) {
    if (!programs)
        return;

    ARRAY_FOREACH (program, programs->items, programs->count) {
        free(program->database);
        free(program->quoted);
        buffer_done(&program->statement);
        free(program->settings);
        free(program->database_collation);
    }
    free(programs->items);
    free(programs);
}

static bool is_view(const Program *program) {
    return streq(program->kind->name, "VIEW");
}

static int list(Sql *sql, Programs **ret, Error *error) {
    _cleanup_(programs_freep) Programs *programs = new0(Programs, 1);

    ARRAY_FOREACH (kind, kinds, ELEMENTSOF(kinds)) {
        _cleanup_rows_ SqlRows *rows = NULL;

        int r = sql_query(sql, kind->listing, &rows, error);
        if (r < 0)
            return r;

        while (sql_rows_next(rows)) {
            const char *database = strempty(sql_rows_get(rows, "db"));
            _cleanup_free_ char *first = sql_name(database),
                                *second = sql_name(strempty(sql_rows_get(rows, "name")));

            programs->items = xreallocarray(programs->items, programs->count + 1, sizeof(Program));
            programs->items[programs->count++] =
                (Program){kind, xstrdup(database), xasprintf("%s.%s", first, second)};
        }
    }

    *ret = TAKE_PTR(programs);
    return 0;
}

static int on_definition(char *const *values, const unsigned long *sizes, void *userdata, Error *error) {
    Program *program = userdata;
    const Kind *kind = program->kind;

    if (!values[kind->statement])
        return error_set(error, -EACCES, "the account may not see its definition");

    _cleanup_free_ char *character_set = sql_string(strempty(values[kind->character_set]));
    _cleanup_free_ char *collation = sql_string(strempty(values[kind->collation]));
    _cleanup_free_ char *mode = sql_string(kind->sql_mode > 0 ? strempty(values[kind->sql_mode]) : "");
    _cleanup_free_ char *zone =
        sql_string(kind->time_zone > 0 ? strempty(values[kind->time_zone]) : "+00:00");

    buffer_append(&program->statement, values[kind->statement], sizes[kind->statement]);
    program->settings =
        xasprintf("character_set_client = %s, collation_connection = %s, sql_mode = %s, time_zone = %s",
                  character_set, collation, mode, zone);
    if (kind->database_collation > 0)
        program->database_collation = sql_name(strempty(values[kind->database_collation]));
    return 0;
}

/* With the database mysql as the current one, a view's definition has every name in full. */
int programs_read(Sql *sql, Programs **ret, Error *error) {
    _cleanup_(programs_freep) Programs *programs = NULL;

    int r = list(sql, &programs, error);
    if (r < 0)
        return r;

    r = sql_run_all(sql, STRV("USE mysql", "SET character_set_results = binary"), error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (program, programs->items, programs->count) {
        _cleanup_free_ char *query = xasprintf("SHOW CREATE %s %s", program->kind->name, program->quoted);

        r = sql_query_each(sql, query, on_definition, program, error);
        if (r >= 0 && !program->settings)
            r = error_set(error, -EIO, "it has no definition");
        if (r < 0)
            return error_wrap(error, r, "%s %s", program->kind->name, program->quoted);
    }

    r = sql_run(sql, error, "SET character_set_results = utf8mb4");
    if (r < 0)
        return r;

    *ret = TAKE_PTR(programs);
    return 0;
}

static int enter_database(Sql *local, const Program *program, Error *error) {
    int r = sql_run(local, error, "SET NAMES utf8mb4, sql_mode = ''");
    if (r < 0)
        return r;

    return schema_use(local, program->database, error);
}

static int run_as_created(Sql *local, const Program *program, const Buffer *statement, Error *error) {
    int r = enter_database(local, program, error);
    if (r < 0)
        return r;

    r = sql_run(local, error, "SET %s", program->settings);
    if (r < 0)
        return r;

    return sql_run_as_client(local, statement->data, statement->size, error);
}

static int create_stored(Sql *local, const Program *program, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = enter_database(local, program, error);
    if (r < 0)
        return r;

    r = sql_query(local, "SELECT @@collation_database AS name", &rows, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *collation =
        sql_name(sql_rows_next(rows) ? strempty(sql_rows_get(rows, "name")) : "");
    if (streq(collation, program->database_collation))
        return run_as_created(local, program, &program->statement, error);

    r = sql_run(local, error, "ALTER DATABASE COLLATE %s", program->database_collation);
    if (r < 0)
        return r;

    r = run_as_created(local, program, &program->statement, error);
    if (r < 0)
        return r;

    return sql_run(local, error, "ALTER DATABASE COLLATE %s", collation);
}

/* The statement is CREATE ALGORITHM=... DEFINER=... SQL SECURITY ... VIEW ... */
static int create_view(Sql *local, const Program *view, bool with_definer, Error *error) {
    const char *start = text_skip_prefix(view->statement.data, "CREATE");
    const char *definer = start ? strstr(start, " DEFINER=") : NULL;
    const char *rest = definer ? strstr(definer, " SQL SECURITY ") : NULL;
    _cleanup_buffer_ Buffer statement = {};

    if (!rest)
        return error_set(error, -EIO, "its definition has an unknown form");

    buffer_puts(&statement, "CREATE OR REPLACE");
    buffer_append(&statement, start, (size_t) ((with_definer ? rest : definer) - start));
    buffer_append(&statement, rest, view->statement.size - (size_t) (rest - view->statement.data));
    return run_as_created(local, view, &statement, error);
}

static bool lacks_something(Sql *local) {
    static const unsigned numbers[] = {ER_NO_SUCH_TABLE,      ER_BAD_FIELD_ERROR,
                                       ER_BAD_DB_ERROR,       ER_SP_DOES_NOT_EXIST,
                                       ER_VIEW_INVALID,       ER_FUNC_INEXISTENT_NAME_COLLISION,
                                       ER_KEY_DOES_NOT_EXISTS};

    ARRAY_FOREACH (number, numbers, ELEMENTSOF(numbers))
        if (sql_errno(local) == *number)
            return true;
    return false;
}

/* MySQL creates no view on something that is missing. But the name must exist, or replication would stop when
 * the upstream drops the view. */
static int create_broken_view(Sql *local, const Program *view, Error *error) {
    _cleanup_free_ char *create = xasprintf("CREATE VIEW %s AS SELECT id FROM " STAND_IN, view->quoted);

    int r = enter_database(local, view, error);
    if (r < 0)
        return r;

    return sql_run_all(
        local, STRV("CREATE TABLE " STAND_IN " (id INT PRIMARY KEY)", create, "DROP TABLE " STAND_IN), error);
}

/* Creates each view that can be, again and again, and lists them in that order. */
static int create_views_as_ours(Sql *local, const Programs *programs, bool *created, size_t *order,
                                size_t *count, Error *error) {
    for (size_t before = SIZE_MAX; before != *count;) {
        before = *count;

        for (size_t i = 0; i < programs->count; i++) {
            const Program *view = &programs->items[i];
            if (!is_view(view) || created[i])
                continue;

            int r = create_view(local, view, false, error);
            if (r < 0 && !lacks_something(local))
                return error_wrap(error, r, "cannot create view %s", view->quoted);
            if (r >= 0) {
                created[i] = true;
                order[(*count)++] = i;
            }
        }
    }
    return 0;
}

/* A view cannot be created on one whose definer has no account yet. So all get ours at first, and then their
 * own from the top down. */
static int create_views(Sql *local, const Programs *programs, Json *notes, Error *error) {
    _cleanup_free_ bool *created = new0(bool, programs->count + 1);
    _cleanup_free_ size_t *order = new0(size_t, programs->count + 1);
    size_t count = 0;

    int r = create_views_as_ours(local, programs, created, order, &count, error);
    if (r < 0)
        return r;

    while (count > 0) {
        const Program *view = &programs->items[order[--count]];

        r = create_view(local, view, true, error);
        if (r < 0)
            return error_wrap(error, r, "cannot create view %s", view->quoted);
    }

    for (size_t i = 0; i < programs->count; i++) {
        const Program *view = &programs->items[i];
        if (!is_view(view) || created[i])
            continue;

        r = create_broken_view(local, view, error);
        if (r < 0)
            return error_wrap(error, r, "cannot create view %s", view->quoted);
        json_append(
            notes,
            json_stringf("View %s refers to something that does not exist, and has lost its definition.",
                         view->quoted));
    }
    return 0;
}

int programs_create(Sql *local, const Programs *programs, Json *notes, Error *error) {
    ARRAY_FOREACH (program, programs->items, programs->count) {
        int r = is_view(program) ? 0 : create_stored(local, program, error);
        if (r < 0)
            return error_wrap(error, r, "cannot create %s %s", program->kind->name, program->quoted);
    }
    return create_views(local, programs, notes, error);
}

int programs_drop(Sql *local, Error *error) {
    _cleanup_(programs_freep) Programs *programs = NULL;

    int r = list(local, &programs, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (program, programs->items, programs->count) {
        r = sql_run(local, error, "DROP %s %s", program->kind->name, program->quoted);
        if (r < 0)
            return r;
    }
    return 0;
}
