/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Stored generated columns cannot be loaded, and are computed again. One such as DATE(created) depends on the
 * time zone of the session that wrote the row. So a chunk is loaded in passes, each with the rows whose
 * columns come out as on the upstream in one likely zone. A checksum then tells whether that has worked. */

#include "mysql/client/sql.h"

typedef struct Generated {
    char *checksum; /* an expression over some rows; NULL if the table has no such column */
    char
        *matches; /* the condition that a row's columns are what they would be now; NULL if no zone matters */
    char **timestamps; /* the quoted columns of that type */
} Generated;

void generated_done(Generated *generated);

/* The table is one of the session's current database, and has this definition. */
int generated_read(Sql *local, const char *name, const char *definition, Generated *ret, Error *error);

/* Gives the offsets from UTC that writers are likely to have had, as literals, with the present one first. */
int generated_read_zones(Sql *upstream, char ***ret, Error *error);

/* The condition for the rows of a pass, for a session in UTC. Each row is in one pass. NULL if none is. */
char *generated_pass(const Generated *generated, char *const *zones, size_t index);

/* The session must be in UTC, and the table is quoted. */
int generated_sum(Sql *sql, const Generated *generated, const char *table, const char *condition, char **ret,
                  Error *error);
