/* SPDX-License-Identifier: Apache-2.0 */

/* Checks the tablespaces in a directory as a backup does, and prints the number of pages or what is wrong.
 * The end-to-end tests give it files that a real server has written. */

#include <inttypes.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/verify/tablespace.h"

int main(int argc, char **argv) {
    _cleanup_error_ Error error = {};
    uint64_t pages = 0;

    if (argc != 2)
        return EXIT_FAILURE;

    int r = tablespaces_check(argv[1], DATA_CLEAN, &pages, &error);
    if (r < 0)
        puts(error_message(&error, r));
    else
        printf("%" PRIu64 "\n", pages);
    return EXIT_SUCCESS;
}
