/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tracks which version of MySQL a cluster's data has, and so where spec.version may go from there.
 *
 * A newer mysqld converts the data that it opens, for good. So status.upgradingTo is set as soon as one
 * member has come up with the new version, and status.version follows once all have. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* Fails if the data of any member cannot go to the spec's version: see version_check_upgrade(). */
int upgrade_check(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                  Error *error);

/* Writes status.version and status.upgradingTo. The spec may be NULL. */
void upgrade_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                         Plan *plan);
