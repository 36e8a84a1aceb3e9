/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads how far a replica's applier has got within a large transaction.
 *
 * MySQL has no figure for that. But a worker logs each row event again once it has applied it, and until the
 * commit those events go to a temporary file, the binlog cache. performance_schema counts the bytes. */

#include "mysql/client/sql.h"
#include "topology/member/backlog.h"

/* `directory` is mysqld's data directory, which has the relay logs. Blocks. */
int applier_progress_read(Sql *sql, const char *directory, ApplierProgress *ret, Error *error);
