/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about the seed: the copy of spec.source with which a new standby starts. fill.h has the
 * outline. An attempt stands for the cluster's UID and the source's address, so another address starts
 * afresh, while other credentials continue on the same volume.
 *
 * A seed never gives up, since most that can be in its way is mended on the source, where the daemon sees no
 * change. The pause between two Jobs doubles up to a minute, and ends when the spec or a Secret changes. */

#include "controllers/mysql/bootstrap/fill.h"

/* For a cluster with spec.source and without spec.restore. No claim is made unless may_begin is set. */
FillProgress seed_plan(const Observation *seen, const ClusterObservation *cluster,
                       const BackupContext *context, bool may_begin, Plan *plan, Trouble *trouble);

/* For a cluster with neither. A copy that was made for a standby must not open to writers merely because
 * spec.source has gone. Returns true, and fills in *ret, if the first member has such a copy. */
bool seed_plan_abandoned(const Observation *seen, const ClusterObservation *cluster,
                         const BackupContext *context, Plan *plan, Trouble *trouble, FillProgress *ret);

/* Whether the first member's claim is known to have nothing on it but this cluster's unfinished seed. */
bool seed_is_unfinished(const Observation *seen);

/* Whether the seed keeps a cluster without spec.restore from being bootstrapped. The claim and the report are
 * the first member's, and may be NULL. */
bool seed_delays_bootstrap(Json *object, Json *claim, const Report *report);

/* Adds status.seed and the phase Seeding to the planned status. `planned` is from the functions above, or
 * NULL. */
void seed_plan_status(const Observation *seen, const ClusterObservation *cluster, Json *planned, Plan *plan);
