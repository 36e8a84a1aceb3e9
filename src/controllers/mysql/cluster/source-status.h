/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* status.source and the condition Following: how a standby gets on with its upstream, by the report of its
 * primary. A cluster that is no standby has no such condition, and has status.source only to say that its
 * spec.source is not used.
 *
 * Healthy is about the members alone. So an outage of the upstream holds up no scaling and no rollout. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* The trouble is that of source_secrets_check(). */
void source_plan_status(const Observation *seen, const ClusterObservation *cluster, const Trouble *trouble,
                        Plan *plan);
