/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/root.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"

int root_restore(Sql *sql, Error *error) {
    _cleanup_free_ char *grants = root_grants_for(ROOT_QUOTED);
    _cleanup_strv_ char **statements = strv_split(grants, ";");

    int r = sql_run_all(sql,
                        STRV("CREATE USER IF NOT EXISTS " ROOT_QUOTED
                             " IDENTIFIED WITH caching_sha2_password BY RANDOM PASSWORD",
                             "ALTER USER " ROOT_QUOTED " REQUIRE NONE WITH MAX_QUERIES_PER_HOUR 0 "
                             "MAX_UPDATES_PER_HOUR 0 MAX_CONNECTIONS_PER_HOUR 0 MAX_USER_CONNECTIONS 0 "
                             "ACCOUNT UNLOCK",
                             "ALTER USER " ROOT_QUOTED " DISCARD OLD PASSWORD"),
                        error);
    if (r < 0)
        return r;

    STRV_FOREACH (statement, statements) {
        r = isempty(text_strip(*statement)) ? 0 : sql_run(sql, error, "%s", *statement);
        if (r < 0)
            return r;
    }
    return 0;
}
