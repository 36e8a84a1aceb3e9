/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Brings data from a store into a running temporary mysqld. A restore, an export and a drill all take these
 * steps, and differ in what they then do with the data:
 *
 *   1. recovery_plan_load() chooses a backup, and the part of the archive that leads from it to the target.
 *   2. recovery_open() unpacks the backup, and checks that mysqld finds the manifest's GTIDs in it.
 *   3. recovery_replay() replays the archive up to the target (replay.h), and checks the GTIDs again. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/restore/replay.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"

/* Reads BACKUP_ENV_NAME, BACKUP_ENV_TIME and BACKUP_ENV_BEFORE_GTID. */
int recovery_target_read(const Config *config, RecoveryTarget *ret, Error *error);

/* Gives a running archiver a moment to store all up to the target, and then loads the catalog, into which the
 * plan points. */
int recovery_plan_load(const Config *config, Store *store, const RecoveryTarget *target, Catalog *catalog,
                       RecoveryPlan *ret, Error *error);

typedef struct Recovery {
    /* Set by the caller, and borrowed. The rest starts zeroed. */
    const Config *config;
    Store *store;
    const char *work; /* a folder that does not exist yet, and that the caller removes */
    bool on_scratch;  /* the pod has spec.backup.resources, for which the members' buffers may be too large */

    char *data, *relay; /* inside it: the data directory, and the folder for relay logs */
    TemporaryMysqld mysqld;
    RecoveryPoint point;
    uint64_t data_size; /* of the backup */
    bool plain_backup;  /* it is not encrypted */
} Recovery;

/* Kills mysqld if it still runs. */
void recovery_done(Recovery *recovery);
#define _cleanup_recovery_ _cleanup_(recovery_done)

int recovery_open(Recovery *recovery, const Manifest *backup, Error *error);

/* A sentence on the objects so far that nothing has authenticated although the store has keys, or NULL. */
char *recovery_plain_warning(const Recovery *recovery);

/* Logs recovery_plain_warning(). If the run is NULL, does nothing else. */
int recovery_replay(Recovery *recovery, const Catalog *catalog, const ArchiveRun *run,
                    const RecoveryTarget *target, Error *error);
