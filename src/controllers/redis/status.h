/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds the status of a RedisCluster: its members, shards, phase and conditions. Nothing here does I/O. */

#include "api/redis/cluster.h"
#include "controllers/redis/summary.h"
#include "lib/runtime/plan.h"

/* The spec is NULL if it is invalid. The trouble is what the reconcile has found wrong so far, and takes
 * precedence. If there is none, it is set to a pod that cannot start, or to what blocks the polls. */
void redis_plan_status(const Observation *seen, const RedisSpec *spec, const RedisSummary *summary,
                       Trouble *trouble, Plan *plan);

/* For a cluster that cannot be polled because of the trouble, which has to be set. */
void redis_plan_failed_status(const Observation *seen, const Trouble *trouble, Plan *plan);
