/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The decision about children and status. Observation.state is the latest redis_describe(), with the
 * generation of the spec that it is about, or NULL. */

#include "api/redis/cluster.h"
#include "lib/runtime/plan.h"

void redis_reconcile(const Observation *seen, Json *summary, Plan *plan);

/* The spec is NULL if it is invalid, and the outlook only if there is a fault. */
void redis_plan_status(const Observation *seen, const RedisSpec *spec, Json *summary, Trouble *fault,
                       Plan *plan);
