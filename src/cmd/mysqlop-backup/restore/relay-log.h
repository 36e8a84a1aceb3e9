/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Writes transactions from the archive into a relay log that mysqld can apply.
 *
 * A transaction's GTID event has a logical clock, from which the applier learns what it may run side by side.
 * The clock has a meaning only within the binlog file that it was written to. The archive, though, is spliced
 * from the files of several servers, and after a switchover it goes on in the middle of one. An applier that
 * sees the clock go back stops with error 1755, and one that sees it go on by chance may run a transaction
 * before another that it depends on.
 *
 * So the first transaction after each possible splice is written without a clock, which makes the applier run
 * it alone. The others keep theirs, and are applied in parallel as on a replica. */

#include "lib/base/buffer.h"
#include "mysql/binlog/reader.h"

typedef struct RelayLog {
    const char *path;   /* borrowed */
    int fd;             /* -1 until a transaction is added */
    uint64_t size;      /* of its transactions */
    Buffer format;      /* the event that heads the binlog file from which transactions come now */
    bool format_is_new; /* it has yet to be written */
    uint64_t sequence;  /* the last transaction's, as its binlog file had it */
} RelayLog;

void relay_log_done(RelayLog *log);

/* For each format description event, also where no transaction that follows it is wanted. */
int relay_log_add_format(RelayLog *log, const Binlog *binlog, const BinlogEvent *event, Error *error);

int relay_log_add_transaction(RelayLog *log, const Binlog *binlog, uint64_t offset,
                              const BinlogTransaction *transaction, Error *error);

/* The next transaction begins a new file at the same path. */
void relay_log_close(RelayLog *log);
