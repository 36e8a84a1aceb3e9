/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/adopt.h"

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/scheduled-events.h"

#define NOTE_SIZE_MAX 160

static int forget_extensions(Sql *local, Json *notes, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;
    _cleanup_buffer_ Buffer names = {};

    /* Every member has the plugins for cloning and for semi-synchronous replication anyway. */
    int r = sql_query(local,
                      "SELECT CAST(name AS BINARY) AS name, 0 AS is_component FROM mysql.plugin "
                      "WHERE name <> 'clone' AND name NOT LIKE 'rpl\\_semi\\_sync\\_%' "
                      "UNION ALL SELECT CAST(component_urn AS BINARY), 1 FROM mysql.component "
                      "UNION ALL SELECT CAST(name AS BINARY), 0 FROM mysql.func",
                      &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        const char *name = strempty(sql_rows_get(rows, "name"));
        _cleanup_free_ char *literal = sql_string(name), *printable = text_printable(name);

        /* A component that has been loaded may have a say in passwords. One that has not cannot be unloaded.
         */
        if (sql_rows_get_number(rows, "is_component"))
            (void) sql_run(local, NULL, "UNINSTALL COMPONENT %s", literal);

        log_notice("The source has %s installed, which the members do not load.", printable);
        if (names.size + strlen(printable) <= NOTE_SIZE_MAX)
            buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", printable);
    }
    if (names.size > 0)
        json_append(notes, json_stringf("Plugins, components and functions left out: %s", names.data));

    return sql_run_all(local,
                       STRV("DELETE FROM mysql.plugin", "DELETE FROM mysql.component",
                            "DELETE FROM mysql.func", "DELETE FROM mysql.servers"),
                       error);
}

int seed_adopt(Sql *local, bool cloned, Json *notes, Error *error) {
    int r = cloned ? forget_extensions(local, notes, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "cannot remove the source's plugins");

    return scheduled_events_defer_single(local, error);
}
