/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide() that say which member belongs to which shard.
 *
 * A replica that moves to another shard drops its keys. So a replica is moved only if its shard has more
 * members than the spec asks for, or to get a shard's members onto different Kubernetes nodes.
 *
 * Two kinds of member are available for a shard that needs one. A spare is a member of a shard that is not
 * kept and has neither slots nor keys, such as a new pod. A surplus replica belongs to a shard that is too
 * large. */

#include "controllers/redis/decide/decision.h"

/* Attaches a spare or a surplus replica to the smallest of the shards that lack members. */
bool redis_step_add_replicas(const RedisLayout *layout, RedisDecision *decision);

/* Turns a spare or surplus replica into an empty master, if there are fewer masters than wanted shards. */
bool redis_step_start_new_shard(const RedisLayout *layout, RedisDecision *decision);

/* Begins to swap two replicas between their shards, if fewer members of a shard then share a node. */
bool redis_step_spread_replicas(const RedisLayout *layout, RedisDecision *decision);
