/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Rolls a backup forward. It picks the very transactions out of the archive, and hands them to mysqld's own
 * applier as relay logs, a batch at a time. */

#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"

/* Where the data stands. */
typedef struct RecoveryPoint {
    GtidSet gtids;
    usec_t time;           /* of the last commit that was replayed; before any, the backup's */
    uint64_t transactions; /* that were replayed */
} RecoveryPoint;

typedef struct ReplayJob {
    Store *store;
    const Catalog *catalog;
    const ArchiveRun *run;
    const RecoveryTarget *target;
    TemporaryMysqld *mysqld;
    const char *directory;
} ReplayJob;

/* Moves the point on to the target, or fails. */
int replay_run(const ReplayJob *job, RecoveryPoint *point, Error *error);
