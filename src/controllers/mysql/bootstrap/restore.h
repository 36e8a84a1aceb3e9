/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about spec.restore of a new cluster.
 *
 * A Job fills the first member's claim before the StatefulSet exists. The cluster is then bootstrapped on
 * that member's data, and the other members clone it.
 *
 * An "attempt" is a digest of the cluster's UID and of what spec.restore asks for. It is written on the
 * claim, into the Job's name and into status.restore, so that after an edit of spec.restore nothing of the
 * earlier request is taken for the new one's. restore-retry.h says what follows when the Job fails. */

#include "controllers/mysql/backup/context.h"
#include "controllers/mysql/cluster/observation.h"

/* The values of status.restore.phase. */
#define RESTORE_RUNNING "Running"
#define RESTORE_SUCCEEDED "Succeeded"
#define RESTORE_FAILED "Failed"
#define RESTORE_IGNORED "Ignored"

typedef struct RestoreProgress {
    bool holds_members; /* there is to be no StatefulSet yet */
    Json *status;       /* for status.restore; it belongs to the caller */
} RestoreProgress;

RestoreProgress restore_plan(const Observation *seen, const ClusterObservation *cluster,
                             const BackupContext *context, Plan *plan, Trouble *trouble);

/* Whether the stored status says that the present spec.restore has been restored onto this claim, which may
 * be NULL. */
bool restore_is_done(Json *object, Json *claim);

/* False if the first member's report shows that it lacks the restored transactions. The report may
 * be NULL. */
bool restore_is_intact(Json *object, const Report *report);
