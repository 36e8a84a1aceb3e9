/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which points in time a catalog can restore, and how. These functions do no I/O.
 *
 * A "window" is a span of time in which every moment can be restored. There is one for each run of the
 * archive (archive.h) that a backup leads into: it reaches from the oldest such backup to the end of the
 * run. What drills have found (findings.h) narrows a window, or cuts it in two. */

#include "cmd/mysqlop-backup/format/catalog.h"

/* Where a restore should end. With nothing set, at the latest point. */
typedef struct RecoveryTarget {
    const char *backup; /* the backup to start from; without a time or a GTID, nothing is replayed on it */
    bool has_time;
    usec_t time;
    GtidSet before;         /* empty, or the one transaction before which to stop */
    const GtidSet *exactly; /* borrowed; if set, the data is to end up with just these. Only for replay.h */
} RecoveryTarget;

void recovery_target_done(RecoveryTarget *target);

/* Points into the catalog. */
typedef struct RecoveryPlan {
    const Manifest *backup;
    const ArchiveRun *run; /* the run to replay from, or NULL to replay nothing */
} RecoveryPlan;

/* Chooses the backup and the run that lead to the target. If there are none, the error says why, and in most
 * cases also which times can be restored. */
int recovery_plan_choose(const Catalog *catalog, const RecoveryTarget *target, RecoveryPlan *ret,
                         Error *error);

/* Adds what a running archiver reports: it has stored these GTIDs, and nothing else was committed up to the
 * time `until`. That extends the last run, or shows that the store has lost its newest segments. */
void catalog_add_progress(Catalog *catalog, const GtidSet *archived, usec_t until);

/* The run that can be replayed on the backup: the latest one that begins no later than the backup, or
 * NULL. */
const ArchiveRun *backup_run(const Catalog *catalog, const Manifest *backup);

/* Whether the archive's end is whole, or the backup was begun after all that is lost there. */
bool backup_outlasts_damage(const Catalog *catalog, const Manifest *backup);

/* A sentence on why the data that the backup and the archive give for this time may be wrong, or NULL. */
char *recovery_doubt(const Catalog *catalog, const Manifest *backup, usec_t time);

/* The oldest backup that leads to the end of the run, or NULL. The run's last window begins there. */
const Manifest *run_first_backup(const Catalog *catalog, const ArchiveRun *run);

/* Describes the spans between the windows, oldest first. */
Json *holes_describe(const Catalog *catalog);

/* The catalog as a row of BACKUP_PATH_CATALOG. */
Json *catalog_describe(const Catalog *catalog);
