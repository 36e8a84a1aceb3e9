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

static int add_table(Sql *sql, const char *table, void *userdata, Error *error) {
    _cleanup_free_ char *query = xasprintf("CHECKSUM TABLE %s", table);
    _cleanup_rows_ SqlRows *rows = NULL;
    Checksums *checksums = userdata;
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
    _cleanup_(checksums_done) Checksums checksums = {};

    /* The data may hold a prepared XA transaction, whose rows must neither count nor be waited for. */
    int r = sql_run(sql, error, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    if (r < 0)
        return r;

    r = tables_open(sql, add_table, &checksums, error);
    if (r < 0)
        return r;

    if (checksums.count > 1)
        qsort(checksums.items, checksums.count, sizeof(TableChecksum), table_compare);
    *ret = TAKE_STRUCT(checksums);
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
