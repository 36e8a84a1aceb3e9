/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Point-in-time recovery: rolls an unpacked backup forward to the target.
 *
 * It reads the archive, and selects the transactions that the data lacks, that come before the target, and
 * that were not abandoned. It copies them into a relay log (relay-log.h), and has mysqld apply that
 * (applier.h), in batches of 32 MiB so that little extra disk space is needed. */

#include "cmd/mysqlop-backup/format/window.h"
#include "mysql/client/sql.h"

/* How far the data has been brought. */
typedef struct RecoveryPoint {
    GtidSet gtids;
    usec_t time;             /* of the last commit that was replayed; before the first, the backup's time */
    uint64_t transactions;   /* how many were replayed */
    uint64_t plain_segments; /* how many of the segments that were read are not encrypted */
    bool standby;            /* some of the data has come by way of a standby */
} RecoveryPoint;

/* Everything is borrowed. */
typedef struct ReplayJob {
    Store *store;
    const Catalog *catalog;
    const ArchiveRun *run;
    const RecoveryTarget *target;
    Sql *sql;              /* to a mysqld that was started with applier_settings() */
    const char *directory; /* the one given to applier_settings(); scratch files go there too */
    bool one_thread;       /* as applier_prefers_one_thread() says */
} ReplayJob;

/* Advances the point from the backup to the target. After a failure, the point may be ahead of the data. */
int replay_run(const ReplayJob *job, RecoveryPoint *point, Error *error);
