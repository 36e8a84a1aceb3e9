/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/drill/checksums.h"

#include "cmd/mysqlop-backup/verify/verify.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define TABLES_NAMED 3

void checksums_done(Checksums *checksums) {
    ARRAY_FOREACH (item, checksums->items, checksums->count)
        free(item->table);
    free(checksums->items);
    *checksums = (Checksums){};
}

typedef struct Computation {
    Checksums checksums;
    Json *queries; /* by a table's name, the statement that takes the place of CHECKSUM TABLE */
} Computation;

static void computation_done(Computation *computation) {
    checksums_done(&computation->checksums);
    json_unref(computation->queries);
}

static int add_query(Sql *sql, const char *database, const char *table, Json *queries, Error *error) {
    _cleanup_free_ char *database_text = sql_string(database), *table_text = sql_string(table);
    _cleanup_free_ char *query =
        xasprintf("SELECT column_name AS name FROM information_schema.columns "
                  "WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position",
                  database_text, table_text);
    _cleanup_free_ char *full_name = table_full_name(database, table);
    _cleanup_rows_ SqlRows *columns = NULL;
    _cleanup_buffer_ Buffer values = {};

    int r = sql_query(sql, query, &columns, error);
    if (r < 0)
        return r;

    while (sql_rows_next(columns)) {
        _cleanup_free_ char *column = sql_name(sql_rows_get(columns, "name"));

        buffer_printf(&values, ", IFNULL(CRC32(CAST(%s AS BINARY)), '')", column);
    }
    json_set(queries, full_name,
             json_stringf("SELECT IFNULL(SUM(CRC32(CONCAT_WS(','%s))) MOD 4294967296, 0) AS Checksum FROM %s",
                          strempty(values.data), full_name));
    return 0;
}

/* CHECKSUM TABLE includes the hidden column of a multi-valued index, and for that gives different results on
 * the same rows. */
static int find_multi_valued(Sql *sql, Json *queries, Error *error) {
    _cleanup_rows_ SqlRows *tables = NULL;

    int r =
        sql_query(sql,
                  "SELECT DISTINCT table_schema AS db, table_name AS name FROM information_schema.statistics "
                  "WHERE expression LIKE '% array)%'",
                  &tables, error);
    while (r >= 0 && sql_rows_next(tables))
        r = add_query(sql, sql_rows_get(tables, "db"), sql_rows_get(tables, "name"), queries, error);
    return r;
}

static int add_table(Sql *sql, const char *table, void *userdata, Error *error) {
    Computation *computation = userdata;
    _cleanup_free_ char *query =
        xstrdup(json_get_string(computation->queries, table)) ?: xasprintf("CHECKSUM TABLE %s", table);
    _cleanup_rows_ SqlRows *rows = NULL;
    Checksums *checksums = &computation->checksums;
    uint64_t checksum;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return error_wrap(error, r, "table %s", table);
    if (!sql_rows_next(rows) || text_to_u64(strempty(sql_rows_get(rows, "Checksum")), &checksum) < 0)
        return error_set(error, -EIO, "MySQL gives no checksum for table %s", table);

    checksums->items = xreallocarray(checksums->items, checksums->count + 1, sizeof(TableChecksum));
    checksums->items[checksums->count++] = (TableChecksum){xstrdup(table), checksum};
    return 0;
}

static int table_compare(const void *a, const void *b) {
    return strcmp(((const TableChecksum *) a)->table, ((const TableChecksum *) b)->table);
}

int checksums_compute(Sql *sql, Checksums *ret, Error *error) {
    _cleanup_(computation_done) Computation computation = {.queries = json_new_object()};
    Checksums *checksums = &computation.checksums;

    /* The data may hold a prepared XA transaction, whose rows must neither count nor be waited for. */
    int r = sql_run(sql, error, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    if (r < 0)
        return r;

    r = find_multi_valued(sql, computation.queries, error);
    if (r < 0)
        return r;

    r = tables_open(sql, add_table, &computation, error);
    if (r < 0)
        return r;

    if (checksums->count > 1)
        qsort(checksums->items, checksums->count, sizeof(TableChecksum), table_compare);
    *ret = TAKE_STRUCT(*checksums);
    return 0;
}

char *checksums_difference(const Checksums *a, const Checksums *b) {
    _cleanup_buffer_ Buffer text = {};
    size_t differing = 0;

    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        int order = i == a->count ? 1 : j == b->count ? -1 : table_compare(&a->items[i], &b->items[j]);
        const char *table = order <= 0 ? a->items[i].table : b->items[j].table;

        if ((order != 0 || a->items[i].checksum != b->items[j].checksum) && differing++ < TABLES_NAMED)
            buffer_printf(&text, "%s%s", differing > 1 ? ", " : "table ", table);
        i += order <= 0;
        j += order >= 0;
    }

    if (differing > TABLES_NAMED)
        buffer_printf(&text, " and %zu more", differing - TABLES_NAMED);
    return differing > 0 ? buffer_steal(&text) : NULL;
}
