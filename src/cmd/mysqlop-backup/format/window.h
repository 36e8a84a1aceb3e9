/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What can be restored from a catalog, by which route, and what retention may remove. No I/O. */

#include "cmd/mysqlop-backup/format/catalog.h"

/* With nothing set, the latest point. */
typedef struct RecoveryTarget {
    const char *backup; /* alone, it means that backup and nothing after it */
    bool has_time;
    usec_t time;
    GtidSet before; /* one GTID, or none */
} RecoveryTarget;

typedef struct RecoveryPlan {
    const Manifest *backup;
    const ArchiveRun *run; /* what to replay from, or NULL */
} RecoveryPlan;

int recovery_plan_choose(const Catalog *catalog, const RecoveryTarget *target, RecoveryPlan *ret,
                         Error *error);

/* The store knows only of the last write. A running archiver also knows since when there has been none. */
void catalog_add_progress(Catalog *catalog, const GtidSet *archived, usec_t until);

/* The oldest backup that the run continues, or NULL. */
const Manifest *run_first_backup(const Catalog *catalog, const ArchiveRun *run);

/* The hole before a run that is not the first. */
Json *hole_describe(const Catalog *catalog, const ArchiveRun *run);

/* As a row of BACKUP_PATH_CATALOG. */
Json *catalog_describe(const Catalog *catalog);

/* How many of the oldest backups no time after the cut-off needs. */
size_t retention_expired_backups(const Catalog *catalog, usec_t cutoff);
bool retention_expires_unusable(const Catalog *catalog, const UnusableBackup *unusable, usec_t cutoff,
                                usec_t now);

/* Whether a backup that stays lacks any of these. */
bool retention_needs(const Catalog *catalog, usec_t cutoff, const GtidSet *gtids);
