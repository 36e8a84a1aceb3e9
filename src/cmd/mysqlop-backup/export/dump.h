/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb dump writes a database, or some of its tables, from the server of the verb export to standard
 * output (protocol/export.h).
 *
 * The tables and rows come first (table.h). Triggers, routines, events and views follow, so no trigger fires
 * for a row of the dump. mysqldump writes those, since each needs the character set and the SQL mode with
 * which it was created. No statement selects the database, and so the dump can be loaded into any.
 *
 * All that can fail because of the request is done before the first byte is written. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_dump(const VerbRequest *request, Json **ret, Error *error);
