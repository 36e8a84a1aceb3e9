/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The part of a MySQLCluster's status that concerns backups: the condition BackedUp, status.backup,
 * status.restore, and the phase Restoring. */

#include "controllers/mysql/backup/plan.h"

/* Adds to a plan that has the rest of the status. The spec is NULL if it is invalid. */
void backup_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                        const BackupFindings *findings, Plan *plan);
