/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Seeds by a dump, in rounds. A round takes a snapshot (read-view.h), reads the definitions (schema.h,
 * programs.h), copies the rows (copy.h), and looks in the binlog for DDL that has spoilt a table (history.h).
 * If there was some, another round follows. A run after an interruption is just another round.
 *
 * One rule holds at all times, also after a crash: the tables that SCHEMA_PROGRESS_TABLE lists as complete
 * have the data of the local gtid_executed, unless the upstream's binlog has DDL on them after that set. A
 * round keeps such tables, and rolls them forward to its own snapshot. */

#include "cmd/mysqlop-backup/seed/request.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"

/* Adds the settings with which mysqld must be started, for tables of this size. */
void seed_dump_settings(const SeedRequest *request, uint64_t size, Json *settings);

/* Leaves the upstream's data, accounts and GTID set in mysqld, and SCHEMA_PROGRESS_TABLE too. */
int seed_dump(const SeedRequest *request, const TemporaryMysqld *mysqld, Json *notes, Error *error);
