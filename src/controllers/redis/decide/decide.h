/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides what to do next to a RedisCluster, as a pure function of what its members report.
 *
 * redis_decide() tries a list of steps, from the most urgent repair to the last finishing touch, and stops at
 * the first that finds something to do or to wait for. The controller carries that out, polls the members
 * again, and starts from the top of the list. No progress is stored, so any daemon can go on where another
 * was killed.
 *
 * A step returns true if it has filled in the decision. It may rely on all the steps before it having found
 * nothing to do, so the order of the list in decide.c matters. The steps are grouped by topic:
 *
 *   membership.h  accounts, CLUSTER MEET and FORGET, and masters that are lost
 *   damage.h      members that have found damaged files on their volumes
 *   placement.h   which member belongs to which shard
 *   balance.h     which shard serves which slots
 *   rollout.h     restarts, and the failovers that precede them
 *   tls.h         the switch to TLS, and renewed certificates */

#include "controllers/redis/decide/decision.h"

/* The decision has to be zeroed. It stays so if the cluster is as specified. */
void redis_decide(const RedisLayout *layout, RedisDecision *decision);
