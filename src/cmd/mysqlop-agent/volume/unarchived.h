/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which binlogs the archive still needs. */

#include "mysql/binlog/purge.h"
#include "mysql/client/sql.h"

/* The index in the list of the oldest file with a transaction that is not in the GTID set `archived`. Returns
 * 0, so that every file is kept, if `archived` is NULL or the files cannot be read. Blocks. */
size_t binlogs_first_unarchived(Sql *sql, const BinlogList *list, const char *archived);
