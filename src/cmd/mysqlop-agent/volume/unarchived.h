/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which binlogs the archive still needs. */

#include "mysql/binlog/purge.h"
#include "mysql/client/sql.h"

/* The index of the oldest file with a transaction that is not in this GTID set, which may be NULL. Where that
 * cannot be found out, the archive may need them all. It blocks. */
size_t binlogs_first_unarchived(Sql *sql, const BinlogList *list, const char *archived);
