/* SPDX-License-Identifier: Apache-2.0 */

/* sql-probe SOCKET PASSWORD STATEMENT...: runs each statement as root with sql_run(), and prints "OK" or the
 * error. */

#include <stdio.h>

#include "mysql/client/sql.h"

int main(int argc, char **argv) {
    _cleanup_(sql_freep) Sql *sql = NULL;

    sql_set_plugin_directory(NULL);
    if (argc < 3 ||
        sql_connect(&(SqlLogin){.user = "root", .password = argv[2], .socket = argv[1]}, &sql, NULL) < 0)
        return EXIT_FAILURE;

    for (int i = 3; i < argc; i++) {
        _cleanup_error_ Error error = {};

        int r = sql_run(sql, &error, "%s", argv[i]);
        puts(r < 0 ? error_message(&error, r) : "OK");
    }
    return EXIT_SUCCESS;
}
