/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide() that give every slot one master, and every kept shard an equal share of the
 * slots. They only choose the slots to migrate: members/migration.h moves the keys.
 *
 * As in redis-cli, a slot is called open while a master has marked it as importing or migrating. */

#include "controllers/redis/decide/decision.h"

/* Finishes a slot migration that was interrupted, or closes its slots if no keys have moved. */
bool redis_step_finish_migration(const RedisLayout *layout, RedisDecision *decision);

/* Gives unowned slots to a master, as in a new cluster or after a shard has lost all its volumes. */
bool redis_step_assign_slots(const RedisLayout *layout, RedisDecision *decision);

/* Migrates slots from a master that has more than its share to one that has less. */
bool redis_step_rebalance(const RedisLayout *layout, RedisDecision *decision);
