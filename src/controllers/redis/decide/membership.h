/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide() that keep the members one cluster, through restarts, new pod addresses and lost
 * volumes. Redis fails a dead master over by itself. These steps cover the cases in which it does not. */

#include "controllers/redis/decide/decision.h"

/* Gives each server the current password and token, and the replication accounts of its own shard. */
bool redis_step_set_accounts(const RedisLayout *layout, RedisDecision *decision);

/* Introduces new members, and corrects the addresses that the members have for each other. Refuses to join
 * masters that come from different clusters. */
bool redis_step_meet(const RedisLayout *layout, RedisDecision *decision);

/* Promotes a replica whose master is lost in a way that Redis does not notice, or finds it a new master. */
bool redis_step_replace_lost_master(const RedisLayout *layout, RedisDecision *decision);

/* Attaches the replica of a replica directly to the master of the shard. */
bool redis_step_flatten_replica_chains(const RedisLayout *layout, RedisDecision *decision);

/* Removes the node IDs that no member has. It must run only once every member has answered. */
bool redis_step_forget_nodes(const RedisLayout *layout, RedisDecision *decision);

/* Gives a master a new config epoch if another member credits it with a higher one than it has. */
bool redis_step_bump_epoch(const RedisLayout *layout, RedisDecision *decision);
