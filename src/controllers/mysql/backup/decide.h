/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLBackup. It starts a Job unless the CronJob has done so, and copies the Job's
 * result into the status.
 *
 * A MySQLBackup is deleted in one of two ways. If a user deletes it and spec.backup.deletionPolicy is Delete,
 * the backup is deleted from the store too. Or this decision deletes it as "obsolete": the archiver has
 * pruned the backup, or it is an old failure, or the cluster is being deleted with its backups. That must
 * never delete anything from the store, since a backup whose MySQLBackup says Failed may have been stored
 * after all. */

#include "controllers/mysql/backup/state.h"
#include "lib/runtime/plan.h"

extern const Kind kind_backup;

/* It holds a reference to each Json. */
typedef struct BackupObservation {
    bool cluster_missing;   /* it is certain that there is no such cluster */
    Json *cluster;          /* NULL if it has not been observed yet, and then the rest is not filled in */
    const Backups *backups; /* NULL if the cluster has never had any */
    Json *job;              /* the one with the backup's name, whoever made it */
    Json *pods;             /* all of the cluster's; only until the backup has ended */
    bool obsolete;          /* the daemon has noted that it is about to delete this MySQLBackup itself */
} BackupObservation;

void backup_observation_done(BackupObservation *backup);
#define _cleanup_backup_observation_ _cleanup_(backup_observation_done)

void backup_decide(const Observation *seen, const BackupObservation *backup, Plan *plan);

/* For a MySQLBackup that has ended: the time on the real-time clock from which it is obsolete, or
 * USEC_INFINITY. */
usec_t backup_obsolete_from(Json *object, const BackupObservation *backup);

/* Whether the MySQLBackup has been deleted, the policy says that the backup goes with it, and it is still in
 * the store. */
bool backup_awaits_deletion(Json *object, const BackupObservation *backup);
