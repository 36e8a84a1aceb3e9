/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Stored generated columns cannot be loaded, and are computed again. One such as DATE(created) depends on the
 * time zone of the session that wrote the row. So the server that has the rows is asked, for each, in which
 * offset from UTC its columns come out as they are stored. The rows are then loaded in passes, one for each
 * offset that was found. A checksum tells whether that has worked. */

#include "mysql/client/sql.h"

typedef struct Generated {
    char *checksum;    /* an expression over some rows; NULL if the table has no such column */
    char *matches;     /* the condition that a row's columns are what UTC gives; NULL if no zone matters */
    char *recompute;   /* the assignments of an UPDATE that computes the columns again */
    char **timestamps; /* the quoted columns of that type */
} Generated;

void generated_done(Generated *generated);

/* The table is one of the session's current database, and has this definition. */
int generated_read(Sql *sql, const char *name, const char *definition, Generated *ret, Error *error);

/* Gives the offsets from UTC that writers may have had, as literals. The server's present one is the first,
 * and the likely ones follow. */
int generated_read_zones(Sql *sql, char ***ret, Error *error);

/* How some rows of a table are to be loaded. */
typedef struct GeneratedPlan {
    char **zones;
    char **conditions; /* for each zone, the rows to load in it, for a session in UTC */
    char *check; /* a condition that holds in UTC if the loaded rows are right; NULL if none is needed */
} GeneratedPlan;

void generated_plan_done(GeneratedPlan *plan);

/* Reads the rows once, if the table has stored generated columns. The session must be in UTC, the table is
 * quoted, and the zones are from generated_read_zones(). */
int generated_plan(Sql *sql, const Generated *generated, const char *table, const char *condition,
                   char *const *zones, GeneratedPlan *ret, Error *error);
