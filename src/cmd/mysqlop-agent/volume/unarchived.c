/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/volume/unarchived.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/gtid.h"

/* The second event of each file lists what came before that file. */
static int read_previous_gtids(Sql *sql, const char *file, GtidSet *ret) {
    _cleanup_free_ char *name = sql_string(file);
    _cleanup_free_ char *statement = xasprintf("SHOW BINLOG EVENTS IN %s LIMIT 1, 1", name);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, statement, &rows, NULL);
    if (r < 0)
        return r;
    if (!sql_rows_next(rows) || !streq(sql_rows_get(rows, "Event_type"), "Previous_gtids"))
        return -EBADMSG;
    return gtid_set_parse(sql_rows_get(rows, "Info"), ret);
}

size_t binlogs_first_unarchived(Sql *sql, const BinlogList *list, const char *archived) {
    _cleanup_gtid_set_ GtidSet dispensable = {}, previous = {};
    size_t first = 0;

    if (list->count == 0 || gtid_set_parse(archived, &dispensable) < 0 ||
        read_previous_gtids(sql, list->names[0], &previous) < 0)
        return 0;

    /* What came before the first file has been purged already, so keeping files cannot help it. */
    gtid_set_add(&dispensable, &previous);
    while (first + 1 < list->count && read_previous_gtids(sql, list->names[first + 1], &previous) >= 0 &&
           gtid_set_contains(&dispensable, &previous))
        first++;
    return first;
}
