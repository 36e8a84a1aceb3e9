/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns what Kubernetes shows of a RedisCluster into the input of a poll. Nothing here does I/O. */

#include "controllers/redis/members/decision-input.h"
#include "lib/runtime/plan.h"

/* Reads the resource and its Secrets, StatefulSet, pods and claims. The result has no reports yet, and has
 * why_unreachable set for the members that the poll must not connect to. The caller owns it. */
RedisDecisionInput redis_observe(const Observation *seen);
