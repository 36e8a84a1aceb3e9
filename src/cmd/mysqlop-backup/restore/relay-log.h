/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Writes transactions from the archive into a relay log that mysqld can apply.
 *
 * A transaction's GTID event has a logical clock, from which the applier learns what it may run in parallel.
 * The clock has a meaning only within the binlog file that it was written to. The archive, though, is spliced
 * from the files of several servers, and after a switchover it continues in the middle of a file. If the
 * clock goes backwards at a splice, the applier stops with error 1755. If it happens to go forwards, the
 * applier may run a transaction before another that it depends on.
 *
 * So the first transaction after each possible splice is written without a clock, which makes the applier run
 * it alone. The others keep theirs, and are applied in parallel as on a replica. */

#include "lib/base/buffer.h"
#include "mysql/binlog/reader.h"

/* The caller initializes `path` and sets `fd` to -1, and afterwards only reads `path` and `size`. */
typedef struct RelayLog {
    const char *path;   /* borrowed */
    int fd;             /* -1 until a transaction is added */
    uint64_t size;      /* of its transactions */
    Buffer format;      /* the format description event that applies to the next transaction */
    bool format_is_new; /* that event has not been written yet */
    uint64_t sequence;  /* the last transaction's original sequence_number */
} RelayLog;

void relay_log_done(RelayLog *log);

/* Call this for every format description event, even if the transactions that follow it are skipped. */
int relay_log_add_format(RelayLog *log, const Binlog *binlog, const BinlogEvent *event, Error *error);

int relay_log_add_transaction(RelayLog *log, const Binlog *binlog, uint64_t offset,
                              const BinlogTransaction *transaction, Error *error);

/* The next transaction begins a new file at the same path. */
void relay_log_close(RelayLog *log);
