/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/local-scope.h"

#include "lib/base/text.h"

int local_scope_enter(Sql *sql, Error *error) {
    return sql_run_all(
        sql, STRV("CREATE DATABASE IF NOT EXISTS " LOCAL_SCOPE_DATABASE, "USE " LOCAL_SCOPE_DATABASE), error);
}

/* A database that stays behind does no harm, and goes the next time. One that somebody has filled stays. */
void local_scope_leave(Sql *sql) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql,
                      "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() "
                      "UNION SELECT 1 FROM information_schema.routines WHERE routine_schema = DATABASE() "
                      "UNION SELECT 1 FROM information_schema.events WHERE event_schema = DATABASE()",
                      &rows, NULL);
    if (r >= 0 && !sql_rows_next(rows) && sql_run(sql, NULL, "DROP DATABASE " LOCAL_SCOPE_DATABASE) >= 0)
        return;

    /* Only dropping it ends the use of a database without naming another. */
    (void) sql_run(sql, NULL, "USE information_schema");
}
