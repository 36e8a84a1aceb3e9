/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The part of the pure decision about a MySQLCluster that concerns backups and restores. */

#include "controllers/mysql/backup/state.h"
#include "controllers/mysql/bootstrap/bootstrap.h"

/* Adds to a plan that is marked complete. Only what keeps a new cluster closed becomes the cluster's trouble.
 */
void backup_plan(const Observation *seen, const ClusterSpec *spec, bool has_credentials, Plan *plan,
                 Trouble *trouble, Bootstrap *bootstrap);

/* Adds to the plan of a deleted cluster, which it may keep from being finalized. */
void backup_plan_deletion(const Observation *seen, Plan *plan);

/* Adds to the plan's status, if it has one. The spec is NULL if it is invalid. */
void backup_plan_status(const Observation *seen, const ClusterSpec *spec, const Bootstrap *bootstrap,
                        Plan *plan);

/* What the cluster's MySQLBackups and the archiver say together. */
typedef struct BackupHistory {
    const BackupEntry *unfinished; /* one of them, if there is any */
    const BackupEntry *latest;     /* of those that have run and ended */
    unsigned failures;             /* since the latest good backup */
    usec_t due;                    /* when the schedule should have started a newer one; 0 without a backup */
    bool overdue;
} BackupHistory;

/* For a cluster whose archive is known. */
BackupHistory backup_history(const Observation *seen, const BackupSpec *spec, Plan *plan);
