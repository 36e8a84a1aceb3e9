/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLBackup. It starts a Job unless the schedule has, copies the Job's result
 * into its status, and goes when the backup has left the store. */

#include "controllers/mysql/backup/state.h"
#include "lib/runtime/plan.h"

extern const Kind kind_backup;

/* Observation.state for a backup. */
typedef struct BackupObservation {
    bool cluster_missing;   /* for certain */
    Json *cluster;          /* NULL if it is not known, and then so is the rest */
    const Backups *backups; /* NULL if it has never had any */
    Json *job;              /* of the backup's name */
    Json *pods;
} BackupObservation;

void backup_object_decide(const Observation *seen, Plan *plan);

/* Whether it has been deleted, and its backup is to be deleted from the store and is still there. */
bool backup_object_awaits_deletion(Json *object, const BackupObservation *prospect);
