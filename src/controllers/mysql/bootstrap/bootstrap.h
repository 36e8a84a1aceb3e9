/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What must come before a new cluster is bootstrapped, that is, gets its first topology record and takes
 * writes.
 *
 * With spec.restore, that is the restore (restore.h). Otherwise, with backups enabled, it is a check of the
 * store (store-check.h): a cluster that is applied again after a disaster must not start empty while the
 * store has its data. With spec.source, the seed (seed.h) follows that check, and the cluster is bootstrapped
 * as a standby.
 *
 * A pass does that work and stores in the status how far it has come. The topology decision bootstraps no
 * cluster until the stored status allows it. Volumes that already hold a cluster need no bootstrap, so none
 * of this delays them. */

#include "controllers/mysql/backup/context.h"
#include "controllers/mysql/cluster/observation.h"

/* It owns all that is in it. */
typedef struct Bootstrap {
    bool holds_members;  /* there is to be no StatefulSet yet */
    Json *restore;       /* for status.restore */
    Json *seed;          /* for status.seed */
    Json *checked_store; /* for status.backup.surveyed: the digest of the store that has passed the check */
} Bootstrap;

void bootstrap_done(Bootstrap *bootstrap);

/* Why a cluster without a record may not be bootstrapped yet, or CAUSE_NONE. The claim and the report are the
 * first member's, and may be NULL. */
Cause bootstrap_blocker(Json *object, Json *claim, const Report *report);

/* For a cluster without a record, whose Secrets exist. */
void bootstrap_plan(const Observation *seen, const ClusterObservation *cluster, const BackupContext *context,
                    Plan *plan, Trouble *trouble, Bootstrap *bootstrap);
