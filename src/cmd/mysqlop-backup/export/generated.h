/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Stored generated columns cannot be loaded, and are computed again. One such as DATE(created) depends on the
 * time zone of the session that wrote the row. So the server that has the rows is asked, for each, in which
 * offset from UTC its columns come out as they are stored. The rows are then loaded in passes, one for each
 * offset that was found. No offset gives a column such as created + INTERVAL 30 DAY if summer time begins in
 * between, so such rows are loaded in the server's own zone. A checksum tells whether that has worked. */

#include "mysql/client/sql.h"

typedef struct Generated {
    char *checksum;      /* an expression over some rows; NULL if the table has no such column */
    char *matches;       /* the condition that a row's columns are what UTC gives; NULL if no zone matters */
    char *recompute;     /* the assignments of an UPDATE that computes the columns again */
    char **timestamps;   /* the quoted columns of that type */
    bool prefers_offset; /* documents load faster in an offset, and no index depends on the zone */
} Generated;

void generated_done(Generated *generated);

/* The table is one of the session's current database, and has this definition. */
int generated_read(Sql *sql, const char *name, const char *definition, Generated *ret, Error *error);

/* Gives the offsets from UTC that writers may have had, as literals. The server's present one is the first,
 * and the likely ones follow. If the server's offset has ever changed, the last is the name of a zone that
 * `loader` has and that changed alike, if there is one. `loader` may be NULL. */
int generated_read_zones(Sql *sql, Sql *loader, char ***ret, Error *error);
bool generated_zone_is_offset(const char *zone);

/* Returns the last zone if that is no offset, and otherwise the first. */
const char *generated_own_zone(char *const *zones);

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
