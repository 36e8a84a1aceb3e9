/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The part of the pure decision about a MySQLCluster that concerns backups: the store's claim, the archiver,
 * the CronJob, the drills, the MySQLBackups that the daemon creates, and the purge when the cluster is
 * deleted. For a new cluster it also runs what has to precede the bootstrap (bootstrap/bootstrap.h), since
 * that needs the same spec and store. */

#include "controllers/mysql/bootstrap/bootstrap.h"
#include "controllers/mysql/cluster/observation.h"

/* What backup_plan() finds out for the rest of the decision. It owns all that is in it. */
typedef struct BackupFindings {
    Bootstrap bootstrap;
    char *source_id;        /* for status.backup.sourceID, if this decision has chosen one */
    Json *incomplete_drill; /* see drill.h; it counts only if there is a source ID */
} BackupFindings;

void backup_findings_done(BackupFindings *findings);

/* Adds to a plan that is marked complete, and takes that mark off if the backup children are to stay as they
 * are. It sets the trouble only for what keeps a new cluster from starting. All else goes into the condition
 * BackedUp. */
void backup_plan(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                 bool has_credentials, Plan *plan, Trouble *trouble, BackupFindings *findings);

/* Adds to the plan of a deleted cluster, which it may keep from being finalized. */
void backup_plan_deletion(const Observation *seen, const ClusterObservation *cluster, Plan *plan);

/* What the cluster's MySQLBackups and the archiver say together. */
typedef struct BackupHistory {
    const BackupEntry *unfinished; /* one that has not ended, preferably a stalled one, or NULL */
    const BackupEntry *latest;     /* of those that have had a Job and have ended, or NULL */
    unsigned failures;             /* since the latest good backup */
    usec_t due; /* when the schedule should have started a newer one; 0 without a good backup */
    bool overdue;
} BackupHistory;

/* Only for a cluster whose archive is known. */
BackupHistory backup_history(const Observation *seen, const Backups *backups, const BackupSpec *spec,
                             Plan *plan);
