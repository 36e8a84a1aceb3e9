/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The Kubernetes side of the RedisCluster controller: a pure function that plans the children, the deletion
 * of pods and claims, and the status. controller.h says how it works together with the polls. */

#include "controllers/redis/summary.h"
#include "lib/runtime/plan.h"

/* The summary is that of a recent poll, or NULL if there has been none. A summary that is about another
 * generation of the spec is ignored. */
void redis_reconcile(const Observation *seen, const RedisSummary *summary, Plan *plan);
