/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The result of CHECKSUM TABLE for each of the user's tables. A checksum depends on the version of MySQL, so
 * checksums are never stored, and only those that one mysqld program has computed are compared. */

#include "mysql/client/sql.h"

typedef struct TableChecksum {
    char *table; /* as `database`.`table` */
    uint64_t checksum;
} TableChecksum;

typedef struct Checksums {
    TableChecksum *items; /* sorted by table */
    size_t count;
} Checksums;

void checksums_done(Checksums *checksums);

int checksums_compute(Sql *sql, Checksums *ret, Error *error);

/* NULL if both are equal. Otherwise, the names of the first tables that differ or that only one of the two
 * has, as text that the caller frees. */
char *checksums_difference(const Checksums *a, const Checksums *b);
