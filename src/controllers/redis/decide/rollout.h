/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide() that restart pods, one at a time, and that fail a master over before its pod
 * restarts or leaves. The StatefulSet's update strategy is OnDelete, so no pod restarts unless we delete it.
 */

#include "controllers/redis/decide/decision.h"

/* Replaces a pod that the daemon cannot log in to, and never will. */
bool redis_step_restart_locked_out(const RedisLayout *layout, RedisDecision *decision);

/* Restarts an outdated replica that is not in sync, without waiting for it to catch up. It may be unable to
 * read what a newer master sends. */
bool redis_step_restart_lagging_replicas(const RedisLayout *layout, RedisDecision *decision);

/* Restarts the next outdated member. A master with a replica is first failed over. */
bool redis_step_roll_out(const RedisLayout *layout, RedisDecision *decision);

/* Fails over a master whose ordinal is beyond spec.replicas, if its shard is kept. */
bool redis_step_fail_over_leaving_masters(const RedisLayout *layout, RedisDecision *decision);

/* Reports an outdated master that redis_step_roll_out() has skipped because a restart would lose its keys,
 * and whose keys none of the steps in between has moved or copied elsewhere. */
bool redis_step_check_last_copies(const RedisLayout *layout, RedisDecision *decision);

/* Waits for each pod that is up to date to be ready. An outdated pod may never be. */
bool redis_step_wait_for_pods(const RedisLayout *layout, RedisDecision *decision);
