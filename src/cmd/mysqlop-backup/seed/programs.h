/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The routines, views, triggers and events of a dump. Each is created again under the character set, the SQL
 * mode and the database's collation that it was first created under. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

typedef struct Programs Programs;

/* The result is that of one moment only if no DDL ran meanwhile, which history.h tells. */
int programs_read(Sql *sql, Programs **ret, Error *error);
void programs_free(Programs *programs);
DEFINE_CLEANUP(Programs *, programs_free)

/* The tables must exist. This changes the session's settings, so give it one of its own. A view that is
 * broken on the upstream is broken here too, and gets a line in the array `notes`. */
int programs_create(Sql *local, const Programs *programs, Json *notes, Error *error);

/* Drops all that programs_create() may have made. */
int programs_drop(Sql *local, Error *error);
