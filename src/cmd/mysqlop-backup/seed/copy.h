/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Copies the rows of a dump's tables, with a thread for each session of the read view but the first.
 *
 * A table is cut into chunks along its primary key, as the work goes on. Each chunk is streamed into the
 * local mysqld as one transaction, so memory grows only with the largest row. If a thread loses its session,
 * its chunk is rolled back and left to the others. The thread that ends a table builds its remaining indexes,
 * and lists it in SCHEMA_PROGRESS_TABLE.
 *
 * A table is refused at the first chunk that cannot be copied exactly, and the others go on. The Job is then
 * run again and again until the upstream is mended. To spare the upstream, each run begins with a trial of
 * those chunks alone, which it rolls back, and copies only the tables that pass. */

#include "cmd/mysqlop-backup/seed/read-view.h"
#include "cmd/mysqlop-backup/seed/schema.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"

/* Copies the tables that are not complete, and marks them so. A table that DDL has got in the way of stays
 * incomplete, which is no error. Sessions that have broken are freed, and set to NULL in the view. Fails with
 * FAILURE_UNFIT, once all else is copied, if tables were refused.
 *
 * `zones` are from generated_read_zones(). */
int tables_copy(Schema *schema, ReadView *view, const TemporaryMysqld *mysqld, char *const *zones,
                Error *error);

/* A session of the local mysqld that takes definitions and rows as they are, and several statements at once.
 */
int copy_connect(const TemporaryMysqld *mysqld, Sql **ret, Error *error);
